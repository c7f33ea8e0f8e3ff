"""How the C program finds the package."""

import importlib
import os
import re
import shlex
import sys
from pathlib import Path

import pytest
import sagitta

SYSTEM = os.defpath.lstrip(":")  # libtool's script for a build tree needs it


def write_program(path, body, interpreter="/bin/sh"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!{interpreter}\n{body}\n")
    path.chmod(0o755)


@pytest.fixture
def hand_over(sagitta_program, program, tmp_path):
    """Runs in a folder whose own files must be ignored, with a Python that lacks the package."""
    if any(Path(f, "sagitta-python").exists() for f in (program.parent, *SYSTEM.split(":"))):
        pytest.skip("the package is installed where it is always found")
    write_program(tmp_path / "work/sagitta-python", "exit 42")
    for name in ("sagitta/__init__.py", "argparse.py"):
        write_program(tmp_path / "work" / name, "raise SystemExit(42)")
    write_program(tmp_path / "bin/python3", f'exec {shlex.quote(sys.executable)} -S "$@"')

    def run(*arguments, status, **variables):
        variables |= {"PATH": f":.:{tmp_path}/bin:{SYSTEM}", "HOME": str(tmp_path)}
        return sagitta_program(*arguments, status=status, cwd=tmp_path / "work", env=variables)

    return run


@pytest.mark.parametrize("folder", ["bin", ".local/bin"])
@pytest.mark.parametrize("command", ["export", "plot", "display"])
def test_arguments_and_status_pass_unchanged(hand_over, tmp_path, folder, command):
    write_program(tmp_path / folder / "sagitta-python", 'printf "<%s>" "$@"; exit 7')
    assert hand_over(command, "a b", "", "--help", status=7).stdout == f"<{command}><a b><><--help>"


def test_a_package_on_python_s_path_is_used(hand_over):
    folders = [str(Path(sagitta.__file__).parents[1]), *filter(os.path.isabs, sys.path)]
    result = hand_over("export", "--help", status=0, PYTHONPATH=":".join(folders))
    assert "NanoAOD" in result.stdout


def test_without_the_package_the_advice_names_its_source(hand_over):
    advice = hand_over("plot", status=1).stderr
    (line,) = (line for line in advice.splitlines() if "pip install" in line)
    source = Path(shlex.split(line)[2])
    assert (source / "pyproject.toml").is_file() and (source / "sagitta/py.typed").is_file()


def test_an_environment_that_was_moved_is_named(hand_over, tmp_path):
    write_program(tmp_path / "bin/sagitta-python", "", interpreter=tmp_path / "gone/python")
    assert "bin/sagitta-python: its Python was moved" in hand_over("plot", status=1).stderr


@pytest.mark.parametrize("command", ["export", "plot", "display"])
def test_the_man_page_has_every_option(command, capsys):
    with pytest.raises(SystemExit):
        importlib.import_module(f"sagitta.{command}").main(["--help"])
    options = set(re.findall(r"^  (--[a-z-]+)", capsys.readouterr().out, re.MULTILINE))
    page = (Path(__file__).parents[2] / "doc/sagitta.1.in").read_text().replace("\\-", "-")
    assert "--output" in options and options <= set(re.findall("--[a-z-]+", page))
