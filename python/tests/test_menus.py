"""Decisions, streams and histograms, against numpy on a run without a menu."""

import h5py
import numpy as np
import pytest
import sagitta
import uproot

N_EVENTS = 60
MODULES = """modules = {
  hard  = { plugin = "select"; from = "candidates"; cuts = ( { column = "pt"; min = 30; } ); };
  jets  = { plugin = "jets"; particles = "candidates"; pt_min = 20; };
  pt    = { plugin = "histogram"; from = "candidates"; column = "pt"; bins = 7; min = 2; max = 30; };
  lead  = { plugin = "histogram"; from = "jets"; column = "pt"; leading = 1; edges = [0.1, 40, 90]; };
  fired = { like = "lead"; path = "two_hard"; };
  many  = { plugin = "histogram"; from = "hard"; bins = 10000; min = 0; max = 10000; path = "quiet"; };
};"""
MENU = """paths = {
  two_hard = { require = [ "hard >= 2", "jets" ]; };
  quiet    = { require = [ "hard <= 1" ]; prescale = 4; offset = 3; };
};
streams = {
  physics  = { paths = [ "two_hard" ]; keep = [ "candidates", "jets" ]; };
  scouting = { paths = [ "two_hard", "quiet" ]; keep = [ "jets" ]; };
};"""


def events_of(file, label, column):
    return np.split(file[label][column][:], file[label]["offsets"][1:-1].astype(int))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """It has the chain, its input, and the output of a run with the menu."""
    folder = tmp_path_factory.mktemp("menus")
    (folder / "menu.cfg").write_text(MODULES + MENU)
    random = np.random.default_rng(1)
    feed = [
        {
            "candidates": {
                "pt": random.exponential(12, n).round(),  # many lie on an edge
                "eta": random.uniform(-2, 2, n),
                "phi": random.uniform(-3, 3, n),
                "mass": np.zeros(n),
            }
        }
        for n in random.integers(0, 40, N_EVENTS)
    ]
    keep = ["candidates", "hard", "jets"]
    plain = {"set": {"paths": ""}, "keep": keep, "output": folder / "plain.h5"}
    sagitta.Job(folder / "menu.cfg", feed=feed, device="cpu", **plain).finish()
    sagitta.Job(folder / "menu.cfg", feed=feed, device="cpu", output=folder / "run.h5").finish()
    return folder


def expected_histograms(plain, accepts):
    lead = [pt[:1] for pt in events_of(plain, "jets", "pt")]
    entries = {
        "pt": (plain["candidates/pt"][:], np.arange(2, 31, 4)),
        "lead": (np.concatenate(lead), [0.1, 40, 90]),
        "fired": (np.concatenate([lead[e] for e in accepts["two_hard"]]), [0.1, 40, 90]),
        "many": (np.diff(plain["hard/offsets"])[accepts["quiet"]], np.arange(10001)),
    }
    return {
        label: (edges, np.bincount(np.digitize(values, edges), minlength=len(edges) + 1))
        for label, (values, edges) in entries.items()
    }


def accepted_events(plain):
    hard, jets = (np.diff(plain[label]["offsets"]) for label in ("hard", "jets"))
    accepts = {
        "two_hard": np.flatnonzero((hard >= 2) & (jets >= 1)),
        "quiet": np.flatnonzero((hard <= 1) & (np.arange(N_EVENTS) % 4 == 3)),
    }
    assert all(0 < len(events) < N_EVENTS for events in accepts.values())
    return accepts


