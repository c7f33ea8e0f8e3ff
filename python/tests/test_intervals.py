"""Conditions that change or are patched, as Python, the exports and the display see them."""

import h5py
import numpy as np
import pyarrow.parquet as pq
import pytest
import sagitta
import uproot

CPU = {"device": "cpu"}
SMALL = {"particles.pileup": 2}
CHANGES = [
    {"from": 1, "modules": {"field": {"tesla": 3}}},
    {"from": 3, "modules": {"beam_spot": {"x": 0.25}}},
]


@pytest.fixture(scope="module")
def ramp(tmp_path_factory):
    """A file of four events in three intervals, and its batches."""
    path = tmp_path_factory.mktemp("ramp") / "ramp.h5"
    settings = {**SMALL, "changes": CHANGES}
    job = sagitta.Job(
        "demo", set=settings, keep="hits,tracks", events=4, batch=4, output=path, **CPU
    )
    return path, list(job), job.conditions


def momenta(batches):
    return np.concatenate([batch["tracks"]["pt"] for batch in batches]).tolist()


def test_each_batch_has_its_conditions(ramp):
    path, batches, opening = ramp
    for job in (batches, list(sagitta.Job("pixel", input=path, batch=4, **CPU))):
        assert [batch.ids.tolist() for batch in job] == [[0], [1, 2], [3]]
        assert [b.conditions["field"]["tesla"][0] for b in job] == [np.float32(3.8112), 3, 3]
        assert [b.conditions["beam_spot"]["x"][0] for b in job] == [0, 0, 0.25]
    assert batches[2].conditions["geometry"] is opening["geometry"]


def test_the_file_s_layout(ramp, demo_file):
    with h5py.File(ramp[0]) as file:
        assert file.attrs["format_version"] == 2
        assert file["events/interval"][:].tolist() == [0, 1, 1, 2]
        assert file["conditions/beam_spot/x"][:].tolist() == [0, 0, 0.25]
        assert np.diff(file["conditions/geometry/offsets"]).tolist() == [1856] * 3
        with h5py.File(demo_file) as plain:
            assert plain.attrs["format_version"] == 1 and "interval" not in plain["events"]
            assert set(plain.attrs) == set(file.attrs)


def test_exports(ramp, sagitta_python, tmp_path):
    for name in ("ramp.root", "ramp.parquet"):
        sagitta_python("export", ramp[0], "--output", tmp_path / name)
    with uproot.open(tmp_path / "ramp.root") as file:
        assert file["Events/interval"].array().tolist() == [0, 1, 1, 2]
        assert file["Conditions/BeamSpot_x"].array().tolist() == [[0], [0], [0.25]]
    assert pq.read_table(tmp_path / "ramp.parquet")["interval"].to_pylist() == [0, 1, 1, 2]


def test_a_feed_starts_intervals(ramp):
    _, (first, second, third), opening = ramp
    by_hand = [
        {"hits": first["hits"]},
        {"hits": second["hits"], "field": {"tesla": [3]}},
        {"beam_spot": third.conditions["beam_spot"]},
        {"hits": third["hits"]},
    ]
    for feed in (by_hand, iter(by_hand)):
        fed = sagitta.Job("pixel", feed=feed, conditions=opening, keep="tracks", batch=4, **CPU)
        assert momenta(fed) == momenta(ramp[1])
    stored = sagitta.Job("demo", input=ramp[0], reuse="hits", keep="hits", **CPU)
    chained = sagitta.Job("pixel", feed=stored, conditions=stored.conditions, keep="tracks", **CPU)
    assert momenta(chained) == momenta(ramp[1])
    with pytest.raises(sagitta.Error, match="has 3 intervals"):
        sagitta.Job("pixel", feed=by_hand, conditions=ramp[0])


def simulated(keep, events=1, **settings):
    return list(sagitta.Job("demo", set={**SMALL, **settings}, events=events, keep=keep, **CPU))


