"""The headline figures, as texts."""

import math
from dataclasses import dataclass

from ._contents import HEADLINES, QUANTITIES
from ._histograms import Measure, Rate
from ._measure import Results


@dataclass(frozen=True)
class Cell:
    value: str = "–"
    above: str = ""
    below: str = ""
    counts: str = ""

    def __str__(self) -> str:
        return f"{self.value} {self.above} {self.below}".strip()


def _cell(measure: Measure | None, scale: float) -> Cell:
    if measure is None or not (total := measure.total()).entries[0]:
        return Cell()
    value, low, high = (scale * float(part[0]) for part in (total.value, total.low, total.high))
    error = max(high - value, value - low)
    if not error > 0:  # one entry, or all alike
        return Cell(f"{value:.6g}")
    digits = min(max(1 - math.floor(math.log10(error)), 0), 4)
    counts = "{} of {}".format(*measure.counts()) if isinstance(measure, Rate) else ""
    above, below = abs(high - value), abs(value - low)
    return Cell(f"{value:.{digits}f}", f"+{above:.{digits}f}", f"−{below:.{digits}f}", counts)


def headline_rows(files: list[Results]) -> dict[str, list[Cell]]:
    """A cell for each file, in the rows for which some file has a figure."""
    rows = {"Events": [Cell(str(results.n_events)) for results in files]}
    if any(results.n_skipped for results in files):
        rows["Skipped events"] = [Cell(str(results.n_skipped)) for results in files]
    for name in HEADLINES:
        quantity = QUANTITIES[name]
        cells = [_cell(results.measures.get((name, "all")), quantity.scale) for results in files]
        if any(cell != Cell() for cell in cells):
            rows[f"{quantity.words}, {quantity.unit}" if quantity.unit else quantity.words] = cells
    return rows


def as_text(labels: list[str], rows: dict[str, list[Cell]]) -> str:
    lines = [["", *labels], *([name, *map(str, cells)] for name, cells in rows.items())]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    return "\n".join("   ".join(map(str.ljust, line, widths)).rstrip() for line in lines)
