"""The page's section on residuals: plots against the layer, and a row of a table for each."""

from collections.abc import Callable
from dataclasses import dataclass
from html import escape

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, NullLocator

from ._draw import Sample, add_legend, handle_of, name_axes
from ._matching import Array
from ._residuals import DIRECTIONS, Coordinate, Distribution, Residuals

LEAST_ENTRIES = 10
MICRONS = 1e4
# Of a Gaussian's median, and of half its range from 16 to 84 %, in units of sigma / sqrt(n).
MEDIAN_ERROR, WIDTH_ERROR = 1.25, 0.96

Files = list[tuple[Sample, Residuals]]


@dataclass(frozen=True)
class Summary:
    words: str  # with {} for the direction
    distribution: Callable[[Coordinate], Distribution]
    is_width: bool
    scale: float = 1
    ideal: float | None = None


SUMMARIES = {
    "width": Summary("Width of {} residual [µm]", lambda c: c.residuals, True, MICRONS),
    "median": Summary("Median {} residual [µm]", lambda c: c.residuals, False, MICRONS, 0),
    "pull": Summary("Width of {} pull", lambda c: c.pulls, True, ideal=1),
}


def _filled(residuals: Residuals) -> dict[tuple[int, str], Coordinate]:
    coordinates = sorted(residuals.coordinates.items())
    return {key: c for key, c in coordinates if c.residuals.entries >= LEAST_ENTRIES}


def draw_summary(ax: Axes, files: Files, summary: Summary, direction: str) -> bool:
    """False if there is nothing to draw."""
    legend = []
    for sample, residuals in files:
        points = []
        for (layer, name), coordinate in _filled(residuals).items():
            values = summary.distribution(coordinate)
            factor = WIDTH_ERROR if summary.is_width else MEDIAN_ERROR
            value = values.width if summary.is_width else values.median
            error = factor * values.width / np.sqrt(values.entries)
            points += [(layer, summary.scale * value, summary.scale * error)] * (name == direction)
        if points:
            layers, heights, errors = zip(*points, strict=True)
            ax.errorbar(layers, heights, errors, color=sample.colour, marker=sample.marker, ls="")
            legend.append((handle_of(sample, False), sample.short_label))
    if not legend:
        return False
    if summary.ideal is not None:
        ax.axhline(summary.ideal, color="0.6", linewidth=1, linestyle=":", zorder=0)
    low, high = ax.get_ylim()
    low = 0 if summary.is_width else low
    ax.set_ylim(low, low + (high - low) / (1 - add_legend(ax, legend)))
    ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    ax.xaxis.set_minor_locator(NullLocator())
    name_axes(ax, "Layer", summary.words.format(direction))
    return True


def _line(x: Array, y: Array, style: str) -> str:
    points = " ".join(f"{a:.0f},{b:.1f}" for a, b in zip(x, y, strict=True))
    return f'<polyline points="{points}" fill="none" {style}/>'


def _histogram(curves: list[tuple[Sample, Distribution]], sigma: float, unit: float) -> str:
    """Spans 5 `sigma` each way, with a Gaussian of that width. It is written by hand, since
    matplotlib would take a minute for a tracker's hundreds."""
    fewest = min(values.entries for _, values in curves)
    edges = np.linspace(-5, 5, 41 if fewest >= 500 else 21)
    densities = [sigma * values.density(sigma * edges) for _, values in curves]
    scale = 60 / max(0.4, *(density.max() for density in densities))
    x = np.linspace(-5, 5, 51)
    gaussian = np.exp(-x * x / 2) / np.sqrt(2 * np.pi)
    lines = [_line(110 + 20 * x, 62 - scale * gaussian, 'stroke="#888" stroke-dasharray="3 2"')]
    for (sample, _), density in zip(curves, densities, strict=True):
        steps = 110 + 20 * edges.repeat(2)[1:-1]
        lines.append(_line(steps, 62 - scale * density.repeat(2), f'stroke="{sample.colour}"'))
    ticks = "".join(
        f'<path d="M{110 + 20 * at} 62v4" stroke="#888"/>'
        f'<text x="{110 + 20 * at}" y="76">{float(f"{at * sigma * unit:.3g}"):g}</text>'
        for at in (-4, 0, 4)
    )
    return f'<svg viewBox="0 0 220 78" role="img">{"".join(lines)}{ticks}</svg>'


def _numbers(curves: list[tuple[Sample, Distribution]], unit: float, digits: int) -> str:
    return "".join(
        f'<div style="color: {sample.colour}" title="{escape(sample.label)}">'
        f"{unit * values.median:+.{digits}f} ± {unit * values.width:.{digits}f} "
        f'<span class="counts">of {values.entries}</span></div>'
        for sample, values in curves
    )


def _cells(found: list[tuple[Sample, Coordinate]]) -> str:
    if not found:
        return "<td></td>" * 2
    residuals = [(sample, coordinate.residuals) for sample, coordinate in found]
    pulls = [(sample, coordinate.pulls) for sample, coordinate in found]
    sigma = max(values.width for _, values in residuals)
    return (
        f"<td>{_histogram(residuals, sigma, MICRONS)}{_numbers(residuals, MICRONS, 1)}</td>"
        f"<td>{_histogram(pulls, 1, 1)}{_numbers(pulls, 1, 2)}</td>"
    )


def layer_table(files: Files) -> str:
    """Empty if no layer has enough residuals."""
    filled = [(sample, _filled(residuals)) for sample, residuals in files]
    rows = []
    for layer in sorted({layer for _, coordinates in filled for layer, _ in coordinates}):
        names = {residuals.layer_names.get(layer, "") for _, residuals in files} - {""}
        cells = "".join(
            _cells([(sample, own[layer, name]) for sample, own in filled if (layer, name) in own])
            for name in DIRECTIONS
        )
        rows.append(
            f'<tr id="layer-{layer}"><th>{layer}</th>'
            f"<td>{escape('; '.join(sorted(names)))}</td>{cells}</tr>\n"
        )
    heads = "".join(
        f"<th>Residual in {name}, µm</th><th>Pull in {name}</th>" for name in DIRECTIONS
    )
    return (
        '<p class="small">Below each histogram are its median ± its width. The dashed Gaussian has '
        "that width for a residual, and a width of 1 for a pull.</p>\n"
        '<div class="figures"><table class="layers"><thead><tr><th>Layer</th>'
        f"<th>volume_id, layer_id</th>{heads}</tr></thead>\n"
        f"<tbody>{''.join(rows)}</tbody></table></div>"
    ) * bool(rows)
