"""Finds and loads libsagitta, and converts texts and errors between C and Python."""

import ctypes
import os
import shutil
import sys
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import count, takewhile
from pathlib import Path
from typing import Any

from . import _abi
from ._errors import Error, UsageError
from ._version import VERSION

SONAME = "libsagitta.so.1"
PROGRAM_LIBRARY = "libsagitta-program.so"
_ADVICE = (
    "install Sagitta with `./bootstrap install PREFIX`, and put PREFIX/bin on the PATH, or set "
    f"SAGITTA_LIBRARY to the path of {SONAME}"
)


def _installed_libraries() -> Iterator[Path]:
    program = shutil.which("sagitta")
    prefixes = [Path(program).resolve().parent.parent] if program else []
    for prefix in (Path(__file__).parent / "_installation", *prefixes, Path(sys.prefix)):
        for folder in ("lib", "lib64", "lib/*-linux-*", "core/.libs"):  # the last in a build tree
            yield from prefix.glob(f"{folder}/{SONAME}")


def _serves(version: str) -> bool:
    """Whether a library is of this package's release, or of a later one with its major version."""
    (major, minor), (own_major, own_minor) = (v.split(".")[:2] for v in (version, VERSION))
    return major == own_major and int(minor) >= int(own_minor)


@cache
def library() -> ctypes.CDLL:
    """The library's functions release the GIL. Its symbols stay local, since h5py may bring another
    version of HDF5."""
    named = os.environ.get("SAGITTA_LIBRARY")
    path = os.path.abspath(named) if named else str(next(_installed_libraries(), SONAME))
    try:
        loaded = ctypes.CDLL(path, ctypes.RTLD_LOCAL)
        loaded.sg_version.restype = ctypes.c_char_p
    except (OSError, AttributeError) as error:
        raise Error(f"cannot load Sagitta's C library ({error}); {_ADVICE}") from None
    version = text(loaded.sg_version())
    if not _serves(version):
        raise Error(
            f"this package is of Sagitta {VERSION}, but {path} is of {version}; install both from "
            "one release, or set SAGITTA_LIBRARY to the matching library"
        )
    for name, (result, *arguments) in _abi.FUNCTIONS.items():
        function = getattr(loaded, name)
        function.restype, function.argtypes = result, arguments
    _report_crashes(loaded, os.path.dirname(os.path.realpath(path)) if path != SONAME else "")
    return loaded


def _report_crashes(loaded: ctypes.CDLL, folder: str) -> None:
    """Makes a crash print its module and event. A signal handler must be in C for that."""
    reporter = ctypes.CDLL(os.path.join(folder, PROGRAM_LIBRARY))
    reporter.report_crashes(loaded.sg_describe_activity)


def text(value: bytes | None) -> str:
    return (value or b"").decode(errors="surrogateescape")


def texts(names: Any) -> list[str]:
    """The strings of a C array that ends with NULL."""
    return [text(name) for name in takewhile(bool, (names[i] for i in count()))]


def c_text(value: str | os.PathLike[str]) -> bytes:
    encoded = os.fsencode(value)
    if b"\0" in encoded:
        raise UsageError(f"{value!r} holds a null character")
    return encoded


def c_texts(values: Iterable[str | os.PathLike[str]]) -> Any:
    encoded = [c_text(value) for value in values]
    return (ctypes.c_char_p * (len(encoded) + 1))(*encoded)


def exception(error: _abi.SgError) -> Error:
    kind = UsageError if error.status == _abi.SG_INVALID else Error
    return kind(error.message.decode(errors="replace"))
