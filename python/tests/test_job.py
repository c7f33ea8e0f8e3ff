import gc
import json
import signal
import subprocess
import sys
import threading
import weakref
from pathlib import Path

import awkward as ak
import h5py
import numpy as np
import pytest
import sagitta

LIGHT = {"particles.plugin": "particle_gun"}


def light_job(**options):
    return sagitta.Job("demo", **{"set": LIGHT, "keep": "particles", "device": "cpu", **options})


def joined(batches, label, column):
    return np.concatenate([batch[label][column] for batch in batches])


@pytest.fixture(scope="module")
def batches():
    return list(sagitta.Job("demo", events=5, set={"particles.pileup": 5}, device="cpu", batch=2))


def test_batches_have_the_bits_of_the_program(batches, demo_file):
    assert [batch.ids.tolist() for batch in batches] == [[0, 1], [2, 3], [4]]
    with h5py.File(demo_file) as file:
        assert set(batches[0]) == set(file) - {"events", "conditions"}
        for label, product in batches[0].items():
            rows = np.concatenate([np.diff(batch[label].offsets) for batch in batches])
            assert rows.tolist() == np.diff(file[label]["offsets"]).tolist()
            assert {*product, "offsets"} == set(file[label])
            for column, values in product.items():
                assert values.dtype == file[label][column].dtype
                assert joined(batches, label, column).tobytes() == file[label][column][:].tobytes()


def test_arrays_are_read_only_views(batches):
    pt = batches[0]["tracks"]["pt"]
    assert not pt.flags.owndata
    with pytest.raises(ValueError, match="read-only"):
        pt[0] = 1
    with pytest.raises(ValueError, match="WRITEABLE"):
        pt.flags.writeable = True
    with pytest.raises(KeyError, match="does not keep 'track', only hits, tracks"):
        batches[0]["track"]


def test_awkward_arrays_nest_the_same_memory(batches):
    tracks, events = batches[0]["tracks"], batches[0].to_awkward()
    assert np.shares_memory(ak.flatten(events.tracks.pt).to_numpy(), tracks["pt"])
    assert np.shares_memory(ak.flatten(ak.flatten(events.tracks.hits)).to_numpy(), tracks["hits"])
    row, item = tracks.offsets[1], tracks.item_offsets[1]
    assert (
        events.tracks.hits[1, 0].tolist() == tracks["hits"][item:][: tracks["n_hits"][row]].tolist()
    )


def test_an_array_keeps_its_batch_and_no_longer():
    expected = next(light_job())["particles"]["px"].tolist()
    job = light_job(events=50, threads=1)
    px = next(job)["particles"]["px"][1:]
    lease, handle = weakref.ref(px.base.base._owner), weakref.ref(job._driver._handle)
    job.finish()
    del job
    gc.collect()
    light_job(events=50).finish()
    assert px.tolist() == expected[1:]
    assert lease() and handle()
    del px
    assert not lease() and not handle()


def test_held_batches_may_exceed_the_memory_limit():
    held = list(sagitta.Job("demo", keep="particles", events=60, memory="1M", threads=3))
    assert [batch.ids[0] for batch in held] == list(range(60))
    assert sum(a.nbytes for batch in held for a in batch["particles"].values()) > 4 << 20


def test_conditions_report_and_output(sagitta_program, demo_file, tmp_path):
    """With the file open in h5py's own HDF5 all the while."""
    options = ["--input", demo_file, "--device", "cpu", "--report", tmp_path / "report.json"]
    sagitta_program("run", "pixel", *options, "--output", tmp_path / "c.h5")
    expected = json.loads((tmp_path / "report.json").read_text())
    with h5py.File(demo_file) as file:
        with sagitta.Job("pixel", input=demo_file, output=tmp_path / "p.h5", device="cpu") as job:
            report = job.finish()
        assert np.array_equal(job.conditions["geometry"]["z"], file["conditions/geometry/z"])
    sagitta_program("compare", tmp_path / "c.h5", tmp_path / "p.h5")
    assert set(report) - {"read"} <= set(expected)
    assert (report["events"], report["device"], report["tallies"]) == (
        5,
        "cpu",
        expected["tallies"],
    )
    rows = [[(m["label"], m["rows"]) for m in r["modules"]] for r in (report, expected)]
    assert rows[0] == rows[1]
    assert next(job, None) is None


