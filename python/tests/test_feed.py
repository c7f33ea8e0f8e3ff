import threading

import awkward as ak
import h5py
import numpy as np
import pyarrow as pa
import pytest
import sagitta

HITS = {"module": [0, 1], "x": [1.0, 2.0]}


@pytest.fixture(scope="module")
def stored(demo_file):
    """The demo's five events as one batch, and its conditions."""
    job = sagitta.Job("demo", input=demo_file, keep="*", batch=5, device="cpu")
    return next(job), job.conditions


def assert_same(job, expected, label):
    got = ak.concatenate([batch[label].to_awkward() for batch in job])
    assert len(expected[label].offsets) == 6 and expected[label].offsets[-1] > 5
    assert got.tolist() == expected[label].to_awkward().tolist()


def one_by_one(product):
    for first, end in zip(product.offsets[:-1], product.offsets[1:], strict=True):
        yield {name: values[first:end] for name, values in product.items()}


def as_doubles(table):
    return {name: v.astype(float if v.dtype.kind == "f" else int) for name, v in table.items()}


def as_records(table):
    return np.rec.fromarrays(list(table.values()), names=list(table))


FORMS = {
    "product": lambda hits: {"hits": hits},
    "offsets": lambda hits: {"hits": {**hits, "offsets": hits.offsets}},
    "awkward": lambda hits: [{"hits": hits.to_awkward()[part]} for part in (slice(2), slice(2, 5))],
    "awkward events": lambda hits: ak.zip({"hits": hits.to_awkward()}, depth_limit=1),
    "awkward records": lambda hits: iter(ak.zip({"hits": hits.to_awkward()}, depth_limit=1)),
    "arrow": lambda hits: ({"hits": pa.table(event)} for event in one_by_one(hits)),
    "doubles": lambda hits: ({"hits": as_doubles(event)} for event in one_by_one(hits)),
    "records": lambda hits: ({"hits": as_records(event)} for event in one_by_one(hits)),
}


@pytest.mark.parametrize("form", FORMS)
def test_hits_give_the_tracks_of_the_program(stored, demo_file, form):
    feed = FORMS[form](stored[0]["hits"])
    job = sagitta.Job("pixel", feed=feed, conditions=demo_file, device="cpu", batch=2, threads=3)
    assert_same(job, stored[0], "tracks")


def test_one_event_of_an_awkward_array_keeps_its_lists(stored):
    tracks = stored[0]["tracks"].to_awkward()[2]
    feed = {"hits": stored[0]["hits"].to_awkward()[2], "tracks": tracks}
    (batch,) = sagitta.Job("demo", feed=feed, keep="tracks", device="cpu")
    assert len(tracks) > 5 and batch["tracks"].to_awkward().tolist() == [tracks.tolist()]


def test_particles_replace_the_generator(stored):
    """The events' numbers key the simulation's random numbers."""
    events = list(one_by_one(stored[0]["particles"]))
    feed = [{"particles": events[e], "source_id": e} for e in (3, 1)]
    got = list(sagitta.Job("demo", feed=feed, keep="hits", device="cpu"))
    expected = list(one_by_one(stored[0]["hits"]))
    assert [(b.ids[0], b.source_ids[0]) for b in got] == [(0, 3), (1, 1)]
    assert [b["hits"]["x"].tolist() for b in got] == [expected[e]["x"].tolist() for e in (3, 1)]


def test_a_product_with_lists_and_conditions_from_arrays(stored):
    batch, conditions = stored
    flat = {**batch["tracks"], "offsets": batch["tracks"].offsets}
    for tracks in (flat, ak.without_field(batch["tracks"].to_awkward(), "n_hits")):
        feed = {"tracks": tracks, "hits": batch["hits"]}
        job = sagitta.Job("pixel", feed=feed, conditions=conditions, device="cpu")
        assert_same(job, batch, "vertices")
    weaker = {**conditions, "field": {"tesla": [2]}}
    job = sagitta.Job("pixel", feed={"hits": batch["hits"]}, conditions=weaker, device="cpu")
    assert job.conditions["field"]["tesla"].tolist() == [2]


def test_a_gpu_gives_the_same_bits():
    gun = {"particles.plugin": "particle_gun"}
    events = list(sagitta.Job("demo", set=gun, events=3, keep="hits,tracks", device="cpu"))
    job = sagitta.Job("demo", feed=[{"hits": e["hits"]} for e in events], keep="tracks", batch=1)
    if job.report["device"] != "gpu":
        pytest.skip("there is no GPU")
    got = list(job)
    del job
    assert sum(len(batch["tracks"]["pt"]) for batch in got) > 3
    for batch, expected in zip(got, events, strict=True):
        assert batch["tracks"].to_awkward().tolist() == expected["tracks"].to_awkward().tolist()


def test_trackml_hits_with_the_detector_from_the_reader_s_settings(samples):
    folder = samples / "trackml-small"
    read = next(sagitta.Job("trackml", input=folder, keep="hits,doublets", device="cpu"))
    hits = {name: read["hits"][name] for name in ("module", "x", "y", "z", "size_y")}
    reader = {"input.plugin": "tracker_tables", "input.detector": folder / "detectors.csv.gz"}
    fed = next(
        sagitta.Job("trackml", feed={"hits": hits}, set=reader, keep="doublets", device="cpu")
    )
    assert len(fed["doublets"]["inner"]) > 100
    assert fed["doublets"].to_awkward().tolist() == read["doublets"].to_awkward().tolist()


def echo(feed, **options):
    return sagitta.Job("demo", feed=feed, **{"keep": "hits", "device": "cpu", **options})


