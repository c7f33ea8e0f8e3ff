// Turns wheel, drag, pinch and click on an element into `zoom`, `pan` and `click`, in its pixels.

const CLICK_SLACK = 4; // pixels that a click may move
const PIXELS_PER_LINE = 30;

export function listenForGestures(element, { zoom, pan, click }) {
  const pointers = new Map();
  let isClick = false;

  element.addEventListener(
    "wheel",
    (event) => {
      event.preventDefault();
      const pixels =
        event.deltaY * (event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : PIXELS_PER_LINE);
      // A trackpad's pinch arrives as small turns of the wheel with the control key.
      const rate = event.ctrlKey ? 0.01 : 0.0025;
      zoom(Math.exp(Math.min(Math.max(-pixels * rate, -1), 1)), event.offsetX, event.offsetY);
    },
    { passive: false },
  );

  element.addEventListener("pointerdown", (event) => {
    if (event.button !== 0) return;
    element.setPointerCapture(event.pointerId);
    isClick = pointers.size === 0;
    pointers.set(event.pointerId, { x: event.offsetX, y: event.offsetY });
  });

  element.addEventListener("pointermove", (event) => {
    const from = pointers.get(event.pointerId);
    if (!from) return;
    const to = { x: event.offsetX, y: event.offsetY };
    const apart = (a, b) => Math.hypot(a.x - b.x, a.y - b.y);
    const other = [...pointers.values()].find((pointer) => pointer !== from);
    if (isClick && apart(from, to) <= CLICK_SLACK) return;
    isClick = false;
    pointers.set(event.pointerId, to);
    if (other) zoom((apart(to, other) + 1) / (apart(from, other) + 1), other.x, other.y);
    else pan(to.x - from.x, to.y - from.y);
  });

  element.addEventListener("pointerup", (event) => {
    if (pointers.delete(event.pointerId) && isClick) click(event.offsetX, event.offsetY);
  });
  element.addEventListener("pointercancel", (event) => pointers.delete(event.pointerId));
}
