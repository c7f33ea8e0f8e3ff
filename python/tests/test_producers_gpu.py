"""Producers in Python on the GPU, with CuPy; or on the GPU emulator, with NumPy in its place."""

import gc
import weakref

import numpy as np
import pytest
from sagitta import Column, Error, Job, Producer, UsageError, _dlpack
from sagitta._dlpack import DeviceArray, borrow


class Foreign:
    """Stands for another library's array on GPU 0."""

    def __init__(self, array, gpu=0):
        self.gpu, self.stream = gpu, None
        # NumPy takes our columns as read-only, and would not export them again.
        self.array = array if array.flags.writeable else array.copy()

    def __dlpack_device__(self):
        return _dlpack.CUDA, self.gpu

    def __dlpack__(self, *, stream):
        self.stream = stream
        return self.array.__dlpack__()


@pytest.fixture
def numpy_may_read(monkeypatch):
    """NumPy takes managed memory, though not that of a device."""
    monkeypatch.setattr(_dlpack, "CUDA", _dlpack.CUDA_MANAGED)


@pytest.mark.parametrize("dtype", ["float32", "int8", "uint32", "uint64"])
@pytest.mark.parametrize("count", [0, 3])
def test_a_column_is_lent_until_its_consumer_is_done(numpy_may_read, dtype, count):
    values = np.arange(count, dtype=dtype)
    column = DeviceArray(values, values.ctypes.data, count, dtype, gpu=2)
    taken, remains = np.from_dlpack(column), weakref.ref(column)
    assert taken.dtype == dtype and taken.tolist() == values.tolist()
    assert taken.__dlpack_device__() == (_dlpack.CUDA_MANAGED, 2)
    with pytest.raises(BufferError):
        column.__dlpack__(dl_device=(_dlpack.CPU, 0))
    del column
    assert not count or (remains() and np.shares_memory(taken, values))
    del taken
    assert remains() is None


def test_a_result_is_ordered_on_our_stream_and_checked():
    values = np.arange(6, dtype=np.int16)
    result = Foreign(values[2:])
    got = borrow(result, 0, 1234, "x")
    assert (got.address, got.count, got.type_name) == (values.ctypes.data + 4, 4, "int16")
    assert result.stream == 1234
    for wrong, message in (
        (Foreign(values[::2]), "gaps"),
        (Foreign(values.reshape(2, 3)), "one dimension"),
        (Foreign(values, gpu=1), "must be on CUDA GPU 0"),
    ):
        with pytest.raises(UsageError, match=message):
            borrow(wrong, 0, 1234, "x")


@pytest.fixture
def library(demo_file, request):
    """A module of arrays, and a function that puts one of them into a result."""
    with Job("pixel", input=demo_file, keep="tracks") as job:
        gpu = job.report["hardware"]["gpu"]
    if not gpu:
        pytest.skip("there is no GPU")
    if "emulator" in gpu:
        request.getfixturevalue("numpy_may_read")
        return np, Foreign
    return pytest.importorskip("cupy"), lambda array: array


@pytest.fixture
def run(demo_file, tmp_path):
    (tmp_path / "empty.cfg").write_text('keep = [ "tracks" ];')

    def run(mine, device="gpu", **options):
        """The producer has a GPU module before it, and one after it."""
        modules = {
            "before": {"plugin": "select_tracks", "pt_min": 0.1},
            "mine": mine,
            "after": {"plugin": "select_tracks", "tracks": "before", "pt_min": 1},
        }
        options = {"set": {"mine.tracks": "before"}, "keep": ["mine", "after"], **options}
        job = Job(
            tmp_path / "empty.cfg", input=demo_file, modules=modules, device=device, **options
        )
        events = [event for batch in job for event in batch.to_awkward().tolist()]
        assert {module["device"] for module in job.report["modules"]} == {device}
        return events, job.report["repeats"]

    return run


