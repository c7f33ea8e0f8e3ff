// The two projections of the tracker, x-y and r-z, and how a module looks in each.

const radius = ({ x, y }) => Math.sqrt(x * x + y * y);
const middle = (a, b) => ({ x: (a.x + b.x) / 2, y: (a.y + b.y) / 2, z: (a.z + b.z) / 2 });

/** A module seen edge on: whichever of its two centre lines is longer in the plane. */
function edgeOn(plane, [a, b, c, d]) {
  const length = ([p, q]) => Math.hypot(plane.u(p) - plane.u(q), plane.v(p) - plane.v(q));
  const [one, other] = [
    [middle(a, b), middle(c, d)],
    [middle(a, d), middle(b, c)],
  ];
  return length(one) > length(other) ? one : other;
}

export const XY = {
  id: "xy",
  title: "x–y",
  axes: ["x [cm]", "y [cm]"],
  separatesVertices: false,
  u: (point) => point.x,
  v: (point) => point.y,
  speed: (_arc, camera) => camera.scaleU,
  home: ({ r }) => ({
    u0: -1.04 * r,
    u1: 1.04 * r,
    v0: -1.04 * r,
    v1: 1.04 * r,
    isIsotropic: true,
  }),
  outline: (corners, inBarrel) => (inBarrel ? edgeOn(XY, corners) : [...corners, corners[0]]),
};

export const RZ = {
  id: "rz",
  title: "r–z",
  axes: ["z [cm]", "r [cm]"],
  separatesVertices: true,
  u: (point) => point.z,
  v: radius,
  speed: (arc, camera) =>
    (Math.abs(arc.cot) + Math.abs(arc.tilt) * arc.length) * camera.scaleU + camera.scaleV,
  home: ({ r, z }) => ({
    u0: -1.03 * z,
    u1: 1.03 * z,
    v0: -0.08 * r,
    v1: 1.05 * r,
    isIsotropic: false,
  }),
  outline: (corners) => edgeOn(RZ, corners),
};
