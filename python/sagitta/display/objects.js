// Draws the products that have no code of their own, such as jets, from the columns that they have.
// _content.py gives each a `shape`: whether its rows have a position or a direction, and which of
// its columns are transverse vectors.

import { COLOURS, productColour } from "colours";
import { ring } from "markers";
import { distanceToPieces, strokePieces } from "polyline";
import { principal } from "tables";

const PICK_RADIUS = 6; // pixels
const HEAD_START = 1; // pixels by which a mark counts as nearer than it is
const RAY_PIECES = 8; // a displaced ray is curved in r-z
const MARKS_PER_STEP = 256;

// A mark is a table's row on the screen: `pieces` of a line, a `circle` [x, y, radius], or both.

function rayPieces(plane, camera, start, step) {
  const pixel = (share) => {
    const [x, y, z] = ["x", "y", "z"].map((axis) => start[axis] + share * step[axis]);
    return [camera.x(plane.u({ x, y, z })), camera.y(plane.v({ x, y, z }))];
  };
  return Array.from({ length: RAY_PIECES }, (_, i) => [
    ...pixel(i / RAY_PIECES),
    ...pixel((i + 1) / RAY_PIECES),
  ]).flat();
}

/** The hardest row's ray reaches as far as the tracker; the others are shorter, by sqrt(pT). */
export function trackerMarks(plane, scene, camera, table, rows) {
  const { data, shape } = table;
  const hardest = shape.hasPt ? data.pt.reduce((most, pt) => Math.max(most, pt), 0) : 0;
  const { r, z } = scene.border;
  const origin = { x: 0, y: 0, z: principal(scene.tables, "vertices")?.data.z[0] ?? 0 };
  return rows.flatMap((row) => {
    const start = shape.hasPosition ? { x: data.x[row], y: data.y[row], z: data.z[row] } : origin;
    const mark = { table, row, weight: hardest ? Math.sqrt(data.pt[row] / hardest) || 0 : 1 };
    const along = (phi, cot, length) =>
      rayPieces(plane, camera, start, {
        x: length * Math.cos(phi),
        y: length * Math.sin(phi),
        z: length * cot,
      });
    if (shape.hasPosition) mark.circle = [camera.x(plane.u(start)), camera.y(plane.v(start)), 3.5];
    if (shape.hasDirection) {
      const cot = Math.sinh(data.eta[row]);
      mark.pieces = along(data.phi[row], cot, mark.weight * Math.min(r, z / Math.abs(cot)));
    }
    const vectors = (plane.id === "xy" ? shape.vectors : [])
      .filter((name) => data[name][row] > 0)
      .map((name) => ({
        table,
        row,
        isDashed: true,
        pieces: along(data[`${name}_phi`][row], 0, r),
      }));
    return [mark, ...vectors];
  });
}

/** A circle's area grows with pT. A transverse vector is a line at its azimuth. */
export function etaPhiMarks(camera, table, rows) {
  const { data, shape } = table;
  const { left, right } = camera.frame;
  const height = (phi) => camera.y(Math.atan2(Math.sin(phi), Math.cos(phi)));
  return rows.flatMap((row) => {
    const marks = shape.vectors
      .filter((name) => data[name][row] > 0)
      .map((name) => height(data[`${name}_phi`][row]))
      .map((y) => ({ table, row, isDashed: true, pieces: [left, y, right, y] }));
    if (shape.hasDirection) {
      const radius = shape.hasPt ? Math.min(1 + 2.4 * Math.sqrt(Math.abs(data.pt[row])), 30) : 4;
      marks.push({ table, row, circle: [camera.x(data.eta[row]), height(data.phi[row]), radius] });
    }
    return marks;
  });
}

function stroke(context, mark, width) {
  context.lineWidth = width;
  context.setLineDash(mark.isDashed ? [7, 5] : []);
  if (mark.pieces) strokePieces(context, mark.pieces);
  context.setLineDash([]);
  context.lineWidth = Math.min(width, 2);
  if (mark.circle) ring(context, ...mark.circle);
}

/** Paints and picks those products in one view. `marksOf(scene, camera, table, rows)` places them. */
export class ObjectLayer {
  constructor(marksOf) {
    this.marksOf = marksOf;
  }

  #marks(scene, camera) {
    return scene.shownGeneral().flatMap((table) => {
      const rows = table.shape.hasPt ? scene.passing(table) : table.allRows();
      return this.marksOf(scene, camera, table, rows);
    });
  }

  *paint(context, scene, camera) {
    for (const [i, mark] of this.#marks(scene, camera).entries()) {
      context.strokeStyle = productColour(mark.table.shape.number);
      context.globalAlpha = 0.45 + 0.5 * (mark.weight ?? 1);
      stroke(context, mark, mark.weight ? 1 + 2.5 * mark.weight : 1.5);
      if (i % MARKS_PER_STEP === 0) yield;
    }
    context.globalAlpha = 1;
  }

  highlight(context, scene, camera) {
    const objects = scene.highlighted.filter(({ table }) => table.shape);
    for (const [table, own] of Map.groupBy(objects, (object) => object.table)) {
      const rows = own.map(({ row }) => row);
      for (const mark of this.marksOf(scene, camera, table, rows)) {
        const isSelected = table === scene.selected.table && mark.row === scene.selected.row;
        context.strokeStyle = isSelected ? COLOURS.selected : COLOURS.related;
        stroke(context, mark, isSelected ? 3 : 1.5);
      }
    }
  }

  /** The objects near a pixel, each with its `distance`. */
  pick(scene, camera, x, y) {
    const near = [];
    for (const { table, row, pieces, circle } of this.#marks(scene, camera)) {
      const fromCentre = circle ? Math.hypot(circle[0] - x, circle[1] - y) : Infinity;
      const distance = Math.min(
        pieces ? distanceToPieces(pieces, x, y) : Infinity,
        circle ? (PICK_RADIUS * fromCentre) / Math.max(circle[2], PICK_RADIUS) : Infinity,
      );
      if (distance <= PICK_RADIUS) near.push({ table, row, distance: distance - HEAD_START });
    }
    return near;
  }
}

/** Whether the product's rows appear in a view at all. */
export const hasMarks = ({ shape }) =>
  Boolean(shape && (shape.hasPosition || shape.hasDirection || shape.vectors.length));
