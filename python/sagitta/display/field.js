// The magnetic field, at points relative to the beam spot.

function cellOf(position, first, step, nodes) {
  const place = Math.min(Math.max((position - first) / step, 0), nodes - 1);
  const node = Math.min(Math.floor(place), nodes - 2);
  return [node, place - node];
}

function mappedField(map, beam) {
  const { n_x: nX, n_y: nY, n_z: nZ, tesla } = map;
  const at = (x, y, z) => {
    const [i, shareX] = cellOf(x + beam.x, map.x[0], map.step_x[0], nX[0]);
    const [j, shareY] = cellOf(y + beam.y, map.y[0], map.step_y[0], nY[0]);
    const [k, shareZ] = cellOf(z + beam.z, map.z[0], map.step_z[0], nZ[0]);
    const field = [0, 0, 0];
    for (let corner = 0; corner < 8; corner++) {
      const di = corner & 1,
        dj = (corner >> 1) & 1,
        dk = corner >> 2;
      const weight =
        (di ? shareX : 1 - shareX) * (dj ? shareY : 1 - shareY) * (dk ? shareZ : 1 - shareZ);
      const item = 3 * (((k + dk) * nY[0] + j + dj) * nX[0] + i + di);
      for (let axis = 0; axis < 3; axis++) field[axis] += weight * tesla[item + axis];
    }
    return field;
  };
  return { isUniform: false, at };
}

/** Gives `at(x, y, z)`, the three components in tesla; or null if the file has no field. */
export function magneticField(map, uniform, beam) {
  if (map?.rows) return mappedField(map.data, beam);
  if (!uniform?.rows) return null;
  const field = [0, 0, uniform.data.tesla[0]];
  return { isUniform: true, at: () => field };
}
