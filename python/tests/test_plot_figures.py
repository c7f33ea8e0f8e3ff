"""The numbers behind the plots: on files made by hand, and against the plugin `validate`."""

import h5py
import numpy as np
import pytest
from sagitta import Error
from sagitta.plot import _events
from sagitta.plot._matching import Cuts
from sagitta.plot._measure import measure
from sagitta.plot._table import headline_rows
from tiny_events import clean_event, write_events

USUAL = Cuts()


@pytest.fixture
def judge(tmp_path):
    def measured(events, cuts=USUAL, **options):
        return measure(write_events(tmp_path / "tiny.h5", events, **options), cuts)

    return measured


def counts(results, name, axis="all"):
    return results.measures[name, axis].counts()


def value(results, name):
    return results.measures[name, "all"].total().value[0]


def bin_of(results, name, axis, x):
    points = results.measures[name, axis].points()
    at = np.searchsorted(points.edges, x) - 1
    return points.entries[at], points.value[at]


def mixed_event():
    kinds = [
        {},  # found twice
        {},  # its track has just 3 of its hits among 4
        {"px": 0.5},  # soft, and found
        {"pz": 20.0},  # at eta 3, and lost
        {"is_primary": 0, "vx": 2.0},  # a secondary, and found
        {"charge": 0},
        {},  # seen in two layers
        {},  # found with 4 of 5 hits, one of which it shares
    ]
    event = clean_event(kinds, [])
    event["hits.seen"][6] = {"n_layers": 2}
    event["hits.truth"][28] = {"particles": [6, 7]}
    event["hits.truth"].append({})  # hit 32 is noise
    members = [[0, 1, 2, 3], [1, 2, 3], [4, 5, 6, 32], [8, 9, 10], [16, 17, 18], [*range(28, 33)]]
    event["tracks"] = [{"hits": hits} for hits in members]
    event["tracks"][2] |= {"pt": 30.0, "eta": -1.1}
    return event


def test_rates(judge):
    results = judge([mixed_event(), mixed_event()])
    assert counts(results, "acceptance") == (6, 8)
    assert counts(results, "efficiency") == (4, 6)
    assert counts(results, "fakes") == counts(results, "duplicates") == (2, 12)
    assert value(results, "layers") == 3.5
    assert value(results, "tracks") == 6
    assert results.notes == []


def test_each_plot_drops_the_cut_on_its_own_axis(judge):
    results = judge([mixed_event()])
    assert counts(results, "efficiency", "true_pt") == (3, 4)
    assert counts(results, "efficiency", "true_eta") == (2, 4)
    assert bin_of(results, "efficiency", "true_pt", 0.5) == (1, 1)
    assert bin_of(results, "efficiency", "true_eta", 2.998) == (1, 0)
    assert bin_of(results, "efficiency", "radius", 2) == (1, 1)
    assert bin_of(results, "fakes", "pt", 30) == bin_of(results, "fakes", "eta", -1.1) == (1, 1)


@pytest.mark.parametrize(
    ("cuts", "efficiency", "fakes"),
    [
        (Cuts(purity=0.5), (3, 3), 0),
        (Cuts(purity=0.8), (1, 3), 2),
        (Cuts(purity=0.5, completeness=0.75), (2, 3), 0),
        (Cuts(pt_min=0, eta_max=4, layers_min=2), (3, 6), 1),
    ],
)
def test_cuts(judge, cuts, efficiency, fakes):
    results = judge([mixed_event()], cuts)
    assert counts(results, "efficiency") == efficiency
    assert counts(results, "fakes") == (fakes, 6)


def test_hits_of_unknown_truth_count_for_nothing(judge):
    event = clean_event([{}, {}], [{}, {}])
    for hit in (2, 3, 5, 6, 7):
        event["hits.truth"][hit] = {"is_unknown": 1}
    results = judge([event])
    assert counts(results, "fakes") == (0, 1)
    assert counts(results, "efficiency") == (1, 2)
    assert "5 of 8 hits" in results.notes[0] and "1 of 2 tracks unjudged" in results.notes[0]


def test_the_interval_of_a_rate_is_binomial(judge):
    results = judge([clean_event([{}] * 10, [{}] * 10)])
    total = results.measures["efficiency", "all"].total()
    tail = 0.158655  # of a Gaussian, beyond one sigma
    assert (total.low[0], total.high[0]) == pytest.approx((tail**0.1, 1), abs=1e-6)
    assert str(headline_rows([results])["Efficiency, %"][0]) == "100 +0 −17"


def test_resolutions_and_pulls(judge):
    steps = np.arange(1, 101) * (-1) ** np.arange(100)
    # Towards -x, so that phi wraps; born 0.05 cm along its flight, and 0.01 cm to the side.
    particle = {"px": -2.0, "pz": 2.0, "vx": -0.05, "vy": 0.01, "vz": 1.05}
    tracks = [
        {"pt": 2 + 0.002 * k, "tip": 0.01 + 1e-4 * k, "zip": 1 + 2e-4 * k, "charge": np.sign(k)}
        | {"phi": -np.sign(k) * np.pi + 1e-4 * k, "eta": np.arcsinh(1) + 3e-4 * k}
        for k in steps
    ]
    results = judge([clean_event([particle] * 100, tracks)])
    for name, step in {"pt": 1e-3, "tip": 1e-4, "zip": 2e-4, "phi": 1e-4, "eta": 3e-4}.items():
        assert value(results, f"{name}_resolution") == pytest.approx(68 * step, rel=0.012)
    pull = results.measures["tip_pull", "all"].total()
    assert (pull.low[0], pull.value[0], pull.high[0]) == pytest.approx((0.64, 0.68, 0.73), abs=0.01)
    assert counts(results, "wrong_charge") == (50, 100)


