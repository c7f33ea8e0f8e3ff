"""Turns the arguments of a job into a chain and options for the library."""

import ctypes
import operator
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from . import _abi
from ._errors import UsageError
from ._library import c_text, exception, library

PathName = str | os.PathLike[str]
ALL_EVENTS = 2**64 - 1


def _literal(value: Any) -> str:
    """In the syntax of chain files."""
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, int | float):
        return str(value)
    if isinstance(value, str | os.PathLike):
        return '"' + re.sub(r'(["\\])', r"\\\1", os.fspath(value)) + '"'
    if isinstance(value, Mapping):
        return "{" + "".join(f"{key} = {_literal(item)}; " for key, item in value.items()) + "}"
    if isinstance(value, list | tuple | range):
        return "(" + ", ".join(map(_literal, value)) + ")"
    raise UsageError(f"a setting is a number, a text, a list or a dict, not {value!r}")


def assignments(overrides: Mapping[str, Any] | None) -> list[str]:
    """A text means what it does after --set."""
    if not isinstance(overrides, Mapping | None):
        raise UsageError(f"set takes a dict such as {{'fit.method': 'riemann'}}, not {overrides!r}")
    return [
        f"{key}={value if isinstance(value, str) else _literal(value)}"
        for key, value in (overrides or {}).items()
    ]


@contextmanager
def open_chain(name: PathName, changes: Iterable[str]) -> Iterator[int]:
    error = _abi.SgError()
    # Path("./demo") loses its dot, and would then name the installed chain.
    chain = library().sg_chain_open(
        c_text(name if isinstance(name, str) else os.path.join(os.curdir, name)), error
    )
    if not chain:
        raise exception(error)
    try:
        for change in changes:
            if library().sg_chain_set(chain, c_text(change), error):
                raise exception(error)
        yield chain
    finally:
        library().sg_chain_close(chain)


def new_options(**fields: Any) -> _abi.SgOptions:
    return _abi.SgOptions(ctypes.sizeof(_abi.SgOptions), **{"max_events": ALL_EVENTS, **fields})


def labels(value: str | Iterable[str]) -> list[str]:
    return [label.strip() for label in value.split(",")] if isinstance(value, str) else list(value)


def paths(value: PathName | Iterable[PathName]) -> list[PathName]:
    found = [value] if isinstance(value, str | os.PathLike) else list(value)
    if isinstance(value, Mapping) or not all(isinstance(p, str | os.PathLike) for p in found):
        raise UsageError("input takes a path or a list of paths; arrays go to feed")
    if not found:
        raise UsageError("input is an empty list")
    return found


def with_neighbours(path: PathName) -> list[PathName]:
    """A reader looks for the detector's files beside any file but an event file."""
    if not os.path.isfile(path):
        return [path]
    with open(path, "rb") as file:
        is_event_file = file.read(4) == b"\x89HDF"
    return [path] if is_event_file else [path, os.path.dirname(path) or os.curdir]


def number(name: str, value: Any, least: int, limit: int = 2**32) -> int:
    """ctypes would wrap what is out of range."""
    if not hasattr(value, "__index__") or not least <= operator.index(value) < limit:
        raise UsageError(f"{name} takes a whole number from {least} to {limit - 1}, not {value!r}")
    return operator.index(value)


def shard(value: tuple[int, int]) -> tuple[int, int]:
    if not isinstance(value, tuple | list) or len(value) != 2:
        raise UsageError(f"shard takes a pair such as (0, 4), not {value!r}")
    count = number("the count of shards", value[1], 1)
    return number("shard", value[0], 0, count), count


def choice(name: str, value: str, choices: tuple[str, ...]) -> int:
    if value not in choices:
        raise UsageError(f"{name} takes {' or '.join(map(repr, choices))}, not {value!r}")
    return choices.index(value)


def size(value: int | str) -> int:
    """K, M, G and T count in 1024s; KB, MB, GB and TB in 1000s."""
    if isinstance(value, str):
        match = re.fullmatch(r"(\d+\.?\d*) *([KMGT]?)(|B|IB)", value.upper())
        if not match:
            raise UsageError(f"memory takes bytes, or a size such as '500M' or '8G', not {value!r}")
        base = 1000 if match[3] == "B" else 1024
        value = int(float(match[1]) * base ** " KMGT".index(match[2] or " "))
    return number("memory", value, 1, 2**63)
