import os
import subprocess
import sys
from pathlib import Path

import sagitta

PAST = Path(__file__).parents[2] / "tests/compatibility"


def test_the_names_of_every_release_remain():
    environment = os.environ | {"PYTHONPATH": str(Path(sagitta.__file__).parents[1])}
    command = [sys.executable, PAST / "python_names.py"]
    today = set(subprocess.check_output(command, env=environment, text=True).splitlines())
    lists = list(PAST.glob("*/python_names.txt"))
    assert lists
    for names in lists:
        assert set(names.read_text().splitlines()) - today == set()