@pytest.mark.parametrize("options", [["--batch=1"], ["--batch=7", "--threads=3"], ["--batch=64"]])
def test_files(sagitta_program, folder, tmp_path, options):
    arguments = folder / "menu.cfg", "--input", folder / "plain.h5", *options
    sagitta_program("run", *arguments, "--output", tmp_path / "out.h5")
    with h5py.File(folder / "plain.h5") as plain, h5py.File(tmp_path / "out.h5") as out:
        accepts = accepted_events(plain)
        assert set(out) - {"conditions"} == {"events", "paths", "histograms"}
        for name, events in accepts.items():
            assert out["paths"][name].dtype == np.uint8
            assert np.array_equal(np.flatnonzero(out["paths"][name]), events)
        for label, (edges, counts) in expected_histograms(plain, accepts).items():
            found = out["histograms"][label]
            assert np.array_equal(found["low"], [-np.inf, *edges])
            assert np.array_equal(found["high"], [*edges, np.inf])
            assert np.array_equal(found["count"], counts)
        jets = events_of(plain, "jets", "pt")
    streams = {"physics": accepts["two_hard"], "scouting": np.union1d(*accepts.values())}
    for name, events in streams.items():
        with h5py.File(tmp_path / f"out.{name}.h5") as stream:
            assert np.array_equal(stream["events/id"], events)
            for event, pt in zip(events, events_of(stream, "jets", "pt"), strict=True):
                assert np.array_equal(pt, jets[event])


def test_job(folder):
    job = sagitta.Job(folder / "menu.cfg", input=folder / "plain.h5", batch=7)
    job.finish()
    with h5py.File(folder / "plain.h5") as plain:
        accepts = accepted_events(plain)
        edges, counts = expected_histograms(plain, accepts)["fired"]
    assert job.report["paths"]["quiet"] == {"tried": 15, "accepted": len(accepts["quiet"])}
    assert job.report["stream_events"]["physics"] == len(accepts["two_hard"])
    assert job.report["histograms"]["fired"] == {"edges": edges, "counts": counts.tolist()}
    events = {module["label"]: module["events"] for module in job.report["modules"]}
    assert (events["jets"], events["fired"]) == (N_EVENTS, len(accepts["two_hard"]))


def test_export(sagitta_python, folder, tmp_path):
    sagitta_python("export", folder / "run.h5", "--output", tmp_path / "run.root")
    with h5py.File(folder / "plain.h5") as plain, uproot.open(tmp_path / "run.root") as file:
        for label, (edges, counts) in expected_histograms(plain, accepted_events(plain)).items():
            assert file[label].classname == "TH1D"
            assert np.array_equal(file[label].axis().edges(), edges)
            assert np.array_equal(file[label].values(flow=True), counts)
        assert file["fired"].title == "fired, on the path two_hard"
        assert file["pt"].axis().member("fTitle") == "pt [GeV]"


def test_plot(sagitta_python, folder, tmp_path):
    from sagitta.plot._job_histograms import plan_plots

    with h5py.File(folder / "plain.h5") as plain:
        expected = expected_histograms(plain, accepted_events(plain))
    (rate,) = (plot for plot in plan_plots([folder / "run.h5"]) if plot.is_rate)
    passed, entries = (expected[label][1][1:-1] for label in ("fired", "lead"))
    assert rate.points[0].value == pytest.approx(100 * passed / entries)
    result = sagitta_python("plot", folder / "run.h5", "--output", tmp_path / "page.html")
    assert result.stderr == ""
    page = (tmp_path / "page.html").read_text()
    for name in ("efficiency.fired", *(f"histogram.{label}" for label in expected)):
        assert f'<img id="{name}"' in page


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"pt.bins": 0}, "give bins, min and max"),
        ({"pt.max": 2}, "max must be above min"),
        ({"pt.column": "ptt"}, "did you mean 'pt'"),
        ({"pt.path": "qiuet"}, "no path 'qiuet'; did you mean 'quiet'"),
        ({"lead.edges": [1, 3, 3]}, "each edge must be above the one before"),
        ({"lead.bins": 5}, "but not both"),
        ({"many.leading": 1}, "leading needs a column"),
        ({"paths.quiet.require": ["pt"]}, "'pt' is a histogram, so it cannot select events"),
    ],
)
def test_refusals(folder, settings, message):
    with pytest.raises(sagitta.UsageError, match=message):
        sagitta.Job(folder / "menu.cfg", input=folder / "plain.h5", set=settings)