def both_devices(compute, library, **attributes):
    """`compute` takes a module of arrays, and the tracks' columns and offsets."""
    xp, export = library

    def produce(self, tracks):
        return compute(np, {**tracks, "offsets": tracks.offsets})

    def produce_gpu(self, tracks):
        arrays = {**tracks, "offsets": tracks.offsets}
        result = compute(xp, {name: xp.from_dlpack(array) for name, array in arrays.items()})
        return {name: export(array) for name, array in result.items()}

    methods = {"produce": produce, "produce_gpu": produce_gpu, "inputs": {"tracks": "tracks"}}
    return type("Mine", (Producer,), methods | {"columns": {"p": "float32"}} | attributes)()


@pytest.mark.parametrize("batch", [1, 5])
def test_the_gpu_gives_the_result_of_the_cpu(run, library, batch):
    def double(xp, tracks):
        return {"p": 2 * tracks["pt"], "is_hard": tracks["pt"] > 1}

    columns = {"p": "float32", "is_hard": "uint8"}
    mine = both_devices(double, library, columns=columns, rows_of="tracks")
    assert run(mine, batch=batch)[0] == run(mine, "cpu")[0]


def test_rows_and_lists_that_outgrow_their_room(run, library):
    def repeat(xp, tracks):
        counts = xp.repeat(tracks["n_hits"], 20)
        return {
            "offsets": tracks["offsets"].astype("int64") * 20,
            "n": counts.astype("int32"),
            "values": xp.repeat(tracks["hits"], 20),
        }

    columns = {"n": "uint32", "values": Column("uint32", counted_by="n")}
    mine = both_devices(repeat, library, columns=columns)
    events, repeats = run(mine, batch=3)
    assert events == run(mine, "cpu")[0] and repeats > 0


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (
            lambda p, o: {"offsets": o, "p": p.astype("float64")},
            "is float64; convert it to float32",
        ),
        (lambda p, o: {"offsets": o, "p": p[1:]}, "but the offsets end at"),
        (lambda p, o: {"offsets": o + 1, "p": p.take([0, *range(len(p))])}, "must start at 0"),
        (lambda p, o: 1 / 0, "events 0 to 4: module 'mine' .*: ZeroDivisionError"),
    ],
)
def test_a_fault_on_the_gpu_is_explained(run, library, change, message):
    mine = both_devices(lambda xp, tracks: change(tracks["pt"], tracks["offsets"]), library)
    with pytest.raises(Error, match=message):
        run(mine, batch=5)


def test_kept_device_arrays_stay_valid_and_are_few(run, library, monkeypatch):
    kept = []

    def keep(xp, tracks):
        kept.append((tracks["pt"], tracks["pt"].tolist()))
        return {"p": tracks["pt"]}

    mine = both_devices(keep, library, rows_of="tracks")
    run(mine, batch=1, streams=1)
    gc.collect()
    assert len(kept) >= 5 and all(array.tolist() == values for array, values in kept)
    monkeypatch.setattr("sagitta._gpu_method._MOST_KEPT_BATCHES", 2)
    with pytest.raises(Error, match="keeps arrays of more than 2 batches"):
        run(mine, batch=1)


@pytest.mark.parametrize("device", ["cpu", "gpu"])
def test_a_producer_sees_only_the_events_of_its_path(demo_file, tmp_path, request, device):
    class Numbers(Producer):
        inputs = {"tracks": "tracks"}
        columns = {"number": "uint64"}

        def produce(self, tracks, source_ids):
            return {"offsets": range(len(tracks.offsets)), "number": source_ids}

        produce_gpu = produce

    if device == "gpu":
        request.getfixturevalue("library")
    (tmp_path / "menu.cfg").write_text(
        'paths = { odd = { require = [ "tracks", "mine" ]; prescale = 2; offset = 1; }; };'
        'keep = [ "mine" ];'
    )
    options = {"input": demo_file, "device": device, "batch": 5}
    batch = next(Job(tmp_path / "menu.cfg", modules={"mine": Numbers()}, **options))
    assert batch.to_awkward().mine.number.tolist() == [[1], [3]]
