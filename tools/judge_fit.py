#!/usr/bin/env python3
"""Show how well the tracks in event files are fitted; see track_truth.py for samples.

For the tracks of prompt particles above 0.9 GeV, it prints the resolutions, and the widths of the
pulls, which are 1 if the errors are right. Both are 68th percentiles of absolute values.
"""

import argparse
from pathlib import Path

import numpy as np
from track_truth import NOBODY, Truth, read_table, spread


def judge(truth: Truth, path: Path) -> None:
    tracks = read_table(path, "tracks")
    owners = truth.owners(tracks, read_table(path, "hits"))
    rows = np.flatnonzero((owners != NOBODY) & truth.prompt[owners])
    particle = owners[rows]
    px, py, pz, vz = (truth.particles[name][particle] for name in ("px", "py", "pz", "vz"))
    true_pt = truth.pt[particle]
    true_qpt = np.sign(truth.particles["charge"][particle]) / true_pt
    pt, eta = tracks["pt"][rows], tracks["eta"][rows]

    tip = tracks["tip"][rows] - truth.tip[particle]
    zip_ = tracks["zip"][rows] - vz
    phi = (tracks["phi"][rows] - np.arctan2(py, px) + np.pi) % (2 * np.pi) - np.pi
    qpt = tracks["charge"][rows] / pt - true_qpt
    lines = [
        ("pT, %", 100 * (pt / true_pt - 1), qpt, "var_qpt"),
        ("tip, um", 1e4 * tip, tip, "var_tip"),
        ("zip, um", 1e4 * zip_, zip_, "var_zip"),
        ("phi, mrad", 1e3 * phi, phi, "var_phi"),
        (
            "eta / 1000",
            1e3 * (eta - np.arcsinh(pz / true_pt)),
            np.sinh(eta) - pz / true_pt,
            "var_cot",
        ),
    ]
    print(f"{path}: {rows.size} tracks\n{'':12}resolution   pull")
    for name, shown, residual, variance in lines:
        pulls = residual / np.sqrt(tracks[variance][rows])
        print(f"{name:12}{spread(shown):10.3f} {spread(pulls):6.2f}")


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
