"""Matches tracks and vertices to the truth. Indices count from the first event that was read."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Columns = dict[str, Array]

NOBODY = -1
WIDTH_QUANTILE = 0.68  # of |residual|: the sigma of a Gaussian, and larger if there is a bias
VERTEX_DISTANCE = 0.02  # cm


@dataclass(frozen=True)
class Cuts:
    """The defaults are those of the plugin `validate`."""

    pt_min: float = 0.9
    eta_max: float = 2.5
    layers_min: int = 3
    purity: float = 0.75
    completeness: float = 0.0


def row_of_items(counts: Array) -> Array:
    return np.repeat(np.arange(counts.size), counts)


def items_of_rows(offsets: Array, rows: Array) -> tuple[Array, Array]:
    """The list items of the given rows, and for each item the position of its row in `rows`."""
    counts = offsets[rows + 1] - offsets[rows]
    place = row_of_items(counts)
    return np.arange(place.size) + (offsets[rows] - (np.cumsum(counts) - counts))[place], place


def elect(track: Array, particle: Array, n_hits: Array, purity: float) -> tuple[Array, Array]:
    """Returns each track's particle, and how many hits they share. `track` and `particle` have an
    entry for each particle behind each hit of a track. The particle is NOBODY if none has more than
    the share `purity` of the track's `n_hits`. In a tie, the particle that is listed first wins."""
    base = int(particle.max(initial=0)) + 1
    pairs, first, votes = np.unique(track * base + particle, return_index=True, return_counts=True)
    order = np.lexsort((first, -votes, pairs // base))
    voters, best = np.unique(pairs[order] // base, return_index=True)
    owners, most = np.full(n_hits.size, NOBODY), np.zeros(n_hits.size, np.int64)
    owners[voters], most[voters] = pairs[order[best]] % base, votes[order[best]]
    return np.where(most > purity * n_hits, owners, NOBODY), most


def _keys(rows: Columns) -> Array:
    """NumPy sorts complex numbers by the real part first: here by event, then by z."""
    keys: Array = rows["event"].astype(np.complex128)
    keys.imag = rows["z"]
    return keys


def match_vertices(vertices: Columns, collisions: Columns) -> Array:
    """Each vertex's collision, or NOBODY; both need `event` and `z`. A vertex claims the nearest
    collision within VERTEX_DISTANCE, and the closest claim wins."""
    owners = np.full(vertices["z"].size, NOBODY)
    if collisions["z"].size == 0:
        return owners
    order = np.argsort(_keys(collisions), kind="stable")
    after = np.searchsorted(_keys(collisions)[order], _keys(vertices))
    sides = order[np.clip([after - 1, after], 0, order.size - 1)]
    gaps = np.abs(collisions["z"][sides] - vertices["z"])
    gaps[collisions["event"][sides] != vertices["event"]] = np.inf
    nearest, gap = np.where(gaps[0] <= gaps[1], sides[0], sides[1]), gaps.min(axis=0)
    claims = np.argsort(gap, kind="stable")[: np.count_nonzero(gap < VERTEX_DISTANCE)]
    taken, winners = np.unique(nearest[claims], return_index=True)
    owners[claims[winners]] = taken
    return owners


def isolation(collisions: Columns) -> Array:
    """The distance in z to the nearest other collision of the event, or infinity."""
    order = np.argsort(_keys(collisions))
    z, event = collisions["z"][order], collisions["event"][order]
    gaps = np.where(event[1:] == event[:-1], np.diff(z), np.inf)
    distances = np.empty(order.size)
    distances[order] = np.minimum(np.r_[np.inf, gaps], np.r_[gaps, np.inf])[: order.size]
    return distances


def true_parameters(particles: Columns) -> Columns:
    """The track that each particle should give. Its flight is taken as straight between its birth
    and its closest approach to the beam, which holds for those that are born near the beam."""
    px, py, pz, vx, vy, vz = (
        particles[name].astype(np.float64) for name in ("px", "py", "pz", "vx", "vy", "vz")
    )
    pt = np.hypot(px, py).clip(1e-12)
    return {
        "pt": pt,
        "eta": np.arcsinh(pz / pt),
        "phi": np.arctan2(py, px),
        "tip": (vx * py - vy * px) / pt,
        "zip": vz - (vx * px + vy * py) * pz / pt**2,
        "charge": np.sign(particles["charge"]),
    }


def residuals(tracks: Columns, true: Columns) -> Columns:
    """Fitted minus true, row by row. That of pT is relative; `qpt` is q/pT and `cot` cot(theta)."""
    return {
        "pt": tracks["pt"] / true["pt"] - 1,
        "tip": tracks["tip"] - true["tip"],
        "zip": tracks["zip"] - true["zip"],
        "phi": (tracks["phi"] - true["phi"] + np.pi) % (2 * np.pi) - np.pi,
        "eta": tracks["eta"] - true["eta"],
        "qpt": tracks["charge"] / tracks["pt"] - true["charge"] / true["pt"],
        "cot": np.sinh(tracks["eta"]) - np.sinh(true["eta"]),
    }


def select(columns: Columns, rows: Array) -> Columns:
    return {name: values[rows] for name, values in columns.items()}
