"""Sends a generator's events through the demo chain: simulation, reconstruction and validation.

    pip install pyhepmc particle
    python simulate_hepmc.py EVENTS.hepmc3 OUT.h5

Each event is one collision, without pileup. The file's origin is taken as the beam spot's centre.
"""

import sys
from collections.abc import Iterator
from typing import Any

import numpy as np
import pyhepmc
import sagitta
from particle.pdgid import three_charge

FINAL_STATE, BEAM = 1, 4  # HepMC's status codes
PROMPT_CM = 1e-4  # the decays of strange and heavy particles are mostly farther away


def products(event: pyhepmc.GenEvent) -> dict[str, Any]:
    gev = 1e-3 if event.momentum_unit == pyhepmc.Units.MEV else 1.0
    cm = 0.1 if event.length_unit == pyhepmc.Units.MM else 1.0

    def place(vertex: pyhepmc.GenVertex | None) -> list[float]:
        position = vertex.position if vertex else event.event_pos()
        return [cm * position.x, cm * position.y, cm * position.z]

    collision = place(next((p.end_vertex for p in event.particles if p.status == BEAM), None))
    final = [p for p in event.particles if p.status == FINAL_STATE]
    births = np.reshape([place(p.production_vertex) for p in final], (-1, 3))
    return {
        "source_id": event.event_number,  # it seeds the simulation's random numbers
        "particles.collisions": {"x": collision[:1], "y": collision[1:2], "z": collision[2:]},
        "particles": {
            "pdg": [p.pid for p in final],
            "charge": [round((three_charge(p.pid) or 0) / 3) for p in final],
            "mass": [gev * max(p.generated_mass, 0) for p in final],
            "px": [gev * p.momentum.px for p in final],
            "py": [gev * p.momentum.py for p in final],
            "pz": [gev * p.momentum.pz for p in final],
            "vx": births[:, 0],
            "vy": births[:, 1],
            "vz": births[:, 2],
            "is_primary": np.linalg.norm(births - collision, axis=1) < PROMPT_CM,
            "collision": [0] * len(final),
        },
    }


def read(path: str) -> Iterator[dict[str, Any]]:
    with pyhepmc.open(path) as file:
        yield from map(products, file)


def main(events: str, output: str) -> None:
    report = sagitta.Job("demo", feed=read(events), output=output).finish()
    found, findable = (report["tallies"][f"validation/{n}"] for n in ("found_high_pt", "high_pt"))
    print(f"{report['events']} events: found {found} of {findable} prompt particles above 0.9 GeV")


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    main(sys.argv[1], sys.argv[2])
