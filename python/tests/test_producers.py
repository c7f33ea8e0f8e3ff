"""Producers in Python, on the CPU: in a Job, and from a chain file."""

import gc
import json
import shutil
import subprocess
import threading
import time

import h5py
import numpy as np
import pytest
import sagitta
from sagitta import Column, Error, Job, Producer, UsageError

MOMENTA = """
from pathlib import Path
import numpy, sagitta

class Momenta(sagitta.Producer):
    inputs = {"tracks": "tracks"}
    columns = {"p": "float32"}

    def __init__(self, scale=1.0, table: Path | None = None):
        self.scale = float(table.read_text()) if table else scale

    def produce(self, tracks):
        if self.scale < 0:
            raise ValueError("100 % negative")
        p = self.scale * tracks["pt"] * numpy.cosh(tracks["eta"])
        return {"offsets": tracks.offsets, "p": p}
"""


def producer(produce, **attributes):
    attributes = {"inputs": {"tracks": "tracks"}, "columns": {"p": "float32"}} | attributes
    return type("Mine", (Producer,), {"produce": staticmethod(produce), **attributes})()


def copy_pt(tracks):
    return {"offsets": tracks.offsets, "p": tracks["pt"]}


@pytest.fixture
def run(demo_file, tmp_path):
    """Runs modules on the stored tracks, and returns the batches."""
    (tmp_path / "empty.cfg").write_text('keep = [ "tracks" ];')

    def run(mine=None, modules=None, **options):
        modules = modules or {"mine": mine}
        options = {"keep": ["tracks", *modules], "device": "cpu", "threads": 1} | options
        return list(Job(tmp_path / "empty.cfg", input=demo_file, modules=modules, **options))

    return run


def joined(batches, label, column):
    return np.concatenate([batch[label][column] for batch in batches])


@pytest.mark.parametrize(("batch", "threads"), [(1, 1), (2, 3), (5, 1)])
def test_a_batch_comes_without_copies(run, batch, threads):
    addresses = {}

    def produce(tracks, source_ids):
        assert isinstance(tracks, sagitta.Product) and not tracks["pt"].flags.writeable
        assert len(tracks["hits"]) == tracks["n_hits"].sum() == tracks.item_offsets[-1]
        assert len(tracks.to_awkward()) == len(source_ids)
        addresses[source_ids[0]] = tracks["pt"].ctypes.data
        return {"offsets": tracks.offsets, "p": tracks["pt"].astype(float) * 2}

    for done in run(producer(produce), batch=batch, threads=threads):
        assert done["mine"]["p"].tolist() == (2 * done["tracks"]["pt"]).tolist()
        assert done["mine"].offsets.tolist() == done["tracks"].offsets.tolist()
        assert addresses[done.source_ids[0]] == done["tracks"]["pt"].ctypes.data


def test_lists_indices_conditions_and_chained_producers(run, tmp_path):
    def pair(tracks, field):
        n_events = len(tracks.offsets) - 1
        return {
            "offsets": range(n_events + 1),
            "tesla": np.repeat(field["tesla"], n_events),
            "n": [2] * n_events,
            "members": [1, 0] * n_events,
        }

    columns = {
        "tesla": Column("float32", unit="T", description="The field"),
        "n": "uint32",
        "members": Column("uint32", counted_by="n", refers_to="tracks"),
    }
    pairs = producer(pair, inputs={"tracks": "tracks", "field": "field"}, columns=columns)
    strong = producer(
        lambda pairs: {"is_strong": pairs["tesla"] > 3},
        inputs={"pairs": "mine"},
        columns={"is_strong": bool},
        rows_of="pairs",
    )
    batches = run(modules={"pairs": pairs, "strong": strong}, batch=3, output=tmp_path / "out.h5")
    assert batches[0].to_awkward().pairs.members.tolist() == [[[1, 0]]] * 3
    with h5py.File(tmp_path / "out.h5") as file:
        assert file["pairs/tesla"][:] == pytest.approx([3.8112] * 5)
        assert file["pairs/tesla"].attrs["unit"] == "T"
        assert file["pairs/members"].attrs["refers_to"] == "tracks"
        assert file["strong/is_strong"][:].tolist() == [1] * 5
        assert "bits_may_vary" in str(dict(file.attrs))


