"""Draws one plot of several files."""

import io
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace

import matplotlib.style
import mplhep
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullFormatter, NullLocator

from ._axes import AXES
from ._contents import QUANTITIES
from ._histograms import Measure, Points, Rate, Spectrum, Width
from ._matching import Array, Cuts
from ._measure import Results
from ._products import ROWS, ColumnSpectra

# Colour-blind readers can tell these apart. With the markers, they give 42 styles.
COLOURS = ("#3f90da", "#bd1f01", "#ffa90e", "#832db6", "#717581", "#a96b59")
MARKERS = "os^vDPX"
GOOD_ENTRIES, GOOD_OUTCOMES = 150, 5
LONGEST_LABEL = 36
STYLE = {
    "figure.figsize": (8, 6.4),
    "font.size": 20,
    "font.family": ["TeX Gyre Heros", "DejaVu Sans"],
    "axes.linewidth": 1.4,
    "axes.unicode_minus": True,
    "axes.titley": 1.005,  # placing titles and labels by measuring would double the time
    "legend.frameon": True,
    "legend.edgecolor": "none",
    "legend.borderpad": 0.2,
    "legend.borderaxespad": 0.8,
    "xtick.major.size": 9,
    "ytick.major.size": 9,
    "xtick.minor.size": 4.5,
    "ytick.minor.size": 4.5,
    "xtick.minor.ndivs": 2,  # ticks take most of the time
    "ytick.minor.ndivs": 2,
    "svg.hashsalt": "sagitta",  # the same files give the same page
}


@dataclass(frozen=True)
class Sample:
    number: int
    label: str
    path: str
    results: Results

    @property
    def colour(self) -> str:
        return COLOURS[self.number % len(COLOURS)]

    @property
    def marker(self) -> str:
        return MARKERS[self.number % len(MARKERS)]

    @property
    def short_label(self) -> str:
        if len(self.label) <= LONGEST_LABEL:
            return self.label
        return f"{self.label[: LONGEST_LABEL // 2]}…{self.label[1 - LONGEST_LABEL // 2 :]}"


Curves = list[tuple[Sample, Points]]


def _is_precise(measure: Measure, merge: int) -> bool:
    """Whether the average entry is in a well-filled bin. A rate needs some of both outcomes."""
    entries = measure.points(merge).entries
    typical = float(np.average(entries, weights=entries))
    share = float(measure.total().value[0]) if isinstance(measure, Rate) else 0.5
    return typical >= GOOD_ENTRIES and typical * min(share, 1 - share) >= GOOD_OUTCOMES


def _choose_merge(measures: list[Measure], merges: tuple[int, ...]) -> int:
    fine = (merge for merge in merges if all(_is_precise(each, merge) for each in measures))
    return next(fine, merges[-1])


def _curves(samples: list[Sample], name: str, axis: str) -> Curves:
    """The points of each sample that has any, in the unit of the plot."""
    filled = [
        (sample, measure)
        for sample in samples
        if (measure := sample.results.measures.get((name, axis))) and measure.total().entries[0]
    ]
    merge = _choose_merge([measure for _, measure in filled], AXES[axis].merges)
    curves = []
    for sample, measure in filled:
        points = measure.points(merge)
        scale = np.where(points.entries >= measure.LEAST_ENTRIES, QUANTITIES[name].scale, np.nan)
        if axis == "pull":
            scale = scale / np.diff(points.edges)
        elif isinstance(measure, Spectrum):
            scale = scale * points.entries.sum() / max(sample.results.n_events, 1)
        value, low, high = (scale * part for part in (points.value, points.low, points.high))
        if np.isfinite(value).any():
            curves.append((sample, replace(points, value=value, low=low, high=high)))
    return curves


def _draw_curve(ax: Axes, sample: Sample, points: Points, is_spectrum: bool) -> None:
    errors = np.nan_to_num([points.value - points.low, points.high - points.value]).clip(0)
    common = {"ax": ax, "color": sample.colour, "flow": "none"}
    if is_spectrum:
        errors[:, points.entries == 0] = 0
        mplhep.histplot(points.value, points.edges, yerr=errors, linewidth=2, **common)
        return
    mplhep.histplot(
        points.value,
        points.edges,
        yerr=errors,
        xerr=True,
        histtype="errorbar",
        marker=sample.marker,
        markersize=7,
        elinewidth=1.5,
        markerfacecolor="white" if sample.number % 2 else sample.colour,
        **common,
    )


def _use_log(ax: Axes, name: str, low: float, high: float) -> None:
    """Makes an axis logarithmic, with plain numbers as labels, and more of them if it is short."""
    ax.set(**{f"{name}scale": "log"})
    axis = ax.xaxis if name == "x" else ax.yaxis
    axis.set_major_locator(LogLocator(subs=(1, 2, 5) if high < 300 * low else (1,)))
    axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
    axis.set_minor_formatter(NullFormatter())


