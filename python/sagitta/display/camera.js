// Maps a view's coordinates (u to the right, v upwards) to CSS pixels.

const ZOOM_RANGE = [0.25, 20000];

/** Never changed, so that a picture can remember the camera that it was drawn with. */
export class Camera {
  /** `frame` is the plot's rectangle in pixels; `home` the range of u and v at a zoom of 1. */
  constructor(frame, home, zoom = 1, u = (home.u0 + home.u1) / 2, v = (home.v0 + home.v1) / 2) {
    Object.assign(this, { frame, home, zoom, centreU: u, centreV: v });
    const fitU = (frame.right - frame.left) / (home.u1 - home.u0);
    const fitV = (frame.bottom - frame.top) / (home.v1 - home.v0);
    this.scaleU = zoom * (home.isIsotropic ? Math.min(fitU, fitV) : fitU);
    this.scaleV = zoom * (home.isIsotropic ? Math.min(fitU, fitV) : fitV);
    this.originX = (frame.left + frame.right) / 2 - u * this.scaleU;
    this.originY = (frame.top + frame.bottom) / 2 + v * this.scaleV;
  }

  x(u) {
    return this.originX + u * this.scaleU;
  }

  y(v) {
    return this.originY - v * this.scaleV;
  }

  u(x) {
    return (x - this.originX) / this.scaleU;
  }

  v(y) {
    return (this.originY - y) / this.scaleV;
  }

  reframed(frame, home) {
    return new Camera(frame, home, this.zoom, this.centreU, this.centreV);
  }

  panned(dx, dy) {
    const u = this.centreU - dx / this.scaleU,
      v = this.centreV + dy / this.scaleV;
    return new Camera(this.frame, this.home, this.zoom, u, v);
  }

  /** What is at the pixel (x, y) stays there. */
  zoomed(factor, x = this.x(this.centreU), y = this.y(this.centreV)) {
    const zoom = Math.min(Math.max(this.zoom * factor, ZOOM_RANGE[0]), ZOOM_RANGE[1]);
    const closer = new Camera(this.frame, this.home, zoom, this.centreU, this.centreV);
    return closer.panned(x - closer.x(this.u(x)), y - closer.y(this.v(y)));
  }
}

/** Whether a pixel lies in the rectangle, or within `margin` of it. */
export function isWithin({ left, right, top, bottom }, x, y, margin) {
  return x >= left - margin && x <= right + margin && y >= top - margin && y <= bottom + margin;
}
