#!/usr/bin/env python3
"""Choose the parameters of the mixture vertex finder on simulated events.

It needs the package in python/.

Each SAMPLE is a folder that `sagitta run` reads, with an expected.h5 whose `collisions` group has the
true z of every collision, the hard one first. The chain's tracks are made once. Each parameter is
then scanned in turn on the even events, and the result is judged on the odd ones.
"""

import argparse
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from sagitta.plot._matching import NOBODY, Columns, match_vertices, select
from track_truth import Runner, read_table

Settings = dict[str, float]

LEAST_GAIN = 0.002  # in merit; anything less is noise

# The scan starts from the first value of each, which is the pixel chain's, and the optimum is broad.
# The other parameters trade speed, or matter little.
GRID: dict[str, list[float]] = {
    "error_floor": [0.002, 0, 0.001, 0.003, 0.004],
    "error_scale": [1.0, 0.9, 1.1, 1.2, 1.3, 1.4],
    "support_min": [2, 1, 2.5, 3, 4],
    "stray_share": [0, 0.02, 0.04, 0.08],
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


def read_z(path: Path, product: str) -> Columns:
    table = read_table(path, product)
    is_first = np.diff(table["event"], prepend=-1) > 0
    return {"event": table["event"], "z": table["z"], "is_first": is_first}


def judge(samples: list[tuple[Columns, Columns]], parity: int) -> Figures:
    """Takes each sample's vertices and collisions, and counts its even or its odd events."""
    n = np.zeros(5)
    for sample in samples:
        both = [select(rows, rows["event"] % 2 == parity) for rows in sample]
        firsts = [select(rows, rows["is_first"]) for rows in both]
        found = [np.sum(match_vertices(*pair) != NOBODY) for pair in (both, firsts)]
        n += [*found, *(rows["z"].size for rows in (*both, firsts[1]))]
    n_found, n_first, n_vertices, n_collisions, n_events = n
    fake_rate = (n_vertices - n_found) / max(n_vertices, 1)
    return Figures(n_found / n_collisions, fake_rate, n_first / n_events)


class Trials:
    """Runs the chain's vertex finder on stored tracks."""

    def __init__(self, program: str, chain: str, samples: list[Path], folder: Path) -> None:
        self.runner = Runner(program, chain, folder / "vertices.h5")
        self.tracks = [folder / f"tracks{number}.h5" for number in range(len(samples))]
        self.collisions = [read_z(sample / "expected.h5", "collisions") for sample in samples]
        for sample, tracks in zip(samples, self.tracks, strict=True):
            Runner(program, chain, tracks).run(sample, "hits,tracks", [])

    def results(self, settings: Settings) -> list[tuple[Columns, Columns]]:
        """The vertices and the collisions of each sample."""
        lines = [f"vertices.{name}={value}" for name, value in settings.items()]
        found = []
        for tracks in self.tracks:
            self.runner.run(tracks, "vertices", ["vertices.method=mixture", *lines], "tracks")
            found.append(read_z(self.runner.output, "vertices"))
        return list(zip(found, self.collisions, strict=True))


def tune(trials: Trials, fake_cost: float) -> Settings:
    best = {name: values[0] for name, values in GRID.items()}
    merit = judge(trials.results(best), 0).merit(fake_cost)
    start: Settings = {}
    while best != start:
        start = dict(best)
        for name, values in GRID.items():
            figures = {value: judge(trials.results(best | {name: value}), 0) for value in values}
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
        if min(rows["event"].max() for rows in trials.collisions) < 1:
            raise SystemExit("each sample needs two events or more")
        best = tune(trials, options.fake_cost)
        for sample, result in zip(options.samples, trials.results(best), strict=True):
            print(f"# {sample.name}, even events: {judge([result], 0)}")
            print(f"# {sample.name}, odd events:  {judge([result], 1)}")
    for name, value in best.items():
        print(f"{name} = {value};")


if __name__ == "__main__":
    main()
