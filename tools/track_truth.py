"""Runs a chain on a simulated sample, and compares with its truth. Needs the package in python/.

A sample is a folder that `sagitta run` reads. Its expected.h5 has `particles`, and `hits` with the
particles behind each. All indices here count through the whole sample.
"""

import subprocess
from dataclasses import dataclass
from pathlib import Path

import h5py
import numpy as np
from sagitta.plot._matching import (
    NOBODY,
    WIDTH_QUANTILE,
    Array,
    Columns,
    Cuts,
    elect,
    residuals,
    row_of_items,
    select,
    true_parameters,
)
from scipy.spatial import KDTree

SAME_HIT = 1e-4  # cm
SCALES = {"pt": 100, "tip": 1e4, "zip": 1e4}  # to per cent and micrometres


@dataclass(frozen=True)
class Runner:
    program: str
    chain: str
    output: Path

    def run(self, sample: Path, keep: str, settings: list[str], reuse: str = "") -> None:
        command = [self.program, "run", self.chain, "--device=cpu", "--force", f"--keep={keep}"]
        command += [f"--input={sample}", f"--output={self.output}"]
        command += [f"--set={setting}" for setting in settings]
        command += [f"--reuse={reuse}"] if reuse else []
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        if done.returncode != 0:
            raise SystemExit(done.stderr)

    def rows_per_event(self, product: str) -> float:
        with h5py.File(self.output) as file:
            return float(np.diff(file[product]["offsets"][:]).mean())


def read_table(path: Path, product: str) -> Columns:
    """All columns of a product, with the `event` of each row."""
    with h5py.File(path) as file:
        table: Columns = {name: column[:] for name, column in file[product].items()}
    offsets = table["offsets"] = table["offsets"].astype(int)
    table["event"] = row_of_items(np.diff(offsets))
    return table


def positions(hits: Columns) -> Array:
    return np.column_stack([hits["event"], hits["x"], hits["y"], hits["z"]])


def spread(values: Array) -> float:
    return float(np.quantile(np.abs(values), WIDTH_QUANTILE)) if values.size else np.nan


def share(flags: Array) -> float:
    return float(flags.mean()) if flags.size else np.nan


@dataclass(frozen=True)
class Figures:
    efficiencies: tuple[float, ...]  # of prompt, soft and displaced particles
    fake_rate: float
    duplicate_rate: float
    resolutions: tuple[float, ...]  # of pT in per cent, and of tip and zip in micrometres

    HEADING = "prompt   soft  displ.   fake  dupl.   pT %  tip um  zip um"

    def __str__(self) -> str:
        rates = (*self.efficiencies, self.fake_rate, self.duplicate_rate)
        return " ".join(
            [*(f"{rate:6.4f}" for rate in rates), *(f"{width:7.2f}" for width in self.resolutions)]
        )


class Truth:
    def __init__(self, sample: Path) -> None:
        self.path = sample / "expected.h5"
        self.hits = read_table(self.path, "hits")
        self.particles = particles = read_table(self.path, "particles")
        self.finder = KDTree(positions(self.hits))
        # zip is judged against the z of the birthplace.
        self.true = true = true_parameters(particles) | {"zip": particles["vz"]}
        radius = np.hypot(particles["vx"], particles["vy"])
        visible = (particles["charge"] != 0) & (particles["n_layers"] >= Cuts.layers_min)
        visible &= np.abs(true["eta"]) < Cuts.eta_max
        from_collision = visible & (particles["is_primary"] != 0) & (radius < 0.01)
        hard = true["pt"] > Cuts.pt_min
        self.prompt = from_collision & hard
        self.soft = from_collision & ~hard & (true["pt"] > 0.5)
        off_beam = (np.abs(true["tip"]) > 0.01) & (np.abs(true["tip"]) < 0.15)
        self.displaced = visible & hard & off_beam & (radius < 2.5)

    def owners(self, tracks: Columns, hits: Columns) -> Array:
        """The particle behind each track, or NOBODY."""
        n_hits = tracks["n_hits"].astype(int)
        track = row_of_items(n_hits)
        event = tracks["event"][track]
        gap, true_hit = self.finder.query(positions(hits)[hits["offsets"][event] + tracks["hits"]])
        behind = self.hits["particles"][true_hit]
        item, place = np.nonzero((behind != NOBODY) & (gap < SAME_HIT)[:, None])
        particle = self.particles["offsets"][event[item]] + behind[item, place]
        return elect(track[item], particle, n_hits, Cuts.purity)[0]

    def prompt_residuals(self, tracks: Columns, owners: Array) -> tuple[Array, Columns]:
        """The rows of the tracks of prompt particles, and their residuals."""
        rows = np.flatnonzero((owners != NOBODY) & self.prompt[owners])
        fitted = {name: tracks[name][rows] for name in self.true}
        return rows, residuals(fitted, select(self.true, owners[rows]))

    def figures(self, tracks: Columns, owners: Array, parity: int) -> Figures:
        """Over the even events for parity 0, and the odd ones for 1."""
        counted = tracks["event"] % 2 == parity
        real = counted & (owners != NOBODY)
        found = np.bincount(owners[real], minlength=self.prompt.size) > 0
        wanted = self.particles["event"] % 2 == parity
        _, residual = self.prompt_residuals(tracks, np.where(counted, owners, NOBODY))
        return Figures(
            tuple(share(found[kind & wanted]) for kind in (self.prompt, self.soft, self.displaced)),
            share(~real[counted]),
            float((real.sum() - found.sum()) / max(counted.sum(), 1)),
            tuple(spread(residual[name]) * scale for name, scale in SCALES.items()),
        )
