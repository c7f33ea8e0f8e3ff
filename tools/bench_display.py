#!/usr/bin/env python3
"""Times a page of `sagitta display` in headless Chromium, with software rendering."""

import argparse
import shutil
import statistics
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import Page, sync_playwright

ZOOM_FRAMES = 30
SETTLE = """async () => {
  do await new Promise(requestAnimationFrame); while (document.querySelector("[aria-busy=true]"));
}"""
# A turn of the wheel in every frame. Gives the times between the frames.
ZOOM = """async (frames) => {
  const canvas = document.querySelector("canvas"), box = canvas.getBoundingClientRect();
  const at = { clientX: box.x + 0.55 * box.width, clientY: box.y + 0.45 * box.height };
  const times = [];
  for (let frame = 0; frame <= frames; frame++) {
    canvas.dispatchEvent(new WheelEvent("wheel", { ...at, deltaY: -25 }));
    await new Promise(requestAnimationFrame);
    times.push(performance.now());
  }
  return times.slice(1).map((time, frame) => time - times[frame]);
}"""


class Clock:
    """Keeps wall time, and the CPU time of the page's thread, which a busy machine disturbs less."""

    def __init__(self, page: Page) -> None:
        self.page = page
        self.session = page.context.new_cdp_session(page)
        self.session.send("Performance.enable")
        self.samples: dict[str, list[tuple[float, float]]] = defaultdict(list)

    def _cpu_seconds(self) -> float:
        metrics = self.session.send("Performance.getMetrics")["metrics"]
        return float(next(metric["value"] for metric in metrics if metric["name"] == "ThreadTime"))

    @contextmanager
    def timing(self, name: str) -> Iterator[None]:
        cpu, wall = self._cpu_seconds(), time.perf_counter()
        yield
        self.page.evaluate(SETTLE)
        self.samples[name].append((time.perf_counter() - wall, self._cpu_seconds() - cpu))


def exercise(page: Page, clock: Clock, address: str) -> list[float]:
    with clock.timing("load"):
        page.goto(address)
    for tool in ("in", "home"):
        with clock.timing(f"sharp picture after '{tool}'"):
            page.locator(f".view [name={tool}]").first.dispatch_event("click")
    box = page.locator("canvas").first.bounding_box()
    assert box
    for share in (0.55, 0.6, 0.65):
        with clock.timing("selection"):
            page.mouse.click(box["x"] + share * box["width"], box["y"] + 0.4 * box["height"])
    page.keyboard.press("Escape")
    frames: list[float] = page.evaluate(ZOOM, ZOOM_FRAMES)
    page.evaluate(SETTLE)
    return frames


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("page", type=Path)
    parser.add_argument("--repeats", type=int, default=5)
    args = parser.parse_args()
    with sync_playwright() as playwright:
        chromium = shutil.which("chromium")
        browser = playwright.chromium.launch(executable_path=chromium, args=["--disable-gpu"])
        samples: dict[str, list[tuple[float, float]]] = defaultdict(list)
        frames: list[float] = []
        for _ in range(args.repeats):
            page = browser.new_page(viewport={"width": 1440, "height": 900})
            clock = Clock(page)
            frames += exercise(page, clock, args.page.resolve().as_uri())
            for name, times in clock.samples.items():
                samples[name] += times
            page.close()
        print(f"Chromium {browser.version}; medians in ms\n{'':30}{'wall':>8}{'CPU':>8}")
    for name, times in samples.items():
        wall, cpu = (1000 * statistics.median(column) for column in zip(*times))
        print(f"{name:30}{wall:8.0f}{cpu:8.0f}")
    slow = statistics.quantiles(frames, n=20)[-1]
    print(f"{'frame while zooming':30}{statistics.median(frames):8.0f}   95 % within {slow:.0f}")


if __name__ == "__main__":
    main()
