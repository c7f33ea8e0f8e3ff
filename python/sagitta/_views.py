"""A Python producer's inputs: products over the core's memory, which is lent for one call."""

import ctypes
import struct
import weakref
from collections.abc import Callable, Iterator
from typing import Any

from . import _abi
from ._batch import Product
from ._library import library
from ._schema import Schema

# Makes a column from its owner, an address, a length and a type.
Wrap = Callable[[Any, int, int, Any], Any]


# A buffer that spans the address space, from ORIGIN on. Slicing it is the quickest way from an
# address to an array.
ORIGIN = 8
AddressSpace: Any = ctypes.c_char * (1 << 60)


class Loan(AddressSpace):  # type: ignore[misc]
    """Every array of one call refers to this, so it lives on only if the producer keeps one."""

    def extend(self, addresses: list[int]) -> weakref.finalize:  # type: ignore[type-arg]
        """Keeps the core from reusing these arrays while the loan lives."""
        for address in addresses:
            library().sg_hold_memory(address)
        finalizer = weakref.finalize(self, _release, addresses)
        finalizer.atexit = False
        return finalizer


def _release(addresses: list[int]) -> None:
    for address in addresses:
        library().sg_release_memory(address)


class InputView:
    """Reads the SgAny of one port, which has all the columns of `schema`."""

    def __init__(self, port: str, offset: int, schema: Schema) -> None:
        self.port, self.offset, self.schema = port, offset, schema
        self.is_condition = schema.kind == _abi.SG_CONDITION
        self.has_list = bool(schema.count_column)
        # For each column: its index, whether it is in the list, and its type.
        self.places = {
            name: (index, bool(column.counted_by), column.dtype)
            for index, (name, column) in enumerate(schema.columns.items())
        }
        # For the rows and then the items, `count` and `offsets`; and the columns' addresses.
        self.layout = struct.Struct(f"I4xP8xI4xP8x8x{len(schema.columns)}P")


class LentProduct(Product):
    """Makes each column when it is first asked for, since most producers read only a few."""

    def __init__(
        self,
        view: InputView,
        offsets: tuple[Any, Any],
        counts: tuple[int, int],
        addresses: list[int],
        wrap: Wrap,
        owner: object,
    ) -> None:
        self._schema, self._columns = view.schema, {}
        self.offsets, self.item_offsets = offsets
        self._source = view.places, counts, addresses, wrap, owner

    def __getitem__(self, column: str) -> Any:
        if column not in self._columns:
            places, counts, addresses, wrap, owner = self._source
            if column not in places:
                return super().__getitem__(column)
            index, is_in_list, dtype = places[column]
            self._columns[column] = wrap(owner, addresses[index], counts[is_in_list], dtype)
        return self._columns[column]

    def __iter__(self) -> Iterator[str]:
        return iter(self._schema.columns)

    def __len__(self) -> int:
        return len(self._schema.columns)

    def __repr__(self) -> str:
        return f"<Product of {self._source[1][0]} rows: {', '.join(self)}>"
