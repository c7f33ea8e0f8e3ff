"""Runs a Python producer's produce() on a batch in host memory."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _abi
from ._batch import view_of
from ._call import resize
from ._conversion import converted
from ._method import UINT32, Method
from ._views import ORIGIN, AddressSpace, LentProduct, Loan

_MEMORY = memoryview(AddressSpace.from_address(ORIGIN)).cast("B")


def _offsets(address: int, n_events: int) -> NDArray[np.uint32]:
    """A copy, since the core cannot hold its own for longer than the batch."""
    start = address - ORIGIN
    return np.frombuffer(_MEMORY[start : start + 4 * n_events + 4].tobytes(), UINT32)


def _column(memory: memoryview, address: int, count: int, dtype: np.dtype[Any]) -> NDArray[Any]:
    start = address - ORIGIN
    return np.frombuffer(memory[start : start + count * dtype.itemsize], dtype)


def _store(address: int, array: NDArray[Any]) -> None:
    if array.size:
        np.frombuffer(_MEMORY, array.dtype, array.size, address - ORIGIN)[:] = array


class CpuMethod(Method):
    NAME = "produce"

    # An array that is kept keeps all of its worker's memory. So a producer that has once kept one
    # gets copies from then on.
    _lends_copies = False

    def _note_kept_arrays(self, hold: Any) -> None:
        self._lends_copies = True

    def _inputs(
        self, state: Any, n_events: int, loan: Loan | None, lent: list[int]
    ) -> dict[str, LentProduct]:
        inputs = {}
        wrap, memory = (view_of, None) if loan is None else (_column, memoryview(loan).toreadonly())
        for view in self.views:
            n_rows, rows, n_items, items, *addresses = view.layout.unpack_from(state, view.offset)
            if view.is_condition:
                row_offsets, item_offsets = np.array([[0, n_rows], [0, n_items]], UINT32)
                offsets = row_offsets, item_offsets if view.has_list else None
            else:
                offsets = (
                    _offsets(rows, n_events),
                    _offsets(items, n_events) if view.has_list else None,
                )
            product = LentProduct(view, offsets, (n_rows, n_items), addresses, wrap, memory)
            if loan is None:
                dict(product)  # copies every column now, in case the product itself is kept
            inputs[view.port] = product
            lent += addresses
        return inputs

    def _run(self, state: Any, call: _abi.SgCall, loan: Loan, lent: list[int]) -> None:
        n_events = call.n_events
        inputs = self._inputs(state, n_events, None if self._lends_copies else loan, lent)
        result = self._produce(inputs, call)
        offsets = self._array(result, "offsets", UINT32)
        arrays = [self._array(result, column.name, column.dtype) for column in self._columns]
        n_rows, n_items = self._count(offsets, arrays, n_events)
        output = _abi.SgView.from_buffer(state, self._ports.output_offset)
        rows = output.rows
        if resize(call, rows, n_rows) and (not n_items or resize(call, output.items, n_items)):
            _store(rows.offsets, offsets)
            for index, address in enumerate(self._output_addresses(state)):
                _store(address, arrays[index])

    def _array(self, result: Any, key: str, dtype: np.dtype[Any]) -> NDArray[Any]:
        array = result[key]
        if type(array) is np.ndarray and array.dtype == dtype and array.ndim == 1:
            return array
        return converted(array, dtype, self._place(key))
