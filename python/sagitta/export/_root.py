"""ROOT trees in the manner of NanoAOD: an entry for each event, and for each product a counter
`nName` and branches `Name_column`. A product's list is a collection of its own."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, BinaryIO

import awkward as ak
import numpy as np
import uproot
from numpy.typing import NDArray
from uproot.writing.identify import to_TAxis, to_TH1x

from .._errors import Error
from .._event_file import EventFile, StoredProduct, Table
from .._schema import Column
from .._stored_histograms import Histogram, read_histograms
from ._common import claim, event_columns, event_ranges, provenance

_MAX_BASKET_BYTES = 1 << 30  # ROOT's limit for any one object
_ENDINGS = (("(?<=vert|.ind)ices$", "ex"), ("ies$", "y"), ("(?<=[^isu])s$", ""))
# Particles whose final s is not a plural: K0s, Ks, Ds, Bs, B0s, and states such as Psi2s.
_PARTICLE_WITH_S = re.compile("((?<![A-Za-z])[kdb]|[KDB]|[kKbB]0|[1-9])_?s$")


def _camel_singular(label: str) -> str:
    """hits gives Hit, vertices Vertex, and pf_clusters PfCluster. NanoAOD's readers take a
    collection's name to end at the first underscore."""
    for plural, singular in () if _PARTICLE_WITH_S.search(label) else _ENDINGS:
        label = re.sub(plural, singular, label)
    name = "".join(word[0].upper() + word[1:] for word in re.findall("[A-Za-z0-9]+", label))
    return name if name[:1].isalpha() else f"Product{name}"


def _title(column: Column, collections: Mapping[str, str]) -> str:
    title = column.description or column.name
    if column.unit:
        title += f" [{column.unit}]"
    if column.refers_to:
        title += f" (index into {collections.get(column.refers_to, column.refers_to)})"
    return title


def _stored_type(dtype: np.dtype[Any]) -> np.dtype[Any]:
    """ROOT's Draw and Scan take an array of signed bytes for a text."""
    return np.dtype(np.int16) if dtype == np.int8 else dtype


def _list_type(fields: Mapping[str, np.dtype[Any]]) -> ak.types.Type:
    contents = [ak.types.NumpyType(_stored_type(dtype).name) for dtype in fields.values()]
    return ak.types.ListType(ak.types.RecordType(contents, list(fields)))


def _jagged(offsets: NDArray[np.int64], values: NDArray[Any]) -> ak.Array:
    content = ak.contents.NumpyArray(values.astype(_stored_type(values.dtype), copy=False))
    return ak.Array(ak.contents.ListOffsetArray(ak.index.Index64(offsets), content))


@dataclass(frozen=True)
class _Branch:
    dtype: np.dtype[Any]
    title: str
    counter: str = ""


class _Collection:
    """The branches of one product, and of its list."""

    def __init__(self, product: StoredProduct, names: Mapping[str, str], taken: set[str]) -> None:
        self.product, name = product, names[product.label]
        index = np.dtype(np.int32)
        self._counter = f"n{name}"
        about = f"{product.label}: {product.description}".removesuffix(": ")
        self.branches = {self._counter: _Branch(index, about)}
        self._branch_of: dict[str, str] = {}
        columns = product.columns.values()
        self._add(name, (c for c in columns if not c.counted_by), names)
        if items := [column for column in columns if column.counted_by]:
            list_name = claim(name + _camel_singular(items[0].name), taken)
            counts = self._branch_of[product.count_column]
            title = f"The lists of all rows of {name} in turn; each has {counts} entries"
            self.branches[f"n{list_name}"] = _Branch(index, title)
            self._add(list_name, items, names)
            self._owner = claim(f"{list_name}_{name[0].lower()}{name[1:]}Idx", set(self.branches))
            title = f"The row that owns this entry (index into {name})"
            self.branches[self._owner] = _Branch(index, title, f"n{list_name}")

    def _add(self, prefix: str, columns: Iterable[Column], names: Mapping[str, str]) -> None:
        for column in columns:
            wanted = f"{prefix}_{re.sub('[^A-Za-z0-9]', '_', column.name)}"
            name = self._branch_of[column.name] = claim(wanted, set(self.branches))
            self.branches[name] = _Branch(column.dtype, _title(column, names), f"n{prefix}")

    def arrays(self, table: Table) -> dict[str, Any]:
        rows, arrays = table.offsets, {}
        items = rows if table.item_offsets is None else table.item_offsets[rows]
        for name, column in self.product.columns.items():
            if table[name].nbytes >= _MAX_BASKET_BYTES:
                raise Error(f"{self.product.label}/{name} is too large for ROOT; use Parquet")
            arrays[self._branch_of[name]] = _jagged(
                items if column.counted_by else rows, table[name]
            )
        if table.item_offsets is not None:
            in_event = np.arange(rows[-1]) - np.repeat(rows[:-1], np.diff(rows))
            owners = np.repeat(in_event.astype(np.int32), np.diff(table.item_offsets))
            arrays[self._owner] = _jagged(items, owners)
        return {self._counter: np.diff(rows).astype(np.int32), **arrays}


