"""What the commands share: their options, and an output that appears only when it is complete."""

import argparse
import os
import secrets
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NoReturn

from ._errors import Error, UsageError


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
        suffixes = [Path(output).suffix for output in outputs]

        def output_path(name: str) -> Path:
            if Path(name).suffix.lower() not in suffixes:
                raise argparse.ArgumentTypeError(f"'{name}' must end in {' or '.join(suffixes)}")
            return Path(name)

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


def _check_target(path: Path, force: bool, inputs: Iterable[Path]) -> None:
    if not os.path.lexists(path):
        return
    if path.exists() and not path.is_file():
        raise UsageError(f"the output {path} is not a regular file")
    if path.exists() and any(source.exists() and path.samefile(source) for source in inputs):
        raise UsageError(f"the output {path} is also an input")
    if not force:
        raise UsageError(f"{path} already exists; --force replaces it")


@contextmanager
def new_output(path: Path, force: bool, inputs: Iterable[Path] = ()) -> Iterator[Path]:
    """Gives an empty file beside `path` to fill. It becomes `path` if the block ends well, and is
    removed otherwise. Enter it before the work, so that a bad output is refused at once."""
    _check_target(path, force, inputs)
    partial = path.with_name(f".sagitta-{secrets.token_hex(6)}.partial")
    try:
        partial.touch(exist_ok=False)
    except OSError as error:
        raise Error(f"cannot write {path}: {error.strerror}") from error
    try:
        yield partial
        with partial.open("rb") as written:
            os.fsync(written.fileno())
        _check_target(path, force, ())
        partial.replace(path)
    except OSError as error:
        raise Error(f"cannot write {path}: {error.strerror or error}") from error
    finally:
        partial.unlink(missing_ok=True)
