"""Finds the products that the page can draw, and packs them in the form that tables.js reads."""

import base64
import zlib
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._event_file import UNFINISHED, EventFile, StoredProduct
from .._results import result_products

# By schema, the columns that drawing needs. The others are only listed in the details.
_PER_EVENT = {
    "hits": "x y z",
    "tracks": "hits pt eta phi tip zip charge",
    "vertices": "z z_error sum_pt2 tracks",
    "calo_hits": "cell energy",
    "pf_clusters": "seed_cell energy x y z cells fractions",
}
_CONDITIONS = {
    "geometry": "in_barrel x y z u_x u_y u_z v_x v_y v_z half_u half_v",
    "sensors": "half_u_low half_u_high",
    "beam_spot": "x y z",
    "field": "tesla",
    "field_map": "n_x n_y n_z x y z step_x step_y step_z tesla",
    "calo_cells": "id x y z n_sides neighbours",
}


@dataclass(frozen=True)
class Block:
    """The columns of several products in one event."""

    sizes: list[tuple[int, int]]  # each product's rows and list items
    text: str  # base64 of the deflated columns


def _drawable(products: Iterable[StoredProduct], needs: dict[str, str]) -> list[StoredProduct]:
    return [
        product
        for schema, columns in needs.items()
        for product in products
        if product.schema == schema and set(columns.split()) <= set(product.columns)
    ]


def _page_type(dtype: np.dtype[Any]) -> np.dtype[Any]:
    """JavaScript has arrays of every integer type, but only of two sizes of floats."""
    return np.dtype("<f8") if dtype.kind == "f" and dtype.itemsize != 4 else dtype.newbyteorder("<")


def _byte_planes(values: NDArray[Any]) -> bytes:
    """The first byte of every value, then the second, and so on. That order compresses better."""
    little = np.ascontiguousarray(values, _page_type(values.dtype))
    return little.view(np.uint8).reshape(-1, little.itemsize).T.tobytes()


def _pack(products: list[StoredProduct], row: int) -> Block:
    sizes, planes = [], []
    for product in products:
        table = product.read(row, row + 1)
        items = 0 if table.item_offsets is None else int(table.item_offsets[-1])
        sizes.append((int(table.offsets[-1]), items))
        planes += [_byte_planes(table[name]) for name in product.columns]
    return Block(sizes, base64.b64encode(zlib.compress(b"".join(planes), 3)).decode())


def _shape(product: StoredProduct, number: int) -> dict[str, Any]:
    """How objects.js can draw a product of any schema, to judge by its columns and their units."""

    def has(names: str, unit: str) -> bool:
        columns = [product.columns.get(name) for name in names.split()]
        return all(
            c and c.dtype.kind == "f" and not c.counted_by and c.unit in ("", unit) for c in columns
        )

    return {
        "number": number,
        "hasPt": has("pt", "GeV"),
        "hasDirection": has("eta", "") and has("phi", "rad"),
        "hasPosition": has("x y z", "cm"),
        "vectors": [n for n in product.columns if has(n, "GeV") and has(f"{n}_phi", "rad")],
    }


def describe(product: StoredProduct, general: list[StoredProduct]) -> dict[str, Any]:
    columns = [
        {
            "name": column.name,
            "type": _page_type(column.dtype).name,
            "unit": column.unit,
            "description": column.description,
            "countedBy": column.counted_by,
            "refersTo": column.refers_to,
        }
        for column in product.columns.values()
    ]
    return {
        "label": product.label,
        "schema": product.schema,
        "description": product.description,
        "columns": columns,
        "rowsOf": product.rows_of,
        "shape": _shape(product, general.index(product)) if product in general else None,
    }


class Content:
    """What the page takes from a file. `notes` tell the user what it cannot show."""

    def __init__(self, file: EventFile) -> None:
        self.file = file
        # A patched condition's original is not what the events were reconstructed with.
        in_use = [c for c in file.conditions.values() if not c.label.startswith("input.")]
        self.conditions = _drawable(in_use, _CONDITIONS)
        known = {product.schema for product in self.conditions}
        self.products = [
            product
            for product in _drawable(file.products.values(), _PER_EVENT)
            if product.schema != "calo_hits" or "calo_cells" in known
        ]
        for product in (*self.conditions, *self.products):
            product.check_units((_PER_EVENT | _CONDITIONS)[product.schema].split())
        # These have no code of their own in the page.
        self.general = [p for p in result_products(file) if p.schema not in _PER_EVENT]
        self.products += self.general
        self.condition_blocks: list[Block] = []  # each of one condition, without repeats
        self.condition_bytes = 0
        self._block_numbers: dict[tuple[str, str], int] = {}
        self._intervals: dict[int, list[int]] = {}
        self.events = file.events()
        self.notes = self._notes(known)

    def _notes(self, conditions: set[str]) -> list[str]:
        schemas = {product.schema for product in self.products}
        notes = [f"The file {UNFINISHED}."] if self.file.is_unfinished else []
        if not schemas:
            notes.append("The file has no product that the page can show.")
        if others := [name for name, p in self.file.products.items() if p not in self.products]:
            notes.append(f"Not drawn: {', '.join(others)}.")
        if "tracks" in schemas and not {"field", "field_map"} & conditions:
            notes.append("The file has no field: a track bends to its last hit, or is straight.")
        if "pf_clusters" in schemas and "calo_hits" not in schemas:
            notes.append("The cells' energies are not in the file; keep calo_hits to see them.")
        return notes

    def conditions_of(self, interval: int) -> list[int]:
        """The number of each condition's block. It adds those that no earlier interval had."""
        if interval not in self._intervals:
            numbers = self._intervals[interval] = []
            for condition in self.conditions:
                block = _pack([condition], interval)
                key = condition.label, block.text
                numbers.append(self._block_numbers.setdefault(key, len(self.condition_blocks)))
                if numbers[-1] == len(self.condition_blocks):
                    self.condition_blocks.append(block)
                    self.condition_bytes += len(block.text)
        return self._intervals[interval]

    def event(self, row: int) -> dict[str, Any]:
        """The event's entry in the page. Its ids are text, since JSON's numbers have 53 bits."""
        block = _pack(self.products, row)
        return {
            "id": str(self.events["id"][row]),
            "sourceId": str(self.events["source_id"][row]),
            "status": int(self.events["status"][row]),
            "skipReason": self.file.skip_reasons.get(row, ""),
            "block": vars(block),
            "conditions": self.conditions_of(int(self.events["interval"][row])),
        }
