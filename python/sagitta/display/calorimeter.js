// Paints and picks cells and clusters in eta-phi, as seen from the detector's origin.

import { isWithin } from "camera";
import { COLOURS, ENERGY_RAMP } from "colours";
import { clusterEt, etaPhi, transverse } from "detector";
import { cross, ring } from "markers";
import { etaPhiMarks, hasMarks, ObjectLayer } from "objects";

const CELLS_PER_STEP = 1024;
const PICK_RADIUS = 4; // pixels around a cluster's centre, at least

function clusterRadius(clusters, row, camera) {
  return (
    Math.min(1 + 1.8 * Math.sqrt(clusterEt(clusters, row)), 16) *
    Math.min(Math.sqrt(camera.zoom), 2.5)
  );
}

function centreOf(clusters, row, camera) {
  const [eta, phi] = etaPhi(clusters.data, row);
  return [camera.x(eta), camera.y(phi)];
}

function rectangleOf({ eta, phi, width, height }, camera) {
  return [
    camera.x(eta - width / 2),
    camera.y(phi + height / 2),
    width * camera.scaleU,
    height * camera.scaleV,
  ];
}

function fillCell(context, [x, y, width, height]) {
  const gap = Math.min(0.08 * width, 0.08 * height, 1);
  context.fillRect(x + gap, y + gap, width - 2 * gap, height - 2 * gap);
}

const hasEnergies = (scene) => scene.all("calo_hits").length > 0;

/** The cells of the clusters, each once. */
function clusteredCells(scene) {
  return scene.shown("pf_clusters").flatMap((clusters) => {
    const table = scene.detector.cellsOf(clusters);
    const rowOfId = scene.detector.grids.get(table)?.rowOfId;
    const rows = new Set(Array.from(clusters.data.cells, (id) => rowOfId?.get(id)));
    rows.delete(undefined);
    return [...rows].map((row) => ({ table, row, colour: COLOURS.cell }));
  });
}

/** The cells to colour. The highest ET is last, so that it lies on top of the other depths. */
function litCells(scene) {
  if (!hasEnergies(scene)) return clusteredCells(scene);
  const lit = [];
  for (const hits of scene.shown("calo_hits")) {
    const table = scene.target(hits, "cell");
    if (!scene.detector.grids.has(table)) continue;
    hits.data.cell.forEach((row, hit) => {
      if (table.has(row))
        lit.push({ table, row, et: transverse(hits.data.energy[hit], table.data, row) });
    });
  }
  return lit
    .sort((a, b) => a.et - b.et)
    .map((cell) => ({ ...cell, colour: ENERGY_RAMP.of(cell.et) }));
}

export class CalorimeterProjection {
  id = "eta-phi";
  title = "η–φ";
  axes = ["η", "φ [rad]"];
  objects = new ObjectLayer((_scene, ...place) => etaPhiMarks(...place));

  constructor(detector) {
    this.grids = detector.grids;
    const towers = new Map();
    let reach = 0;
    for (const box of [...detector.grids.values()].flatMap((grid) => grid.boxes)) {
      if (!Number.isFinite(box.eta)) continue;
      towers.set(`${box.eta.toFixed(2)} ${box.phi.toFixed(2)}`, box);
      reach = Math.max(reach, Math.abs(box.eta) + box.width / 2);
    }
    this.towers = [...towers.values()];
    this.reach = 1.02 * (reach || 5);
  }

  home() {
    return { u0: -this.reach, u1: this.reach, v0: -3.22, v1: 3.22, isIsotropic: false };
  }

  legend(scene) {
    if (!hasEnergies(scene) && !scene.all("pf_clusters").length) return null;
    return { name: hasEnergies(scene) ? "Cell ET" : "Cluster ET", ramp: ENERGY_RAMP };
  }

  draws(table) {
    return ["calo_cells", "pf_clusters"].includes(table.schema) || hasMarks(table);
  }

