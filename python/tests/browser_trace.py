"""The timeline of `--trace`, read by the performance panel of Chromium's DevTools."""

import json
import shutil
from itertools import pairwise

import pytest
from playwright.sync_api import sync_playwright

IMPORT = """async text => {
  const engine = await import("./models/trace/trace.js");
  const model = engine.TraceModel.Model.createWithAllHandlers();
  await model.parse(JSON.parse(text));
  const { data } = model.parsedTrace();
  return engine.Handlers.Threads.threadsInTrace(data).map(thread => ({
    device: data.Meta.processNames.get(thread.pid).args.name,
    name: thread.name,
    slices: [...thread.tree.roots].map(({ entry }) => [entry.name, entry.ts, entry.ts + entry.dur]),
  }));
}"""


@pytest.fixture(scope="module")
def viewer():
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page()
        page.goto("devtools://devtools/bundled/trace_app.html", timeout=120_000)
        yield page


@pytest.mark.parametrize("device", ["cpu", "auto"])
def test_the_viewer_finds_every_module_in_its_worker(device, viewer, sagitta_program, tmp_path):
    trace, summary = tmp_path / "trace.json", tmp_path / "report.json"
    options = ["--threads", 4, "--streams", 2, "--batch", 1, "--set", "particles.pileup=1"]
    files = ["--trace", trace, "--report", summary]
    sagitta_program("run", "demo", "--device", device, "--events", 8, *options, *files)
    timeline, report = viewer.evaluate(IMPORT, trace.read_text()), json.loads(summary.read_text())
    for worker in timeline:
        kind, number = worker["name"].split()
        assert kind == {"cpu": "thread", "gpu": "stream"}[worker["device"]] and int(number) < 4
        # Perfetto drops slices that overlap.
        assert all(one[2] < other[1] for one, other in pairwise(worker["slices"]))
    for module in report["modules"]:
        workers = [worker for worker in timeline if worker["device"] == module["device"]]
        slices = [s for worker in workers for s in worker["slices"] if s[0] == module["label"]]
        assert len(slices) == 8, module["label"]
        microseconds = sum(end - start for _, start, end in slices)
        assert microseconds == pytest.approx(1e6 * module["seconds"], abs=0.1)
