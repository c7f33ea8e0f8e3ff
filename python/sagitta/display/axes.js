// A view's frame, ticks and grid.

import { COLOURS } from "colours";

const FONT = '11px Inter, system-ui, "Liberation Sans", sans-serif';

export function plotFrame(width, height) {
  return { left: 58, top: 32, right: Math.max(width - 12, 59), bottom: Math.max(height - 38, 33) };
}

/** Round values at least `least` apart, each with its text. */
function ticks(low, high, least) {
  const decade = 10 ** Math.floor(Math.log10(least));
  const step = decade * [1, 2, 5, 10].find((factor) => factor * decade >= least);
  const decimals = Math.max(0, -Math.floor(Math.log10(step) + 1e-9));
  const found = [];
  for (let i = Math.ceil(low / step); i * step <= high; i++) {
    found.push([i * step, (i * step).toFixed(decimals).replace("-", "−")]);
  }
  return found;
}

function ticksInPixels(camera) {
  const { left, right, top, bottom } = camera.frame;
  const across = ticks(camera.u(left), camera.u(right), 56 / camera.scaleU);
  const up = ticks(
    camera.v(bottom),
    camera.v(top),
    (camera.home.isIsotropic ? 56 : 32) / camera.scaleV,
  );
  return [
    across.map(([u, text]) => [Math.round(camera.x(u)), text]),
    up.map(([v, text]) => [Math.round(camera.y(v)), text]),
  ];
}

export function drawGrid(context, camera) {
  const { left, right, top, bottom } = camera.frame;
  const [across, up] = ticksInPixels(camera);
  context.fillStyle = COLOURS.grid;
  for (const [x] of across) context.fillRect(x, top, 1, bottom - top);
  for (const [y] of up) context.fillRect(left, y, right - left, 1);
}

export function drawAxes(context, camera, [titleU, titleV]) {
  const { left, right, top, bottom } = camera.frame;
  const [across, up] = ticksInPixels(camera);
  context.strokeStyle = COLOURS.frame;
  context.lineWidth = 1;
  context.strokeRect(left - 0.5, top - 0.5, right - left + 1, bottom - top + 1);
  context.fillStyle = COLOURS.label;
  context.font = FONT;
  context.textBaseline = "middle";
  context.textAlign = "center";
  for (const [x, text] of across) {
    context.fillRect(x, bottom, 1, 4);
    context.fillText(text, x, bottom + 12);
  }
  context.fillText(titleU, (left + right) / 2, bottom + 27);
  context.save();
  context.rotate(-Math.PI / 2);
  context.fillText(titleV, -(top + bottom) / 2, 11);
  context.restore();
  context.textAlign = "right";
  for (const [y, text] of up) {
    context.fillRect(left - 4, y, 4, 1);
    context.fillText(text, left - 7, y, left - 24);
  }
}