def test_settings_take_python_values(demo_file, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("demo").write_text('extends = "pixel"; keep = [ "doublets" ];')
    settings = {
        "doublets.pairs": [{"inner": 1, "outer": np.int64(2), "dphi_max": 1e-2, "jumping": False}],
        "field.tesla": np.float32(2),
        "keep": ["hits", "doublets"],
    }
    job = sagitta.Job(Path("demo"), input=[demo_file], set=settings, device="cpu")
    batch = next(job)
    layers = job.conditions["geometry"]["layer"][batch["hits"]["module"]]
    assert set(layers[batch["doublets"]["outer"]]) == {2}
    assert job.conditions["field"]["tesla"].tolist() == [2]


def test_a_filter_may_empty_a_batch():
    hard = {"hard.plugin": "select_tracks", "hard.pt_min": 1e6, "filter": "hard", **LIGHT}
    (batch,) = light_job(set=hard, keep="tracks", events=1)
    assert len(batch.ids) == len(batch["tracks"]["hits"]) == len(batch.to_awkward()) == 0


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"set": {"fit.metod": "riemann"}}, "metod.*method"),
        ({"set": ["fit.method=riemann"]}, "set takes a dict"),
        ({"set": {"fit.method": None}}, "not None"),
        ({"keep": ["trucks"]}, "trucks"),
        ({"input": "no/such/file"}, "no such file"),
        ({"input": "a\0b"}, "null character"),
        ({"input": []}, "empty list"),
        ({"input": {"hits": {}}}, "arrays go to feed"),
        ({"threads": -1}, "threads takes a whole number from 1"),
        ({"batch": 2**32 + 1}, "batch takes"),
        ({"events": 1.5}, "events takes"),
        ({"memory": "lots"}, "memory takes"),
        ({"device": "tpu"}, "device takes"),
        ({"shard": "0/2"}, "shard takes a pair"),
        ({"shard": (2, 2)}, "shard takes a whole number from 0 to 1"),
        ({"feed": [], "resume": True}, "cannot be sharded or resumed"),
        ({"conditions": {}}, "go with a feed"),
    ],
)
def test_bad_usage(options, message):
    with pytest.raises(sagitta.UsageError, match=message):
        light_job(**options)


def test_an_event_that_fails_raises_or_is_skipped():
    options = {"keep": "particles", "events": 2, "memory": "10K"}
    with pytest.raises(sagitta.Error, match="event 0: .*particles.*memory") as caught:
        sagitta.Job("demo", **options).finish()
    assert caught.type is sagitta.Error
    job = sagitta.Job("demo", on_error="skip", **options)
    for batch in job:
        assert batch.statuses.tolist() == [2] and "memory" in batch.skip_reason
        assert len(batch["particles"]["px"]) == 0
    assert job.report["events_skipped"] == 2


def stored_ids(path):
    with h5py.File(path) as file:
        return file["events/id"][:].tolist()


def test_a_job_that_is_closed_or_dropped_leaves_its_events(tmp_path):
    with light_job(output=tmp_path / "closed.h5") as job:
        next(job), next(job)
    assert stored_ids(tmp_path / "closed.h5.partial") == [0, 1]
    with pytest.raises(sagitta.UsageError, match="closed before its end"):
        job.finish()
    next(light_job(output=tmp_path / "dropped.h5"))
    assert stored_ids(tmp_path / "dropped.h5.partial") == [0]
    assert not list(tmp_path.glob("*.h5"))


