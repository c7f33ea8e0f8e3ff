"""A source plugin that lives in this process, and copies the user's arrays into a job. Its
callbacks run on the library's threads, and never run the user's code."""

import ctypes
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from enum import Enum, auto
from queue import Empty, SimpleQueue
from typing import Any

from numpy.typing import NDArray

from . import _abi
from ._call import fail, resize
from ._library import c_text
from ._schema import Schema, to_c

PLUGIN_NAME = "python"
BROKEN_OFF = "the feed broke off"


@dataclass(frozen=True)
class Table:
    """Checked columns: contiguous, of the schema's types, and as long as the offsets say."""

    schema: Schema
    columns: dict[str, NDArray[Any]]
    offsets: list[int]
    item_offsets: list[int]


@dataclass(frozen=True)
class FeedItem:
    """One item of the feed: any number of events, and the conditions that are new with them."""

    n_events: int
    tables: dict[str, Table]
    source_ids: list[int] | None
    skipped: tuple[int, bytes] | None  # status and reason, if it is one event that was skipped
    conditions: dict[str, Table] = field(default_factory=dict)


class FeedState(Enum):
    MORE = auto()  # from the source: it has copied all that it was given
    END = auto()
    FAILED = auto()


class _View:
    def __init__(self, schema: Schema) -> None:
        self._schema = to_c(schema)
        self._memory = (ctypes.c_uint64 * -(-self._schema.view_size // 8))()
        self._head = _abi.SgView.from_buffer(self._memory)
        pointers = ctypes.c_void_p * len(schema.columns)
        self._pointers = pointers.from_buffer(self._memory, ctypes.sizeof(_abi.SgView))

    def offer(self, call: Any, label: str) -> bool:
        return not call[0].host[0].offer(call, c_text(label), self._schema, None, self._memory)

    def renew(self, call: Any, table: Table) -> bool:
        return not call[0].host[0].renew(call, self._memory) and self.fill(call, table, 0)

    def fill(self, call: Any, table: Table, event: int) -> bool:
        if not self._head.rows.handle:  # the job does not need it
            return True
        rows, items = table.offsets[event : event + 2], table.item_offsets[event : event + 2]
        if not resize(call[0], self._head.rows, rows[1] - rows[0]):
            return False
        if items and not resize(call[0], self._head.items, items[1] - items[0]):
            return False
        for pointer, column in zip(self._pointers, table.schema.columns.values(), strict=True):
            first, end = items if column.counted_by else rows
            if end > first:
                values = table.columns[column.name][first:end]
                ctypes.memmove(pointer, values.ctypes.data, values.nbytes)
        return True


def _guarded(callback: Callable[[Any], int]) -> Callable[..., int]:
    """ctypes would print an exception, and return an arbitrary status."""

    def guarded(_module: int, call: Any, *_: Any) -> int:
        try:
            return callback(call)
        except Exception as error:  # noqa: BLE001
            return fail(call[0], repr(error))

    return guarded


class Source:
    """Puts FeedState.MORE in `requests`, and waits for a FeedItem or another state in `answers`.
    If the feed `may_pause`, it waits only as long as the library allows."""

    def __init__(self, first: FeedItem, conditions: dict[str, Table], may_pause: bool) -> None:
        self.may_pause = may_pause
        self.requests: SimpleQueue[Any] = SimpleQueue()
        self.answers: SimpleQueue[FeedItem | FeedState] = SimpleQueue()
        self._item: FeedItem | FeedState = first
        self._event = 0
        self._conditions = conditions
        self._views = {label: _View(t.schema) for label, t in (conditions | first.tables).items()}
        self.plugin = _abi.SgPlugin(
            size=ctypes.sizeof(_abi.SgPlugin),
            port_size=ctypes.sizeof(_abi.SgPort),
            interface_major=_abi.SG_INTERFACE_MAJOR,
            interface_minor=_abi.SG_INTERFACE_MINOR,
            name=PLUGIN_NAME.encode(),
            help=b"Arrays from Python",
            open_source=_abi.OpenSource(_guarded(self._open)),
            read=_abi.Read(_guarded(self._read)),
        )

    def stop(self) -> None:
        self.answers.put(FeedState.FAILED)
        if self.may_pause:
            self.requests.put(FeedState.END)

    def _open(self, call: Any) -> int:
        for label, view in self._views.items():
            condition = self._conditions.get(label)
            if not view.offer(call, label) or (condition and not view.fill(call, condition, 0)):
                break
        self._conditions = {}
        call[0].is_live = True
        return int(call[0].status)

    def _take_item(self, call: Any) -> None:
        """Unless the present one has events left. `_item` stays MORE if none comes in time."""
        deadline = time.monotonic() + call[0].patience
        while not call[0].status:
            if isinstance(self._item, FeedItem) and self._event == self._item.n_events:
                self._item = FeedState.MORE  # lets go of the arrays
                self.requests.put(FeedState.MORE)
            if self._item is not FeedState.MORE:
                return
            timeout = max(deadline - time.monotonic(), 0) if self.may_pause else None
            try:
                self._item, self._event = self.answers.get(timeout=timeout), 0
            except Empty:
                return
            if isinstance(self._item, FeedItem):
                all(self._views[n].renew(call, t) for n, t in self._item.conditions.items())

    def _read(self, call: Any) -> int:
        self._take_item(call)
        if call[0].status or self._item is FeedState.MORE:
            return int(call[0].status) or _abi.SG_WAITING
        item, event = self._item, self._event
        if not isinstance(item, FeedItem):
            return _abi.SG_END if item is FeedState.END else fail(call[0], BROKEN_OFF)
        if all(self._views[label].fill(call, t, event) for label, t in item.tables.items()):
            self._event += 1
            if item.source_ids:
                call[0].source_id = item.source_ids[event]
            if item.skipped:
                call[0].event_status, call[0].skip_reason = item.skipped
        return int(call[0].status)