@pytest.mark.parametrize("delay", [None, float("inf")])
def test_empty_events_and_a_reused_buffer(delay):
    def feed():
        yield {"hits": {"x": [], "offsets": [0]}}
        yield {"hits": {"x": []}}
        buffer = np.zeros(1, np.float32)
        for buffer[0] in range(30):
            assert (threading.current_thread() is threading.main_thread()) == bool(delay)
            yield {"hits": {"x": buffer}}

    assert [b["hits"]["x"].tolist() for b in echo(feed(), threads=4, delay=delay)] == [
        [],
        *([x] for x in range(30)),
    ]


@pytest.mark.parametrize(
    ("feed", "message"),
    [
        ([], "feed is empty"),
        ("hits.csv", "feed takes a dict"),
        ([3], r"feed\[0\] must be a dict of products, not int"),
        ({"hist": HITS}, "'hist' is neither a product of the chain"),
        ({"hits": np.zeros((2, 3))}, "hits must be a dict of columns, not ndarray"),
        ({"hits": {"X": [1]}}, "no column 'X', only module, x, "),
        ({"hits": {**HITS, "y": [1]}}, "hits/y has 1 entries, but module has 2"),
        ({"hits": {"x": [[1], [2]]}}, "hits/x must have one dimension, not 2"),
        ({"hits": {"x": [[1], []]}}, "hits/x must be a flat array"),
        ({"hits": {"x": ["1"]}}, "hits/x takes float32, not <U1"),
        ({"hits": {"x": np.ma.masked_equal([1, 2], 2)}}, "masked"),
        ({"hits": {"module": [0.5]}}, "hits/module takes uint32, not float64"),
        ({"hits": {"module": [-1]}}, "uint32, which cannot hold -1"),
        ({"hits": {"size_x": [40000]}}, "int16, which cannot hold 40000"),
        ({"hits": {**HITS, "offsets": [0, 3]}}, "offsets must rise from 0 to .* 2"),
        ({"hits": {**HITS, "offsets": [0, 3, 2]}}, "offsets must rise"),
        ({"hits": HITS, "source_id": [1, 2]}, "1 of hits, 2 of source_id"),
        ({"tracks": {"hits": [1, 2]}}, "not its count column 'n_hits'"),
        ({"tracks": {"n_hits": [3], "hits": [1, 2]}}, "2 entries, but n_hits adds up to 3"),
        ({"field": {"tesla": [2]}}, "feed is empty"),
        ([{"hits": HITS}, {"field": {"tesla": [2]}}], r"feed\[1\]: field can change only if"),
        ({"hits": ak.Array([[{"x": [1]}]])}, r"hits/x must be events \* rows"),
        ({"hits": ak.Record({"x": 1})}, "hits must be an array of rows"),
        ({"hits": ak.Array([[{"x": None}, {"x": 1}]])}, "missing values"),
        ({"hits": ak.Array([[{"x": 1}], None])}, "missing values"),
        ({"hits": ak.Array({"x": [[1], []], "y": [[], [1]]})}, "hits/y does not have the lengths"),
        (
            [{"hits": HITS}, {"hits": {"x": [1]}}],
            r"feed\[1\] differs from feed\[0\] in hits/module",
        ),
    ],
)
def test_bad_arrays(feed, message):
    with pytest.raises(sagitta.UsageError, match=message):
        echo(feed).finish()


def test_what_the_chain_lacks_is_named():
    with pytest.raises(sagitta.UsageError, match="doublets.hits: hits has no column 'y'"):
        echo({"hits": HITS}, keep="doublets")
    with pytest.raises(sagitta.UsageError, match="geometry"):
        sagitta.Job("pixel", feed={"hits": HITS})


@pytest.mark.parametrize(
    ("column", "value", "message"),
    [("module", 1856, "points beyond the 1856 rows"), ("x", 1e300, "is not a finite number")],
)
def test_bad_values_fail_their_own_event(stored, column, value, message):
    good = as_doubles(next(one_by_one(stored[0]["hits"])))
    bad = {**good, column: np.append(good[column][:-1], value)}
    feed = [{"hits": hits} for hits in (good, bad, good)]
    with pytest.raises(sagitta.Error, match=f"event 1: .*hits/{column} {message}"):
        echo(feed, keep="doublets").finish()
    skipping = echo(feed, keep="doublets", on_error="skip")
    passed_on = list(echo(skipping, keep="doublets"))
    assert [batch.statuses[0] for batch in passed_on] == [0, 1, 0]
    assert message in passed_on[1].skip_reason


@pytest.mark.parametrize("on_error", ["stop", "skip"])
def test_the_iterator_s_exception_comes_back_after_its_events(tmp_path, on_error):
    problem = LookupError("mine")

    def feed():
        yield from [{"hits": HITS}] * 3
        raise problem

    ids = []
    with pytest.raises(LookupError) as caught:
        for batch in echo(feed(), output=tmp_path / "out.h5", threads=3, on_error=on_error):
            ids.extend(batch.ids)
    assert caught.value is problem
    with h5py.File(tmp_path / "out.h5.partial") as file:
        assert ids == file["events/id"][:].tolist() == [0, 1, 2]


def test_ctrl_c_inside_the_iterator_stops_the_job(tmp_path):
    def feed():
        yield {"hits": HITS}
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        echo(feed(), output=tmp_path / "out.h5", threads=1).finish()
    with h5py.File(tmp_path / "out.h5.partial") as file:
        assert file["hits/x"][:].tolist() == HITS["x"]
