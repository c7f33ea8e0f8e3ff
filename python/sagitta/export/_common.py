"""What both formats need: ranges of events of a bounded size, and names that do not clash."""

from collections.abc import Iterator
from itertools import chain, count

import numpy as np

from .._errors import Error
from .._event_file import EventFile, Product
from .._schema import Column

BYTES_AT_ONCE = 16 << 20
EVENTS_AT_ONCE = 1 << 17


def _bytes_per_row(product: Product) -> float:
    items_per_row = product.n_items / max(product.n_rows, 1)
    columns = product.columns.values()
    return sum(c.dtype.itemsize * (items_per_row if c.counted_by else 1) for c in columns)


def event_ranges(file: EventFile) -> Iterator[tuple[int, int]]:
    """Each has at least one event, except the only range of an empty file."""
    if file.n_events == 0:
        yield 0, 0
    for start in range(0, file.n_events, EVENTS_AT_ONCE):
        n_events = min(EVENTS_AT_ONCE, file.n_events - start)
        positions = np.zeros(n_events + 1)
        for product in file.products.values():
            positions += product.offsets(start, start + n_events) * _bytes_per_row(product)
        first = 0
        while first < n_events:
            fitting = np.searchsorted(positions, positions[first] + BYTES_AT_ONCE, "right") - 1
            end = max(first + 1, int(fitting))
            yield start + first, start + end
            first = end


class SkipReasons:
    """Hands out a file's reasons, in step with its skipped events."""

    def __init__(self, file: EventFile) -> None:
        self._file, self._taken = file, 0

    def take(self, n_skipped: int) -> list[str]:
        reasons = self._file.skip_reasons[self._taken : self._taken + n_skipped]
        if len(reasons) < n_skipped:
            raise Error(f"{self._file.path} is damaged: a skipped event has no skip_reason")
        self._taken += n_skipped
        return reasons


def provenance(file: EventFile) -> dict[str, str]:
    return {"program_version": file.program_version, "chain": file.chain, "record": file.record}


def claim(name: str, taken: set[str]) -> str:
    """The name, with a number behind it if it is taken."""
    free = next(n for n in chain([name], (f"{name}{i}" for i in count(2))) if n not in taken)
    taken.add(free)
    return free


def _event_column(name: str, dtype: str, description: str) -> Column:
    return Column(name, np.dtype(dtype), "", description, "", "", "", "")


# By their names in the event file.
EVENT_COLUMNS = {
    "id": _event_column("event", "u8", "The event's position in the whole input, from 0"),
    "source_id": _event_column("source_id", "u8", "The input's own number for the event"),
    "status": _event_column("status", "u1", "0 if done; if skipped, 1 (failed) or 2 (too large)"),
}
