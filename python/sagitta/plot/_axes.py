"""The horizontal axes. Their bins are narrow; a plot shows the filled range, with bins merged."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from hist import axis


@dataclass(frozen=True)
class Axis:
    words: str  # for the page
    label: str  # for matplotlib
    bins: Any
    is_log: bool = False
    merges: tuple[int, ...] = (1, 2, 4)  # the numbers of bins that may be joined


def _linear(count: int, low: float, high: float) -> Any:
    return axis.Regular(count, low, high, flow=False)


def _log(count: int, low: float, high: float) -> Any:
    return axis.Regular(count, low, high, transform=axis.transform.log)


_PT = _log(72, 0.01, 1e4)
_ETA = _linear(48, -6, 6)
_COUNTS = axis.Variable(
    np.array([1, 2, 3, 4, 6, 8, 11, 16, 22, 32, 45, 64, 90, 128, 256, 512, 1024]) - 0.5, flow=False
)

AXES = {
    "all": Axis("", "", _linear(1, -1, 1)),
    "pt": Axis("pT", r"Track $p_\mathrm{T}$ [GeV]", _PT, True),
    "true_pt": Axis("pT", r"True $p_\mathrm{T}$ [GeV]", _PT, True),
    "eta": Axis("η", r"Track $\eta$", _ETA, merges=(1, 2)),
    "true_eta": Axis("η", r"True $\eta$", _ETA, merges=(1, 2)),
    "phi": Axis("φ", r"Track $\phi$ [rad]", _linear(48, -np.pi, np.pi)),
    "n_hits": Axis("hits", "Hits on the track", _linear(100, 0.5, 100.5), merges=(1,)),
    "chi2": Axis("χ²", r"Track $\chi^2$ / ndf", _log(96, 1e-3, 1e3), True),
    "radius": Axis("radius of birth", "Radius of birth [cm]", _log(24, 1e-3, 1e3), True, (1, 2)),
    "pull": Axis("pull", "(fitted − true) / error", _linear(100, -5, 5)),
    "z": Axis("z", "Vertex $z$ [cm]", _linear(400, -100, 100), merges=(1, 2, 4)),
    "n_tracks": Axis("tracks", "Tracks in the vertex", _COUNTS, True, (1,)),
    "n_particles": Axis("particles", "Reconstructable primaries", _COUNTS, True, (1,)),
    "gap": Axis(
        "isolation", "Distance to the nearest collision [cm]", _log(20, 1e-3, 100), True, (1, 2)
    ),
}
