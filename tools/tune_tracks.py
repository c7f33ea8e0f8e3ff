#!/usr/bin/env python3
"""Derive and judge a chain's track selection on simulated samples; see track_truth.py for those.

`weights` fits the module `scores` by logistic regression on the even events, and prints its lines
for the chain file. `judge` shows the figures of the even events and of the odd ones, which no fit
has seen: for the chain, for each --try, and for the sample's reference tracks.
"""

import argparse
import tempfile
from pathlib import Path

import h5py
import numpy as np
from sagitta.plot._matching import NOBODY, Array
from scipy.special import expit
from track_truth import Figures, Runner, Truth, read_table

RIDGE = 0.3  # settles the weights that the data leave open, such as a triplet's extra hits
MIRROR_TOLERANCE = 0.5  # cm


def read_layers(path: Path) -> tuple[Array, Array]:
    """Each module's layer, and for each layer the first that is its own or its mirror image."""
    with h5py.File(path) as file:
        layer, x, y, z = (file["conditions/geometry"][name][:] for name in ("layer", "x", "y", "z"))
    radius, distance = (
        np.bincount(layer, values) / np.bincount(layer) for values in (np.hypot(x, y), np.abs(z))
    )
    gaps = np.hypot(np.subtract.outer(radius, radius), np.subtract.outer(distance, distance))
    return layer, np.argmax(gaps < MIRROR_TOLERANCE, axis=1)


def read_terms(path: Path) -> dict[str, Array]:
    """The terms of every candidate, and then its number of hits in each layer or its mirror."""
    terms = read_table(path, "scores.terms")
    del terms["offsets"], terms["event"]
    candidates, hits = read_table(path, "fit"), read_table(path, "hits")
    layer, mirror = read_layers(path)
    track = np.repeat(np.arange(candidates["event"].size), candidates["n_hits"])
    module = hits["module"][hits["offsets"][candidates["event"][track]] + candidates["hits"]]
    for first in np.unique(mirror):
        terms[f"layer {first}"] = np.bincount(track, mirror[layer[module]] == first)
    return terms


def regress(terms: Array, is_real: Array, importance: Array) -> Array:
    """The weights with which the sum of the terms is the log-odds of being real, by Newton."""
    weights = np.zeros(terms.shape[1])
    for _ in range(50):
        chance = expit(terms @ weights)
        slope = terms.T @ (importance * (is_real - chance)) - RIDGE * weights
        curvature = (terms.T * (importance * chance * (1 - chance))) @ terms
        step = np.linalg.solve(curvature + RIDGE * np.eye(weights.size), slope)
        weights += step
        if np.abs(step).max() < 1e-6:
            return weights
    raise SystemExit("the regression does not converge: are there both real and fake candidates?")


def listed(values: Array) -> str:
    return "[" + ", ".join(f"{round(value, 2) + 0.0:.2f}" for value in values) + "]"


def print_weights(runner: Runner, samples: list[Path], displaced_worth: float) -> None:
    parts = []
    for sample in samples:
        runner.run(sample, "hits,fit,scores.terms", [])
        truth, candidates = Truth(sample), read_table(runner.output, "fit")
        owners = truth.owners(candidates, read_table(runner.output, "hits"))
        is_real = owners != NOBODY
        importance = np.where(is_real & truth.displaced[owners], displaced_worth, 1.0)
        terms = read_terms(runner.output)
        table = np.column_stack([candidates["n_hits"] > 3, is_real, importance, *terms.values()])
        parts.append(table[candidates["event"] % 2 == 0])
    table = np.concatenate(parts)
    kinds = (table[table[:, 0] == is_longer] for is_longer in (0, 1))
    fits = np.column_stack([regress(rows[:, 3:], rows[:, 1], rows[:, 2]) for rows in kinds])
    weights = dict(zip(terms, fits, strict=True))
    for name, pair in weights.items():
        if not name.startswith("layer "):
            print(f"{name} = {listed(pair)};")
    by_layer = np.array([weights[f"layer {first}"] for first in read_layers(runner.output)[1]])
    print(f"triplet_layers = {listed(by_layer[:, 0])};\nlonger_layers = {listed(by_layer[:, 1])};")


def print_figures(runner: Runner, sample: Path, trials: list[list[str]]) -> None:
    truth = Truth(sample)
    print(f"{sample.name}\n     {Figures.HEADING}")

    def show(title: str, path: Path, product: str) -> None:
        tracks = read_table(path, product)
        owners = truth.owners(tracks, read_table(path, "hits"))
        even, odd = (truth.figures(tracks, owners, parity) for parity in (0, 1))
        print(f"even {even}  {title}\nodd  {odd}", flush=True)

    show("reference", truth.path, "reference_tracks")
    for settings in [[], *trials]:
        runner.run(sample, "hits,doublets,fit,tracks", settings)
        work = ", ".join(
            f"{runner.rows_per_event(name):.0f} {name}" for name in ("doublets", "fit")
        )
        show(f"{' '.join(settings) or runner.chain} ({work})", runner.output, "tracks")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("task", choices=["weights", "judge"])
    parser.add_argument("samples", type=Path, nargs="+", metavar="SAMPLE")
    parser.add_argument("--sagitta", default="sagitta", help="the program to run")
    parser.add_argument("--chain", default="pixel")
    parser.add_argument(
        "--displaced-worth",
        type=float,
        default=15,
        help="weights: how many other tracks a displaced one counts for; they are rare and wanted",
    )
    parser.add_argument(
        "--try",
        dest="trials",
        nargs="+",
        action="append",
        default=[],
        metavar="MODULE.KEY=VALUE",
        help="judge: settings to try together; may be repeated",
    )
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        runner = Runner(options.sagitta, options.chain, Path(folder) / "events.h5")
        if options.task == "weights":
            print_weights(runner, options.samples, options.displaced_worth)
        else:
            for sample in options.samples:
                print_figures(runner, sample, options.trials)


if __name__ == "__main__":
    main()
