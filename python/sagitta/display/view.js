// One panel. Its picture is painted off screen a few milliseconds at a time, while the last
// finished one is stretched to follow the camera. So no gesture waits for a large event.

import { drawAxes, drawGrid, plotFrame } from "axes";
import { Camera } from "camera";
import { COLOURS } from "colours";
import { colourLegend } from "dom";
import { listenForGestures } from "gestures";

const SLICE_MS = 12;
const DIMMED = 0.3; // the picture's opacity behind a selection

function sizedContext(canvas, width, height, options) {
  const ratio = window.devicePixelRatio;
  const [across, down] = [width, height].map((size) => Math.max(1, Math.round(size * ratio)));
  if (canvas.width !== across || canvas.height !== down) {
    canvas.width = across;
    canvas.height = down;
  }
  const context = canvas.getContext("2d", options);
  context.reset();
  context.scale(ratio, ratio);
  return context;
}

export class View {
  #finished = null; // a canvas, with the camera and the size that it was painted for
  #spare = document.createElement("canvas");
  #painting = null;
  #lastClick = { x: 0, y: 0 };
  #isStale = false;
  #isFrameDue = false;
  #slices = new MessageChannel(); // Unlike a timer, it has no least delay.

  /**
   * A `projection` has an `id`, `title` and `axes`, and the methods `home`, `legend`, `draws`,
   * `paint` (a generator that yields often), `highlight` and `pick`. `onSelect` gets an object,
   * or null.
   */
  constructor(parent, projection, onSelect) {
    this.projection = projection;
    this.element = document.getElementById("view").content.firstElementChild.cloneNode(true);
    this.element.id = projection.id;
    this.element.querySelector("h2").textContent = projection.title;
    this.canvas = this.element.querySelector("canvas");
    parent.append(this.element);
    this.#slices.port1.onmessage = () => this.#paintSlice();
    this.#wireTools();
    listenForGestures(this.canvas, {
      zoom: (factor, x, y) => this.#move(this.camera?.zoomed(factor, x, y)),
      pan: (dx, dy) => this.#move(this.camera?.panned(dx, dy)),
      click: (x, y) => this.camera && onSelect(this.#pick(x, y)),
    });
    new ResizeObserver(() => {
      const { clientWidth, clientHeight } = this.canvas;
      if (this.scene && (clientWidth !== this.size[0] || clientHeight !== this.size[1]))
        this.show(this.scene);
    }).observe(this.canvas);
  }

  #wireTools() {
    const actions = {
      in: () => this.#move(this.camera?.zoomed(2)),
      out: () => this.#move(this.camera?.zoomed(0.5)),
      home: () => this.#move(this.camera && new Camera(this.camera.frame, this.camera.home)),
      alone: (button) =>
        button.setAttribute("aria-pressed", this.element.classList.toggle("alone")),
    };
    for (const button of this.element.querySelectorAll("button")) {
      button.addEventListener("click", () => actions[button.name](button));
    }
  }

  /** Paints the scene afresh, at the same place and zoom. */
  show(scene) {
    this.scene = scene;
    this.size = [this.canvas.clientWidth, this.canvas.clientHeight];
    const [frame, home] = [plotFrame(...this.size), this.projection.home(scene)];
    this.element
      .querySelector(".legend")
      .replaceChildren(...colourLegend(this.projection.legend(scene)));
    this.#move(this.camera?.reframed(frame, home) ?? new Camera(frame, home));
  }

  /** Redraws the selection over the picture. */
  refresh() {
    this.element.setAttribute("aria-busy", true);
    if (this.#isFrameDue) return;
    this.#isFrameDue = true;
    requestAnimationFrame(() => {
      this.#isFrameDue = false;
      this.#compose();
      this.element.setAttribute("aria-busy", this.#painting !== null);
    });
  }

  /** The nearest object; or, on another click at the same place, the next after the selected one. */
  #pick(x, y) {
    const near = this.projection
      .pick(this.scene, this.camera, x, y)
      .sort((a, b) => a.distance - b.distance);
    const { selected } = this.scene;
    const place = near.findIndex(
      ({ table, row }) => table === selected?.table && row === selected.row,
    );
    const isRepeat = Math.hypot(x - this.#lastClick.x, y - this.#lastClick.y) < 3;
    this.#lastClick = { x, y };
    return near[isRepeat ? (place + 1) % near.length : 0] ?? null;
  }

  #move(camera) {
    if (!camera) return;
    this.camera = camera;
    // A picture that is under way is finished first, or a long gesture would never get one.
    if (this.#painting?.scene === this.scene) this.#isStale = true;
    else this.#startPainting();
    this.refresh();
  }

  #startPainting() {
    const { scene, camera, size } = this;
    if (!this.#painting) this.#slices.port2.postMessage(null);
    // In software, so that a slice's work can be timed; a GPU gains little on thin lines anyway.
    const context = sizedContext(this.#spare, ...size, { willReadFrequently: true });
    this.#painting = {
      context,
      scene,
      camera,
      size,
      steps: this.projection.paint(context, scene, camera),
    };
    this.#isStale = false;
  }

  #paintSlice() {
    const { context, camera, size, steps } = this.#painting;
    const deadline = performance.now() + SLICE_MS;
    while (!steps.next().done) {
      context.getImageData(0, 0, 1, 1); // The canvas defers its work until it is read.
      if (performance.now() > deadline) {
        this.#slices.port2.postMessage(null);
        return;
      }
    }
    this.#spare = this.#finished?.canvas ?? document.createElement("canvas");
    this.#finished = { canvas: context.canvas, camera, size };
    this.#painting = null;
    if (this.#isStale) this.#startPainting();
    this.refresh();
  }

  #drawPicture(context) {
    const { canvas, camera: then, size } = this.#finished;
    const now = this.camera;
    const [x, y] = [now.x(then.u(0)), now.y(then.v(0))];
    const [width, height] = [
      (size[0] * now.scaleU) / then.scaleU,
      (size[1] * now.scaleV) / then.scaleV,
    ];
    context.imageSmoothingEnabled = false;
    context.globalAlpha = this.scene.highlighted.some(({ table }) => this.projection.draws(table))
      ? DIMMED
      : 1;
    context.drawImage(canvas, x, y, width, height);
    context.globalAlpha = 1;
  }

  #compose() {
    const context = sizedContext(this.canvas, ...this.size, {});
    const { left, right, top, bottom } = this.camera.frame;
    context.fillStyle = COLOURS.panel;
    context.fillRect(0, 0, ...this.size);
    drawGrid(context, this.camera);
    context.save();
    context.beginPath();
    context.rect(left, top, right - left, bottom - top);
    context.clip();
    if (this.#finished) this.#drawPicture(context);
    this.projection.highlight(context, this.scene, this.camera);
    context.restore();
    drawAxes(context, this.camera, this.projection.axes);
  }
}
