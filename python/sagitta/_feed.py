"""Checks the user's arrays, and converts them to their schemas' types. The library then checks each
event's indices and numbers, as it does for any input."""

import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from copy import deepcopy
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _abi
from ._batch import Batch, Product
from ._conversion import converted
from ._errors import UsageError
from ._fed_batches import FedBatches
from ._library import c_text
from ._plan import ChainPlan
from ._schema import Schema
from ._source import FeedItem, Table


def _is_awkward(value: Any) -> bool:
    awkward = sys.modules.get("awkward")
    return awkward is not None and isinstance(value, awkward.Array | awkward.Record)


def _names(value: Any, place: str, expected: str) -> list[str]:
    """The keys of a dict or a data frame, or the fields of an array."""
    names = None
    if _is_awkward(value):
        names = value.fields
    elif isinstance(value, np.ndarray):
        names = value.dtype.names
    elif hasattr(value, "keys"):
        names = list(value.keys())
    elif hasattr(value, "schema"):  # of Arrow or Polars
        names = getattr(value, "column_names", None) or list(value.schema)
    if not names:
        found = "an empty one" if isinstance(value, Mapping) else type(value).__name__
        raise UsageError(f"{place} must be a dict of {expected}, not {found}")
    return list(names)


def _given_part(schema: Schema, names: list[str], place: str) -> Schema:
    for name in names:
        if name not in schema.columns:
            raise UsageError(f"{place} has no column {name!r}, only {', '.join(schema.columns)}")
    counts = {schema.columns[name].counted_by for name in names}
    wanted = counts.union(names)
    return replace(schema, columns={n: c for n, c in schema.columns.items() if n in wanted})


def _offsets(values: Any, n_rows: int, place: str) -> NDArray[np.int64]:
    offsets = converted(values, np.dtype(np.int64), f"{place}/offsets")
    if not len(offsets) or offsets[0] or offsets[-1] != n_rows or any(offsets[1:] < offsets[:-1]):
        raise UsageError(f"{place}/offsets must rise from 0 to the number of rows, {n_rows}")
    return offsets


def _checked(schema: Schema, given: Mapping[str, Any], place: str) -> Table:
    count_column = schema.count_column
    if count_column and count_column not in given:
        raise UsageError(f"{place} has a list, but not its count column {count_column!r}")
    data = {n: converted(given[n], c.dtype, f"{place}/{n}") for n, c in schema.columns.items()}
    first = next(name for name, column in schema.columns.items() if not column.counted_by)
    n_rows = len(data[first])
    items = np.zeros(1, np.int64)
    if count_column:
        items = np.concatenate([items, np.cumsum(data[count_column], dtype=np.int64)])
    for name, column in schema.columns.items():
        if column.counted_by:
            expected, why = items[-1], f"{count_column} adds up to"
        else:
            expected, why = n_rows, f"{first} has"
        if len(data[name]) != expected:
            raise UsageError(f"{place}/{name} has {len(data[name])} entries, but {why} {expected}")
    offsets = _offsets(given.get("offsets", [0, n_rows]), n_rows, place)
    return Table(schema, data, offsets.tolist(), items[offsets].tolist() if count_column else [])


def _table(plan: ChainPlan, label: str, given: Any, place: str) -> Table:
    if isinstance(given, Product):
        return _checked(given._schema, {**given, "offsets": given.offsets}, place)
    names = _names(given, place, "columns")
    columns = [name for name in names if name != "offsets"]
    if not columns:
        raise UsageError(f"{place} has no columns")
    schema = _given_part(plan.schema(label), columns, place)
    if _is_awkward(given):
        from ._awkward import flattened

        return _checked(schema, flattened(given[columns], schema.columns, place), place)
    return _checked(schema, {name: given[name] for name in names}, place)


def condition_tables(plan: ChainPlan, conditions: Mapping[str, Any]) -> dict[str, Table]:
    tables = {}
    for label, given in conditions.items():
        table = tables[label] = _table(plan, label, given, f"conditions: {label}")
        if table.schema.kind != _abi.SG_CONDITION or len(table.offsets) != 2:
            raise UsageError(f"conditions: {label} differs by event, so it belongs in feed")
    return tables


