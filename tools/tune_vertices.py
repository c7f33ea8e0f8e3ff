#!/usr/bin/env python3
"""Choose the parameters of the mixture vertex finder on simulated events.

It needs the package in python/.

Each SAMPLE is a folder that `sagitta run` reads, with an expected.h5 whose `collisions` group has the
true z of every collision, the hard one first. The chain's tracks are made once. Each parameter is
then scanned in turn on the even events, and the result is judged on the odd ones.
"""

import argparse
import subprocess
import tempfile
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import h5py
import numpy as np
from numpy.typing import NDArray
from sagitta.plot._matching import NOBODY, Columns, match_vertices, row_of_items

Positions = list[NDArray[np.float32]]
Settings = dict[str, float]

LEAST_GAIN = 0.002  # in merit; anything less is noise

# The scan starts from the first value of each, which is the pixel chain's, and the optimum is broad.
# The other parameters trade speed, or matter little.
GRID: dict[str, list[float]] = {
    "error_floor": [0.002, 0, 0.001, 0.003, 0.004],
    "error_scale": [1.0, 0.9, 1.1, 1.2, 1.3, 1.4],
    "support_min": [2, 1, 2.5, 3, 4],
    "background": [1, 0.25, 0.5, 2],
    "triplet_background": [20, 5, 10, 30, 100],
    "triplet_pt_max": [5, 2, 10, 30],
    "tip_chi2_inflation": [4, 2, 8],
    "tip_chi2_background": [10, 5, 20],
    "seed_gain_min": [1, 0.5, 2],
    "z_error_max": [0.02, 0.0125, 0.015, 0.03],
}


@dataclass(frozen=True)
class Figures:
    efficiency: float
    fake_rate: float
    hard_first: float

    def merit(self, fake_cost: float) -> float:
        return self.efficiency - fake_cost * self.fake_rate + 0.1 * self.hard_first

    def __str__(self) -> str:
        return (
            f"found {self.efficiency:.3f}, fake {self.fake_rate:.3f}, "
            f"hard collision first {self.hard_first:.3f}"
        )


def read_z(path: Path, product: str) -> Positions:
    with h5py.File(path) as file:
        z, offsets = file[product]["z"][:], file[product]["offsets"][:]
    return [z[first:end] for first, end in pairwise(offsets)]


def as_columns(events: Positions) -> Columns:
    return {"event": row_of_items(np.array([z.size for z in events])), "z": np.concatenate(events)}


def count_found(vertices: Positions, collisions: Positions) -> int:
    return int(np.sum(match_vertices(as_columns(vertices), as_columns(collisions)) != NOBODY))


def judge(vertices: Positions, collisions: Positions) -> Figures:
    found = count_found(vertices, collisions)
    hard_first = count_found([z[:1] for z in vertices], [z[:1] for z in collisions])
    n_vertices = sum(z.size for z in vertices)
    return Figures(
        found / sum(z.size for z in collisions),
        (n_vertices - found) / max(n_vertices, 1),
        hard_first / len(vertices),
    )


class Trials:
    """Runs the chain's vertex finder on stored tracks."""

    def __init__(self, program: str, chain: str, samples: list[Path], folder: Path) -> None:
        self.command = [program, "run", chain, "--device", "cpu", "--force"]
        self.output = folder / "vertices.h5"
        self.tracks = [folder / f"tracks{number}.h5" for number in range(len(samples))]
        self.collisions = [read_z(sample / "expected.h5", "collisions") for sample in samples]
        for sample, tracks in zip(samples, self.tracks, strict=True):
            self.run("--input", sample, "--output", tracks, "--keep", "hits,tracks")

    def run(self, *arguments: str | Path) -> None:
        command = [*self.command, *arguments]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        if done.returncode != 0:
            raise SystemExit(done.stderr)

    def vertices(self, tracks: Path, settings: Settings) -> Positions:
        self.run(
            *("--input", tracks, "--reuse", "tracks"),
            *("--output", self.output, "--keep", "vertices", "--set=vertices.method=mixture"),
            *(f"--set=vertices.{name}={value}" for name, value in settings.items()),
        )
        return read_z(self.output, "vertices")

    def tuning_figures(self, settings: Settings) -> Figures:
        """Over the even events of all samples together."""
        return judge(
            [z for tracks in self.tracks for z in self.vertices(tracks, settings)[0::2]],
            [z for collisions in self.collisions for z in collisions[0::2]],
        )


def tune(trials: Trials, fake_cost: float) -> Settings:
    best = {name: values[0] for name, values in GRID.items()}
    merit = trials.tuning_figures(best).merit(fake_cost)
    start: Settings = {}
    while best != start:
        start = dict(best)
        for name, values in GRID.items():
            figures = {value: trials.tuning_figures(best | {name: value}) for value in values}
            merits = {value: figure.merit(fake_cost) for value, figure in figures.items()}
            choice = max(merits, key=merits.__getitem__)
            if merits[choice] > merit + LEAST_GAIN:
                best[name], merit = choice, merits[choice]
                print(f"# {name} = {choice}: {figures[choice]}", flush=True)
    return best


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("samples", type=Path, nargs="+", metavar="SAMPLE")
    parser.add_argument("--sagitta", default="sagitta", help="the program to run")
    parser.add_argument("--chain", default="pixel")
    parser.add_argument(
        "--fake-cost", type=float, default=0.7, help="efficiency to give up per unit of fake rate"
    )
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        trials = Trials(options.sagitta, options.chain, options.samples, Path(folder))
        if min(len(events) for events in trials.collisions) < 2:
            raise SystemExit("each sample needs two events or more")
        best = tune(trials, options.fake_cost)
        for sample, tracks, truth in zip(
            options.samples, trials.tracks, trials.collisions, strict=True
        ):
            z = trials.vertices(tracks, best)
            print(f"# {sample.name}, even events: {judge(z[0::2], truth[0::2])}")
            print(f"# {sample.name}, odd events:  {judge(z[1::2], truth[1::2])}")
    for name, value in best.items():
        print(f"{name} = {value};")


if __name__ == "__main__":
    main()
