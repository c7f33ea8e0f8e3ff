"""`sagitta plot`: a page that compares event files with their truth. See doc/plots.md."""

import io
import math
import sys
from argparse import ArgumentTypeError, Namespace
from collections.abc import Callable
from dataclasses import fields
from pathlib import Path

from .._command import Parser
from .._event_file import EventFile
from .._output import new_output
from ._matching import Cuts

__all__ = ["main"]


def _number(kind: type[float], low: float, end: float, words: str) -> Callable[[str], float]:
    def parse(text: str) -> float:
        try:
            if low <= (value := kind(text)) < end:
                return value
        except ValueError:
            pass
        raise ArgumentTypeError(f"takes {words}, not '{text}'")

    return parse


def _parse(argv: list[str]) -> Namespace:
    parser = Parser(
        "plot",
        "Compares event files with their truth. Prints the headline figures, and writes a page of "
        "acceptance, efficiency, fakes, resolutions, pulls and vertices, with spectra of jets and "
        "other products.",
        "PAGE.html",
    )
    parser.add_argument(
        "files", nargs="+", type=Path, metavar="FILE.h5", help="each file is one curve"
    )
    parser.add_argument(
        "--label", action="append", metavar="TEXT", help="for the legend; give one for each file"
    )
    parser.add_argument(
        "--products",
        type=lambda text: [label.strip() for label in text.split(",") if label.strip()],
        metavar="A,B",
        help="plot each column of these (default: all but hits, the truth and such)",
    )
    size = _number(float, 0, math.inf, "a number from 0")
    count = _number(int, 0, 1 << 31, "a whole number from 0")
    share = _number(float, 0, 1, "a share from 0 to below 1")
    for name, kind, metavar, words in (
        ("pt-min", size, "GEV", "count only primaries above this pT"),
        ("eta-max", size, "ETA", "count only primaries below this |eta|"),
        ("layers-min", count, "N", "layers with hits that make a particle reconstructable"),
        ("purity", share, "SHARE", "a matched track has more than this share from one particle"),
        ("completeness", share, "SHARE", "a found particle has more than this share on its track"),
    ):
        default = getattr(Cuts, name.replace("-", "_"))
        parser.add_argument(
            f"--{name}", type=kind, metavar=metavar, default=default, help=f"{words} ({default:g})"
        )
    options = parser.parse_intermixed_args(argv)
    if options.label and len(options.label) != len(options.files):
        parser.error(f"give --label once for each file: {len(options.files)} times")
    return options


def _name(paths: list[Path]) -> list[str]:
    """The files' names without folder and extension, if that tells them apart."""
    stems = [path.stem for path in paths]
    return stems if len(set(stems)) == len(stems) else [str(path) for path in paths]


def main(argv: list[str]) -> int:
    options = _parse(argv)
    cuts = Cuts(**{cut.name: getattr(options, cut.name) for cut in fields(Cuts)})
    with new_output(options.output, options.force, options.files) as output:
        for path in options.files:  # a bad name is refused before a large file is read
            EventFile(path).close()

        # These take seconds to import, which --help and bad usage should not wait for.
        from ._draw import Sample
        from ._job_histograms import plan_plots
        from ._measure import measure
        from ._page import printable, render
        from ._products import measure_products
        from ._table import as_text, headline_rows

        products = measure_products(options.files, options.products)
        labels = [printable(label) for label in options.label or _name(options.files)]
        samples = [
            Sample(number, labels[number], printable(str(path)), measure(path, cuts))
            for number, path in enumerate(options.files)
        ]
        for sample in samples:
            for note in sample.results.notes:
                print(f"sagitta: {sample.path} {printable(note)}", file=sys.stderr)
        rows = headline_rows([sample.results for sample in samples])
        page = render(samples, rows, cuts, products, plan_plots(options.files))
        output.write(page.encode())
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # not every locale has Greek letters
    print(as_text(labels, rows))
    return 0
