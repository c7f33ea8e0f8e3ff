from pathlib import Path

import h5py
from sagitta._event_file import FORMAT_VERSION

STORED = Path(__file__).parents[2] / "tests/compatibility"


def test_a_file_of_each_format_is_kept():
    versions = set()
    for path in STORED.glob("*/events.h5"):
        with h5py.File(path) as file:
            versions.add(int(file.attrs["format_version"]))
    assert versions == set(range(1, FORMAT_VERSION + 1))
