"""What the CPU and GPU methods of a Python producer share: calling it, and checking its result."""

import ctypes
import struct
import weakref
from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _abi
from ._batch import view_of
from ._errors import UsageError
from ._ports import Ports, takes_source_ids
from ._producer import Producer
from ._views import ORIGIN, InputView, LentProduct, Loan

UINT32 = np.dtype(np.uint32)


class Method(ABC):
    NAME: str

    def __init__(self, producer: Producer, ports: Ports) -> None:
        self.views: list[InputView] = []  # declare() fills it
        self._ports = ports
        self._takes_source_ids = takes_source_ids(producer, self.NAME)
        self._function = getattr(producer, self.NAME)
        self._name = f"{type(producer).__name__}.{self.NAME}()"
        self._columns = list(ports.output.columns.values())
        self._first_list = next((i for i, c in enumerate(self._columns) if c.counted_by), None)
        self._keys = {"offsets", *ports.output.columns}
        self._state = ctypes.c_char * ports.end
        self._addresses = struct.Struct(f"{len(self._columns)}P")

    def run(self, module: int, call: _abi.SgCall) -> None:
        loan = Loan.from_address(ORIGIN)
        remains = weakref.ref(loan)
        lent: list[int] = []
        try:
            self._run(self._state.from_address(module), call, loan, lent)
        except BaseException:
            loan.extend(lent)  # the traceback still refers to the arrays
            raise
        del loan
        if kept := remains():
            self._note_kept_arrays(kept.extend(lent))

    @abstractmethod
    def _run(self, state: Any, call: _abi.SgCall, loan: Loan, lent: list[int]) -> None:
        """Adds to `lent` the addresses of the arrays that the producer can reach."""

    @abstractmethod
    def _note_kept_arrays(self, hold: Any) -> None:
        """The producer has kept an array. `hold.alive` says whether it still does."""

    def _produce(self, inputs: dict[str, LentProduct], call: _abi.SgCall) -> Mapping[str, Any]:
        """The result has exactly the output's columns, and offsets."""
        result: Mapping[str, Any]
        if self._takes_source_ids:
            source_ids = view_of(None, call.source_ids, call.n_events, np.uint64)
            result = self._function(**inputs, source_ids=source_ids)
        else:
            result = self._function(**inputs)
        if not isinstance(result, (dict, Mapping)):
            found = "None" if result is None else f"a {type(result).__name__}"
            raise UsageError(f"{self._name} must return a dict of columns, not {found}")
        if self._ports.rows_of and "offsets" not in result:
            result = {**result, "offsets": inputs[self._ports.rows_of].offsets}
        if result.keys() != self._keys:
            if extra := [key for key in result if key not in self._keys]:
                raise UsageError(f"{self._name} returned {extra[0]!r}, which is not in `columns`")
            missing = sorted(self._keys.difference(result))
            raise UsageError(f"{self._name} did not return {', '.join(map(repr, missing))}")
        return result

    def _place(self, key: str) -> str:
        return f"{key!r} from {self._name}"

    def _count(self, offsets: NDArray[Any], arrays: list[Any], n_events: int) -> tuple[int, int]:
        """The numbers of rows and of items."""
        if len(offsets) != n_events + 1:
            raise UsageError(
                f"{self._place('offsets')} has {len(offsets)} entries, but must have "
                f"{n_events + 1}: one more than the batch has events"
            )
        n_rows = offsets.item(n_events)
        n_items = 0 if self._first_list is None else len(arrays[self._first_list])
        for column, array in zip(self._columns, arrays, strict=True):
            if len(array) != (n_items if column.counted_by else n_rows):
                other = f"another list has {n_items}"
                other = other if column.counted_by else f"the offsets end at {n_rows}"
                raise UsageError(
                    f"{self._place(column.name)} has {len(array)} entries, but {other}"
                )
        return n_rows, n_items

    def _output_addresses(self, state: Any) -> tuple[int, ...]:
        start = self._ports.output_offset + ctypes.sizeof(_abi.SgView)
        return self._addresses.unpack_from(state, start)
