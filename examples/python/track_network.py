"""A small neural network that tells real tracks from fakes, inside a chain.

    python3 track_network.py          # trains it on simulated tracks, and writes track_network.npz
    sagitta run track_network.cfg     # scores each track, on the CPU or on the GPU

It runs with NumPy on the CPU, and with PyTorch on the GPU.
"""

import argparse
from collections.abc import Mapping
from functools import cached_property
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
import sagitta

COLUMNS = ("n_hits", "pt", "eta", "tip", "zip", "chi2", "var_tip", "var_zip")
N_HIDDEN = 16


def features(xp: Any, tracks: Mapping[str, Any]) -> Any:
    """A row for each track. `xp` is numpy or torch."""
    significance = tracks["tip"] ** 2 / tracks["var_tip"]
    positive = (
        tracks["pt"],
        tracks["var_tip"],
        tracks["var_zip"],
        tracks["chi2"] + 0.1,
        significance + 1,
    )
    plain = (xp.asarray(tracks["n_hits"], dtype=xp.float32), abs(tracks["eta"]), abs(tracks["zip"]))
    return xp.stack([*map(xp.log, positive), *plain], 1)


def hidden_layer(xp: Any, weights: Mapping[str, Any], x: Any) -> Any:
    return xp.tanh((x - weights["mean"]) / weights["spread"] @ weights["w1"] + weights["b1"])


def log_odds(xp: Any, weights: Mapping[str, Any], x: Any) -> Any:
    return hidden_layer(xp, weights, x) @ weights["w2"] + weights["b2"]


class TrackNetwork(sagitta.Producer):
    """One row per track: a network's verdict on it"""

    inputs = {"tracks": "tracks"}
    columns = {"score": sagitta.Column("float32", description="Log-odds that the track is real")}
    rows_of = "tracks"
    is_thread_safe = True

    def __init__(self, weights: Path) -> None:
        with np.load(weights) as stored:
            self.weights = dict(stored)

    def produce(self, tracks: sagitta.Product) -> dict[str, Any]:
        return {"score": log_odds(np, self.weights, features(np, tracks))}

    if find_spec("torch"):  # without it, the module stays on the CPU

        def produce_gpu(self, tracks: sagitta.Product) -> dict[str, Any]:
            import torch

            columns = {name: torch.from_dlpack(tracks[name]) for name in COLUMNS}
            return {"score": log_odds(torch, self.gpu_weights, features(torch, columns))}

    @cached_property
    def gpu_weights(self) -> dict[str, Any]:
        """In produce_gpu(), "cuda" is the job's GPU."""
        import torch

        return {name: torch.asarray(value, device="cuda") for name, value in self.weights.items()}


def simulate(n_events: int, seed: int, device: Any) -> tuple[Any, Any]:
    """The tracks' features, and whether each is real."""
    settings = {"particles.pileup": 150, "particles.seed": seed}
    keep = ["tracks", "validation.owners"]
    with sagitta.Job("demo", events=n_events, set=settings, keep=keep, device=device) as job:
        parts = [(features(np, b["tracks"]), b["validation.owners"]["particle"] >= 0) for b in job]
    return np.concatenate([x for x, _ in parts]), np.concatenate([y for _, y in parts])


def train(x: Any, is_real: Any, n_steps: int = 2000) -> dict[str, Any]:
    """Minimises the cross-entropy by gradient descent with momentum."""
    random = np.random.default_rng(1)
    weights = {
        "mean": x.mean(0),
        "spread": x.std(0),
        "w1": random.normal(0, 0.3, (x.shape[1], N_HIDDEN)),
        "b1": np.zeros(N_HIDDEN),
        "w2": random.normal(0, 0.3, N_HIDDEN),
        "b2": np.zeros(1),
    }
    velocity = dict.fromkeys(("w1", "b1", "w2", "b2"), 0.0)
    for step in range(n_steps):
        rows = random.integers(len(x), size=256)
        hidden = hidden_layer(np, weights, x[rows])
        error = (1 / (1 + np.exp(-log_odds(np, weights, x[rows]))) - is_real[rows]) / len(rows)
        inner = np.outer(error, weights["w2"]) * (1 - hidden**2)
        scaled = (x[rows] - weights["mean"]) / weights["spread"]
        gradient = {
            "w1": scaled.T @ inner,
            "b1": inner.sum(0),
            "w2": error @ hidden,
            "b2": error.sum(),
        }
        for name, slope in gradient.items():
            velocity[name] = 0.9 * velocity[name] - 0.1 * (1 - step / n_steps) * slope
            weights[name] += velocity[name]
    return {name: value.astype(np.float32) for name, value in weights.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description="Trains the network, and writes its weights.")
    parser.add_argument("--events", type=int, default=40, help="to train on, and again to test on")
    parser.add_argument("--device", default="auto", choices=("auto", "cpu", "gpu"))
    options = parser.parse_args()
    weights = train(*simulate(options.events, 100, options.device))
    path = Path(__file__).with_suffix(".npz")
    np.savez(path, **weights)
    x, is_real = simulate(options.events, 200, options.device)
    scores = log_odds(np, weights, x)
    cut = np.quantile(scores[is_real], 0.05)
    print(f"Wrote {path}. Of {len(x)} tracks in other events, {np.sum(~is_real)} are fake.")
    print(f"A cut at {cut:.2f} keeps 95 % of the real ones, and drops ", end="")
    print(f"{100 * np.mean(scores[~is_real] < cut):.0f} % of the fakes.")


if __name__ == "__main__":
    main()
