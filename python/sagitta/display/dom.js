// Builds elements. Strings only ever become text nodes, so nothing from a file is read as markup.

export function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  for (const child of children) node.append(child);
  return node;
}

export function button(properties, text, action) {
  return element("button", { type: "button", onclick: action, ...properties }, text);
}

export function count(number) {
  return number.toLocaleString("en-US");
}

/** Lowers the T of pT and ET. */
export function subscripted(text) {
  return text.split(/(?<=[pE])(T)/).map((part, i) => (i % 2 ? element("sub", {}, part) : part));
}

export function colourLegend(legend) {
  if (!legend) return [];
  const { name, ramp } = legend;
  const bar = element("span", { className: "ramp" });
  bar.style.background = `linear-gradient(to right, ${ramp.shades.join(", ")})`;
  return [element("span", {}, ...subscripted(name)), `${ramp.low}`, bar, `${ramp.high} GeV`];
}
