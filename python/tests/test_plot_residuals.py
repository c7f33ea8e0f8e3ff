"""The residuals of each layer, from files with known Gaussians."""

import h5py
import numpy as np
import pytest
from display_files import add_product
from sagitta import Error
from sagitta.plot import _page, main
from sagitta.plot._matching import Cuts
from sagitta.plot._measure import measure
from test_plot_page import Page
from tiny_events import write_events

N = 4000


def write_residuals(path, soft_track=1):
    """Layer 3 has pixels. Layer 5 has strips that are shifted, and whose errors are too small. The
    soft track, the failed fits and the unpredicted hits would each spoil that."""
    write_events(path, [{"tracks": []}, {"tracks": [{"pt": 5.0}, {"pt": 0.2}]}])
    groups = [  # track, layer, measured, mean, width, variance
        (0, 3, 3, 0, 0.002, 0.002**2),
        (0, 5, 1, 0.003, 0.01, 0.005**2),
        (soft_track, 3, 3, 0, 0.1, 0.002**2),
        (0, 3, 0, 0, 0, 1e8),
        (0, 3, 3, 0, 0, 1e8),
    ]
    track, layer, measured, mean, width, var = np.repeat(groups, N, axis=0).T
    u, v = mean + width * np.random.default_rng(1).normal(size=(2, len(track)))
    columns = {"track": track.astype("u4"), "layer": layer.astype("u4")}
    columns |= {"measured": measured.astype("u1"), "residual_u": u, "residual_v": 10 * v}
    columns |= {"var_u": var, "var_v": 100 * var}
    with h5py.File(path, "r+") as file:
        add_product(file, "mine", "residuals", [0, 0, len(u)], columns, links={"track": "tracks"})
    return path


def test_widths_and_medians(tmp_path):
    found = measure(write_residuals(tmp_path / "a.h5"), Cuts()).residuals.coordinates
    expected = {(3, "u"): (0, 0.002, 1), (3, "v"): (0, 0.02, 1), (5, "u"): (0.003, 0.01, 2)}
    assert set(found) == set(expected)
    for key, (median, width, pull) in expected.items():
        assert found[key].residuals.entries == N
        assert found[key].residuals.median == pytest.approx(median, abs=0.06 * width)
        assert found[key].residuals.width == pytest.approx(width, rel=0.05)
        assert found[key].pulls.width == pytest.approx(pull, rel=0.05)


def test_the_page(tmp_path, monkeypatch):
    monkeypatch.setattr(_page, "SECTIONS", {})
    monkeypatch.setattr(_page, "SUMMARIES", {"pull": _page.SUMMARIES["pull"]})
    path, output = write_residuals(tmp_path / "a.h5"), tmp_path / "page.html"
    assert main([str(path), "--label", "<b>", "--output", str(output)]) == 0
    page = Page(output)
    assert {"residual-pull-u", "residual-pull-v"} <= set(page.pictures) and "b" not in page.tags
    assert output.read_text(encoding="utf-8").count("<svg") == 6
    assert page.text.count(f"of {N}") == 6


def test_a_track_beyond_its_event(tmp_path):
    with pytest.raises(Error, match="is damaged"):
        measure(write_residuals(tmp_path / "a.h5", soft_track=2), Cuts())
