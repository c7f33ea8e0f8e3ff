"""Runs a Python producer's produce_gpu() on a batch in device memory.

Other libraries need the length of an array on the host, so the offsets of the inputs are copied
there. The columns are not."""

import ctypes
import gc
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _abi
from ._conversion import converted
from ._dlpack import Borrowed, DeviceArray, borrow, is_on_device
from ._errors import Error, UsageError
from ._library import exception, library
from ._method import UINT32, Method
from ._schema import Column
from ._views import LentProduct, Loan

_OVERFLOW = 1  # SG_GPU_OVERFLOW
_MOST_KEPT_BATCHES = 8


class _Stream:
    """The batch's stream. It keeps the arrays of its copies until they are done."""

    def __init__(self, call: _abi.SgCall) -> None:
        self._call, self._host = ctypes.addressof(call), call.host[0]
        self._in_use: list[Any] = []

    def download(self, address: int, count: int, dtype: Any = UINT32) -> NDArray[Any]:
        """The result is valid after wait()."""
        array = np.zeros(count, dtype)
        self._in_use.append(array)
        self._host.gpu_copy(self._call, array.ctypes.data, address, array.nbytes)
        return array

    def store(self, address: int, array: NDArray[Any] | Borrowed, item_size: int = 4) -> None:
        self._in_use.append(array)
        source = array.address if isinstance(array, Borrowed) else array.ctypes.data
        self._host.gpu_copy(self._call, address, source, len(array) * item_size)

    def wait(self) -> bool:
        """False if CUDA has failed, which the call then reports."""
        is_sound = self._host.gpu_wait(self._call) == _abi.SG_OK
        self._in_use.clear()
        return bool(is_sound)


def _wait_for_all_streams() -> None:
    error = _abi.SgError()
    if library().sg_wait_for_all_streams(error):
        raise exception(error)


