// The side panel: every column of the selected object, or else an overview of the event.

import { clusterEt, etaPhi } from "detector";
import { button, count, element, subscripted } from "dom";

const NOUNS = {
  hits: "Hit",
  tracks: "Track",
  vertices: "Vertex",
  pf_clusters: "Cluster",
  calo_cells: "Cell",
  calo_hits: "Calorimeter hit",
  geometry: "Module",
};
const LEADERS = 5;
const SUMMARY_COLUMNS = 3;

/** Integers keep every digit, and a float32 the fewest that tell it from its neighbours. */
function exact(value, type) {
  for (let digits = 1; type === "float32" && digits < 10; digits++) {
    const short = Number(value.toPrecision(digits));
    if (Math.fround(short) === value) {
      return short !== 0 && Math.abs(short) < 1e-3 ? short.toExponential() : String(short);
    }
  }
  return String(value);
}

const fixed = (value, decimals) => value.toFixed(decimals).replace("-", "−");
const note = (text) => element("p", { className: "note" }, text);
const nameOf = ({ table, row }) => `${(!table.shape && NOUNS[table.schema]) || "Row"} ${row}`;

/** For each schema: a row's rank, the headings, and a row's cells. */
const RANKINGS = {
  tracks: [
    ({ data }, row) => data.pt[row],
    ["pT [GeV]", "η", "φ"],
    ({ data }, row) => [fixed(data.pt[row], 2), fixed(data.eta[row], 2), fixed(data.phi[row], 2)],
  ],
  vertices: [
    ({ data }, row) => data.sum_pt2[row],
    ["ΣpT² [GeV²]", "z [cm]", "tracks"],
    (table, row) => [
      fixed(table.data.sum_pt2[row], 1),
      fixed(table.data.z[row], 3),
      count(table.items("tracks", row).length),
    ],
  ],
  pf_clusters: [
    clusterEt,
    ["ET [GeV]", "η", "φ"],
    (table, row) => [
      fixed(clusterEt(table, row), 1),
      ...etaPhi(table.data, row).map((angle) => fixed(angle, 2)),
    ],
  ],
};

/** For any other product: its rows by falling pT, or else in order, with their first columns. */
function generalRanking(table) {
  const plain = table.columns.filter((column) => !column.countedBy);
  const isKinematic = ({ name }) => ["pt", "eta", "phi"].includes(name);
  const shown = plain.sort((a, b) => isKinematic(b) - isKinematic(a)).slice(0, SUMMARY_COLUMNS);
  const short = (value, type) =>
    String(type.startsWith("float") ? Number(value.toPrecision(3)) : value).replace(/^-/, "−");
  return [
    ({ data, shape }, row) => (shape.hasPt ? data.pt[row] : -row),
    shown.map(({ name, unit }) => (unit ? `${name} [${unit}]` : name)),
    ({ data }, row) => shown.map(({ name, type }) => short(data[name][row], type)),
  ];
}

const rankingOf = (table) => (table.shape ? generalRanking(table) : RANKINGS[table.schema]);

export class Details {
  constructor(panel, file, onSelect) {
    Object.assign(this, { panel, file, onSelect });
  }

  show(scene, event) {
    this.scene = scene;
    this.panel.replaceChildren(
      ...(scene.selected ? this.#object(scene.selected) : this.#overview(event)),
    );
    this.panel.scrollTop = 0;
  }

  #link(object, text) {
    return button({ className: "link", title: nameOf(object) }, text, () => this.onSelect(object));
  }

  /** A column's values in a row, as links where they name objects of the page. */
  #values({ table, row }, column) {
    const values = Array.from(
      column.countedBy ? table.items(column.name, row) : [table.data[column.name][row]],
    );
    const isCellIds = table.schema === "pf_clusters" && column.name === "cells";
    const [target, rows] = isCellIds
      ? this.scene.memberRows(table, row)
      : [this.scene.target(table, column.name), values];
    return values.map((value, i) => {
      const text = exact(value, column.type);
      return target?.has(rows[i])
        ? this.#link({ table: target, row: Number(rows[i]) }, text)
        : element("span", {}, text);
    });
  }

  #columns(object) {
    const lines = object.table.columns.map((column) => {
      const name = element("th", { scope: "row" }, column.name);
      const values = this.#values(object, column);
      const unit = element("td", { className: "unit" }, column.unit);
      const cells = column.countedBy
        ? [element("td", { className: "items", colSpan: 2 }, ...values, column.unit)]
        : [element("td", {}, ...values), unit];
      return element("tr", { title: column.description }, name, ...cells);
    });
    return element("table", {}, ...lines);
  }

  #object(object) {
    const { table, row } = object;
    const parts = [
      element(
        "h2",
        {},
        nameOf(object),
        button({ title: "Clear the selection (Esc)" }, "Clear", () => this.onSelect(null)),
      ),
      note(`${table.label} · ${table.description}`),
    ];
    if (["pf_clusters", "calo_cells"].includes(table.schema)) {
      const [eta, phi] = etaPhi(table.data, row);
      parts.push(note(`η = ${fixed(eta, 3)}, φ = ${fixed(phi, 3)} rad`));
    }
    parts.push(this.#columns(object));
    for (const owner of this.scene.owners(object)) {
      // Such a row only says more about the selected one.
      const isPart = owner.table.schema === "calo_hits" || owner.table.rowsOf === table.label;
      parts.push(element("h3", {}, isPart ? owner.table.label : `In ${owner.table.label}`));
      parts.push(isPart ? this.#columns(owner) : this.#summary(owner.table, [owner.row]));
    }
    return parts;
  }

  #summary(table, rows) {
    const [, headings, cellsOf] = rankingOf(table);
    const line = (tag, cells) =>
      element("tr", {}, ...cells.map((cell) => element(tag, {}, ...[cell].flat())));
    const lines = rows.map((row) =>
      line("td", [this.#link({ table, row }, String(row)), ...cellsOf(table, row)]),
    );
    return element(
      "table",
      {},
      line("th", ["row", ...(table.shape ? headings : headings.map(subscripted))]),
      ...lines,
    );
  }

  #leaders() {
    const known = Object.keys(RANKINGS).flatMap((schema) => this.scene.shown(schema));
    return [...this.scene.shownGeneral(), ...known]
      .filter((table) => table.rows)
      .flatMap((table) => {
        const [rankOf] = rankingOf(table);
        const values = table.allRows().map((row) => rankOf(table, row));
        const rows = table
          .allRows()
          .sort((a, b) => values[b] - values[a])
          .slice(0, LEADERS);
        const isRanked = !table.shape || table.shape.hasPt;
        const lead = isRanked ? "Leading " : table.rows > LEADERS ? "First rows of " : "";
        return [element("h3", {}, lead + table.label), this.#summary(table, rows)];
      });
  }

  #overview(event) {
    const { field } = this.scene.detector;
    const facts = event ? [`Source id ${event.sourceId}`] : [];
    if (field)
      facts.push(
        `B = ${fixed(field.at(0, 0, 0)[2], 2)} T${field.isUniform ? "" : " at the centre"}`,
      );
    const folded = (title, ...content) =>
      element("details", {}, element("summary", {}, title), ...content);
    return [
      element("h2", {}, event ? `Event ${event.id}` : "No events"),
      note(facts.join(" · ")),
      ...this.#leaders(),
      element("h3", {}, "This file"),
      ...(this.scene.detector.geometry ? [note("x, y and z are relative to the beam spot.")] : []),
      ...this.file.notes.map(note),
      folded(`Chain, run by Sagitta ${this.file.version}`, element("pre", {}, this.file.chain)),
    ];
  }
}
