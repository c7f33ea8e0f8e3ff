"""The web page. It has no script, and loads nothing."""

from base64 import b64encode
from html import escape
from importlib.resources import files

from .._version import VERSION
from ._axes import AXES
from ._contents import QUANTITIES, SECTIONS, definitions
from ._draw import Sample, draw_svg
from ._matching import Cuts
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


def _picture(samples: list[Sample], name: str, axis: str, cuts: Cuts) -> str:
    svg = draw_svg(samples, name, axis, cuts)
    if svg is None:
        return ""
    words = QUANTITIES[name].words + ("" if axis == "pull" else f" against {AXES[axis].words}")
    source = f"data:image/svg+xml;base64,{b64encode(svg).decode()}"
    return f'<img id="{name}-{axis}" alt="{words}" src="{source}">\n'


def _sections(samples: list[Sample], cuts: Cuts) -> dict[str, str]:
    sections = {}
    for title, plots in SECTIONS.items():
        if pictures := "".join(_picture(samples, name, axis, cuts) for name, axis in plots):
            sections[title] = f'<div class="plots">\n{pictures}</div>'
    terms = (f"<dt>{term}</dt><dd>{text}</dd>\n" for term, text in definitions(cuts).items())
    return sections | {"Definitions": f"<dl>\n{''.join(terms)}</dl>"}


def render(samples: list[Sample], rows: dict[str, list[Cell]], cuts: Cuts) -> str:
    title = escape(", ".join(sample.label for sample in samples))
    notes = "".join(
        f'<p class="note">{escape(sample.path)} {escape(printable(note))}</p>\n'
        for sample in samples
        for note in sample.results.notes
    )
    sections = _sections(samples, cuts)
    links = " ".join(f'<a href="#{name.lower()}">{name}</a>' for name in sections)
    body = "\n".join(
        f'<h2 id="{name.lower()}">{name}</h2>\n{text}' for name, text in sections.items()
    )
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
<h1>Tracking performance</h1>
<nav>{links}</nav>
{notes}<div class="figures">{_table(samples, rows)}</div>
<p class="small">Figures of primaries are for pT &gt; {cuts.pt_min:g} GeV and |η| &lt;
{cuts.eta_max:g}; intervals are 68 %. Each plot is an SVG picture, which the browser can save.</p>
{body}
<p class="small">Made by Sagitta {VERSION}.</p>
</body>
</html>
"""
