"""Reads event files through h5py, as doc/formats.md describes them. Every fault is an Error."""

import fcntl
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import h5py
import numpy as np
from numpy.typing import NDArray

from ._errors import Error, UsageError
from ._schema import COLUMN_TEXTS, Column

FORMAT_VERSION = 2
UNFINISHED = "is unfinished, and may lack events: its run stopped early, or read such a file"
_UNIT_OF_COLUMN = {
    name: unit
    for unit, names in {
        "cm": "x y z vx vy vz tip zip z_error half_u half_v half_u_low half_u_high "
        "step_x step_y step_z residual_u residual_v",
        "cm^2": "var_tip var_zip var_u var_v",
        "GeV": "pt px py pz energy",
        "1/GeV^2": "var_qpt",
        "rad": "phi",
        "rad^2": "var_phi",
        "T": "tesla",
    }.items()
    for name in names.split()
}
_ROWS_AT_ONCE = 1 << 20
_EVENTS_AT_ONCE = 1 << 17
_H5PY_FAULTS = (OSError, KeyError, ValueError, TypeError, RuntimeError, AttributeError)


@contextmanager
def _reading(path: Path, place: str) -> Iterator[None]:
    try:
        yield
    except Error:
        raise
    except _H5PY_FAULTS as fault:
        raise Error(f"{path} is damaged, at {place}: {fault}") from fault


def _text(value: Any) -> str:
    """h5py gives bytes, or text in which surrogates stand for what is not UTF-8."""
    raw = value if isinstance(value, bytes) else str(value).encode(errors="surrogateescape")
    return raw.decode(errors="replace")


def _attribute(node: Any, name: str) -> str:
    return _text(node.attrs[name]) if name in node.attrs else ""


def _numbers(node: Any, kinds: str = "iuf") -> Any:
    if not isinstance(node, h5py.Dataset) or node.ndim != 1 or node.dtype.kind not in kinds:
        raise ValueError(f"{node.name} is not a column of the right type")
    return node


@dataclass(frozen=True)
class Table:
    """A product's rows in a range of events. Both kinds of offsets start at 0."""

    offsets: NDArray[np.int64]  # event e of the range has rows offsets[e] to offsets[e + 1] - 1
    item_offsets: NDArray[np.int64] | None  # splits the list's items by row, if a list was read
    columns: dict[str, NDArray[Any]]

    def __getitem__(self, name: str) -> NDArray[Any]:
        return self.columns[name]