def test_plugins_read_a_product_of_their_own_schema(run):
    def halve(tracks):
        return {**tracks, "offsets": tracks.offsets, "pt": tracks["pt"] / 2}

    stored = run(producer(copy_pt))[0]["tracks"]
    columns = {name: column.dtype for name, column in stored.items()}
    modules = {
        "halved": producer(halve, columns=columns, schema="tracks"),
        "hard": {"plugin": "select_tracks", "tracks": "halved", "pt_min": 1},
    }
    batches = run(modules=modules)
    pt = joined(batches, "tracks", "pt")
    assert joined(batches, "hard", "pt").tolist() == (pt[pt >= 2] / 2).tolist() != []


@pytest.mark.parametrize("whole", [False, True])
def test_arrays_that_a_producer_keeps_stay_valid(whole):
    kept = []

    def produce(tracks):
        kept.append(tracks if whole else {"pt": tracks["pt"][1:]})
        return copy_pt(tracks)

    options = {"events": 4, "set": {"particles.pileup": 1}, "device": "cpu", "threads": 1}
    with Job("demo", modules={"mine": producer(produce)}, keep="mine", **options) as job:
        expected = [batch["mine"]["p"][0 if whole else 1 :].tolist() for batch in job]
    del job
    gc.collect()
    assert [tracks["pt"].tolist() for tracks in kept] == expected
    assert [tracks["pt"].flags.owndata for tracks in kept] == [False] + [whole] * 3


@pytest.mark.parametrize("is_thread_safe", [False, True])
def test_threads_take_turns_unless_the_producer_is_safe(run, is_thread_safe):
    inside, most, second = [], [0], threading.Event()

    def produce(tracks):
        inside.append(1)
        most[0] = max(most[0], len(inside))
        if len(inside) > 1:
            second.set()
        second.wait(10 if is_thread_safe else 0.01)
        inside.pop()
        return copy_pt(tracks)

    run(producer(produce, is_thread_safe=is_thread_safe), threads=3)
    assert (most[0] > 1) == is_thread_safe


def test_a_thread_keeps_its_state_until_it_ends(run):
    events, own = [], threading.local()

    class State:
        def __del__(self):
            events.append("freed")

    def produce(tracks):
        if not hasattr(own, "state"):
            own.state = State()
            events.append(threading.get_native_id())
        time.sleep(0.01)
        return copy_pt(tracks)

    run(producer(produce), threads=2)
    threads = [event for event in events if event != "freed"]
    assert len(set(threads)) == len(threads) <= events.count("freed") + 1


def fail_in_event_2(tracks, source_ids):
    if 2 in source_ids:
        raise ZeroDivisionError("100 % wrong")
    return copy_pt(tracks)


def test_an_exception_names_module_event_and_line(run):
    with pytest.raises(Error) as caught:
        run(producer(fail_in_event_2), batch=5)
    first, *rest = str(caught.value).splitlines()
    assert first == "event 2: module 'mine' (plugin python): ZeroDivisionError: 100 % wrong"
    assert "in fail_in_event_2" in rest[1] and "raise ZeroDivisionError" in rest[2]
    batches = run(producer(fail_in_event_2), batch=5, on_error="skip")
    assert np.concatenate([batch.statuses for batch in batches]).tolist() == [0, 0, 1, 0, 0]


def test_an_exception_is_not_lost_when_smaller_batches_pass(run):
    def produce(tracks):
        assert len(tracks.offsets) < 4, "too many"
        return copy_pt(tracks)

    with pytest.raises(Error, match="each of its parts then passed: AssertionError: too many"):
        run(producer(produce), batch=5, on_error="skip")


