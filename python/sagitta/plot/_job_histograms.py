"""The histograms that jobs have filled, and the efficiencies of paths that follow from them."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from hist.intervals import clopper_pearson_interval, poisson_interval

from .._event_file import EventFile
from .._stored_histograms import Histogram, read_histograms
from ._histograms import Points


@dataclass(frozen=True)
class Plot:
    name: str
    title: str
    x_label: str
    is_rate: bool
    points: dict[int, Points] = field(default_factory=dict, compare=False)  # by the file's number


def _counts(histogram: Histogram) -> Points:
    counts = histogram.counts[1:-1].astype(np.float64)
    low, high = poisson_interval(counts)
    return Points(histogram.edges, counts, counts, low, high)


def _efficiency(accepted: Histogram, whole: Histogram) -> Points:
    passed, entries = (each.counts[1:-1].astype(np.float64) for each in (accepted, whole))
    with np.errstate(divide="ignore", invalid="ignore"):
        low, high = np.where(entries > 0, clopper_pearson_interval(passed, entries), np.nan)
        return Points(whole.edges, entries, 100 * passed / entries, 100 * low, 100 * high)


def _denominator(accepted: Histogram, histograms: list[Histogram]) -> Histogram | None:
    """One that is made in the same way, from every event."""
    alike = (other for other in histograms if other.recipe == accepted.recipe and not other.path)
    return next(alike, None) if accepted.path and accepted.recipe else None


def plan_plots(paths: list[Path]) -> list[Plot]:
    """Files share a plot where their histograms have the same label, path and quantity."""
    plots: dict[Plot, Plot] = {}
    for number, path in enumerate(paths):
        with EventFile(path) as file:
            histograms = read_histograms(file)
        for own in histograms:
            plot = Plot(f"histogram.{own.label}", own.title, own.axis_title, False)
            plots.setdefault(plot, plot).points[number] = _counts(own)
            if whole := _denominator(own, histograms):
                title = f"{own.path}, against {whole.label}"
                plot = Plot(f"efficiency.{own.label}", title, own.axis_title, True)
                plots.setdefault(plot, plot).points[number] = _efficiency(own, whole)
    return list(plots)
