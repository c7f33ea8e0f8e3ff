"""Batches and their products, as arrays over the library's own memory."""

from collections.abc import Iterator, Mapping
from types import MappingProxyType
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from . import _abi
from ._library import text
from ._schema import Schema, from_c

if TYPE_CHECKING:
    import awkward


class _Memory:
    """Shows NumPy some of the library's memory, and keeps its owner alive for the array."""

    def __init__(self, owner: object, address: int, count: int, dtype: DTypeLike) -> None:
        self._owner = owner
        self.__array_interface__ = {
            "version": 3,
            "shape": (count,),
            "typestr": np.dtype(dtype).str,
            "data": (address, True),
        }


def view_of(owner: object, address: int, count: int, dtype: DTypeLike) -> NDArray[Any]:
    """A read-only view that keeps `owner` alive. If `owner` is None, it is a copy."""
    array = np.asarray(_Memory(owner, address, count, dtype)) if count else np.empty(0, dtype)
    if owner is None:
        array = array.copy()
    array.flags.writeable = False
    return array


class Product(Mapping[str, NDArray[Any]]):
    """A table: a read-only array for each column, with the rows of all events one after another.

    Event `e` has rows `offsets[e]` to `offsets[e + 1] - 1`. A list is a count column and a flat
    column: row `k` owns the next `n_hits[k]` entries of `hits`, and `item_offsets` splits those by
    event; it is None without a list. An index counts rows within its own event.
    """

    __module__ = "sagitta"

    def __init__(self, source: _abi.SgProduct, schema: Schema, n_events: int, owner: object):
        self._schema = schema
        self.offsets: NDArray[np.uint32] = view_of(owner, source.offsets, n_events + 1, np.uint32)
        self.item_offsets: NDArray[np.uint32] | None = None
        n_rows, n_items = int(self.offsets[-1]), 0
        if source.item_offsets:
            self.item_offsets = view_of(owner, source.item_offsets, n_events + 1, np.uint32)
            n_items = int(self.item_offsets[-1])
        self._columns = {
            name: view_of(owner, source.columns[i], n_items if c.counted_by else n_rows, c.dtype)
            for i, (name, c) in enumerate(schema.columns.items())
        }

    def __getitem__(self, column: str) -> NDArray[Any]:
        if column not in self._columns:
            raise KeyError(f"there is no column {column!r}, only {', '.join(self)}")
        return self._columns[column]

    def __iter__(self) -> Iterator[str]:
        return iter(self._columns)

    def __len__(self) -> int:
        return len(self._columns)

    def __repr__(self) -> str:
        return f"<Product of {self.offsets[-1]} rows: {', '.join(self)}>"

    def to_awkward(self) -> "awkward.Array":
        """Events of rows, with the lists nested in their rows. The columns are not copied."""
        from ._awkward import nested

        return nested(self._schema.columns, self, self.offsets)


def copy_conditions(holder: _abi.SgReport | _abi.SgBatch) -> dict[str, Product]:
    sources = (holder.conditions[i].contents for i in range(holder.n_conditions))
    return {text(s.label): Product(s, from_c(s.schema.contents), 1, None) for s in sources}


def same_rows(first: Product, second: Product | None) -> bool:
    return first is second or (
        second is not None
        and first.keys() == second.keys()
        and all(np.array_equal(first[name], second[name]) for name in first)
    )


class Interval:
    """The conditions of a job's latest batch. One that stays the same keeps its object."""

    def __init__(self, conditions: dict[str, Product]) -> None:
        self.conditions: Mapping[str, Product] = MappingProxyType(conditions)
        self.opening = self.conditions
        self._checksum: int | None = None

    def follow(self, batch: _abi.SgBatch) -> None:
        if batch.conditions_checksum == self._checksum:
            return
        self._checksum = batch.conditions_checksum
        changed = {
            label: table
            for label, table in copy_conditions(batch).items()
            if not same_rows(table, self.conditions[label])
        }
        if changed:
            self.conditions = MappingProxyType({**self.conditions, **changed})


class Batch(Mapping[str, Product]):
    """Consecutive events: the kept products by label. Its memory lasts while any array of it does.

    For each event, `ids` has its position in the whole input, `source_ids` the input's own number,
    and `statuses` 0, or 1 if it failed or 2 if it was too large. A skipped event is
    alone in its batch, with empty products and a `skip_reason`. `conditions` has the tables that
    hold for these events; it is the same object until another interval begins.
    """

    __module__ = "sagitta"

    def __init__(
        self, source: _abi.SgBatch, schemas: dict[str, Schema], owner: object, interval: Interval
    ):
        interval.follow(source)
        self.conditions: Mapping[str, Product] = interval.conditions
        self._opening_conditions = interval.opening
        n = source.n_events
        self.ids: NDArray[np.uint64] = view_of(owner, source.ids, n, np.uint64)
        self.source_ids: NDArray[np.uint64] = view_of(owner, source.source_ids, n, np.uint64)
        self.statuses: NDArray[np.uint8] = view_of(owner, source.statuses, n, np.uint8)
        self.skip_reason: str | None = text(source.skip_reason) or None
        self._products = {
            label: Product(source.products[i].contents, schema, n, owner)
            for i, (label, schema) in enumerate(schemas.items())
        }

    def __getitem__(self, label: str) -> Product:
        if label not in self._products:
            raise KeyError(f"the job does not keep {label!r}, only {', '.join(self)}")
        return self._products[label]

    def __iter__(self) -> Iterator[str]:
        return iter(self._products)

    def __len__(self) -> int:
        return len(self._products)

    def __repr__(self) -> str:
        return f"<Batch of {len(self.ids)} events: {', '.join(self)}>"

    def to_awkward(self) -> "awkward.Array":
        """A record for each event, with a field for each product. The columns are not copied."""
        from ._awkward import records

        return records({label: p.to_awkward() for label, p in self.items()}, len(self.ids))
