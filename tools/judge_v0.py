#!/usr/bin/env python3
"""Compares `v0` with the truth of a simulation that kept v0, particles and validation.owners."""

import argparse
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from track_truth import Columns, read_table, spread


@dataclass
class Species:
    name: str
    mass: float  # GeV
    width: float  # the purity is counted within this distance of the mass
    daughters: tuple[tuple[int, int], ...]  # positive, negative
    findable: int = 0
    tracked: int = 0
    found: int = 0
    masses: list[float] = field(default_factory=list)
    real: list[bool] = field(default_factory=list)


SPECIES = {
    310: Species("K-short", 0.497611, 0.02, ((211, -211),)),
    3122: Species("Lambda", 1.115683, 0.008, ((2212, -211), (211, -2212))),
}


def true_decays(particles: Columns, species: Species) -> dict[tuple[int, int], bool]:
    """The daughters' rows, which are adjacent, and whether the decay is findable."""
    p = np.stack([particles[name] for name in ("px", "py", "pz")], axis=1).astype(float)
    energy = np.sqrt((p**2).sum(axis=1) + particles["mass"] ** 2)
    pt = np.hypot(p[:, 0], p[:, 1])
    is_seen = (pt > 0.4) & (np.abs(p[:, 2]) < np.sinh(2.5) * pt)
    radius = np.hypot(particles["vx"], particles["vy"])
    pdg = particles["pdg"]
    decays = {}
    for minus in np.flatnonzero((radius[1:] == radius[:-1]) & (particles["is_primary"][1:] == 0)):
        both = [minus + 1, minus]
        mass = np.sqrt(energy[both].sum() ** 2 - (p[both].sum(axis=0) ** 2).sum())
        if tuple(pdg[both]) in species.daughters and abs(mass - species.mass) < 1e-3:
            decays[int(minus) + 1, int(minus)] = bool(
                is_seen[both].all() and 0.5 < radius[minus] < 10
            )
    return decays


def count(particles: Columns, owned: Columns, v0: Columns, pdg: int, species: Species) -> None:
    decays = true_decays(particles, species)
    owners = owned["particle"]
    rows = np.flatnonzero(np.abs(v0["pdg"]) == pdg)
    pairs = list(zip(owners[v0["plus"][rows]], owners[v0["minus"][rows]], strict=True))
    species.masses += list(v0["mass"][rows])
    species.real += [pair in decays for pair in pairs]
    findable = [pair for pair, is_findable in decays.items() if is_findable]
    species.findable += len(findable)
    species.tracked += sum(bool(np.isin(pair, owners).all()) for pair in findable)
    species.found += sum(pair in pairs for pair in findable)


def describe(species: Species) -> str:
    """The peak is the median of all candidates near it, so it owes nothing to the truth."""
    masses = np.array(species.masses)
    peak = np.median(masses)
    for _ in range(10):
        peak = np.median(masses[np.abs(masses - peak) < species.width])
    real = np.array(species.real)
    resolution = spread(masses[real] - species.mass)
    return (
        f"{species.name}: {len(masses)} candidates, peak {1e3 * (peak - species.mass):+.2f} MeV "
        f"from the true mass, resolution {1e3 * resolution:.1f} MeV, "
        f"purity {real[np.abs(masses - species.mass) < species.width].mean():.3f}; "
        f"of {species.findable} findable decays, {species.tracked} have both tracks "
        f"and {species.found} are found"
    )


def one_event(table: Columns, event: int) -> Columns:
    rows = slice(*table["offsets"][event : event + 2])
    return {name: column[rows] for name, column in table.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path, help="an event file")
    path = parser.parse_args().file
    tables = [read_table(path, label) for label in ("particles", "validation.owners", "v0")]
    for event in range(len(tables[0]["offsets"]) - 1):
        particles, owned, v0 = (one_event(table, event) for table in tables)
        for pdg, species in SPECIES.items():
            count(particles, owned, v0, pdg, species)
    for species in SPECIES.values():
        print(describe(species))


if __name__ == "__main__":
    main()