class GpuMethod(Method):
    NAME = "produce_gpu"

    _holds: tuple[Any, ...] = ()

    def _note_kept_arrays(self, hold: Any) -> None:
        """Each hold keeps all the device memory of a batch."""
        if len(self._holds) >= _MOST_KEPT_BATCHES:
            gc.collect()
        self._holds = (*(earlier for earlier in self._holds if earlier.alive), hold)
        if len(self._holds) > _MOST_KEPT_BATCHES:
            raise UsageError(
                f"{self._name} keeps arrays of more than {_MOST_KEPT_BATCHES} batches, and with "
                "them all the GPU memory of those batches; keep copies instead"
            )

    def _run(self, state: Any, call: _abi.SgCall, loan: Loan, lent: list[int]) -> None:
        stream = _Stream(call)
        try:
            known: dict[int, NDArray[Any]] = {}
            inputs = self._inputs(state, call, stream, loan, lent, known)
            if inputs is None:
                return
            try:
                result = self._produce(inputs, call)
            finally:
                # DLPack orders only a library's current stream. The producer may have used others,
                # which must not write results late, or read inputs that the core has reused.
                _wait_for_all_streams()
            offsets = known.get(id(result["offsets"]))
            self._store(state, call, stream, result, offsets)
        finally:
            stream.wait()

    def _inputs(
        self,
        state: Any,
        call: _abi.SgCall,
        stream: _Stream,
        loan: Loan,
        lent: list[int],
        known: dict[int, NDArray[Any]],
    ) -> dict[str, LentProduct] | None:
        """None if an earlier kernel has stopped the batch. `known` gets the host's copy of each
        input's offsets, by the id of the device's array."""
        n_offsets = call.n_events + 1
        stop = stream.download(call.gpu.stop, 1)
        found = []
        for view in self.views:
            n_rows, rows, n_items, items, *addresses = view.layout.unpack_from(state, view.offset)
            on_device = [] if view.is_condition else [rows, items][: 1 + view.has_list]
            on_host = [stream.download(address, n_offsets) for address in on_device]
            on_host = on_host or list(np.array([[0, n_rows], [0, n_items]], UINT32))
            found.append((view, addresses, on_device, on_host))
        if not stream.wait() or stop[0]:
            return None
        wrap = partial(DeviceArray, gpu=call.gpu_number)
        inputs = {}
        for view, addresses, on_device, on_host in found:
            both: list[Any] = [wrap(loan, a, n_offsets, UINT32) for a in on_device] or on_host
            known[id(both[0])] = on_host[0]
            offsets = both[0], both[1] if view.has_list else None
            counts = int(on_host[0][-1]), int(on_host[-1][-1])
            inputs[view.port] = LentProduct(view, offsets, counts, addresses, wrap, loan)
            lent += addresses + on_device
        return inputs

    def _column(self, array: Any, column: Column, call: _abi.SgCall) -> NDArray[Any] | Borrowed:
        place = self._place(column.name)
        if getattr(array, "shape", None) == (0,):
            return np.empty(0, column.dtype)
        if not is_on_device(array):
            return converted(array, column.dtype, place)
        borrowed = borrow(array, call.gpu_number, call.stream, place)
        accepted = {column.dtype.name, *(["bool8"] if column.dtype.itemsize == 1 else [])}
        # PyTorch can do little with uint32. The core checks these, and so finds a negative one.
        is_checked = column.refers_to or column.name == self._ports.output.count_column
        if column.dtype == UINT32 and is_checked:
            accepted.add("int32")
        if borrowed.type_name not in accepted:
            raise UsageError(f"{place} is {borrowed.type_name}; convert it to {column.dtype}")
        return borrowed

    def _on_host(self, array: Any, key: str, call: _abi.SgCall, stream: _Stream) -> NDArray[Any]:
        """For offsets and the lengths of lists."""
        place = self._place(key)
        if not isinstance(array, Borrowed) and is_on_device(array):
            array = borrow(array, call.gpu_number, call.stream, place)
        if isinstance(array, Borrowed):
            if "int" not in array.type_name:
                raise UsageError(f"{place} must be integers, not {array.type_name}")
            values = stream.download(array.address, array.count, array.type_name)
            if not stream.wait():
                raise Error("CUDA has failed")
            array = values
        return converted(array, UINT32, place)

    def _store(
        self, state: Any, call: _abi.SgCall, stream: _Stream, result: Any, offsets: Any
    ) -> None:
        if offsets is None:
            offsets = self._on_host(result["offsets"], "offsets", call, stream)
        arrays = [self._column(result[column.name], column, call) for column in self._columns]
        n_rows, n_items = self._count(offsets, arrays, call.n_events)
        if offsets[0] != 0 or np.any(offsets[1:] < offsets[:-1]):
            raise UsageError(f"{self._place('offsets')} must start at 0, and never fall")
        output = _abi.SgView.from_buffer(state, self._ports.output_offset)
        # The word after the offsets counts the events that were reported; see sg_gpu_set_count().
        stream.store(output.rows.offsets, np.append(offsets, call.n_events).astype(UINT32))
        copies = [
            (address, array, column.dtype.itemsize)
            for address, array, column in zip(
                self._output_addresses(state), arrays, self._columns, strict=True
            )
        ]
        if name := self._ports.output.count_column:
            place = list(self._ports.output.columns).index(name)
            starts = np.append(
                0, np.cumsum(self._on_host(arrays[place], name, call, stream), dtype=np.int64)
            )
            if starts[-1] != n_items:
                raise UsageError(
                    f"{self._place(name)} adds up to {starts[-1]}, but the list has {n_items} items"
                )
            stream.store(
                output.items.offsets, np.append(starts[offsets], call.n_events).astype(UINT32)
            )
            first_item = starts[:-1] - np.repeat(starts[offsets[:-1]], np.diff(offsets))
            copies.append((output.first_item, first_item.astype(UINT32), UINT32.itemsize))
        if n_rows > output.rows.capacity or n_items > output.items.capacity:
            stream.store(call.gpu.stop, np.array([_OVERFLOW], UINT32))  # it is run again, with room
            return
        for copy in copies:
            stream.store(*copy)
