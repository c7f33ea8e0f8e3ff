// A track's path from its fitted parameters, as arcs of helices. In a uniform field they are all
// parts of one helix; in a mapped field each arc has the curvature of the field at its middle.

const GEV_PER_TESLA_CM = 0.00299792458;
const MAX_TURN = 0.8; // rad per arc
const MAX_TURN_IN_MAP = 0.15;
const MAX_STEP_IN_MAP = 15; // cm per arc
const MAX_ARCS = 256;

/** `curvature` is positive anticlockwise; `length` and every `s` are measured in the x-y plane. */
class Arc {
  constructor(x, y, z, phi, cot, curvature) {
    this.x = x;
    this.y = y;
    this.z = z;
    this.phi = phi;
    this.cos = Math.cos(phi);
    this.sin = Math.sin(phi);
    this.cot = cot;
    this.curvature = curvature;
    this.tilt = 0; // the change of cot(theta) with s, which a transverse field causes
    this.length = 0;
  }

  /** Writes the position after `s` into `point`, and returns that. */
  at(s, point = { x: 0, y: 0, z: 0 }) {
    const half = 0.5 * this.curvature * s;
    const sin = Math.sin(half);
    const chord = half === 0 ? s : (s * sin) / half;
    const along = chord * Math.cos(half),
      across = chord * sin;
    point.x = this.x + along * this.cos - across * this.sin;
    point.y = this.y + along * this.sin + across * this.cos;
    point.z = this.z + s * (this.cot + 0.5 * s * this.tilt);
    return point;
  }

  offsetOf({ x, y }) {
    const dx = x - this.x,
      dy = y - this.y;
    return [dx * this.cos + dy * this.sin, dy * this.cos - dx * this.sin];
  }

  /** The `s`, within half a turn, at which the helix passes a point that is near to it. */
  passes(point) {
    const [along, across] = this.offsetOf(point);
    const k = this.curvature;
    const s = k === 0 ? along : Math.atan2(k * along, 1 - k * across) / k;
    return (s + this.cot * (point.z - this.z - 0.5 * s * s * this.tilt)) / (1 + this.cot ** 2);
  }
}

/** The rates at which phi and cot(theta) change with s. `bend` is in 1 / (T cm), for the whole p. */
function lorentzRates(field, bend, { x, y, z }, phi, cot) {
  const [bx, by, bz] = field.at(x, y, z);
  const cos = Math.cos(phi),
    sin = Math.sin(phi);
  const stretch = 1 + cot * cot;
  const transverse = bend * Math.sqrt(stretch);
  return [
    transverse * (cot * (bx * cos + by * sin) - bz),
    transverse * stretch * (by * cos - bx * sin),
  ];
}

/** Fits the arc to the field at its middle. */
function adaptToMap(arc, field, bend) {
  const half = arc.length / 2;
  [arc.curvature, arc.tilt] = lorentzRates(
    field,
    bend,
    arc.at(half),
    arc.phi + arc.curvature * half,
    arc.cot + arc.tilt * half,
  );
}

/** An ending gives the length that is left from an arc's start, if that is within `step`. */
function endAtLastHit(points) {
  let next = 0; // Going hit by hit follows a track through more than half a turn.
  return (arc, step) => {
    while (next < points.length - 1 && arc.passes(points[next]) <= step) next++;
    return arc.passes(points[next]);
  };
}

function endAtBorder(border, firstPhi) {
  const goesOn = (arc, s) => {
    const { x, y, z } = arc.at(s);
    const turn = Math.abs(arc.phi + arc.curvature * s - firstPhi);
    return Math.hypot(x, y) < border.r && Math.abs(z) < border.z && turn < Math.PI;
  };
  return (arc, step) => {
    if (goesOn(arc, step)) return Infinity;
    let inside = 0;
    for (let width = step / 2; width > 1e-3; width /= 2) {
      if (goesOn(arc, inside + width)) inside += width;
    }
    return inside;
  };
}

function firstArc({ eta, phi, tip, zip }, row) {
  const x = tip[row] * Math.sin(phi[row]),
    y = -tip[row] * Math.cos(phi[row]);
  return new Arc(x, y, zip[row], phi[row], Math.sinh(eta[row]), 0);
}

/**
 * The arcs from the closest approach to the last of `points`, the track's hits. Without hits they
 * end at the border of the tracker, or after half a turn.
 */
export function trajectory(tracks, row, points, { field, border }) {
  let arc = firstArc(tracks, row);
  const bend =
    (GEV_PER_TESLA_CM * tracks.charge[row]) / (tracks.pt[row] * Math.cosh(tracks.eta[row]));
  if (field) {
    [arc.curvature, arc.tilt] = lorentzRates(field, bend, arc, arc.phi, arc.cot);
  } else if (points.length) {
    const [along, across] = arc.offsetOf(points.at(-1));
    arc.curvature = (2 * across) / (along ** 2 + across ** 2);
  }
  const isMapped = field && !field.isUniform;
  const ending = points.length ? endAtLastHit(points) : endAtBorder(border, arc.phi);
  const arcs = [];
  while (
    arcs.length < MAX_ARCS &&
    Number.isFinite(arc.x + arc.y + arc.z + arc.cot + arc.curvature)
  ) {
    const reach = isMapped ? MAX_STEP_IN_MAP / Math.sqrt(1 + arc.cot ** 2) : 1e4;
    const step = Math.min(reach, (isMapped ? MAX_TURN_IN_MAP : MAX_TURN) / Math.abs(arc.curvature));
    const left = ending(arc, step);
    if (!(left > 0)) break;
    arc.length = Math.min(left, step);
    if (isMapped) adaptToMap(arc, field, bend);
    arcs.push(arc);
    if (left <= step) break;
    const { x, y, z } = arc.at(step);
    const { phi, cot, curvature, tilt } = arc;
    arc = new Arc(x, y, z, phi + curvature * step, cot + tilt * step, curvature);
    arc.tilt = tilt;
  }
  return arcs;
}

/**
 * For a telescope's track, which may run along z: straight arcs, from its state at the first hit
 * until it is level with the `last`.
 */
export function flightFrom(states, row, last, field) {
  let at = ["x", "y", "z"].map((name) => states[name][row]);
  let ahead = ["dx", "dy", "dz"].map((name) => states[name][row]);
  const turned = (from, along, point, path) => {
    const b = field?.at(...point) ?? [0, 0, 0];
    const bend = GEV_PER_TESLA_CM * states.qop[row] * path;
    const force = (j, k) => along[j % 3] * b[k % 3] - along[k % 3] * b[j % 3];
    return from.map((part, i) => part + bend * force(i + 1, i + 2));
  };
  const arcs = [];
  for (let left = MAX_ARCS / 2; left > 0; left--) {
    const gap = [last.x, last.y, last.z].reduce((sum, to, i) => sum + (to - at[i]) * ahead[i], 0);
    const path = gap / left;
    if (!(path > 0)) break;
    const middle = at.map((part, i) => part + (ahead[i] * path) / 2);
    const chord = turned(ahead, ahead, middle, path / 2);
    const across = Math.max(Math.hypot(chord[0], chord[1]), 1e-9);
    const arc = new Arc(...at, Math.atan2(chord[1], chord[0]), chord[2] / across, 0);
    arc.length = path * across;
    arcs.push(arc);
    at = at.map((part, i) => part + chord[i] * path);
    ahead = turned(ahead, chord, middle, path);
  }
  return arcs;
}
