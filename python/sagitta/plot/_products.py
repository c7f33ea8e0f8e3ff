"""Spectra of any product: of each of its columns, and of its rows per event."""

import math
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from hist import axis

from .._errors import UsageError
from .._event_file import EventFile, StoredProduct
from .._results import result_products
from ._events import ROWS_AT_ONCE, find_products
from ._histograms import Spectrum
from ._matching import Array

ROWS = ""  # in place of a column's name: the number of rows in each event
N_BINS = 40
SAMPLED_VALUES = 50_000  # of each file, to choose the bins
TAIL = 0.001  # the share of the values that may lie beyond each end of an axis


@dataclass(frozen=True)
class ColumnSpectra:
    column: str
    unit: str
    is_log: bool
    spectra: dict[int, Spectrum]  # by the number of the file


def _default_labels(file: EventFile) -> list[str]:
    """The tracks and vertices that are compared with the truth have their own sections."""
    judged = find_products(file).values()
    return [product.label for product in result_products(file) if product not in judged]


def _plotted_columns(product: StoredProduct) -> list[str]:
    """An index or an id has no distribution to speak of."""
    return [
        name
        for name, column in product.columns.items()
        if not (column.refers_to or column.counted_by or name == "id" or name.endswith("_id"))
    ]


def _values(file: EventFile, label: str, column: str) -> Iterator[Array]:
    product = file.products[label]
    for first, end in file.ranges({label: 1}, ROWS_AT_ONCE):
        if column == ROWS:
            yield np.diff(product.offsets(first, end))[file.events(first, end)["status"] == 0]
        else:
            yield product.read(first, end, [column])[column]


def _sample(file: EventFile, label: str, column: str) -> Array:
    """Evenly spread through the file."""
    size = file.n_events if column == ROWS else file.products[label].n_rows
    step = size // SAMPLED_VALUES + 1
    parts = [values[::step].astype(np.float64) for values in _values(file, label, column)]
    return np.concatenate([[], *parts])


def _choose_bins(sample: Array) -> tuple[Any, bool]:
    """Also says whether they are logarithmic, as for positive values with a long tail."""
    low = float(np.quantile(sample, TAIL, method="lower"))
    high = float(np.quantile(sample, 1 - TAIL, method="higher"))
    is_whole = np.all(sample == np.round(sample)) and max(-low, high) < 2**40
    if is_whole:
        width = math.ceil((high - low + 1) / N_BINS)
        count = math.ceil((high - low + 1) / width)
        return axis.Regular(count, low - 0.5, low - 0.5 + count * width, flow=False), False
    if low > 0 and high > 10 * low and np.median(sample) < low + 0.15 * (high - low):
        return axis.Regular(N_BINS, low, high, transform=axis.transform.log), True
    margin = max(1e-6 * max(-low, high) - (high - low), 0) or (high == low)
    return axis.Regular(N_BINS, low - margin, high + margin, flow=False), False


def _measure(files: dict[int, EventFile], label: str, column: str) -> ColumnSpectra | None:
    """None if no file has a value, or if all events have one row."""
    units = {f.products[label].columns[column].unit for f in files.values() if column != ROWS}
    if len(units - {""}) > 1:
        found = " and ".join(sorted(units - {""}))
        raise UsageError(f"{label}/{column} has different units in these files: {found}")
    sample = np.concatenate([_sample(file, label, column) for file in files.values()])
    sample = sample[np.isfinite(sample)]
    if sample.size == 0 or (column == ROWS and np.all(sample == 1)):
        return None
    bins, is_log = _choose_bins(sample)
    spectra = {number: Spectrum(bins) for number in files}
    for number, file in files.items():
        for values in _values(file, label, column):
            spectra[number].fill(values)
    return ColumnSpectra(column, max(units, default=""), is_log, spectra)


def _measure_product(files: dict[int, EventFile], label: str) -> list[ColumnSpectra]:
    columns: dict[str, dict[int, EventFile]] = {ROWS: files}
    for number, file in files.items():
        for column in _plotted_columns(file.products[label]):
            columns.setdefault(column, {})[number] = file
    measured = (_measure(having, label, column) for column, having in columns.items())
    return [spectra for spectra in measured if spectra]


def measure_products(paths: list[Path], labels: list[str] | None) -> dict[str, list[ColumnSpectra]]:
    """By label. Without `labels`, it takes every result that has no plots of its own."""
    with ExitStack() as stack:
        files = [stack.enter_context(EventFile(path)) for path in paths]
        if labels is None:
            labels = [label for file in files for label in _default_labels(file)]
        measured = {}
        for label in dict.fromkeys(labels):
            having = {n: file for n, file in enumerate(files) if label in file.products}
            if not having:
                kept = ", ".join(dict.fromkeys(name for file in files for name in file.products))
                raise UsageError(
                    f"--products: no file has '{label}'; they keep {kept or 'nothing'}"
                )
            measured[label] = _measure_product(having, label)
        return measured
