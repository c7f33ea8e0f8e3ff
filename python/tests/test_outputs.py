"""The rules for outputs, unfinished files and units, as the package meets them."""

import errno
import fcntl
import multiprocessing
import os
import shutil
import signal
import subprocess
import sys

import h5py
import pyarrow.parquet as pq
import pytest
import sagitta
import uproot
from sagitta._event_file import EventFile
from sagitta._output import new_output

LIGHT = {"set": {"particles.pileup": 1}, "device": "cpu", "threads": 1}
COMMANDS = [
    ("export", "a.root"),
    ("export", "a.parquet"),
    ("plot", "a.html"),
    ("display", "a.html"),
]


def count_events(path):
    with h5py.File(path, locking=True) as file:
        return len(file["events/id"])


@pytest.fixture(scope="module")
def stopped(tmp_path_factory):
    path = tmp_path_factory.mktemp("stopped") / "run.h5"
    with sagitta.Job("demo", events=100, output=path, **LIGHT) as job:
        next(job)
        next(job)
    return path.with_suffix(".h5.partial").rename(path)  # its name gives nothing away


def test_paths_outlast_a_change_of_directory(demo_file, tmp_path, monkeypatch):
    (tmp_path / "elsewhere").mkdir()
    monkeypatch.chdir(tmp_path)
    shutil.copy(demo_file, "in.h5")
    job = sagitta.Job("pixel", input=["in.h5", "in.h5"], output="a.h5", device="cpu", threads=1)
    next(job)
    monkeypatch.chdir("elsewhere")
    job.finish()
    assert count_events(tmp_path / "a.h5") == 10
    assert not os.listdir()


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_forked_workers_keep_no_lock(demo_file, tmp_path):
    source = shutil.copy(demo_file, tmp_path / "in.h5")
    job = sagitta.Job("pixel", input=source, output=tmp_path / "a.h5", device="cpu", threads=1)
    next(job)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        pool.apply(abs, [0])
        job.finish()
        del job
        assert count_events(tmp_path / "a.h5") == 5
        h5py.File(source, "r+", locking=True).close()


def test_a_child_that_exits_leaves_the_output_alone(tmp_path, sagitta_program):
    script = f"""import os, sys, sagitta
for name in "a.h5", "a.csv", "b.h5", "b.csv":
    job = sagitta.Job("demo", events=4, output=name, **{LIGHT})
    next(job)
    if name[0] == "a":
        if os.fork() == 0:
            sys.exit()
        os.wait()
    job.finish()
"""
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True, timeout=300)
    sagitta_program("compare", tmp_path / "a.h5", tmp_path / "b.h5")
    assert (tmp_path / "a.csv").read_text() == (tmp_path / "b.csv").read_text()


def test_a_job_never_replaces_what_it_reads(demo_file, tmp_path):
    source = shutil.copy(demo_file, tmp_path / "in.h5")
    hits = next(sagitta.Job("pixel", input=source, keep="hits", reuse="hits", device="cpu"))["hits"]
    for given in {"input": source}, {"feed": {"hits": hits}, "conditions": source}:
        with pytest.raises(sagitta.UsageError, match="would replace the input"):
            sagitta.Job("pixel", output=source, force=True, device="cpu", **given)
    assert source.read_bytes() == demo_file.read_bytes()


def test_a_job_says_that_its_input_is_unfinished(stopped, tmp_path):
    with pytest.warns(UserWarning, match="run.h5 is unfinished"):
        job = sagitta.Job("pixel", input=stopped, output=tmp_path / "a.h5", device="cpu")
    assert job.finish()["unfinished_input"] == str(stopped)
    with EventFile(tmp_path / "a.h5") as file:
        assert file.is_unfinished


@pytest.mark.parametrize(("command", "name"), COMMANDS)
def test_commands_pass_the_mark_on(stopped, tmp_path, sagitta_python, command, name):
    output = tmp_path / name
    done = sagitta_python(command, stopped, "--output", output)
    assert "is unfinished" in done.stdout + done.stderr
    if name == "a.root":
        with uproot.open(output) as file:
            assert "may lack events" in file["unfinished"]
    elif name == "a.parquet":
        assert b"unfinished" in pq.read_schema(output).metadata
    else:
        assert "is unfinished" in output.read_text()