def test_a_stopped_job_is_resumed(tmp_path):
    options = {"output": tmp_path / "out.h5", "events": 4, "resume": True}
    with light_job(**options) as job:
        next(job)
    job = light_job(**options)
    assert [batch.ids[0] for batch in job] == [1, 2, 3]
    assert job.report["events_resumed"] == 1
    assert stored_ids(tmp_path / "out.h5") == [0, 1, 2, 3]


def test_a_shard_is_a_range_of_the_events():
    assert [batch.ids[0] for batch in light_job(events=6, shard=(1, 3))] == [2, 3]


def test_another_thread_can_stop_a_job():
    job = light_job(events=10**15)
    threading.Timer(0.05, job.close).start()
    with pytest.raises(sagitta.Error, match="cancelled|closed"):
        job.finish()


def start(script, folder):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen([sys.executable, "-c", script, folder / "out.h5"], **pipes)


def outcome(process):
    try:
        return process.communicate(timeout=120)
    finally:
        process.kill()


INSIDE_A_BATCH_OF_MINUTES = """
import itertools, sagitta, sys
gun = next(sagitta.Job("demo", keep="particles"))["particles"]
def feed():
    yield {"particles": {name: [] for name in gun} | {"offsets": [0] * 1001}}
    yield from itertools.repeat({"particles": gun}, 999)
    print("busy", flush=True)
    yield {"particles": gun}
sagitta.Job("demo", feed=feed(), keep="tracks", output=sys.argv[1], batch=1000, threads=1,
            device="cpu", set={"digis.secondaries": 20}, delay=float("inf")).finish()
"""


def test_python_may_exit_with_open_jobs(tmp_path):
    script = """
import atexit, itertools, sys
atexit.register(lambda: print(len(px), float(px[0]) == first))
import h5py, sagitta
source = sagitta.Job("demo", keep="particles", set={"particles.pileup": 1}, events=10**9)
job = sagitta.Job("demo", feed=source, keep="particles", output=sys.argv[1], threads=3)
px = next(job)["particles"]["px"]
first = float(px[0])
"""
    process = start(script, tmp_path)
    printed, complaints = outcome(process)
    assert (process.returncode, complaints, printed.split()[1]) == (0, "", "True")
    assert stored_ids(tmp_path / "out.h5.partial") == [0]


def test_ctrl_c_stops_a_job_inside_a_batch(tmp_path):
    process = start(INSIDE_A_BATCH_OF_MINUTES, tmp_path)
    assert process.stdout.readline() == "busy\n"
    with pytest.raises(subprocess.TimeoutExpired):
        process.wait(0.3)
    process.send_signal(signal.SIGINT)
    assert outcome(process)[1].endswith("KeyboardInterrupt\n")
    assert stored_ids(tmp_path / "out.h5.partial") == list(range(1000))


def test_report_names_a_changed_module_that_does_not_run():
    job = sagitta.Job("demo", events=1, keep="particles", set={"vertices.method": "dbscan"})
    assert job.finish()["idle_modules"] == ["vertices"]


def test_a_generator_with_a_new_setting_does_not_pass_for_that_of_an_old_file(tmp_path):
    """Release 1.0 stored no accounts, and its generator had no `lambdas`."""
    old, small = tmp_path / "old.h5", {"particles.pileup": 1}
    then = {**small, "particles.lambdas": 0}
    sagitta.Job("demo", set=then, events=1, keep="hits", output=old).finish()
    with h5py.File(old, "r+") as file:
        del file.attrs["accounts"]
        lines = file.attrs["chain"].splitlines()
        file.attrs["chain"] = "\n".join(line for line in lines if "lambdas" not in line)
    with pytest.raises(sagitta.UsageError, match="makes events of its own"):
        sagitta.Job("demo", set=small, input=old)
    with pytest.raises(sagitta.UsageError, match="differs in its lambdas"):
        sagitta.Job("demo", set=small, input=old, reuse="hits", keep="hits,particles")
    assert sagitta.Job("demo", input=old, reuse="hits", keep="tracks").finish()["events"] == 1
