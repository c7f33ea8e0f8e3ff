"""Converts between flat columns and Awkward arrays. Import it late: Awkward is slow to load."""

from collections.abc import Mapping
from typing import Any

import awkward as ak
import numpy as np
from numpy.typing import NDArray

from ._errors import UsageError
from ._schema import Column


def _running_sum(counts: NDArray[Any]) -> NDArray[np.int64]:
    return np.concatenate([[0], np.cumsum(counts, dtype=np.int64)])


def nested(
    columns: Mapping[str, Column], data: Mapping[str, NDArray[Any]], offsets: NDArray[Any]
) -> ak.Array:
    contents = []
    items = None
    for name, column in columns.items():
        content = ak.contents.NumpyArray(data[name])
        if column.counted_by:
            if items is None:
                items = ak.index.Index64(_running_sum(data[column.counted_by]))
            content = ak.contents.ListOffsetArray(items, content)
        contents.append(content)
    rows = ak.contents.RecordArray(contents, list(columns), length=int(offsets[-1]))
    return ak.Array(ak.contents.ListOffsetArray(ak.index.Index64(offsets.astype(np.int64)), rows))


def records(fields: Mapping[str, ak.Array], length: int) -> ak.Array:
    layouts = [array.layout for array in fields.values()]
    return ak.Array(ak.contents.RecordArray(layouts, list(fields), length=length))


def _flat(array: ak.Array, place: str) -> NDArray[Any]:
    try:
        while array.ndim > 1 and not ak.any(ak.is_none(array)):
            array = ak.flatten(array)
        return np.asarray(ak.to_numpy(array, allow_missing=False))
    except ValueError as error:
        raise UsageError(f"{place} has missing values, or is not made of numbers") from error


def flattened(table: ak.Array, columns: Mapping[str, Column], place: str) -> dict[str, Any]:
    """The inverse of nested(). The result also has "offsets", and the count column of a list.
    An array of rows that are not grouped into events is taken as one event."""
    flat: dict[str, Any] = {}
    if isinstance(table, ak.Record):
        raise UsageError(f"{place} must be an array of rows, not a single one")
    first = table.fields[0]
    if table[first].ndim == (2 if columns[first].counted_by else 1):
        table = table[np.newaxis]

    def agree(name: str, values: NDArray[Any], field: str) -> None:
        if not np.array_equal(flat.setdefault(name, values), values):
            raise UsageError(f"{place}/{field} does not have the lengths of the other columns")

    for name in table.fields:
        values, counted_by = table[name], columns[name].counted_by
        if values.ndim != (3 if counted_by else 2):
            shape = "events * rows * items" if counted_by else "events * rows"
            raise UsageError(f"{place}/{name} must be {shape}, not {values.type}")
        agree(name, _flat(values, f"{place}/{name}"), name)
        agree("offsets", _running_sum(_flat(ak.num(values, axis=1), place)), name)
        if counted_by:
            agree(counted_by, _flat(ak.num(values, axis=2), place), name)
    return flat
