"""Chooses the events of a page, and says which were left out."""

import argparse
import json
import re
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._errors import Error, UsageError
from ._content import Content

DEFAULT_BYTES = 20_000_000
DEFAULT_EVENTS = 500
DEFAULT_LIMIT = f"{DEFAULT_BYTES // 10**6} MB or {DEFAULT_EVENTS} events"
_MOST_BYTES = 500_000_000  # Chromium's longest string has 2^29 characters
_LAST_ID = 2**64 - 1


@dataclass(frozen=True)
class IdRange:
    text: str
    first: int
    last: int


@dataclass(frozen=True)
class Choice:
    events: list[dict[str, Any]]
    note: str


def parse_ids(text: str) -> list[IdRange]:
    ranges = []
    for item in text.split(","):
        match = re.fullmatch(r"([0-9]{1,20})(-([0-9]{1,20})?)?", item.strip())
        if not match:
            raise argparse.ArgumentTypeError(f"{item!r} is not an id, FIRST-LAST or FIRST-")
        first = int(match[1])
        last = int(match[3] or _LAST_ID) if match[2] else first
        if not first <= last <= _LAST_ID:
            raise argparse.ArgumentTypeError(f"{item!r} is not a rising range of 64-bit ids")
        ranges.append(IdRange(match[0], first, last))
    return ranges


def _rows_with_ids(content: Content, ranges: list[IdRange]) -> list[int]:
    ids = content.events["id"]
    chosen = np.zeros(len(ids), bool)
    for wanted in ranges:
        found = (ids >= np.uint64(wanted.first)) & (ids <= np.uint64(wanted.last))
        if not found.any():
            has = f"its ids lie between {ids.min()} and {ids.max()}" if len(ids) else "it is empty"
            raise UsageError(f"{content.file.path} has no event with the id {wanted.text}; {has}")
        chosen |= found
    return [int(row) for row in np.flatnonzero(chosen)]


def _events_that_fit(content: Content, rows: list[int], room: int) -> list[dict[str, Any]]:
    """The first of these events that fit in `room` bytes, but at least one."""
    events: list[dict[str, Any]] = []
    for row in rows:
        event = content.event(row)
        room -= len(json.dumps(event))
        if room < content.condition_bytes and events:
            break
        events.append(event)
    return events


def _note(shown: int, total: int, by_id: bool) -> str:
    if total == 0:
        return "The file has no events."
    if shown == total:
        return "The file's only event is here." if total == 1 else f"All {total} events are here."
    if by_id:
        return f"{shown} of {total} events, chosen by --ids; {total - shown} left out."
    return (
        f"The first {shown} of {total} events; {total - shown} left out, "
        f"to stay within {DEFAULT_LIMIT}. --ids chooses others."
    )


def choose_events(content: Content, ranges: list[IdRange] | None) -> Choice:
    total = content.file.n_events
    if ranges is None:
        events = _events_that_fit(content, list(range(min(total, DEFAULT_EVENTS))), DEFAULT_BYTES)
    else:
        rows = _rows_with_ids(content, ranges)
        events = _events_that_fit(content, rows, _MOST_BYTES)
        if len(events) < len(rows):
            raise Error(
                f"only {len(events)} of the {len(rows)} events fit the {_MOST_BYTES // 10**6} MB "
                "that a browser can load; name fewer with --ids"
            )
    return Choice(events, _note(len(events), total, ranges is not None))
