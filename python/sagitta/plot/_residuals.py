"""The unbiased residuals of each layer, and their pulls."""

from collections import defaultdict
from dataclasses import dataclass, field

import numpy as np

from .._errors import Error
from .._event_file import EventFile, StoredProduct
from ._events import ROWS_AT_ONCE
from ._matching import Array, row_of_items

DIRECTIONS = {"u": 1, "v": 2}  # their bits in the column `measured`
COLUMNS = ("track", "layer", "measured", "residual_u", "residual_v", "var_u", "var_v")
UNPREDICTED = 100  # cm^2: the track's other hits say next to nothing of such a residual

# Bins of 1 %, which become even near 0, serve residuals in cm and pulls alike.
_EDGES = 1e-6 * np.sinh(np.linspace(-20, 20, 4001))


class Distribution:
    """Values of either sign and any size. Its memory does not grow with the entries."""

    def __init__(self) -> None:
        self._counts = np.zeros(len(_EDGES) - 1, np.int64)

    def fill(self, values: Array) -> None:
        bins = np.searchsorted(_EDGES[1:-1], values)
        self._counts += np.bincount(bins, minlength=len(self._counts))

    @property
    def entries(self) -> int:
        return int(self._counts.sum())

    def quantile(self, share: float) -> float:
        below, rank = self._counts.cumsum(), share * self.entries
        at = int(np.searchsorted(below, rank))
        excess = (below[at] - rank) / self._counts[at]
        return float(_EDGES[at + 1] - excess * (_EDGES[at + 1] - _EDGES[at]))

    @property
    def median(self) -> float:
        return self.quantile(0.5)

    @property
    def width(self) -> float:
        return (self.quantile(0.8413) - self.quantile(0.1587)) / 2

    def density(self, edges: Array) -> Array:
        below = np.interp(edges, _EDGES, np.append(0, self._counts.cumsum()))
        density: Array = np.diff(below) / np.diff(edges) / self.entries
        return density


@dataclass
class Coordinate:
    residuals: Distribution = field(default_factory=Distribution)  # cm
    pulls: Distribution = field(default_factory=Distribution)


@dataclass
class Residuals:
    """Those of one file. `coordinates` is by layer and direction."""

    coordinates: dict[tuple[int, str], Coordinate] = field(default_factory=dict)
    layer_names: dict[int, str] = field(default_factory=dict)


def _choose(file: EventFile) -> StoredProduct | None:
    found = {
        label: product
        for label, product in file.products.items()
        if product.schema == "residuals" and set(COLUMNS) <= set(product.columns)
    }
    return found.get("residuals") or next(iter(found.values()), None)


def _tracks_to_cut(file: EventFile, residuals: StoredProduct) -> StoredProduct | None:
    """None for a telescope, where pT says nothing of the momentum."""
    tracks = file.products.get(residuals.columns["track"].refers_to)
    is_telescope = any(product.schema == "track_states" for product in file.products.values())
    return tracks if tracks and "pt" in tracks.columns and not is_telescope else None


def _name_layers(file: EventFile) -> dict[int, str]:
    geometry, sensors = (file.conditions.get(label) for label in ("geometry", "sensors"))
    if not (geometry and sensors and geometry.n_rows == sensors.n_rows):
        return {}
    if "layer" not in geometry.columns or not {"volume_id", "layer_id"} <= set(sensors.columns):
        return {}
    layers, rows = np.unique(geometry.read(columns=["layer"])["layer"], return_index=True)
    ids = sensors.read(columns=["volume_id", "layer_id"])
    return {
        int(layer): f"{ids['volume_id'][row]}, {ids['layer_id'][row]}"
        for layer, row in zip(layers, rows, strict=True)
    }


def _pt_of_rows(
    file: EventFile, tracks: StoredProduct, first: int, end: int, offsets: Array, track: Array
) -> Array:
    table, event = tracks.read(first, end, ["pt"]), row_of_items(np.diff(offsets))
    rows = track.astype(np.int64)
    if np.any((rows < 0) | (rows >= np.diff(table.offsets)[event])):
        raise Error(f"{file.path} is damaged: a residual's track is not in its event")
    pt: Array = table["pt"][table.offsets[event] + rows]
    return pt


def measure_residuals(file: EventFile, pt_min: float) -> Residuals:
    coordinates: dict[tuple[int, str], Coordinate] = defaultdict(Coordinate)
    if not (product := _choose(file)):
        return Residuals()
    product.check_units(COLUMNS)
    tracks = _tracks_to_cut(file, product)
    for first, end in file.ranges({product.label: 1}, ROWS_AT_ONCE):
        table = product.read(first, end, COLUMNS)
        measured = table["measured"].astype(np.int64)
        if tracks:
            pt = _pt_of_rows(file, tracks, first, end, table.offsets, table["track"])
            measured[pt <= pt_min] = 0
        for name, bit in DIRECTIONS.items():
            var = table[f"var_{name}"]
            rows = np.flatnonzero((measured & bit > 0) & (var > 0) & (var < UNPREDICTED))
            layers = table["layer"][rows]
            for layer in np.unique(layers):
                own = rows[layers == layer]
                values, coordinate = table[f"residual_{name}"][own], coordinates[int(layer), name]
                coordinate.residuals.fill(values)
                coordinate.pulls.fill(values / np.sqrt(var[own]))
    return Residuals(dict(coordinates), _name_layers(file))