def fields(job):
    return [float(batch.conditions["field"]["tesla"][0]) for batch in job]


def test_fed_batches_bring_their_own_conditions(ramp):
    _, batches, opening = ramp
    weak = simulated("tracks", **{"field.tesla": 2})
    hits = list(sagitta.Job("demo", input=ramp[0], reuse="hits", keep="hits", batch=4, **CPU))
    hits += simulated("hits", **{"field.tesla": 2})
    for order, given in [("0123", None), ("3", None), ("012012", opening), ("2310", opening)]:
        feed = [hits[int(i)] for i in order]
        job = sagitta.Job("pixel", feed=feed, conditions=given, keep="tracks", **CPU)
        assert momenta(job) == momenta([*batches, *weak][int(i)] for i in order)
    mine = {"field": {"tesla": [1]}}
    assert fields(sagitta.Job("pixel", feed=hits[:1] * 2, conditions=mine, **CPU)) == [1, 1]


def test_a_batch_restores_its_condition_after_an_item():
    first, second = simulated("hits", 2)
    feed = [first, {"hits": first["hits"], "field": {"tesla": [2]}}, second]
    assert fields(sagitta.Job("pixel", feed=feed, **CPU)) == [
        np.float32(3.8112),
        2,
        np.float32(3.8112),
    ]


def test_an_item_of_conditions_alone_overrides_the_batches():
    first, second = simulated("hits", 2, **{"field.tesla": 2})
    assert fields(sagitta.Job("pixel", feed=[first, {"field": {"tesla": [3]}}, second])) == [2, 3]


def test_batches_of_which_only_some_have_a_field_are_refused():
    (weak,) = simulated("hits", **{"field.tesla": 2})
    detector = {label: table for label, table in weak.conditions.items() if label != "field"}
    (bare,) = sagitta.Job("pixel", feed=dict(weak), conditions=detector, keep="hits", **CPU)
    with pytest.raises(sagitta.UsageError, match=r"feed\[1\] lacks the field"):
        sagitta.Job("pixel", feed=[weak, bare], **CPU).finish()
    with pytest.raises(sagitta.UsageError, match=r"feed\[1\] has another field"):
        sagitta.Job("pixel", feed=[bare, weak], **CPU).finish()


def test_fed_batches_and_the_beam_spot(ramp):
    job = sagitta.Job("demo", feed=simulated("particles"), set={"beam_spot.x": 0.5}, keep="hits")
    assert [batch.conditions["beam_spot"]["x"][0] for batch in job] == [0.5]
    hits = simulated("hits", 4, changes=CHANGES)
    job = sagitta.Job("demo", feed=hits, set={"changes": CHANGES}, keep="tracks", **CPU)
    assert momenta(job) == momenta(ramp[1])
    with pytest.raises(sagitta.Error, match="made with a different 'beam_spot'"):
        sagitta.Job(
            "demo", feed=simulated("hits", 4), set={"changes": CHANGES}, keep="tracks"
        ).finish()


@pytest.mark.parametrize("as_tables", [False, True])
def test_a_patch_moves_the_fed_geometry_and_nothing_else(tmp_path, as_tables):
    (digis,) = simulated("digis", **{"pixel_sensors.hall_mobility": 0})
    (tmp_path / "moves.csv").write_text("module,dz\n0,0.5\n")
    patch = {"geometry": {"plugin": "move_modules", "table": tmp_path / "moves.csv"}}
    given = digis.conditions if as_tables else None
    job = sagitta.Job("demo", modules=patch, feed=[digis], conditions=given, keep="hits", **CPU)
    moved = job.conditions["geometry"]["z"] - digis.conditions["geometry"]["z"]
    assert moved[0] == pytest.approx(0.5) and not moved[1:].any()
    assert not job.conditions["pixel_sensors"]["shift_x"].any()


