// The shapes of the detector: modules relative to the beam spot, and calorimeter cells in eta-phi.

import { magneticField } from "field";
import { principal } from "tables";

const FALLBACK_CELL_SIZE = 0.087;

export function etaPhi({ x, y, z }, row) {
  return [Math.asinh(z[row] / Math.hypot(x[row], y[row])), Math.atan2(y[row], x[row])];
}

/** `energy` times sin(theta) of the row's position. */
export function transverse(energy, { x, y, z }, row) {
  return (energy * Math.hypot(x[row], y[row])) / Math.hypot(x[row], y[row], z[row]);
}

export function clusterEt({ data }, row) {
  return Math.max(transverse(data.energy[row], data, row), 0);
}

function median(values) {
  return Float64Array.from(values).sort()[values.length >> 1];
}

/** A cell's size is not stored, so it is taken from the nearest neighbours at its sides. */
function cellGrid(cells) {
  const centres = cells.allRows().map((row) => etaPhi(cells.data, row));
  const sizes = centres.map(([eta, phi], row) => {
    const size = [Infinity, Infinity];
    for (const side of cells.items("neighbours", row).subarray(0, cells.data.n_sides[row])) {
      if (!cells.has(side)) continue;
      const turn = Math.abs(centres[side][1] - phi);
      const apart = [Math.abs(centres[side][0] - eta), Math.min(turn, 2 * Math.PI - turn)];
      const axis = apart[0] > apart[1] ? 0 : 1;
      if (apart[axis] > 1e-4) size[axis] = Math.min(size[axis], apart[axis]);
    }
    return size;
  });
  const usual = [0, 1].map(
    (axis) => median(sizes.map((size) => size[axis]).filter(Number.isFinite)) ?? FALLBACK_CELL_SIZE,
  );
  const boxes = centres.map(([eta, phi], row) => {
    const [width, height] = sizes[row].map((size, axis) => (size < Infinity ? size : usual[axis]));
    return { eta, phi, width, height };
  });
  return { boxes, rowOfId: new Map(Array.from(cells.data.id, (id, row) => [id, row])) };
}

export class Detector {
  constructor(conditions) {
    this.tables = conditions;
    const spot = principal(conditions, "beam_spot")?.data;
    this.beam = { x: spot?.x[0] ?? 0, y: spot?.y[0] ?? 0, z: spot?.z[0] ?? 0 };
    this.field = magneticField(
      principal(conditions, "field_map"),
      principal(conditions, "field"),
      this.beam,
    );
    this.geometry = principal(conditions, "geometry");
    this.sensors = principal(conditions, "sensors");
    this.modules = this.geometry?.allRows().map((row) => this.corners(this.geometry, row)) ?? [];
    const cellTables = conditions.filter((table) => table.schema === "calo_cells");
    this.grids = new Map(cellTables.map((cells) => [cells, cellGrid(cells)]));
  }

  /** A module's four corners, in order around it. */
  corners(geometry, row) {
    const module = geometry.data;
    const shape = this.sensors?.rows === geometry.rows ? this.sensors.data : null;
    const low = (shape?.half_u_low ?? module.half_u)[row];
    const high = (shape?.half_u_high ?? module.half_u)[row];
    const length = module.half_v[row];
    const corner = (u, v) => ({
      x: module.x[row] + u * module.u_x[row] + v * module.v_x[row] - this.beam.x,
      y: module.y[row] + u * module.u_y[row] + v * module.v_y[row] - this.beam.y,
      z: module.z[row] + u * module.u_z[row] + v * module.v_z[row] - this.beam.z,
    });
    return [
      corner(-low, -length),
      corner(low, -length),
      corner(high, length),
      corner(-high, length),
    ];
  }

  /** Clusters name cells by id, not by table: theirs is the one whose seed cell is nearest. */
  cellsOf(clusters) {
    const miss = (cells) => {
      const seed = this.grids.get(cells).rowOfId.get(clusters.data.seed_cell[0]);
      const apart = ["x", "y", "z"].map((axis) => cells.data[axis][seed] - clusters.data[axis][0]);
      return seed === undefined ? Number.MAX_VALUE : Math.hypot(...apart);
    };
    return [...this.grids.keys()].sort((a, b) => miss(a) - miss(b))[0];
  }
}
