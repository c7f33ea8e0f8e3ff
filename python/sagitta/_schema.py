"""The description of a product, whether it comes from the C library or from a file."""

import ctypes
from dataclasses import dataclass
from typing import Any

import numpy as np

from . import _abi
from ._library import c_text, text

COLUMN_TEXTS = ("unit", "description", "counted_by", "refers_to", "ratio", "ratio_of")


@dataclass(frozen=True)
class Column:
    """A text that does not apply, such as the unit of a count, is empty."""

    name: str
    dtype: np.dtype[Any]
    unit: str
    description: str
    counted_by: str
    refers_to: str
    ratio: str
    ratio_of: str


@dataclass(frozen=True)
class Schema:
    name: str
    description: str
    kind: int
    columns: dict[str, Column]
    relative_to: str = ""  # the condition that positions are measured from

    @property
    def count_column(self) -> str:
        """The column that has the length of each row's list, or "" if there is no list."""
        return next((c.counted_by for c in self.columns.values() if c.counted_by), "")

    def includes(self, other: "Schema") -> bool:
        """Whether it has all of the other's columns. If not, the two only share a name."""
        own, theirs = (
            {(c.name, c.dtype, c.unit) for c in s.columns.values()} for s in (self, other)
        )
        return self.kind == other.kind and own >= theirs


def from_c(schema: _abi.SgSchema) -> Schema:
    columns = {}
    for index in range(schema.n_columns):
        entry = _abi.SgColumn.from_address(schema.columns + index * schema.column_size)
        texts = (text(getattr(entry, field)) for field in COLUMN_TEXTS)
        name = text(entry.name)
        columns[name] = Column(name, np.dtype(_abi.TYPES[entry.type]), *texts)
    name, description = text(schema.name), text(schema.description)
    return Schema(name, description, schema.kind, columns, text(schema.relative_to))


def to_c(schema: Schema) -> _abi.SgSchema:
    """The schema in C. Its view is an SgView, followed by a pointer for each column."""
    start, step = ctypes.sizeof(_abi.SgView), ctypes.sizeof(ctypes.c_void_p)
    entries = (_abi.SgColumn * len(schema.columns))()
    for index, column in enumerate(schema.columns.values()):
        texts = (c_text(getattr(column, field)) or None for field in COLUMN_TEXTS)
        kind = _abi.TYPES.index(column.dtype.str[1:])
        entries[index] = _abi.SgColumn(c_text(column.name), kind, start + index * step, *texts)
    return _abi.SgSchema(
        size=ctypes.sizeof(_abi.SgSchema),
        column_size=ctypes.sizeof(_abi.SgColumn),
        view_size=start + len(entries) * step,
        n_columns=len(entries),
        columns=ctypes.cast(entries, ctypes.c_void_p),  # unlike an address, it keeps them alive
        name=c_text(schema.name),
        description=c_text(schema.description),
        kind=schema.kind,
    )
