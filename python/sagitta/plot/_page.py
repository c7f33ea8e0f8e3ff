"""The web page. It has no script, and loads nothing."""

from base64 import b64encode
from functools import partial
from html import escape
from importlib.resources import files
from urllib.parse import quote

from .._version import VERSION
from ._axes import AXES
from ._contents import QUANTITIES, SECTIONS, definitions
from ._draw import Sample, as_svg, draw_column, draw_counts, draw_svg
from ._draw_residuals import SUMMARIES, Files, draw_summary, layer_table
from ._job_histograms import Plot
from ._matching import Cuts
from ._products import ROWS, ColumnSpectra
from ._residuals import DIRECTIONS
from ._table import Cell

POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"


def printable(text: str) -> str:
    """Without control characters, and without the bytes of a file's name that are not UTF-8."""
    return "".join(letter if letter.isprintable() else "\ufffd" for letter in text)


def _cell(cell: Cell) -> str:
    return (
        f'<td class="value">{cell.value}</td>'
        f'<td class="errors">{cell.above}<br>{cell.below}</td><td class="counts">{cell.counts}</td>'
    )


def _table(samples: list[Sample], rows: dict[str, list[Cell]]) -> str:
    heads = "".join(
        f'<th colspan="3" title="{escape(sample.path)}" style="border-color: {sample.colour}">'
        f"{escape(sample.label)}</th>"
        for sample in samples
    )
    body = "\n".join(
        f"<tr><th>{name}</th>{''.join(map(_cell, cells))}</tr>" for name, cells in rows.items()
    )
    return f"<table><thead><tr><td></td>{heads}</tr></thead>\n<tbody>{body}</tbody></table>"


def _anchor(text: str) -> str:
    return quote(printable(text), safe="")


def _image(svg: bytes | None, name: str, words: str) -> str:
    if svg is None:
        return ""
    source = f"data:image/svg+xml;base64,{b64encode(svg).decode()}"
    return f'<img id="{_anchor(name)}" alt="{escape(words)}" src="{source}">\n'


def _picture(samples: list[Sample], name: str, axis: str, cuts: Cuts) -> str:
    words = QUANTITIES[name].words + ("" if axis == "pull" else f" against {AXES[axis].words}")
    return _image(draw_svg(samples, name, axis, cuts), f"{name}-{axis}", words)


def _column_picture(samples: list[Sample], label: str, column: ColumnSpectra) -> str:
    words = f"Rows of {label}" if column.column == ROWS else f"{label}/{column.column}"
    words = printable(f"{words} [{column.unit}]" if column.unit else words)
    svg = as_svg(partial(draw_column, samples=samples, x_label=words, column=column))
    return _image(svg, f"product.{label}.{column.column}", words)


def _residual_section(files: Files) -> str:
    if not (table := layer_table(files)):
        return ""
    pictures = (
        _image(
            as_svg(partial(draw_summary, files=files, summary=summary, direction=direction)),
            f"residual-{name}-{direction}",
            f"{summary.words.format(direction)} against the layer",
        )
        for direction in DIRECTIONS
        for name, summary in SUMMARIES.items()
    )
    return f'<div class="plots">\n{"".join(pictures)}</div>\n{table}'


def _histogram_picture(samples: list[Sample], plot: Plot) -> str:
    curves = [(samples[number], points) for number, points in plot.points.items()]
    x_label, title = printable(plot.x_label), printable(plot.title)
    svg = as_svg(lambda ax: draw_counts(ax, curves, plot.is_rate, x_label, title))
    return _image(svg, plot.name, title)


def _sections(
    samples: list[Sample],
    cuts: Cuts,
    products: dict[str, list[ColumnSpectra]],
    histograms: list[Plot],
) -> list[tuple[str, str, str]]:
    """Each has an anchor, a title and a body."""
    groups = [
        (title.lower(), title, [_picture(samples, name, axis, cuts) for name, axis in plots])
        for title, plots in SECTIONS.items()
    ]
    groups += [
        (
            title.lower().replace(" ", "-"),
            title,
            [_histogram_picture(samples, plot) for plot in histograms if plot.is_rate == is_rate],
        )
        for title, is_rate in (("Histograms", False), ("Trigger efficiency", True))
    ]
    groups += [
        (f"product.{label}", label, [_column_picture(samples, label, c) for c in columns])
        for label, columns in products.items()
    ]
    sections = [
        (anchor, title, f'<div class="plots">\n{"".join(pictures)}</div>')
        for anchor, title, pictures in groups
        if any(pictures)
    ]
    if body := _residual_section([(sample, sample.results.residuals) for sample in samples]):
        sections.append(("residuals", "Residuals", body))
    terms = (f"<dt>{term}</dt><dd>{text}</dd>\n" for term, text in definitions(cuts).items())
    sections.append(("definitions", "Definitions", f"<dl>\n{''.join(terms)}</dl>"))
    return [(_anchor(anchor), escape(printable(title)), body) for anchor, title, body in sections]


def render(
    samples: list[Sample],
    rows: dict[str, list[Cell]],
    cuts: Cuts,
    products: dict[str, list[ColumnSpectra]],
    histograms: list[Plot],
) -> str:
    title = escape(", ".join(sample.label for sample in samples))
    notes = "".join(
        f'<p class="note">{escape(sample.path)} {escape(printable(note))}</p>\n'
        for sample in samples
        for note in sample.results.notes
    )
    sections = _sections(samples, cuts, products, histograms)
    links = " ".join(f'<a href="#{anchor}">{name}</a>' for anchor, name, _ in sections)
    body = "\n".join(f'<h2 id="{anchor}">{name}</h2>\n{text}' for anchor, name, text in sections)
    has_tracks = any(sample.results.measures for sample in samples)
    return f"""<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="{POLICY}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Sagitta: {title}</title>
<style>
{files("sagitta.plot").joinpath("page.css").read_text()}</style>
</head>
<body>
<h1>{"Tracking performance" if has_tracks else "Results"}</h1>
<nav>{links}</nav>
{notes}<div class="figures">{_table(samples, rows)}</div>
<p class="small">Figures of primaries are for pT &gt; {cuts.pt_min:g} GeV and |η| &lt;
{cuts.eta_max:g}; intervals are 68 %. Each plot is an SVG picture, which the browser can save.</p>
{body}
<p class="small">Made by Sagitta {VERSION}.</p>
</body>
</html>
"""
