// A hit that measures one coordinate lies anywhere on its strip, so it is drawn as a line.

const ALONG_U = 1;
const FROM_FOCUS = 2;
const NEEDED = ["module", "local_x", "local_y", "var_x", "var_y"];

/** The strip's unit vector, in the module's u and v. */
function direction(sensors, module, u, v) {
  if (sensors.axis[module] === ALONG_U) return [1, 0];
  if (sensors.axis[module] !== FROM_FOCUS) return [0, 1];
  const out = [u - sensors.focus_u[module], v - sensors.focus_v[module]];
  return out.map((part) => part / Math.hypot(...out));
}

/** For each of the hits, the two ends of its strip, or undefined if it is a point. */
export function stripEnds(hits, { geometry, sensors }) {
  const ends = new Array(hits.rows);
  const hit = hits.data,
    axes = geometry?.data;
  const isKnown = sensors?.data.is_strip && sensors.rows === geometry?.rows;
  if (!isKnown || !sensors.data.axis || !NEEDED.every((name) => hit[name])) return ends;
  for (let row = 0; row < hits.rows; row++) {
    const module = hit.module[row];
    if (!sensors.data.is_strip[module]) continue;
    const [u, v] = direction(sensors.data, module, hit.local_x[row], hit.local_y[row]);
    const half = Math.sqrt(3 * (hit.var_x[row] + hit.var_y[row])); // of an even spread
    ends[row] = [-half, half].map((length) => ({
      x: hit.x[row] + length * (u * axes.u_x[module] + v * axes.v_x[module]),
      y: hit.y[row] + length * (u * axes.u_y[module] + v * axes.v_y[module]),
      z: hit.z[row] + length * (u * axes.u_z[module] + v * axes.v_z[module]),
    }));
  }
  return ends;
}
