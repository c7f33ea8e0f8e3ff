"""Compares tracks with the truth of a simulated sample. Needs numpy, scipy and h5py.

A sample is a folder that `sagitta run` reads. Its expected.h5 has `particles`, and `hits` with the
particles behind each. All indices here count through the whole sample.
"""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

Array = NDArray[Any]
Table = dict[str, Array]

NOBODY = -1
SAME_HIT = 1e-4  # cm
PURITY = 0.75  # a real track has more than this share of its hits from one particle


def read_table(path: Path, product: str) -> Table:
    """All columns of a product, with the `event` of each row."""
    with h5py.File(path) as file:
        table: Table = {name: column[:] for name, column in file[product].items()}
    offsets = table["offsets"] = table["offsets"].astype(int)
    table["event"] = np.repeat(np.arange(offsets.size - 1), np.diff(offsets))
    return table


def positions(hits: Table) -> Array:
    return np.column_stack([hits["event"], hits["x"], hits["y"], hits["z"]])


def spread(residuals: Array) -> float:
    return float(np.quantile(np.abs(residuals), 0.68)) if residuals.size else np.nan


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
        self.pt = np.hypot(particles["px"], particles["py"]).clip(1e-9)
        self.tip = (particles["vx"] * particles["py"] - particles["vy"] * particles["px"]) / self.pt
        radius = np.hypot(particles["vx"], particles["vy"])
        visible = (particles["charge"] != 0) & (particles["n_layers"] >= 3)
        visible &= np.abs(np.arcsinh(particles["pz"] / self.pt)) < 2.5
        from_collision = visible & (particles["is_primary"] != 0) & (radius < 0.01)
        hard = self.pt > 0.9
        self.prompt = from_collision & hard
        self.soft = from_collision & ~hard & (self.pt > 0.5)
        off_beam = (np.abs(self.tip) > 0.01) & (np.abs(self.tip) < 0.15)
        self.displaced = visible & hard & off_beam & (radius < 2.5)

    def owners(self, tracks: Table, hits: Table) -> Array:
        """The particle behind each track, or NOBODY."""
        n_hits = tracks["n_hits"].astype(int)
        track = np.repeat(np.arange(n_hits.size), n_hits)
        event = tracks["event"][track]
        gap, true_hit = self.finder.query(positions(hits)[hits["offsets"][event] + tracks["hits"]])
        behind = self.hits["particles"][true_hit]
        item, place = np.nonzero((behind != NOBODY) & (gap < SAME_HIT)[:, None])
        particle = self.particles["offsets"][event[item]] + behind[item, place]
        pairs, votes = np.unique(track[item] * self.pt.size + particle, return_counts=True)
        pair_track, pair_particle = np.divmod(pairs, self.pt.size)
        wins = votes > PURITY * n_hits[pair_track]
        owners = np.full(n_hits.size, NOBODY)
        owners[pair_track[wins]] = pair_particle[wins]
        return owners

    def figures(self, tracks: Table, owners: Array, parity: int) -> Figures:
        """Over the even events for parity 0, and the odd ones for 1."""
        counted = tracks["event"] % 2 == parity
        real = counted & (owners != NOBODY)
        found = np.bincount(owners[real], minlength=self.pt.size) > 0
        wanted = self.particles["event"] % 2 == parity
        measured = real & self.prompt[owners]
        particle = owners[measured]
        return Figures(
            tuple(share(found[kind & wanted]) for kind in (self.prompt, self.soft, self.displaced)),
            share(~real[counted]),
            float((real.sum() - found.sum()) / max(counted.sum(), 1)),
            (
                100 * spread(tracks["pt"][measured] / self.pt[particle] - 1),
                1e4 * spread(tracks["tip"][measured] - self.tip[particle]),
                1e4 * spread(tracks["zip"][measured] - self.particles["vz"][particle]),
            ),
        )