class _Tree:
    def __init__(
        self, output: Any, name: str, scalars: Iterable[Column], collections: list[_Collection]
    ) -> None:
        self._collections = collections
        branches = {column.name: _Branch(column.dtype, column.description) for column in scalars}
        for collection in collections:
            branches |= collection.branches
        # The branches of one counter form one record. Given singly, they fail in most versions of
        # uproot.
        self._records: dict[str, list[str]] = {}
        types: dict[str, Any] = {}
        for branch_name, branch in branches.items():
            if branch.counter:
                self._records.setdefault(branch.counter, []).append(branch_name)
        for branch_name, branch in branches.items():
            if fields := self._records.get(branch_name):
                types[branch_name[1:]] = _list_type({f: branches[f].dtype for f in fields})
            elif not branch.counter:
                types[branch_name] = branch.dtype
        self._tree = output.mktree(
            name, types, name, field_name=lambda _, field: field, initial_basket_capacity=1
        )
        # uproot has no argument for titles. It writes these records again when the tree outgrows
        # its room for baskets, which the first extension does.
        for record in getattr(getattr(self._tree, "_cascading", None), "_branch_data", ()):
            if "fName" in record:
                record["fTitle"] = branches[record["fName"]].title

    def extend(self, first: int, end: int, scalars: dict[str, Any]) -> None:
        for collection in self._collections:
            scalars = scalars | collection.arrays(collection.product.read(first, end))
        for counter, fields in self._records.items():
            scalars.pop(counter, None)  # uproot counts by itself
            scalars[counter[1:]] = ak.zip({field: scalars.pop(field) for field in fields})
        self._tree.extend(scalars)


def _collections(
    products: Iterable[StoredProduct], names: Mapping[str, str], taken: set[str]
) -> list[_Collection]:
    return [_Collection(product, names, taken) for product in products]


def _root_histogram(histogram: Histogram) -> Any:
    """A TH1D. ROOT works out the mean and width from the bins, since their sums are left at 0."""
    edges, counts = histogram.edges, histogram.counts.astype(np.float64)
    axis = to_TAxis("xaxis", histogram.axis_title, len(edges) - 1, edges[0], edges[-1], edges)
    sums = {"fTsumw": 0, "fTsumw2": 0, "fTsumwx": 0, "fTsumwx2": 0}
    return to_TH1x(None, histogram.title, counts, counts.sum(), **sums, fSumw2=None, fXaxis=axis)


def write(file: EventFile, stream: BinaryIO) -> None:
    taken: set[str] = set()
    labels = {**file.products, **file.conditions}
    names = {label: claim(_camel_singular(label), taken) for label in labels}
    with uproot.recreate(stream) as output:
        output.update(provenance(file))
        collections = _collections(file.products.values(), names, taken)
        scalars = event_columns(file)
        events = _Tree(output, "Events", scalars.values(), collections)
        skipped = output.mktree("Skipped", {"event": np.uint64, "reason": "string"}, "Skipped")
        for first, end in event_ranges(file):
            numbers = file.events(first, end)
            events.extend(first, end, {c.name: numbers[key] for key, c in scalars.items()})
            if rows := np.flatnonzero(numbers["status"]).tolist():
                reasons = ak.Array([file.skip_reasons[first + row] for row in rows])
                skipped.extend({"event": numbers["id"][rows], "reason": reasons})
        if file.conditions:
            collections = _collections(file.conditions.values(), names, taken)
            conditions = _Tree(output, "Conditions", [], collections)
            for interval in range(file.n_intervals):
                conditions.extend(interval, interval + 1, {})
        keys = {"Events", "Skipped", "Conditions", *provenance(file)}
        for histogram in read_histograms(file):
            output[claim(histogram.label, keys)] = _root_histogram(histogram)
