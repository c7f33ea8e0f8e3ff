"""The command `sagitta export`."""

import sys
from pathlib import Path

from .._command import Parser, suffix_of
from .._event_file import UNFINISHED, EventFile
from .._output import new_output

__all__ = ["main"]


def main(argv: list[str]) -> int:
    parser = Parser(
        "export",
        "Convert an event file to a ROOT tree in the manner of NanoAOD, or to Parquet.",
        "FILE.root",
        "FILE.parquet",
    )
    parser.add_argument("file", type=Path, metavar="FILE.h5", help="an event file")
    arguments = parser.parse_args(argv)
    with (
        EventFile(arguments.file) as file,
        new_output(arguments.output, arguments.force, [arguments.file]) as stream,
    ):
        # Import only the library that is needed, since each is slow to load.
        if suffix_of(arguments.output) == ".root":
            from ._root import write
        else:
            from ._parquet import write
        write(file, stream)
    if file.is_unfinished:
        print(f"sagitta: {file.path} {UNFINISHED}. The export says so too.", file=sys.stderr)
    return 0