def _frame_x(ax: Axes, curves: Curves, axis: str) -> None:
    edges = curves[0][1].edges
    shown = np.flatnonzero(np.any([np.isfinite(p.value) & (p.entries > 0) for _, p in curves], 0))
    low, high = edges[[0, -1]] if axis == "pull" else edges[[shown[0], shown[-1] + 1]]
    if AXES[axis].is_log:
        _use_log(ax, "x", low, high)
    elif axis == "n_hits":
        ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
        ax.xaxis.set_minor_locator(NullLocator())
    ax.set_xlim(low, high)


def _frame_rate(ax: Axes, values: Array, lows: Array, highs: Array, room: float) -> None:
    if lows.min() > 50:
        low, high = min(lows.min() - 2, 85), 100
    else:
        # The long bars of nearly empty bins would flatten the others.
        high = min(highs.max(), 2 * max(values.max(), np.median(highs)))
        low = -0.03 * high
    top = low + (high - low) / (1 - room)
    if top > 100:
        ticks = MaxNLocator(6, steps=[1, 2, 5, 10]).tick_values(low, 100)
        ax.set_yticks([tick for tick in ticks if low <= tick <= 100])
        ax.axhline(100, color="0.6", linewidth=1, linestyle=":", zorder=0)
    ax.set_ylim(low, top)


def _frame_y(ax: Axes, curves: Curves, kind: Measure, is_steep: bool, room: float) -> None:
    """Leaves the share `room` of the height for the legend."""
    parts = np.hstack([[points.value, points.low, points.high] for _, points in curves])
    values, lows, highs = parts[:, np.isfinite(parts[0])]
    if isinstance(kind, Rate):
        _frame_rate(ax, values, lows, highs, room)
    elif is_steep or (isinstance(kind, Width) and values.max() > 5 * values.min()):
        low, high = values[values > 0].min() / 1.5, values.max() * 1.3
        _use_log(ax, "y", low, high)
        ax.set_ylim(low, low * (high / low) ** (1 / (1 - room)))
    else:
        ax.set_ylim(0, (np.fmax(values, highs).max() or 1) / (1 - room))


def _legend_text(sample: Sample, name: str, axis: str) -> str:
    text = sample.short_label
    if axis == "pull":
        text += f": width {sample.results.measures[name, 'all'].total().value[0]:.2f}"
    return text