class StoredProduct:
    """A kept product or a condition. `columns` is in the schema's order."""

    def __init__(self, path: Path, label: str, group: Any, n_events: int) -> None:
        self._path, self.label, self._n_events = path, label, n_events
        self.schema = _attribute(group, "schema")
        self.kind = _attribute(group, "kind")
        self.description = _attribute(group, "description")
        self.rows_of = _attribute(group, "rows_of")
        self._offsets = _numbers(group["offsets"], "iu")
        named = [(_text(name), _numbers(group[name])) for name in group if name != "offsets"]
        self._data = dict(sorted(named, key=lambda pair: int(pair[1].attrs.get("position", 0))))
        self.columns = {
            name: Column(
                name, data.dtype.newbyteorder("="), *(_attribute(data, t) for t in COLUMN_TEXTS)
            )
            for name, data in self._data.items()
        }
        if len(self._offsets) != n_events + 1 or self._offsets[0] != 0:
            raise ValueError(f"its offsets do not describe {n_events} events")
        self.n_rows = int(self._offsets[-1])
        lists = [column for column in self.columns.values() if column.counted_by]
        self.count_column = lists[0].counted_by if lists else ""
        self.n_items = len(self._data[lists[0].name]) if lists else 0
        self._check_columns()
        self._cursor = (0, 0)  # where the last read ended: a row, and its first item

    def _check_columns(self) -> None:
        for name, column in self.columns.items():
            expected = self.n_items if column.counted_by else self.n_rows
            if len(self._data[name]) != expected:
                raise ValueError(f"{name} has {len(self._data[name])} entries, not {expected}")
            if column.counted_by not in ("", self.count_column):
                raise ValueError("it has more than one list")
        if self.count_column:
            counts = self.columns.get(self.count_column)
            if counts is None or counts.counted_by or counts.dtype.kind != "u":
                raise ValueError(f"its list lacks the count column {self.count_column}")

    def check_units(self, names: Iterable[str]) -> None:
        """Refuses these columns if they are not in the usual units. One without a unit passes."""
        for name in names:
            unit, expected = self.columns[name].unit, _UNIT_OF_COLUMN.get(name)
            if unit and expected and unit != expected:
                place = f"{self._path}: {self.label}/{name}"
                raise UsageError(f"{place} has the unit {unit}, and must be in {expected}")

    def _slice(self, name: str, first: int, end: int) -> NDArray[Any]:
        with _reading(self._path, f"{self.label}/{name}"):
            return np.asarray(self._data[name][first:end], self.columns[name].dtype)

    def _first_item(self, row: int) -> int:
        start, item = self._cursor if self._cursor[0] <= row else (0, 0)
        for first in range(start, row, _ROWS_AT_ONCE):
            item += int(
                self._slice(self.count_column, first, min(first + _ROWS_AT_ONCE, row)).sum()
            )
        return item

    def offsets(self, first: int = 0, end: int | None = None) -> NDArray[np.int64]:
        """The row at which each event begins, from event `first` up to and including `end`."""
        end = self._n_events if end is None else end
        if not 0 <= first <= end <= self._n_events:
            raise IndexError(f"events {first} to {end} are not among {self._n_events}")
        with _reading(self._path, f"{self.label}/offsets"):
            offsets: NDArray[np.int64] = self._offsets[first : end + 1].astype(np.int64)
            if offsets[0] < 0 or offsets[-1] > self.n_rows or np.any(offsets[1:] < offsets[:-1]):
                raise ValueError("the offsets fall, or lie outside the rows")
        return offsets

    def _items(self, first_row: int, end_row: int) -> NDArray[np.int64]:
        items = np.zeros(end_row - first_row + 1, np.int64)
        np.cumsum(self._slice(self.count_column, first_row, end_row), dtype=np.int64, out=items[1:])
        items += self._first_item(first_row)
        if items[-1] > self.n_items or (end_row == self.n_rows and items[-1] != self.n_items):
            raise Error(
                f"{self._path} is damaged, at {self.label}/{self.count_column}: "
                f"the counts do not add up to the list's {self.n_items} entries"
            )
        self._cursor = (end_row, int(items[-1]))
        return items

    def read(
        self, first: int = 0, end: int | None = None, columns: Iterable[str] | None = None
    ) -> Table:
        """Events `first` to `end` - 1, by default all, with the named columns or with all."""
        names = list(self.columns if columns is None else columns)
        for name in names:
            if name not in self.columns:
                raise UsageError(f"{self._path}: {self.label} has no column {name}")
        rows = self.offsets(first, end)
        listed = {name for name in names if self.columns[name].counted_by}
        items = self._items(int(rows[0]), int(rows[-1])) if listed else rows
        data = {}
        for name in names:
            span = items if name in listed else rows
            data[name] = self._slice(name, int(span[0]), int(span[-1]))
        return Table(rows - rows[0], items - items[0] if listed else None, data)


