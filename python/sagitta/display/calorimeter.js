// Paints and picks cells and clusters in eta-phi, as seen from the detector's origin.

import { isWithin } from "camera";
import { COLOURS, ENERGY_RAMP } from "colours";
import { clusterEt, etaPhi, transverse } from "detector";
import { cross, ring } from "markers";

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

/**
 * The cells with energy, the highest `et` last, so that it lies on top of the other depths. If the file
 * has no hits, they are the clusters' cells, with their clusters' ET.
 */
function litCells(scene) {
  const lit = [];
  for (const hits of scene.shown("calo_hits")) {
    const table = scene.target(hits, "cell");
    if (!scene.detector.grids.has(table)) continue;
    hits.data.cell.forEach((row, hit) => {
      if (table.has(row))
        lit.push({ table, row, et: transverse(hits.data.energy[hit], table.data, row) });
    });
  }
  for (const table of scene.all("calo_hits").length ? [] : scene.shown("pf_clusters")) {
    for (const row of table.allRows()) {
      for (const cell of scene.members({ table, row }))
        lit.push({ ...cell, et: clusterEt(table, row) });
    }
  }
  return lit.sort((a, b) => a.et - b.et);
}

export class CalorimeterProjection {
  id = "eta-phi";
  title = "η–φ";
  axes = ["η", "φ [rad]"];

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
    return { name: scene.all("calo_hits").length ? "Cell ET" : "Cluster ET", ramp: ENERGY_RAMP };
  }

  draws(table) {
    return ["calo_cells", "pf_clusters"].includes(table.schema);
  }

  #rectangle({ table, row }, camera) {
    return rectangleOf(this.grids.get(table).boxes[row], camera);
  }

  *paint(context, scene, camera) {
    const fill = ([x, y, width, height]) => {
      const gap = Math.min(0.08 * width, 0.08 * height, 1);
      context.fillRect(x + gap, y + gap, width - 2 * gap, height - 2 * gap);
    };
    context.fillStyle = COLOURS.grid;
    for (const [i, box] of this.towers.entries()) {
      fill(rectangleOf(box, camera));
      if (i % CELLS_PER_STEP === 0) yield;
    }
    for (const [i, cell] of litCells(scene).entries()) {
      context.fillStyle = ENERGY_RAMP.of(cell.et);
      fill(this.#rectangle(cell, camera));
      if (i % CELLS_PER_STEP === 0) yield;
    }
    context.strokeStyle = COLOURS.cluster;
    for (const clusters of scene.shown("pf_clusters")) {
      for (const row of clusters.allRows()) {
        context.globalAlpha = Math.min(0.15 * camera.zoom + clusterEt(clusters, row) / 12, 0.95);
        ring(context, ...centreOf(clusters, row, camera), clusterRadius(clusters, row, camera));
        if (row % CELLS_PER_STEP === 0) yield;
      }
    }
  }

  /** A selected track, or a vertex's tracks, appear at their direction from the beam line. */
  highlight(context, scene, camera) {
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
  }

  /** The objects at a pixel, each with its `distance`: clusters, then cells by falling ET. */
  pick(scene, camera, x, y) {
    const near = [];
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
