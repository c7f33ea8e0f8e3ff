"""The command `sagitta export`."""

from pathlib import Path

from .._command import Parser, new_output
from .._errors import UsageError
from .._event_file import EventFile


def main(argv: list[str]) -> int:
    parser = Parser(
        "export",
        "Convert an event file to a ROOT tree in the manner of NanoAOD, or to Parquet.",
        "FILE.root|FILE.parquet",
    )
    parser.add_argument("file", type=Path, metavar="FILE.h5", help="an event file")
    arguments = parser.parse_args(argv)
    suffix = arguments.output.suffix.lower()
    if suffix not in (".root", ".parquet"):
        raise UsageError(f"the output's name must end in .root or .parquet: {arguments.output}")
    with (
        EventFile(arguments.file) as file,
        new_output(arguments.output, arguments.force, [arguments.file]) as path,
    ):
        # Each library is slow to load.
        if suffix == ".root":
            from ._root import write
        else:
            from ._parquet import write
        write(file, path)
    return 0
