"""A user's plugin that crashes or hangs, in a job that Python runs."""

import os
import shlex
import signal
import subprocess
import sys
from pathlib import Path

import h5py
import pytest

TOP = Path(__file__).parents[2]
SCRIPT = """
import resource, sagitta, sys
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
sagitta.Job("toy.cfg", set={"toy.slip": sys.argv[1]}, output=sys.argv[1] + ".h5", device="cpu",
            threads=1).finish()
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory, sagitta_program):
    folder = tmp_path_factory.mktemp("careless")
    flags = shlex.split(sagitta_program("--cflags").stdout)
    source = TOP / "tests/toys/toy_careless/plugin.c"
    command = ["cc", *flags, f"-I{TOP}", "-shared", "-fPIC", "-o", "toy_careless.so", source]
    subprocess.run(command, cwd=folder, check=True)
    (folder / "toy.cfg").write_text(
        'modules = { input = { plugin = "numbered_events"; events = 30; };'
        ' toy = { plugin = "toy_careless"; }; }; keep = ["toy"];'
    )
    return folder


def start(folder, slip):
    return subprocess.Popen(
        [sys.executable, "-c", SCRIPT, slip],
        cwd=folder,
        env=os.environ | {"SAGITTA_PLUGIN_PATH": str(folder)},
        stderr=subprocess.PIPE,
        text=True,
    )


@pytest.mark.parametrize("slip", ["segfault", "recursion", "abort"])
def test_a_crash_names_module_and_event(folder, slip):
    process = start(folder, slip)
    assert "in module 'toy' (plugin toy_careless), at event 21\n" in process.communicate()[1]
    assert process.returncode == -(signal.SIGABRT if slip == "abort" else signal.SIGSEGV)


def test_ctrl_c_does_not_wait_for_a_module(folder):
    process = start(folder, "hang")
    try:
        assert process.stderr.readline() == "hanging\n"
        process.send_signal(signal.SIGINT)
        assert process.communicate(timeout=60)[1].endswith("KeyboardInterrupt\n")
    finally:
        process.kill()
    with h5py.File(folder / "hang.h5.partial") as file:
        assert len(file["events/id"]) == 21
