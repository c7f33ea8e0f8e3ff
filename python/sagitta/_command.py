"""The options that export, plot and display share."""

import argparse
import os
from typing import Any, NoReturn

from ._errors import UsageError


def suffix_of(name: str) -> str:
    """In lower case. A name that ends in a slash has none, although a Path would drop that."""
    return os.path.splitext(name)[1].lower()


class _Once(argparse.Action):
    """Stores an option's value, and refuses a second, different one."""

    def __call__(
        self, parser: Any, namespace: Any, values: Any, option_string: str | None = None
    ) -> None:
        if parser.given.setdefault(self.dest, values) != values:
            parser.error(f"{option_string} is given twice, but takes one value")
        setattr(namespace, self.dest, values)


class Parser(argparse.ArgumentParser):
    """Has --output and --force, and raises UsageError. `outputs` are as in "PAGE.html"."""

    def __init__(self, command: str, description: str, *outputs: str) -> None:
        super().__init__(prog=f"sagitta {command}", description=description, allow_abbrev=False)
        self.given: dict[str, Any] = {}
        self.register("action", None, _Once)
        suffixes = [suffix_of(output) for output in outputs]

        def output_path(name: str) -> str:
            if suffix_of(name) not in suffixes:
                raise argparse.ArgumentTypeError(f"'{name}' must end in {' or '.join(suffixes)}")
            return name

        self.add_argument(
            "--output",
            required=True,
            type=output_path,
            metavar="|".join(outputs),
            help="the file to write",
        )
        self.add_argument("--force", action="store_true", help="replace the output if it exists")

    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{message}; see {self.prog} --help")
