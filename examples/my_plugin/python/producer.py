"""Lists the hard tracks of each event, with their momenta."""

from typing import Any

import numpy as np
import sagitta


class Momenta(sagitta.Producer):
    """One row per hard track"""

    inputs = {"tracks": "tracks"}
    columns = {
        "track": sagitta.Column("uint32", refers_to="tracks", description="The track"),
        "p": sagitta.Column("float32", unit="GeV", description="Its momentum"),
    }

    def __init__(self, pt_min: float = 2.0) -> None:
        """Gets the module's settings from the chain. `pt_min` is in GeV."""
        self.pt_min = pt_min

    def produce(self, tracks: sagitta.Product) -> dict[str, Any]:
        """Sees a batch: event k has the rows from offsets[k] up to offsets[k + 1]."""
        hard = np.flatnonzero(tracks["pt"] >= self.pt_min)
        offsets = np.searchsorted(hard, tracks.offsets)
        # An index counts from its event's first track.
        first = np.repeat(tracks.offsets[:-1], np.diff(offsets))
        return {
            "offsets": offsets,
            "track": hard - first,
            "p": tracks["pt"][hard] * np.cosh(tracks["eta"][hard]),
        }