@pytest.mark.parametrize(
    ("state", "force", "status"),
    [
        ("echo old >$0", False, 2),
        ("echo old >$0", True, 0),
        ("echo old >target; ln -s target $0", False, 2),
        ("echo old >target; ln -s target $0", True, 0),
        ("ln -s nowhere $0", False, 2),
        ("ln in.h5 $0", True, 2),
        ("ln -s in.h5 $0", True, 2),
        ("ln in.h5 $0.partial", True, 2),
        ("echo old >$0.partial", True, 0),
        ("mkdir $0", True, 1),
        ("mkfifo $0", True, 1),
    ],
)
def test_commands_keep_the_rules_of_run(
    demo_file, tmp_path, sagitta_program, sagitta_python, state, force, status
):
    def outcome(start, *command, output):
        folder = tmp_path / output
        folder.mkdir()
        shutil.copy(demo_file, folder / "in.h5")
        subprocess.run(["sh", "-c", state, output], cwd=folder, check=True)
        options = ["--output", output, *["--force"] * force]
        done = start(*command, "in.h5", *options, status=status, cwd=folder)
        assert (folder / "in.h5").read_bytes() == demo_file.read_bytes()
        files = {
            path.name.replace(output, "FILE"): (path.lstat().st_mode, path.lstat().st_size == 4)
            for path in folder.iterdir()
        }
        return files, status and done.stderr.replace(output, "FILE")

    expected = outcome(sagitta_program, "run", "pixel", "--device=cpu", "--input", output="a.h5")
    assert outcome(sagitta_python, "display", output="a.html") == expected


@pytest.mark.parametrize(("command", "name"), COMMANDS)
def test_a_second_writer_is_refused(demo_file, tmp_path, sagitta_python, command, name):
    output = tmp_path / name
    with new_output(str(output), False, []) as first:
        first.write(b"first")
        first.close()
        done = sagitta_python(command, demo_file, "--output", output, "--force", status=1)
    assert done.stderr == f"sagitta: {output}.partial is open in another job\n"
    assert output.read_text() == "first"
    assert os.listdir(tmp_path) == [name]


def test_files_of_others_stay(tmp_path):
    output, partial = tmp_path / "a.html", tmp_path / "a.html.partial"
    with pytest.raises(sagitta.Error, match="appeared during"), new_output(str(output), False, []):
        output.write_text("precious")
    assert not partial.exists()
    output.rename(partial)
    with (
        pytest.raises(sagitta.UsageError, match="partial already exists"),
        new_output(str(output), False, []),
    ):
        pass
    assert partial.read_text() == "precious"


@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGUSR1", "SIGUSR2", "SIGXCPU"])
def test_a_stopped_command_leaves_nothing(demo_file, tmp_path, name):
    script = f"""import signal, sagitta.__main__, sagitta.display
sagitta.display.render = lambda *_: signal.raise_signal(signal.{name})
raise SystemExit(sagitta.__main__.main())
"""
    command = [sys.executable, "-c", script, "display", demo_file, "--output", "a.html"]
    done = subprocess.run(command, cwd=tmp_path, check=False)
    assert done.returncode == 128 + signal.Signals[name]
    assert not os.listdir(tmp_path)


def test_an_option_is_given_once(demo_file, tmp_path, sagitta_python):
    outputs = ["--output", "a.html", "--output", "b.html"]
    done = sagitta_python("display", demo_file, *outputs, status=2, cwd=tmp_path)
    assert "--output is given twice" in done.stderr
    assert not os.listdir(tmp_path)


def test_locks(demo_file, monkeypatch):
    with demo_file.open("rb") as held:
        fcntl.flock(held, fcntl.LOCK_EX)
        with pytest.raises(sagitta.Error, match="still being written"):
            EventFile(demo_file)

        def no_locks(*_):
            raise OSError(errno.ENOLCK, "no locks")

        monkeypatch.setattr(fcntl, "flock", no_locks)
        with EventFile(demo_file) as file:
            assert not file.is_unfinished


def test_another_unit_is_refused(demo_file, tmp_path, sagitta_program, sagitta_python):
    path = shutil.copy(demo_file, tmp_path / "mm.h5")
    with h5py.File(path, "r+") as file:
        file["hits/x"].attrs["unit"] = file["tracks/tip"].attrs["unit"] = "mm"
    assert "unit mm" in sagitta_program("compare", demo_file, path, status=1).stdout
    assert "unit is mm" in sagitta_program("run", "pixel", "--input", path, status=2).stderr
    for command in "plot", "display":
        done = sagitta_python(command, path, "--output", tmp_path / "a.html", status=2)
        assert "has the unit mm" in done.stderr


def test_compare_sees_conditions(demo_file, tmp_path, sagitta_program):
    path = shutil.copy(demo_file, tmp_path / "other.h5")
    with h5py.File(path, "r+") as file:
        file["conditions/field/tesla"][0] = 1
    assert "field/tesla[0]" in sagitta_program("compare", demo_file, path, status=1).stdout
    with h5py.File(path, "r+") as file:
        del file["conditions/field"]
    assert "the condition field" in sagitta_program("compare", path, demo_file, status=1).stdout


def test_a_descriptor_is_not_replaced(tmp_path):
    with open(tmp_path / "redirected", "w") as stream:
        path = f"/dev/fd/{stream.fileno()}"
        with pytest.raises(sagitta.Error, match="not a regular file"), new_output(path, True, []):
            pass