def add_legend(ax: Axes, entries: list[tuple[Line2D, str]]) -> float:
    """Returns the share of the plot's height that the legend needs."""
    n_columns = 2 if len(entries) > 3 and max(len(text) for _, text in entries) < 20 else 1
    n_rows = -(-len(entries) // n_columns)
    size = min(17, 100 / n_rows)
    legend = ax.legend(
        [handle for handle, _ in entries],
        ["-"] * len(entries),
        loc="upper left",
        ncols=n_columns,
        fontsize=size,
        labelspacing=0.3,
    )
    # Set afterwards: matplotlib would drop a label that starts with "_", and parse one with "$".
    for shown, (_, text) in zip(legend.get_texts(), entries, strict=True):
        shown.set(text=text, parse_math=False)
    return 0.09 + 0.0038 * size * n_rows


def handle_of(sample: Sample, is_spectrum: bool) -> Line2D:
    face = "white" if sample.number % 2 else sample.colour
    marker = "" if is_spectrum else sample.marker
    return Line2D([], [], color=sample.colour, marker=marker, markersize=7, markerfacecolor=face)


def name_axes(ax: Axes, x: str, y: str, parse_math: bool = True) -> None:
    ax.set_xlabel(x, parse_math=parse_math)
    ax.set_ylabel(y, parse_math=parse_math)
    ax.xaxis.set_label_coords(1, -0.085)
    ax.yaxis.set_label_coords(-0.11, 1)
    ax.set_title("Sagitta", loc="left", fontweight="bold", fontsize=21)


def _add_labels(ax: Axes, name: str, axis: str, is_spectrum: bool, cuts: Cuts) -> None:
    quantity, x = QUANTITIES[name], AXES[axis].label
    y = quantity.label or quantity.words
    if axis == "pull":
        x, y = f"{y} {x}", "Probability density"
    elif is_spectrum:
        y += " per event and bin"
    name_axes(ax, x, f"{y} [{quantity.unit}]" if quantity.unit else y)
    if quantity.is_of_primaries:
        selection = ["All particles" if axis == "radius" else "Primaries"]
        selection += [rf"$p_\mathrm{{T}}$ > {cuts.pt_min:g} GeV"] * (axis != "true_pt")
        selection += [rf"$|\eta|$ < {cuts.eta_max:g}"] * (axis != "true_eta")
        ax.set_title(", ".join(selection), loc="right", fontsize=17)


@contextmanager
def style() -> Iterator[None]:
    """Holds while a figure is drawn and saved, whatever the user's matplotlibrc says."""
    with matplotlib.style.context(["default", mplhep.style.CMS, STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")  # of a file's name
        yield


def draw(ax: Axes, samples: list[Sample], name: str, axis: str, cuts: Cuts) -> bool:
    """False if there is nothing to draw."""
    curves = _curves(samples, name, axis)
    if not curves:
        return False
    kind = curves[0][0].results.measures[name, axis]
    is_spectrum = isinstance(kind, Spectrum)
    entries = []
    for sample, points in curves:
        _draw_curve(ax, sample, points, is_spectrum)
        entries.append((handle_of(sample, is_spectrum), _legend_text(sample, name, axis)))
    if axis == "pull":
        x = np.linspace(-5, 5, 101)
        (gaussian,) = ax.plot(x, np.exp(-x * x / 2) / np.sqrt(2 * np.pi), "k--", linewidth=1.2)
        entries.append((gaussian, "Unit Gaussian"))
    _frame_x(ax, curves, axis)
    _frame_y(ax, curves, kind, is_spectrum and axis in ("pt", "chi2"), add_legend(ax, entries))
    _add_labels(ax, name, axis, is_spectrum, cuts)
    return True


def draw_column(ax: Axes, samples: list[Sample], x_label: str, column: ColumnSpectra) -> bool:
    """False if there is nothing to draw. The label is the user's text."""
    curves = []
    for number, spectrum in column.spectra.items():
        sample, points = samples[number], spectrum.points()
        if n_entries := points.entries.sum():
            scale = n_entries / max(sample.results.n_events, 1)
            value, low, high = (scale * part for part in (points.value, points.low, points.high))
            curves.append((sample, replace(points, value=value, low=low, high=high)))
            _draw_curve(ax, *curves[-1], True)
    if not curves:
        return False
    edges = curves[0][1].edges
    if column.is_log:
        _use_log(ax, "x", edges[0], edges[-1])
    else:
        is_whole = bool(np.all(edges % 1 == 0.5))
        ax.xaxis.set_major_locator(
            MaxNLocator(7, steps=[1, 2, 5, 10], integer=is_whole, min_n_ticks=1)
        )
    ax.set_xlim(edges[0], edges[-1])
    room = add_legend(ax, [(handle_of(s, True), s.short_label) for s, _ in curves])
    _frame_y(ax, curves, spectrum, column.is_log, room)
    y_label = "Share of events" if column.column == ROWS else "Rows per event and bin"
    name_axes(ax, x_label, y_label, parse_math=False)
    return True


def draw_counts(ax: Axes, curves: Curves, is_rate: bool, x_label: str, title: str) -> bool:
    """Numbers of entries, or rates in per cent. False if there is nothing to draw."""
    curves = [(sample, points) for sample, points in curves if np.isfinite(points.value).any()]
    if not curves:
        return False
    for sample, points in curves:
        _draw_curve(ax, sample, points, not is_rate)
    ax.set_xlim(min(p.edges[0] for _, p in curves), max(p.edges[-1] for _, p in curves))
    room = add_legend(ax, [(handle_of(s, not is_rate), _legend_text(s, "", "")) for s, _ in curves])
    values = np.hstack([points.value for _, points in curves])
    if is_rate:
        _frame_rate(ax, np.array([100]), np.array([0]), np.array([100]), room)
    elif values.max() > 100 * values[values > 0].min(initial=np.inf):
        _use_log(ax, "y", 0.5, values.max())
        ax.set_ylim(0.5, 0.5 * (3 * values.max()) ** (1 / (1 - room)))
    else:
        ax.set_ylim(0, max(points.high.max() for _, points in curves) / (1 - room))
    name_axes(ax, x_label, "Efficiency [%]" if is_rate else "Entries", parse_math=False)
    ax.set_title(title, loc="right", fontsize=17, parse_math=False)
    return True


def as_svg(draw_on: Callable[[Axes], bool]) -> bytes | None:
    """None if `draw_on` says that there was nothing to draw."""
    with style():
        figure = Figure()
        if not draw_on(figure.add_axes((0.145, 0.135, 0.825, 0.79))):
            return None
        picture = io.BytesIO()
        figure.savefig(picture, format="svg", metadata={"Date": None})
    return picture.getvalue()


def draw_svg(samples: list[Sample], name: str, axis: str, cuts: Cuts) -> bytes | None:
    if not any((name, axis) in sample.results.measures for sample in samples):
        return None
    return as_svg(lambda ax: draw(ax, samples, name, axis, cuts))
