#!/usr/bin/env python3
"""Show how well the tracks in event files are fitted; see track_truth.py for samples.

For the tracks of prompt particles above 0.9 GeV, it prints the resolutions, and the widths of the
pulls, which are 1 if the errors are right. Both are 68th percentiles of absolute values.
"""

import argparse
from pathlib import Path

import numpy as np
from track_truth import Truth, read_table, spread

# A title, the parameter of the resolution and its scale, and the parameter of the pull.
LINES = [
    ("pT, %", "pt", 100, "qpt"),
    ("tip, um", "tip", 1e4, "tip"),
    ("zip, um", "zip", 1e4, "zip"),
    ("phi, mrad", "phi", 1e3, "phi"),
    ("eta / 1000", "eta", 1e3, "cot"),
]


def judge(truth: Truth, path: Path) -> None:
    tracks = read_table(path, "tracks")
    owners = truth.owners(tracks, read_table(path, "hits"))
    rows, residual = truth.prompt_residuals(tracks, owners)
    print(f"{path}: {rows.size} tracks\n{'':12}resolution   pull")
    for title, shown, scale, pulled in LINES:
        pulls = residual[pulled] / np.sqrt(tracks[f"var_{pulled}"][rows])
        print(f"{title:12}{scale * spread(residual[shown]):10.3f} {spread(pulls):6.2f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sample", type=Path)
    parser.add_argument("files", type=Path, nargs="+", help="with the sample's hits and tracks")
    options = parser.parse_args()
    truth = Truth(options.sample)
    for path in options.files:
        judge(truth, path)


if __name__ == "__main__":
    main()