def _item(plan: ChainPlan, given: Any, place: str) -> FeedItem:
    names = _names(given, place, "products")
    tables = {n: _table(plan, n, given[n], f"{place}: {n}") for n in names if n != "source_id"}
    conditions = {n: t for n, t in tables.items() if t.schema.kind == _abi.SG_CONDITION}
    tables = {label: table for label, table in tables.items() if label not in conditions}
    lengths = {label: len(table.offsets) - 1 for label, table in tables.items()}
    for label, table in conditions.items():
        if len(table.offsets) != 2:
            raise UsageError(f"{place}: {label} is a condition, so an item has one table of it")
    source_ids = skipped = None
    if isinstance(given, Batch):
        source_ids = given.source_ids.tolist()
        if given.statuses.any():
            skipped = int(given.statuses[0]), c_text(given.skip_reason or "")
    elif "source_id" in names:
        numbers = np.atleast_1d(np.asarray(given["source_id"]))
        source_ids = converted(numbers, np.dtype(np.uint64), f"{place}: source_id").tolist()
        lengths["source_id"] = len(source_ids)
    if len(set(lengths.values())) > 1:
        found = ", ".join(f"{count} of {label}" for label, count in lengths.items())
        raise UsageError(f"{place} has different numbers of events: {found}")
    return FeedItem(max(lengths.values(), default=0), tables, source_ids, skipped, conditions)


def _column_set(item: FeedItem) -> set[str]:
    return {
        f"{label}/{name} ({column.dtype}{' list' if column.counted_by else ''})"
        for label, table in item.tables.items()
        for name, column in table.schema.columns.items()
    } | set(item.tables)


class Feed(Iterator[FeedItem]):
    """Not a generator, which would hold each item until the next. `conditions` are those that the job
    opens with. They include those of the items up to the first with events."""

    def __init__(
        self, plan: ChainPlan, feed: Any, conditions: dict[str, Table], batches: FedBatches
    ) -> None:
        is_single = isinstance(feed, Mapping) or _is_awkward(feed)
        if isinstance(feed, str) or not (is_single or isinstance(feed, Iterable)):
            raise UsageError("feed takes a dict of products, or an iterable of such dicts")
        self._plan, self._items = plan, enumerate([feed] if is_single else feed)
        self.may_pause = not (is_single or isinstance(feed, Sequence))
        self.conditions = conditions
        self.fed_conditions: list[str] = []
        self._first = ""  # the place of the first item with events
        self._batches = batches
        self._first_columns: set[str] = set()
        self._first_schemas: dict[str, Schema] = {}

    def _conditions_of(self, batch: Batch, place: str) -> dict[str, Table]:
        new = self._batches.new_conditions(batch, self.conditions, place, self._first)
        return {
            label: _table(self._plan, label, t, f"{place}: {label}") for label, t in new.items()
        }

    def _renewed(self, label: str, table: Table, place: str) -> Table:
        if label not in self.conditions:
            raise UsageError(
                f"{place}: {label} can change only if the feed gives it from the start, in its "
                "first item or in conditions"
            )
        schema = self.conditions[label].schema
        if different := schema.columns.keys() ^ table.columns.keys():
            names = ", ".join(sorted(different))
            raise UsageError(f"{place}: {label} differs from the first in its columns {names}")
        columns = {
            name: converted(table.columns[name], column.dtype, f"{place}: {label}/{name}")
            for name, column in schema.columns.items()
        }
        return replace(table, schema=schema, columns=columns)

    def __next__(self) -> FeedItem:
        index, given = next(self._items)
        place = f"feed[{index}]"
        item = _item(self._plan, given, place)
        conditions = self._conditions_of(given, place) if isinstance(given, Batch) else {}
        conditions |= item.conditions
        has_events = bool(item.tables or item.n_events)
        if has_events:
            self._batches.forget(item.conditions)
        if not self._first:
            self.conditions |= conditions
            self.fed_conditions += item.conditions
            conditions = {}
        if has_events and not self._first:
            self._first, self._first_columns = place, _column_set(item)
            self._first_schemas = {label: table.schema for label, table in item.tables.items()}
        if has_events and (different := self._first_columns ^ _column_set(item)):
            names = ", ".join(sorted(different))
            raise UsageError(f"{place} differs from {self._first} in {names}")
        tables = {
            label: replace(t, schema=self._first_schemas[label]) for label, t in item.tables.items()
        }
        conditions = {label: self._renewed(label, t, place) for label, t in conditions.items()}
        return replace(item, tables=tables, conditions=conditions)

    def first(self) -> FeedItem:
        for item in self:
            if self._first:
                return item
            # Later items may fill the same arrays again.
            self.conditions = deepcopy(self.conditions)
        raise UsageError("the feed is empty, so its products are unknown")
