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
const nameOf = ({ table, row }) => `${NOUNS[table.schema] ?? "Row"} ${row}`;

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
      const isHit = owner.table.schema === "calo_hits";
      parts.push(element("h3", {}, isHit ? owner.table.label : `In ${owner.table.label}`));
      parts.push(isHit ? this.#columns(owner) : this.#summary(owner.table, [owner.row]));
    }
    return parts;
  }

  #summary(table, rows) {
    const [, headings, cellsOf] = RANKINGS[table.schema];
    const line = (tag, cells) =>
      element("tr", {}, ...cells.map((cell) => element(tag, {}, ...[cell].flat())));
    const lines = rows.map((row) =>
      line("td", [this.#link({ table, row }, String(row)), ...cellsOf(table, row)]),
    );
    return element("table", {}, line("th", ["row", ...headings.map(subscripted)]), ...lines);
  }

  #leaders() {
    return Object.entries(RANKINGS).flatMap(([schema, [rankOf]]) =>
      this.scene
        .shown(schema)
        .filter((table) => table.rows)
        .flatMap((table) => {
          const values = table.allRows().map((row) => rankOf(table, row));
          const rows = table
            .allRows()
            .sort((a, b) => values[b] - values[a])
            .slice(0, LEADERS);
          return [element("h3", {}, `Leading ${table.label}`), this.#summary(table, rows)];
        }),
    );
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
