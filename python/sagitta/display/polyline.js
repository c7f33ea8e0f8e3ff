// Turns a track's arcs into straight pieces on the screen, as finely as the zoom needs.

import { isWithin } from "camera";

const TOLERANCE = 0.2; // pixels between a piece and the helix
const MAX_DEPTH = 24;

/**
 * Gives a function from arcs to the pieces that may cross `area`, as a flat array of x0, y0, x1,
 * y1. `plane` has `u(point)`, `v(point)` and `speed(arc, camera)`, the most pixels per cm of s.
 */
export function flattener(plane, camera, area) {
  const point = { x: 0, y: 0, z: 0 };
  let pieces, arc, speed;

  function split(s0, x0, y0, s1, x1, y1, depth) {
    const s = (s0 + s1) / 2;
    arc.at(s, point);
    const x = camera.x(plane.u(point)),
      y = camera.y(plane.v(point));
    if (!isWithin(area, x, y, (s - s0) * speed)) return;
    if (
      (x - (x0 + x1) / 2) ** 2 + (y - (y0 + y1) / 2) ** 2 < TOLERANCE ** 2 ||
      depth === MAX_DEPTH
    ) {
      pieces.push(x0, y0, x1, y1);
    } else {
      split(s0, x0, y0, s, x, y, depth + 1);
      split(s, x, y, s1, x1, y1, depth + 1);
    }
  }

  return (arcs) => {
    pieces = [];
    let x0 = arcs.length && camera.x(plane.u(arcs[0]));
    let y0 = arcs.length && camera.y(plane.v(arcs[0]));
    for (arc of arcs) {
      speed = plane.speed(arc, camera);
      arc.at(arc.length, point);
      const x1 = camera.x(plane.u(point)),
        y1 = camera.y(plane.v(point));
      split(0, x0, y0, arc.length, x1, y1, 0);
      x0 = x1;
      y0 = y1;
    }
    return pieces;
  };
}

export function strokePieces(context, pieces) {
  context.beginPath();
  for (let i = 0; i < pieces.length; i += 4) {
    if (pieces[i] !== pieces[i - 2] || pieces[i + 1] !== pieces[i - 1])
      context.moveTo(pieces[i], pieces[i + 1]);
    context.lineTo(pieces[i + 2], pieces[i + 3]);
  }
  context.stroke();
}

export function distanceToPieces(pieces, x, y) {
  let least = Infinity;
  for (let i = 0; i < pieces.length; i += 4) {
    const dx = pieces[i + 2] - pieces[i],
      dy = pieces[i + 3] - pieces[i + 1];
    const px = x - pieces[i],
      py = y - pieces[i + 1];
    const share = Math.min(Math.max((px * dx + py * dy) / (dx * dx + dy * dy) || 0, 0), 1);
    least = Math.min(least, Math.hypot(px - share * dx, py - share * dy));
  }
  return least;
}
