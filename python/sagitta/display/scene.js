// One event: its tables, the links between their rows, and what is shown and selected.

import { flightFrom, trajectory } from "helix";
import { stripEnds } from "strips";

const FALLBACK_BORDER = { r: 20, z: 60 }; // cm

/** The largest r and |z| of the modules, or failing those of the hits. */
function trackerBorder(detector, hitTables) {
  const border = { r: 0, z: 0 };
  const include = ({ x, y, z }) => {
    if (!Number.isFinite(x + y + z)) return;
    border.r = Math.max(border.r, Math.sqrt(x * x + y * y));
    border.z = Math.max(border.z, Math.abs(z));
  };
  for (const corners of detector.modules) corners.forEach(include);
  for (const hits of detector.modules.length ? [] : hitTables) {
    for (let row = 0; row < hits.rows; row++) include(hitPoint(hits, row));
  }
  return { r: border.r || FALLBACK_BORDER.r, z: border.z || FALLBACK_BORDER.z };
}

export function hitPoint({ data }, row) {
  return { x: data.x[row], y: data.y[row], z: data.z[row] };
}

export class Scene {
  #paths = new Map();
  #strips = new Map();

  /** `settings` outlives the event: the set of `hidden` labels, and `ptMin`. */
  constructor(tables, detector, settings) {
    this.tables = tables;
    this.detector = detector;
    this.settings = settings;
    this.border = trackerBorder(detector, this.all("hits"));
    this.select(null);
  }

  all(schema) {
    return this.tables.filter((table) => table.schema === schema);
  }

  shown(schema) {
    return this.all(schema).filter((table) => !this.settings.hidden.has(table.label));
  }

  /** Those that objects.js draws, if it can. */
  shownGeneral() {
    return this.tables.filter((table) => table.shape && !this.settings.hidden.has(table.label));
  }

  /** The table whose rows a column counts, if the page has it. */
  target(table, column) {
    const label = table.refersTo(column);
    return [...this.tables, ...this.detector.tables].find((other) => other.label === label);
  }

  /** The rows that pass the pT cut, by rising pT. */
  passing(tracks) {
    const { pt } = tracks.data;
    const least = Math.fround(this.settings.ptMin);
    return tracks
      .allRows()
      .filter((row) => pt[row] >= least)
      .sort((a, b) => pt[a] - pt[b]);
  }

  path(tracks, row) {
    if (!this.#paths.has(tracks)) this.#paths.set(tracks, new Array(tracks.rows));
    const paths = this.#paths.get(tracks);
    if (!paths[row]) {
      const points = this.members({ table: tracks, row }).map((h) => hitPoint(h.table, h.row));
      const states = this.all("track_states").find((table) => table.rowsOf === tracks.label);
      const { field } = this.detector;
      paths[row] =
        states?.has(row) && states.data.qop && points.length
          ? flightFrom(states.data, row, points.at(-1), field)
          : trajectory(tracks.data, row, points, { field, border: this.border });
    }
    return paths[row];
  }

  /** For each hit, the ends of its strip if it has one. */
  strips(hits) {
    if (!this.#strips.has(hits)) this.#strips.set(hits, stripEnds(hits, this.detector));
    return this.#strips.get(hits);
  }

  /** The table of an object's members, and the row there of each; undefined for an unknown one. */
  memberRows(table, row) {
    if (table.schema === "pf_clusters") {
      const cells = this.detector.cellsOf(table);
      const rowOfId = this.detector.grids.get(cells)?.rowOfId;
      return [cells, Array.from(table.items("cells", row), (id) => rowOfId?.get(id))];
    }
    const list = { tracks: "hits", vertices: "tracks" }[table.schema];
    const target = list && this.target(table, list);
    return target?.schema === list && list ? [target, table.items(list, row)] : [undefined, []];
  }

  /** The rows that a row's index columns name, and the one that it matches row for row. */
  #linked(table, row) {
    const matched = this.tables.find((other) => other.label === table.rowsOf);
    const objects = [{ table: matched, row }];
    for (const { name, countedBy, refersTo } of table.columns) {
      const target = refersTo && this.target(table, name);
      if (!target) continue;
      for (const index of countedBy ? table.items(name, row) : [table.data[name][row]]) {
        objects.push({ table: target, row: Number(index) });
      }
    }
    return objects.filter((object) => object.table?.has(object.row));
  }

  /** An object is a `table` and a `row`. These are a track's hits, a vertex's tracks, and so on. */
  members({ table, row }) {
    if (table.shape) return this.#linked(table, row);
    const [target, rows] = this.memberRows(table, row);
    const objects = [];
    for (const member of rows) {
      if (target?.has(member)) objects.push({ table: target, row: member });
    }
    return objects;
  }

  /** The objects that have this one among their members, and a cell's hits. */
  owners({ table, row }) {
    const owners = [];
    for (const other of this.tables) {
      if (other.shape) {
        const links = [other.rowsOf, ...other.columns.map((column) => column.refersTo)];
        for (const owner of links.includes(table.label) ? other.allRows() : []) {
          if (this.#linked(other, owner).some((to) => to.table === table && to.row === row))
            owners.push({ table: other, row: owner });
        }
      } else if (other.schema === "calo_hits" && this.target(other, "cell") === table) {
        const hit = other.data.cell.indexOf(row);
        if (hit >= 0) owners.push({ table: other, row: hit });
      } else if (other.rows && this.memberRows(other, 0)[0] === table) {
        for (let owner = 0; owner < other.rows; owner++) {
          if (this.memberRows(other, owner)[1].includes(row))
            owners.push({ table: other, row: owner });
        }
      }
    }
    return owners;
  }

  /** Sets `selected`, and `highlighted`: its relatives, then itself. */
  select(object) {
    this.selected = object;
    this.highlighted = [];
    if (!object) return;
    const owners = this.owners(object).filter(
      ({ table }) => !this.settings.hidden.has(table.label),
    );
    this.highlighted = [...this.members(object), ...owners, object];
  }
}
