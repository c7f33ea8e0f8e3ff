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
from ._loader import Loader
from ._producer import Producer

PathName = str | os.PathLike[str]
ALL_EVENTS = 2**64 - 1


def _literal(value: Any) -> str:
    """The value as a chain file would write it."""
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
    """Arguments for sg_chain_set(). A str is passed on unchanged, as if typed after --set."""
    if not isinstance(overrides, Mapping | None):
        raise UsageError(f"set takes a dict such as {{'fit.method': 'riemann'}}, not {overrides!r}")
    return [
        f"{key}={value if isinstance(value, str) else _literal(value)}"
        for key, value in (overrides or {}).items()
    ]


def module_assignments(modules: Mapping[str, Any] | None, loader: Loader) -> list[str]:
    """Adds modules to the chain. Each is a Producer, or a dict of settings."""
    if not isinstance(modules, Mapping | None):
        raise UsageError(f"modules takes a dict of labels and producers, not {modules!r}")
    changes = []
    for label, module in (modules or {}).items():
        if not isinstance(label, str) or not re.fullmatch("[A-Za-z][A-Za-z0-9_-]*", label):
            raise UsageError(f"modules: a label is made of letters, digits, _ and -, not {label!r}")
        if isinstance(module, Producer):
            changes += assignments({f"{label}.python": _literal(loader.add_object(label, module))})
        elif isinstance(module, Mapping):
            changes += assignments({"modules": {label: module}})
        else:
            raise UsageError(
                f"modules: {label} must be an object of a subclass of sagitta.Producer, or a dict "
                f"of settings, not {module!r}"
            )
    return changes


@contextmanager
def open_chain(name: PathName, changes: Iterable[str], loader: Loader) -> Iterator[int]:
    error = _abi.SgError()
    # Path("./demo") loses its dot, and would then name the installed chain.
    chain = library().sg_chain_open(
        c_text(name if isinstance(name, str) else os.path.join(os.curdir, name)), error
    )
    if not chain:
        raise exception(error)
    try:
        library().sg_chain_set_python_loader(chain, loader.callback)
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


def paths(value: PathName | Iterable[PathName], name: str = "input") -> list[PathName]:
    found = [value] if isinstance(value, str | os.PathLike) else list(value)
    if isinstance(value, Mapping) or not all(isinstance(p, str | os.PathLike) for p in found):
        raise UsageError(f"{name} takes a path or a list of paths; arrays go to feed")
    if not found:
        raise UsageError(f"{name} is an empty list")
    return found


def is_event_file(path: PathName) -> bool:
    if not os.path.isfile(path):
        return False
    with open(path, "rb") as file:
        return file.read(4) == b"\x89HDF"


def with_neighbours(path: PathName) -> list[PathName]:
    """A reader looks for the detector's files beside any file but an event file."""
    is_alone = not os.path.isfile(path) or is_event_file(path)
    return [path] if is_alone else [path, os.path.dirname(path) or os.curdir]


def event_ids(value: int | Iterable[int]) -> Any:
    given = list(value) if isinstance(value, Iterable) else [value]
    if not given:
        raise UsageError("event_ids is an empty list")
    return (ctypes.c_uint64 * len(given))(*(number("event_ids", n, 0, ALL_EVENTS) for n in given))


def seconds(name: str, value: float) -> float:
    if not isinstance(value, int | float) or not value > 0:
        raise UsageError(f"{name} takes a positive number of seconds, not {value!r}")
    return value


def number(name: str, value: Any, least: int, limit: int = 2**32) -> int:
    """Checks a whole number's range, since ctypes would silently wrap it around."""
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