def test_a_long_traceback_keeps_its_end(run):
    def produce(tracks):
        raise RuntimeError("é" * 5000 + "the end")

    with pytest.raises(Error, match="(?s)RuntimeError: é.*in produce.*the end$"):
        run(producer(produce))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda r: None, "must return a dict of columns, not None"),
        (lambda r: {"p": r["p"]}, "did not return 'offsets'"),
        (lambda r: r | {"q": 1}, "returned 'q', which is not in `columns`"),
        (lambda r: r | {"p": r["p"][1:]}, "'p' from Mine.produce.* but the offsets end at"),
        (lambda r: r | {"p": r["p"][:, None]}, "one dimension, not 2"),
        (lambda r: r | {"p": r["p"] * np.nan}, "mine/p.* not a finite number"),
        (lambda r: r | {"offsets": [0]}, "has 1 entries, but must have 2"),
        (lambda r: r | {"offsets": [1, len(r["p"])]}, "must start at 0"),
        (lambda r: r | {"offsets": [-1, 0]}, "cannot hold -1"),
        (lambda r: r["p"].fill(0), "read-only"),
        (lambda r: exit(0), "SystemExit"),  # noqa: PLR1722
    ],
)
def test_a_wrong_result_is_explained(run, change, message):
    with pytest.raises(Error, match=message):
        run(producer(lambda tracks: change(copy_pt(tracks))))


@pytest.mark.parametrize(
    ("attributes", "message"),
    [
        ({"columns": {"p": "float16"}}, "a column's type is float32"),
        ({"columns": {"p": "real"}}, "a column's type is float32"),
        ({"columns": {"offsets": "int8"}}, "reserved name"),
        ({"columns": {"a/b": "int8"}}, "letters, digits and _"),
        ({"columns": {}}, "columns is empty"),
        ({"columns": {"p": Column("int8", counted_by="n")}}, "counted by a plain uint32"),
        ({"inputs": ["tracks"]}, "must be a dict, not list"),
        ({"inputs": {"hits": "hits"}}, r"must take \(self, hits\)"),
        ({"inputs": {"tracks": "hits"}}, "takes a product of type hits"),
        ({"inputs": {"tracks": "trakcs"}}, "takes a product of type trakcs, not tracks"),
        ({"rows_of": "hits"}, "rows_of must name an input"),
        ({"schema": "field"}, "cannot make field"),
    ],
)
def test_a_wrong_declaration_is_refused(run, attributes, message):
    with pytest.raises(UsageError, match=message):
        run(producer(copy_pt, **attributes))


def test_wrong_modules_are_refused(run):
    with pytest.raises(UsageError, match="must be an object of a subclass"):
        run(type(producer(copy_pt)))
    with pytest.raises(UsageError, match="has no key 'scale'"):
        run(producer(copy_pt), set={"mine.scale": 2})


def test_a_feed_reaches_a_producer(tmp_path):
    (tmp_path / "empty.cfg").write_text('keep = [ "mine" ];')
    feed = {"tracks": {"offsets": [0, 0, 2], "pt": [1.5, 2.5]}}
    job = Job(tmp_path / "empty.cfg", modules={"mine": producer(copy_pt)}, feed=feed, device="cpu")
    assert [batch["mine"]["p"].tolist() for batch in job] == [[], [1.5, 2.5]]


@pytest.fixture
def chain(tmp_path):
    """In a folder of its own, since its paths are relative to it."""
    folder = tmp_path / "chain"
    folder.mkdir()
    (folder / "momenta.py").write_text(MOMENTA)
    (folder / "table.txt").write_text("3")
    (folder / "chain.cfg").write_text(
        'modules = {\n  momenta = { python = "momenta.py:Momenta";\n  scale = 2.0; };\n};\n'
        'keep = [ "tracks", "momenta" ];\n'
    )
    return folder / "chain.cfg"