class EventFile:
    """An open event file; a context manager. Events are numbered by their row in the file."""

    def __init__(self, path: str | Path) -> None:
        self.path = Path(path)
        self._open_files = ExitStack()
        try:
            self._file = self._open()
            with _reading(self.path, "its root"):
                self._describe()
        except BaseException:
            self.close()
            raise

    def _open(self) -> Any:
        if not self.path.is_file():
            why = "is not a regular file" if self.path.exists() else "does not exist"
            raise UsageError(f"{self.path} {why}")
        try:
            locked = self._open_files.enter_context(self.path.open("rb"))
        except OSError as error:
            raise UsageError(f"cannot read {self.path}: {error.strerror}") from error
        # HDF5 gets the open stream, since its own lock fails on a file system that has no locks.
        with suppress(OSError):
            try:
                fcntl.flock(locked, fcntl.LOCK_SH | fcntl.LOCK_NB)
            except BlockingIOError:
                raise Error(f"{self.path} is still being written") from None
        if not h5py.is_hdf5(self.path):
            raise UsageError(f"{self.path} is not an event file: it is not HDF5")
        try:
            # A chunk is read about once, so a cache for each column would only take memory.
            file = h5py.File(locked, "r", rdcc_nbytes=0)
            return self._open_files.enter_context(file)
        except _H5PY_FAULTS as fault:
            raise Error(f"{self.path} is damaged, or still being written: {fault}") from fault

    def _describe(self) -> None:
        file = self._file
        if "format_version" not in file.attrs:
            raise UsageError(f"{self.path} is HDF5, but not an event file of Sagitta")
        self.format_version = int(file.attrs["format_version"])
        self.program_version = _attribute(file, "program_version")
        if self.format_version > FORMAT_VERSION:
            raise Error(
                f"{self.path} has format version {self.format_version}, and this package reads up "
                f"to {FORMAT_VERSION}; install that of Sagitta {self.program_version}"
            )
        self.chain = _attribute(file, "chain")
        self.record = _attribute(file, "record")
        self.accounts = _attribute(file, "accounts")
        self.is_unfinished = (
            ("record" in file.attrs and "complete 1" not in self.record.splitlines())
            or "checkpoint" in file.attrs
            or "unfinished_input" in file.attrs
        )
        self.n_events = len(_numbers(file["events/id"], "u"))
        for name in ("source_id", "status"):
            if len(_numbers(file["events"][name], "u")) != self.n_events:
                raise ValueError(f"events/{name} does not have {self.n_events} entries")
        # A product may have that label too.
        has_histograms = "histograms" in file and "schema" not in file["histograms"].attrs
        reserved = ("events", "conditions", *["histograms"] * has_histograms)
        self.products = self._products(file, self.n_events, reserved)
        self.histograms = self._products(file["histograms"] if has_histograms else {}, 1, ())
        self.n_intervals = 1
        if "interval" in file["events"] and self.n_events:
            if len(_numbers(file["events/interval"], "u")) != self.n_events:
                raise ValueError(f"events/interval does not have {self.n_events} entries")
            self.n_intervals = int(file["events/interval"][-1]) + 1
        # A condition has an "event" for each interval.
        self.conditions = self._products(file.get("conditions", {}), self.n_intervals, ())

    def _products(
        self, parent: Any, n_events: int, but: tuple[str, ...]
    ) -> dict[str, StoredProduct]:
        products = {}
        for name in parent:
            if name not in but:
                with _reading(self.path, _text(name)):
                    products[_text(name)] = StoredProduct(
                        self.path, _text(name), parent[name], n_events
                    )
        return products

    def events(self, first: int = 0, end: int | None = None) -> dict[str, NDArray[Any]]:
        """The `id`, `source_id`, `status` and `interval` of events `first` to `end` - 1."""
        types = {"id": np.uint64, "source_id": np.uint64, "status": np.uint8}
        with _reading(self.path, "events"):
            group = self._file["events"]
            found = {name: np.asarray(group[name][first:end], kind) for name, kind in types.items()}
            found["interval"] = np.zeros(len(found["id"]), np.uint32)
            if self.n_intervals > 1:
                found["interval"] = np.asarray(group["interval"][first:end], np.uint32)
            if np.any(found["interval"] >= self.n_intervals):
                raise ValueError("an event's interval is beyond the last")
            return found

    @cached_property
    def skip_reasons(self) -> dict[int, str]:
        """Why each skipped event was skipped, by its row in the file."""
        with _reading(self.path, "events/skip_reason"):
            skipped = np.flatnonzero(self._file["events/status"][:]).tolist()
            reasons = self._file["events/skip_reason"][: len(skipped)] if skipped else []
            if len(reasons) < len(skipped):
                raise ValueError("a skipped event has no skip_reason")
            return dict(zip(skipped, map(_text, reasons), strict=True))

    def ranges(self, row_sizes: Mapping[str, float], limit: float) -> Iterator[tuple[int, int]]:
        """Splits the events into ranges of about `limit` in size, or of one event. `row_sizes` has
        what a row counts for, by the label of its product."""
        for start in range(0, self.n_events, _EVENTS_AT_ONCE):
            n_events = min(_EVENTS_AT_ONCE, self.n_events - start)
            positions = np.zeros(n_events + 1)
            for label, size in row_sizes.items():
                positions += self.products[label].offsets(start, start + n_events) * size
            first = 0
            while first < n_events:
                fitting = int(np.searchsorted(positions, positions[first] + limit, "right")) - 1
                end = max(first + 1, fitting)
                yield start + first, start + end
                first = end

    def close(self) -> None:
        self._open_files.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