def test_what_lies_beyond_an_axis_is_not_lost(judge):
    tracks = [{"pt": 1e6, "var_tip": 0.0}, {"pt": 0.0, "eta": np.nan}, {"eta": -20.0}]
    results = judge([clean_event([{}] * 3, tracks)])
    for key in (
        ("tracks", "pt"),
        ("tracks", "eta"),
        ("tip_pull", "pull"),
        ("eta_resolution", "all"),
    ):
        assert results.measures[key].total().entries[0] == 3


def test_vertices(judge):
    def event(collisions, vertices):
        return {
            "particles.collisions": [{"z": z} for z in collisions],
            "vertices": [{"z": z} for z in vertices],
        }

    # Two vertices claim one collision, and one is too far. Then z = 3 is only in other events.
    events = [
        event([1, 2, 2.5, 3], [1.01, 2.015, 1.99, 3.03]),
        event([], [3]),
        event([5, 3], [3.01]),
    ]
    results = judge([*events, event([7], [])])
    assert counts(results, "vertex_efficiency") == (3, 7)
    assert counts(results, "vertex_fakes") == (3, 6)
    assert counts(results, "hard_first") == (1, 3)
    assert value(results, "vertex_resolution") == pytest.approx(0.01, rel=0.012)
    assert bin_of(results, "vertex_efficiency", "gap", 0.5) == (3, pytest.approx(1 / 3))


def test_collisions_from_particle_ids(judge):
    births = [(1, 4.0), (2, -1.0), (1, 4.0), (1, 4.07), (3, 9.0)]
    event = clean_event([{"id": n << 52 | k, "vz": z} for k, (n, z) in enumerate(births)], [])
    results = judge([event | {"vertices": [{"z": 4.001}, {"z": -1.0}, {"z": 4.07}]}])
    assert counts(results, "vertex_efficiency") == (2, 3)
    assert bin_of(results, "vertex_efficiency", "n_particles", 3) == (1, 1)
    assert ("hard_first", "all") not in results.measures


def test_skipped_events_count_in_no_figure(judge):
    results = judge([mixed_event(), None, None], chain='modules = {};\nfilter = "hard";\n')
    assert (results.n_events, results.n_skipped, value(results, "tracks")) == (1, 2, 6)
    assert "2 of 3 events skipped" in results.notes[0] and "too large" in results.notes[0]
    assert "passed the filter 'hard'" in results.notes[1]


def test_no_tracks_is_no_efficiency_and_no_fake_rate(judge):
    results = judge([clean_event([{}], [])])
    rows = headline_rows([results])
    assert rows["Efficiency, %"][0].counts == "0 of 1"
    assert "Fake rate, %" not in rows
    assert results.notes == ["has no track in any event"]


def test_an_index_beyond_its_event(judge):
    with pytest.raises(Error, match="tiny.h5 is damaged, at tracks"):
        judge([clean_event([{}], [{"hits": [1, 2, 4]}]), mixed_event()])


def test_the_demo_agrees_with_validate(demo_file):
    with h5py.File(demo_file) as file:
        n = {name: int(column[:].sum()) for name, column in file["validation"].items()}
    results = measure(demo_file, USUAL)
    assert n["high_pt"] > 100
    assert counts(results, "efficiency") == (n["found_high_pt"], n["high_pt"])
    assert counts(results, "fakes") == (n["fake_tracks"], n["tracks"])
    assert counts(results, "duplicates") == (n["duplicate_tracks"], n["tracks"])
    assert counts(results, "vertex_efficiency") == (n["found_collisions"], n["collisions"])
    assert counts(results, "vertex_fakes") == (n["fake_vertices"], n["vertices"])
    assert counts(results, "hard_first") == (n["found_first"], n["hard_collisions"])
    both = (n["found_high_pt"] + n["found_low_pt"], n["high_pt"] + n["low_pt"])
    assert counts(measure(demo_file, Cuts(pt_min=0.5)), "efficiency") == both
    for name in ("qpt", "tip", "zip", "phi", "cot"):
        assert 0.7 < value(results, f"{name}_pull") < 1.2


def test_reading_an_event_at_a_time_changes_nothing(demo_file, monkeypatch):
    whole = measure(demo_file, USUAL)
    monkeypatch.setattr(_events, "ROWS_AT_ONCE", 1)
    parts = measure(demo_file, USUAL)
    assert parts.measures.keys() == whole.measures.keys()
    for key, measured in whole.measures.items():
        np.testing.assert_allclose(
            parts.measures[key].histogram.values(), measured.histogram.values()
        )
