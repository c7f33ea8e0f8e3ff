"""What both formats need: ranges of events of a bounded size, and names that do not clash."""

from collections.abc import Iterator
from itertools import chain, count

import numpy as np

from .._event_file import UNFINISHED, EventFile, StoredProduct
from .._schema import Column

BYTES_AT_ONCE = 16 << 20


def _bytes_per_row(product: StoredProduct) -> float:
    items_per_row = product.n_items / max(product.n_rows, 1)
    columns = product.columns.values()
    return sum(c.dtype.itemsize * (items_per_row if c.counted_by else 1) for c in columns)


def event_ranges(file: EventFile) -> Iterator[tuple[int, int]]:
    """Ranges of events to convert at once. An empty file gives one empty range."""
    if file.n_events == 0:
        yield 0, 0
    sizes = {label: _bytes_per_row(product) for label, product in file.products.items()}
    yield from file.ranges(sizes, BYTES_AT_ONCE)


def provenance(file: EventFile) -> dict[str, str]:
    texts = {"program_version": file.program_version, "chain": file.chain, "record": file.record}
    return texts | ({"unfinished": f"The event file {UNFINISHED}"} if file.is_unfinished else {})


def claim(name: str, taken: set[str]) -> str:
    """Adds a free name to `taken`, and returns it: `name`, with a number appended if need be."""
    free = next(n for n in chain([name], (f"{name}{i}" for i in count(2))) if n not in taken)
    taken.add(free)
    return free


def _event_column(name: str, dtype: str, description: str) -> Column:
    return Column(name, np.dtype(dtype), "", description, "", "", "", "")


_EVENT_COLUMNS = {
    "id": _event_column("event", "u8", "The event's position in the whole input, from 0"),
    "source_id": _event_column("source_id", "u8", "The input's own number for the event"),
    "status": _event_column("status", "u1", "0 if done; if skipped, 1 (failed) or 2 (too large)"),
}
_INTERVAL = _event_column("interval", "u4", "The entry of the conditions that holds, from 0")


def event_columns(file: EventFile) -> dict[str, Column]:
    """By their names in the event file."""
    return _EVENT_COLUMNS | ({"interval": _INTERVAL} if file.n_intervals > 1 else {})