  #rectangle({ table, row }, camera) {
    return rectangleOf(this.grids.get(table).boxes[row], camera);
  }

  *paint(context, scene, camera) {
    context.fillStyle = COLOURS.grid;
    for (const [i, box] of this.towers.entries()) {
      fillCell(context, rectangleOf(box, camera));
      if (i % CELLS_PER_STEP === 0) yield;
    }
    for (const [i, cell] of litCells(scene).entries()) {
      context.fillStyle = cell.colour;
      fillCell(context, this.#rectangle(cell, camera));
      if (i % CELLS_PER_STEP === 0) yield;
    }
    for (const clusters of scene.shown("pf_clusters")) {
      yield* this.#paintClusters(context, clusters, camera, !hasEnergies(scene));
    }
    yield* this.objects.paint(context, scene, camera);
  }

  /** They are `filled` with the colour of their ET where the cells have none. */
  *#paintClusters(context, clusters, camera, filled) {
    const rows = clusters.allRows().sort((a, b) => clusterEt(clusters, a) - clusterEt(clusters, b));
    context.strokeStyle = COLOURS.cluster;
    for (const [i, row] of rows.entries()) {
      const et = clusterEt(clusters, row);
      context.globalAlpha = Math.min(0.3 * camera.zoom + et / 12, 0.95);
      ring(context, ...centreOf(clusters, row, camera), clusterRadius(clusters, row, camera));
      context.globalAlpha = 0.9;
      context.fillStyle = ENERGY_RAMP.of(et);
      if (filled) context.fill();
      if (i % CELLS_PER_STEP === 0) yield;
    }
  }

  #relightCells(context, scene, camera) {
    const cells = scene.highlighted.filter(({ table }) => table.schema === "calo_cells");
    if (!cells.length) return;
    const rows = new Set(cells.map(({ row }) => row));
    for (const cell of litCells(scene)) {
      if (cell.table !== cells[0].table || !rows.has(cell.row)) continue;
      context.fillStyle = cell.colour;
      fillCell(context, this.#rectangle(cell, camera));
    }
  }

  /** A selected track, or a vertex's tracks, appear at their direction from the beam line. */
  highlight(context, scene, camera) {
    this.#relightCells(context, scene, camera);
    for (const object of scene.highlighted) {
      const { table, row } = object;
      context.strokeStyle = object === scene.selected ? COLOURS.selected : COLOURS.related;
      context.lineWidth = object === scene.selected ? 2 : 1.2;
      if (table.schema === "calo_cells") {
        context.strokeRect(...this.#rectangle(object, camera));
      } else if (table.schema === "pf_clusters") {
        ring(context, ...centreOf(table, row, camera), clusterRadius(table, row, camera) + 1);
      } else if (table.schema === "tracks") {
        cross(context, camera.x(table.data.eta[row]), camera.y(table.data.phi[row]), 3.5);
      }
    }
    this.objects.highlight(context, scene, camera);
  }

  /** The objects at a pixel, each with its `distance`: clusters, then cells by falling ET. */
  pick(scene, camera, x, y) {
    // Here a distance is a share of the object's size, and a cluster wins over a jet around it.
    const near = this.objects
      .pick(scene, camera, x, y)
      .map((object) => ({ ...object, distance: 1.2 + object.distance / 10 }));
    for (const table of scene.shown("pf_clusters")) {
      for (const row of table.allRows()) {
        const [atX, atY] = centreOf(table, row, camera);
        const reach = Math.max(clusterRadius(table, row, camera), PICK_RADIUS);
        const distance = Math.hypot(atX - x, atY - y) / reach;
        if (distance <= 1) near.push({ table, row, distance });
      }
    }
    for (const cell of litCells(scene).reverse()) {
      const [left, top, width, height] = this.#rectangle(cell, camera);
      const isNew = () => !near.some(({ table, row }) => table === cell.table && row === cell.row);
      if (isWithin({ left, top, right: left + width, bottom: top + height }, x, y, 0) && isNew()) {
        near.push({ ...cell, distance: 2 });
      }
    }
    return near;
  }
}
