"""Tests the producer's values on muons of a known momentum. Run it with python3 or pytest."""

import math
from pathlib import Path

import sagitta

CHAIN = Path(__file__).with_name("example.cfg")

# Ten muons an event, with a pT of 3 GeV at eta = 1.
GUN = {"plugin": "particle_gun", "count": 10, "pt_min": 3, "pt_max": 3, "eta_min": 1, "eta_max": 1}


def count_muons(pt_min: float) -> int:
    """How many of 50 muons get a row with their momentum."""
    settings = {f"particles.{key}": value for key, value in GUN.items()}
    settings["my_plugin.pt_min"] = pt_min
    count = 0
    for batch in sagitta.Job(CHAIN, events=5, set=settings, keep="my_plugin", device="cpu"):
        count += int(sum(abs(batch["my_plugin"]["p"] / (3 * math.cosh(1)) - 1) < 0.15))
    return count


def test_values() -> None:
    assert count_muons(pt_min=2) >= 45, "muons above pt_min lack their momentum"
    assert count_muons(pt_min=4) == 0, "muons below pt_min are listed"


if __name__ == "__main__":
    test_values()
    print("The values are right.")