@pytest.mark.parametrize("own", ["", "modules = { field = { tesla = 4; }; };"])
def test_a_change_replaces_a_fed_condition(ramp, tmp_path, own):
    chain = tmp_path / "weaker.cfg"
    change = "{ from = 1; modules = { field = { tesla = 1; }; }; }"
    chain.write_text(f'extends = "pixel"; {own} changes = ( {change} );')
    feed = [{"hits": ramp[1][0]["hits"]}] * 2
    given = {**ramp[2], "field": {"tesla": [2]}}
    assert fields(sagitta.Job(chain, feed=feed, conditions=given, **CPU)) == [2, 1]


def test_a_python_producer_changes(tmp_path):
    (tmp_path / "scaled.py").write_text("""
import numpy, sagitta
class Scaled(sagitta.Producer):
    inputs = {"particles": "particles", "field": "field"}
    columns = {"value": "float32"}
    def __init__(self, factor): self.factor = factor
    def produce(self, particles, field):
        n = len(particles.offsets)
        return {"offsets": numpy.arange(n), "value": [self.factor * field["tesla"][0]] * (n - 1)}
""")
    modules = {"scaled": {"python": f"{tmp_path}/scaled.py:Scaled", "factor": 1}}
    changes = [*CHANGES[:1], {"from": 2, "modules": {"scaled": {"factor": 10}}}]
    settings = {**SMALL, "field.tesla": 2, "changes": changes}
    job = sagitta.Job("demo", modules=modules, set=settings, keep="scaled", events=3, **CPU)
    assert [batch["scaled"]["value"][0] for batch in job] == [2, 3, 30]


def test_moved_modules(tmp_path):
    digis = tmp_path / "digis.h5"
    made = sagitta.Job("demo", set=SMALL, keep="digis,hits", events=1, output=digis, **CPU)
    (before,) = (batch["hits"] for batch in made)
    moved, dead = np.unique(before["module"])[:2]
    table = tmp_path / "moves.csv"
    table.write_text(
        f"module,dx [um],dz [cm],rx [mrad],rz [rad],off,Comment\n"
        f"{moved},300,-0.1,20,0.5,,loose\n{dead},,,,,1,dead\n"
    )
    patch = {"geometry": {"plugin": "move_modules", "table": table}}
    (after,) = (b["hits"] for b in sagitta.Job("pixel", modules=patch, input=digis, **CPU))

    def positions(hits):
        return np.stack([hits[axis] for axis in "xyz"], 1)

    alive = before["module"] != dead
    assert after["module"].tolist() == before["module"][alive].tolist()
    is_moved = after["module"] == moved
    assert (positions(after)[~is_moved] == positions(before)[alive][~is_moved]).all()
    # The rotation is the exponential of the vector's cross-product matrix.
    cross = np.cross(np.eye(3), [0.02, 0, 0.5])
    rotation = np.linalg.matrix_power(np.eye(3) + cross / 2**30, 2**30)
    centre = positions(made.conditions["geometry"])[moved]
    expected = (positions(before)[alive][is_moved] - centre) @ rotation.T + centre + [0.03, 0, -0.1]
    np.testing.assert_allclose(positions(after)[is_moved], expected, atol=2e-5)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("module,dx\n1856,1\n", "line 2, column module"),
        ("module,dx\n5,1\n5,2\n", "line 3, column module: module 5 is on line 2 too"),
        ("module,dx\n5,200\n", "line 2, column dx: 200 is more than 100"),
        ("module,shift\n5,1\n", "none of dx"),
        ("module,dx,gamma [mrad]\n5,1,2\n", "gamma.*no effect; name it as one of dy, dz, rx"),
    ],
)
def test_bad_tables_of_moves(demo_file, tmp_path, text, message):
    (tmp_path / "moves.csv").write_text(text)
    patch = {"geometry": {"plugin": "move_modules", "table": tmp_path / "moves.csv"}}
    with pytest.raises(sagitta.UsageError, match=message):
        sagitta.Job("pixel", modules=patch, input=demo_file, **CPU)
