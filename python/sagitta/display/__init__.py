"""`sagitta display`: an event file as one self-contained web page."""

from pathlib import Path

from .._command import Parser
from .._event_file import EventFile
from .._output import new_output
from ._choice import DEFAULT_LIMIT, choose_events, parse_ids
from ._content import Content
from ._page import render

__all__ = ["main"]


def main(argv: list[str]) -> int:
    """Runs the command with the arguments that follow its name, and gives its exit status."""
    parser = Parser("display", "Write an event display as one web page.", "PAGE.html")
    parser.add_argument("file", type=Path, metavar="FILE.h5", help="an event file")
    parser.add_argument(
        "--ids",
        type=parse_ids,
        metavar="LIST",
        help="the events to show, by their /events/id, as in 3,10-12,50- "
        f"(default: the first ones, up to {DEFAULT_LIMIT})",
    )
    args = parser.parse_args(argv)
    with new_output(args.output, args.force, [args.file]) as page, EventFile(args.file) as file:
        content = Content(file)
        choice = choose_events(content, args.ids)
        size = page.write(render(content, choice))
    print(f"Wrote {args.output} ({size / 1e6:.1f} MB)")
    for note in (choice.note, *content.notes):
        print(note)
    return 0
