"""The rules of doc/outputs.md, with the messages and statuses of core/src/io/outputs.c. They are
here again since export, plot and display need no C library."""

import errno
import fcntl
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from ._errors import Error, UsageError


def _is_same(first: int | str, second: str | Path) -> bool:
    try:
        return os.path.samestat(os.stat(first), os.stat(second))
    except OSError:
        return False


def _check(path: str, partial: str, force: bool, inputs: Iterable[Path]) -> None:
    for source in inputs:
        if _is_same(path, source) or _is_same(partial, source):
            raise UsageError(
                f"writing {path} would replace the input {source}; choose another name"
            )
    if not force and os.path.islink(path):
        raise UsageError(
            f"{path} already exists, as a symbolic link; name its target, or --force replaces the "
            "link"
        )
    if not force and os.path.exists(path):
        raise UsageError(f"{path} already exists; --force replaces it")
    # /dev/stdout is no place for a file, even if it leads to one.
    is_device = path.startswith(("/dev/std", "/dev/fd/", "/proc/self/fd/"))
    if is_device or (os.path.exists(path) and not os.path.isfile(path)):
        raise Error(f"cannot write {path}: it exists, and is not a regular file")


def _lock(descriptor: int, partial: str) -> bool:
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    except OSError:
        pass  # a file system may have no locks
    return _is_same(descriptor, partial)  # the job that held the lock may have renamed the file


@contextmanager
def _held(partial: str, force: bool) -> Iterator[int]:
    """The descriptor of an empty, locked file, which is removed unless the block renames it."""
    descriptor = os.open(partial, os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, 0o666)
    try:
        if not _lock(descriptor, partial):
            raise Error(f"{partial} is open in another job")
        if not force and os.fstat(descriptor).st_size:
            raise UsageError(f"{partial} already exists; --force replaces it")
        os.ftruncate(descriptor, 0)
        try:
            yield descriptor
        finally:
            if _is_same(descriptor, partial):
                os.unlink(partial)
    finally:
        os.close(descriptor)


def _sync(descriptor: int) -> None:
    try:
        os.fsync(descriptor)
    except OSError as error:
        if error.errno not in (errno.EINVAL, errno.ENOTSUP):  # not every file system can
            raise


def _sync_folder(path: str) -> None:
    with suppress(PermissionError):  # a folder may be writable, but not readable
        descriptor = os.open(Path(path).parent, os.O_RDONLY)
        try:
            _sync(descriptor)
        finally:
            os.close(descriptor)


@contextmanager
def new_output(path: str, force: bool, inputs: Iterable[Path]) -> Iterator[BinaryIO]:
    """Gives a stream to `path`.partial, which becomes `path` if the block ends well, and is removed
    otherwise. Enter it before the work, so that a bad output is refused at once."""
    partial = f"{path}.partial"
    _check(path, partial, force, inputs)
    try:
        with _held(partial, force) as descriptor:
            # The lock outlasts a writer that closes its stream.
            with open(descriptor, "r+b", closefd=False) as stream:
                yield stream
            _sync(descriptor)
            if not force and os.path.lexists(path):
                raise Error(f"{path} appeared during the run, and is left as it is")
            os.replace(partial, path)
            _sync_folder(path)
    except OSError as error:
        raise Error(f"cannot write {path}: {error.strerror or error}") from error
