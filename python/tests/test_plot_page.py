"""The command and its page."""

import base64
import os
from html.parser import HTMLParser
from xml.etree import ElementTree

import h5py
import numpy as np
import pytest
from matplotlib.figure import Figure
from sagitta import UsageError
from sagitta.plot import _page, main
from sagitta.plot._draw import Sample, draw, style
from sagitta.plot._matching import Cuts
from sagitta.plot._measure import measure
from sagitta.plot._products import ROWS, _choose_bins, measure_products
from tiny_events import DEFAULTS, clean_event, write_events


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.pictures, self.text = set(), {}, ""
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        if tag == "img":
            kind, data = dict(attributes)["src"].split(",")
            assert kind == "data:image/svg+xml;base64"
            self.pictures[dict(attributes)["id"]] = ElementTree.fromstring(base64.b64decode(data))

    def handle_data(self, data):
        self.text += data


@pytest.fixture
def plot(tmp_path):
    def page(*arguments):
        assert main([*map(str, arguments), "--output", str(tmp_path / "page.html")]) == 0
        return Page(tmp_path / "page.html")

    return page


@pytest.fixture
def few_plots(monkeypatch):
    monkeypatch.setattr(_page, "SECTIONS", {"Some": [("efficiency", "true_pt"), ("tracks", "eta")]})


def test_the_demo(plot, few_plots, demo_file, capsys):
    page = plot(demo_file, "--products", "", "--pt-min", "0.7", "--label", "Low pileup")
    assert list(page.pictures) == ["efficiency-true_pt", "tracks-eta"]
    assert "pT above 0.7 GeV" in page.text and "Reconstructable" in page.text
    table, messages = capsys.readouterr()
    assert table.split()[:4] == ["Low", "pileup", "Events", "5"] and messages == ""


def test_any_product_has_spectra(plot, few_plots, jets_file):
    measured = measure_products([jets_file], None)
    assert list(measured) == ["jets", "sums", "tags"]
    jets = {spectra.column: spectra.spectra[0].histogram for spectra in measured["jets"]}
    assert list(jets) == [ROWS, "pt", "eta", "phi", "mass", "n_constituents"]
    with h5py.File(jets_file) as file:
        for name, values in (("eta", file["jets/eta"]), (ROWS, np.diff(file["jets/offsets"]))):
            expected, _ = np.histogram(np.float64(values), jets[name].axes[0].edges)
            assert jets[name].values().tolist() == expected.tolist() and expected.sum() > 4
    page = plot(jets_file, "--products", "tags")
    assert list(page.pictures)[1:] == [f"product.tags.{name}" for name in ("", "weight", "is_hard")]
    assert "b" not in page.tags
    with pytest.raises(UsageError, match="no file has 'jest'; they keep .*jets"):
        measure_products([jets_file], ["jest"])


@pytest.mark.parametrize(
    "values", [[0], [0.5], [-1e-30], [1e38], [2.0**63], [1e-3, 0.01, 1e3], [-3, 99]]
)
def test_any_values_get_bins(values):
    edges = _choose_bins(np.array(values, float))[0].edges
    assert np.all(np.diff(edges) > 0) and len(edges) <= 41
    assert edges[0] <= min(values) * (1 + 1e-9) and max(values) * (1 - 1e-9) <= edges[-1]


def test_the_points_are_the_measured_ones(tmp_path):
    path = write_events(tmp_path / "a.h5", [clean_event([{}] * 8, [{}] * 6)])
    names = ["_first", r"$\broken{$"]
    samples = [Sample(k, name, "", measure(path, Cuts())) for k, name in enumerate(names)]
    with style():
        ax = Figure().add_subplot()
        assert draw(ax, samples, "efficiency", "true_pt", Cuts())
        ax.figure.draw_without_rendering()
    assert [text.get_text() for text in ax.get_legend().get_texts()] == names
    x, y = ax.containers[0].lines[0].get_data()
    drawn = np.isfinite(np.asarray(y, float))
    assert list(y[drawn]) == [75] and 1 < x[drawn][0] < 2.2


def test_text_stays_text(plot, few_plots, tmp_path):
    names = ['_<script>"$x^$&amp;--> 漢', os.fsdecode(b"\x01\xff\n")]
    events = [clean_event([{}] * 5, [{}] * 5), None]
    paths = [write_events(tmp_path / f"{name}.h5", events, skip_reason="<b>") for name in names]
    page = plot(*paths)
    assert not page.tags & {"script", "b"} and len(page.pictures) == 2
    assert names[0] in page.text and "because: <b>" in page.text and "\ufffd" * 3 in page.text


def test_a_file_without_truth_is_told_how_to_keep_it(plot, few_plots, sagitta_program, tmp_path):
    run = ["run", "demo", "--device=cpu", "--events=1", "--set=particles.pileup=0", "--force"]
    path = tmp_path / "bare.h5"
    sagitta_program(*run, "--output", path, "--keep", "hits,tracks,vertices")
    page = plot(path)
    assert list(page.pictures) == ["tracks-eta"] and "lacks the truth" in page.text
    sagitta_program(*run, "--output", path, "--keep", page.text.split("--keep ")[1].split()[0])
    assert measure(path, Cuts()).notes == []


def test_files_with_nothing_to_plot(plot, tmp_path, capsys):
    empty = write_events(tmp_path / "empty.h5", [], DEFAULTS)
    skipped = write_events(tmp_path / "skipped.h5", [None], DEFAULTS)
    other = write_events(tmp_path / "other.h5", [{"particles": [{}]}])
    page = plot(empty, skipped, other)
    messages = capsys.readouterr().err
    assert not page.pictures and "nan" not in page.text.split()
    for note in ("empty.h5 has no events", "1 of 1 events skipped", "has no product 'tracks'"):
        assert note in page.text and note in messages


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["absent.h5"], "absent.h5 does not exist"),
        ([__file__], "not HDF5"),
        (["a.h5", "b.h5", "--label", "A"], "once for each file"),
        (["a.h5", "--purity", "75"], "a share from 0 to below 1, not '75'"),
        (["a.h5", "--output", "plots.pdf"], "'plots.pdf' must end in .html"),
        (["a.h5", "--pt-min", "nan"], "a number from 0"),
    ],
)
def test_bad_usage_leaves_nothing(plot, tmp_path, arguments, message):
    with pytest.raises(UsageError, match=message):
        plot(*arguments)
    assert not list(tmp_path.iterdir())