@pytest.fixture
def command(program, demo_file, chain, tmp_path):
    """Runs the program on the chain, and returns all that it printed."""

    def command(name, *arguments, status=0):
        words = [program, name, chain, "--input", demo_file, "--device", "cpu", *arguments]
        result = subprocess.run(words, cwd=tmp_path, check=False, capture_output=True, text=True)
        assert result.returncode == status, result.stderr
        return result.stdout + result.stderr

    return command


def scale_in(path):
    with h5py.File(path) as file:
        p = file["tracks/pt"][:] * np.cosh(file["tracks/eta"][:])
        return np.unique((file["momenta/p"][:] / p).round(4)).tolist()


def test_the_program_runs_a_chain_file(command, tmp_path):
    command("run", "--output", "out.h5", "--report", "report.json")
    assert scale_in(tmp_path / "out.h5") == [2]
    assert json.loads((tmp_path / "report.json").read_text())["modules"][0]["plugin"] == "python"
    assert "the bits of 'momenta' may vary" in command("bench", "--seconds", "0.01")
    assert "passes" in command("check", "--deep")
    failure = command("run", "--set", "momenta.scale=-1", status=1)
    assert "event 0: module 'momenta'" in failure and 'momenta.py", line 14, in produce' in failure
    assert "would replace the input" in command(
        "run", "--report", "chain/momenta.py", "--force", status=2
    )


def test_a_path_is_relative_to_its_chain_and_counts_as_input(chain, demo_file, tmp_path):
    chain.write_text(chain.read_text().replace("scale = 2.0", 'table = "table.txt"'))

    def run(output="out.h5", **options):
        Job(chain, input=demo_file, output=tmp_path / output, device="cpu", **options).finish()

    run()
    assert scale_in(tmp_path / "out.h5") == [3]
    for name, text in (("table.txt", "4"), ("momenta.py", MOMENTA + "# changed")):
        before = (chain.parent / name).read_text()
        (chain.parent / name).write_text(text)
        with pytest.raises(UsageError, match="a file that the chain names|plugin python"):
            run(resume=True)
        (chain.parent / name).write_text(before)
    run(resume=True)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("scale =", "scael =", "chain.cfg:3: .* has no key 'scael'; did you mean 'scale'"),
        ("py:Momenta", "py:Moment", "chain.cfg:2: .* named 'Moment'; it has Momenta"),
        ("py:Momenta", "py", 'takes "FILE.py:CLASS"'),
        ("momenta.py", "absent.py", "cannot read .*absent.py: No such file"),
        ("momenta.py", "absent", "ModuleNotFoundError: No module named 'absent'"),
        ("scale=1.0", "scale, bias", "missing a required argument: 'bias'"),
        ("class Momenta", "klass Momenta", r'(?s)SyntaxError.*momenta.py", line 5'),
        (
            "float(table.read_text()) if table else scale",
            "1 / 0",
            "(?s)ZeroDivisionError.*line 10, in __init__",
        ),
    ],
)
def test_a_fault_in_a_chain_or_its_file_is_located(chain, demo_file, old, new, message):
    for path in (chain, chain.with_name("momenta.py")):
        if old in (text := path.read_text()):
            path.write_text(text.replace(old, new))
            break
    with pytest.raises(UsageError, match=message):
        Job(chain, input=demo_file)


def test_an_input_file_cannot_have_its_python_run(run, demo_file, chain, tmp_path):
    """A file without accounts gets them from the chain that it stores."""
    script = chain.with_name("momenta.py")
    script.write_text(f"open({str(tmp_path / 'ran')!r}, 'w').close()")
    with h5py.File(shutil.copy(demo_file, tmp_path / "old.h5"), "r+") as file:
        del file.attrs["accounts"]
        file.attrs["chain"] = f'modules = {{ tracks = {{ python = "{script}:Momenta"; }}; }};'
    Job(tmp_path / "empty.cfg", input=tmp_path / "old.h5", device="cpu").finish()
    assert not (tmp_path / "ran").exists()


