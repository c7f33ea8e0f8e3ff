"""Rates, widths, means and spectra in bins. Their memory does not grow with the entries."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar

import hist
import numpy as np
from hist.intervals import clopper_pearson_interval, poisson_interval

from ._matching import WIDTH_QUANTILE, Array

# The sizes of residuals, in steps of 1.2 %.
MAGNITUDES = hist.axis.Regular(2400, 1e-8, 1e4, transform=hist.axis.transform.log)


@dataclass(frozen=True)
class Points:
    """A value in each bin, with its 68 % interval; all three are NaN where there is none."""

    edges: Array
    entries: Array
    value: Array
    low: Array
    high: Array


def _clamp(values: Array, axis: Any) -> Array:
    """What lies beyond the axis counts in its outermost bins, and NaN in the last."""
    lowest, highest = axis.centers[[0, -1]]
    clamped: Array = np.nan_to_num(values.astype(np.float64), nan=highest).clip(lowest, highest)
    return clamped


class Measure(ABC):
    """Something measured in bins of x."""

    LEAST_ENTRIES: ClassVar[int]  # of a bin that is worth drawing
    histogram: Any

    def _bins(self, x: Array) -> Array:
        return _clamp(x, self.histogram.axes[0])

    def points(self, merge: int = 1) -> Points:
        """The values, after merging each `merge` neighbouring bins."""
        joined = self.histogram[{0: slice(None, None, hist.rebin(merge))}]
        with np.errstate(divide="ignore", invalid="ignore"):
            return Points(joined.axes[0].edges, *self._estimate(joined))

    def total(self) -> Points:
        """With all bins joined."""
        return self.points(self.histogram.axes[0].size)

    @abstractmethod
    def _estimate(self, histogram: Any) -> tuple[Array, Array, Array, Array]:
        """Entries, value, low and high."""


class Rate(Measure):
    """The share of entries that pass, with Clopper and Pearson's interval."""

    LEAST_ENTRIES = 5

    def __init__(self, axis: Any) -> None:
        self.histogram = hist.Hist(axis, hist.axis.Boolean())

    def fill(self, x: Array, passed: Array) -> None:
        self.histogram.fill(self._bins(x), passed)

    def counts(self) -> tuple[int, int]:
        """The number of entries that passed, and the total."""
        values = self.histogram.values()
        return int(values[:, 1].sum()), int(values.sum())

    def _estimate(self, histogram: Any) -> tuple[Array, Array, Array, Array]:
        passed, entries = histogram.values()[:, 1], histogram.values().sum(axis=1)
        low, high = np.where(entries > 0, clopper_pearson_interval(passed, entries), np.nan)
        return entries, passed / entries, low, high


class Width(Measure):
    """A quantile of |residual|. Its interval comes from the binomial spread of its rank."""

    LEAST_ENTRIES = 10

    def __init__(self, axis: Any) -> None:
        self.histogram = hist.Hist(axis, MAGNITUDES)

    def fill(self, x: Array, residual: Array) -> None:
        self.histogram.fill(self._bins(x), _clamp(np.abs(residual), MAGNITUDES))

    def _estimate(self, histogram: Any) -> tuple[Array, Array, Array, Array]:
        counts = histogram.values()
        below, entries, rows = counts.cumsum(axis=1), counts.sum(axis=1), np.arange(len(counts))

        def magnitude(rank: Array) -> Array:
            rank = rank.clip(0.5, np.maximum(entries, 0.5))
            at = np.argmax(below >= rank[:, None], axis=1)
            excess = (below[rows, at] - rank) / counts[rows, at]
            return np.where(
                entries > 0, MAGNITUDES.edges[at + 1] - excess * MAGNITUDES.widths[at], np.nan
            )

        rank = WIDTH_QUANTILE * entries
        spread = np.sqrt(rank * (1 - WIDTH_QUANTILE))
        return entries, magnitude(rank), magnitude(rank - spread), magnitude(rank + spread)


class Mean(Measure):
    """The mean, with its standard error."""

    LEAST_ENTRIES = 5

    def __init__(self, axis: Any) -> None:
        self.histogram = hist.Hist(axis, storage=hist.storage.Mean())

    def fill(self, x: Array, values: Array) -> None:
        self.histogram.fill(self._bins(x), sample=values.astype(np.float64))

    def _estimate(self, histogram: Any) -> tuple[Array, Array, Array, Array]:
        entries = histogram.counts()
        mean = np.where(entries > 0, histogram.values(), np.nan)
        error = np.sqrt(histogram.variances())
        return entries, mean, mean - error, mean + error


class Spectrum(Measure):
    """Each bin's share of the entries, with a Poisson interval."""

    LEAST_ENTRIES = 0

    def __init__(self, axis: Any) -> None:
        self.histogram = hist.Hist(axis)

    def fill(self, x: Array) -> None:
        self.histogram.fill(self._bins(x))

    def _estimate(self, histogram: Any) -> tuple[Array, Array, Array, Array]:
        counts = histogram.values()
        low, high = poisson_interval(counts) / counts.sum()
        return counts, counts / counts.sum(), low, high
