"""The tests use the program that SAGITTA_PROGRAM names, or else the `sagitta` on the path."""

import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest
import sagitta

# A shell starts background jobs with Ctrl-C ignored, and the tests' own children would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)


def finish(arguments, status, **options):
    result = subprocess.run(
        [*map(str, arguments)], check=False, capture_output=True, text=True, **options
    )
    assert result.returncode == status, result.stderr
    assert "Traceback" not in result.stderr
    return result


@pytest.fixture(scope="session")
def program():
    found = shutil.which(os.environ.get("SAGITTA_PROGRAM", "sagitta"))
    assert found, "put an installed sagitta on the path, or name it in SAGITTA_PROGRAM"
    return Path(found).absolute()


@pytest.fixture(scope="session", autouse=True)
def program_on_path(program):
    """The package finds the library beside it."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PATH", str(program.parent), prepend=os.pathsep)
        yield


@pytest.fixture(scope="session")
def sagitta_program(program):
    """Runs the C program, and checks its exit status."""
    return lambda *arguments, status=0, **options: finish([program, *arguments], status, **options)


@pytest.fixture(scope="session")
def sagitta_python():
    """Runs `python -m sagitta`, and checks its exit status."""
    start = [sys.executable, "-m", "sagitta"]
    return lambda *arguments, status=0, **options: finish([*start, *arguments], status, **options)


@pytest.fixture(scope="session")
def demo_file(sagitta_program, tmp_path_factory):
    """Five events of the demo chain at low pileup, with their truth. Do not change the file."""
    path = tmp_path_factory.mktemp("demo") / "demo.h5"
    options = ["--device", "cpu", "--events", "5", "--set", "particles.pileup=5"]
    sagitta_program("run", "demo", *options, "--output", path)
    return path


@pytest.fixture(scope="session")
def jets_file(demo_file, program_on_path, tmp_path_factory):
    """The demo's tracks, with jets, sums, and a product that the package has never heard of."""

    class Tags(sagitta.Producer):
        inputs = {"tracks": "tracks"}
        columns = {"weight": sagitta.Column("float32", unit="<b>$\\x{$"), "is_hard": "uint8"}
        rows_of = "tracks"

        def produce(self, tracks):
            return {"weight": 3 * tracks["pt"], "is_hard": tracks["pt"] > 2}

    path = tmp_path_factory.mktemp("jets") / "jets.h5"
    modules = {name: {"plugin": name, "particles": "tracks"} for name in ("jets", "sums")}
    options = {"keep": "tracks,jets,sums,tags", "reuse": "tracks", "device": "cpu"}
    modules["tags"] = Tags()
    sagitta.Job("pixel", input=demo_file, modules=modules, output=path, **options).finish()
    return path


@pytest.fixture(scope="session")
def samples():
    if "SAGITTA_TEST_DATA" not in os.environ:
        pytest.skip("SAGITTA_TEST_DATA names no folder of samples")
    return Path(os.environ["SAGITTA_TEST_DATA"])