def test_a_deep_check_finds_a_result_that_depends_on_the_batch(command, chain):
    script = chain.with_name("momenta.py")
    script.write_text(MOMENTA.replace('"p": p}', '"p": p / p.sum()}'))
    assert "fails the trial" in command("check", "--deep", status=1)
    script.write_text(MOMENTA.replace('"p": p}', '"p": p * (1 + 1e-6 * len(tracks.offsets))}'))
    assert "whose bits may vary" in command("check", "--deep")


ECHO = """
import sagitta
class Echo(sagitta.Producer):
    columns = {{"value": "int64"}}
    inputs = {{"tracks": "tracks"}}
    def __init__(self, **arguments): self.arguments = arguments
    def produce(self, tracks):
        {}
        return {{"offsets": [0, 1], "value": [value]}}
"""


def echo(folder, statement):
    folder.mkdir(exist_ok=True)
    (folder / "echo.py").write_text(ECHO.format(statement))
    return {"python": f"{folder}/echo.py:Echo"}


@pytest.mark.parametrize("helper", ["echo_constants", "echo_helpers/constants"])
def test_a_neighbour_is_never_taken_for_another_folder_s(run, tmp_path, helper):
    modules = {}
    for number, label in enumerate("ab"):
        modules[label] = echo(tmp_path / label, f"from {helper.replace('/', '.')} import value")
        (tmp_path / label / helper).parent.mkdir(exist_ok=True)
        (tmp_path / label / f"{helper}.py").write_text(f"value = {number}")
    assert joined(run(modules["a"], events=1), "mine", "value").tolist() == [0]
    with pytest.raises(UsageError, match=f"would give .*a/{helper}.py, and not .*b/{helper}"):
        run(modules=modules)


def test_large_whole_arguments_are_exact_or_refused(run, tmp_path):
    module = echo(tmp_path, "value = self.arguments['seed'] ^ 1")
    assert joined(run({**module, "seed": 2**53 - 1}, events=1), "mine", "value") == [2**53 - 2]
    with pytest.raises(UsageError, match="whole number of 2.53 or more"):
        run({**module, "seed": 2**53 + 1})


def test_changes_to_a_group_add_up(run, tmp_path):
    module = echo(tmp_path, "value = sum(self.arguments['terms'].values())")
    changes = [
        {"from": event, "modules": {"mine": {"terms": terms}}}
        for event, terms in [(1, {"a": 10}), (2, {"b": 200})]
    ]
    modules = {"mine": {**module, "terms": {"a": 1, "b": 2}}}
    modules["other"] = {"like": "mine", "terms": {"b": 7}}
    batches = run(modules=modules, set={"changes": changes}, events=3)
    assert joined(batches, "other", "value").tolist() == [8, 17, 17]
    assert joined(batches, "mine", "value").tolist() == [3, 12, 210]


def test_a_histogram_s_edges_keep_their_digits(demo_file, tmp_path):
    edges = {"plugin": "histogram", "from": "mine", "column": "value", "edges": [0, 123456789, 2e8]}
    modules = {"mine": echo(tmp_path, "value = 123456789"), "counts": edges}
    job = Job("pixel", input=demo_file, modules=modules, keep="mine", events=1, device="cpu")
    assert job.finish()["histograms"]["counts"]["counts"] == [0, 0, 1, 0]


def test_select_refuses_a_list_of_parents(run):
    class Family(Producer):
        columns = {"n": "uint32", "parent": Column("uint32", counted_by="n")}
        inputs = {"tracks": "tracks"}

        def produce(self, tracks):
            return {"offsets": [0, 1], "n": [1], "parent": [7]}

    with pytest.raises(UsageError, match="its list has a column named parent"):
        run(modules={"mine": Family(), "some": {"plugin": "select", "from": "mine"}})
