"""Parquet: a row for each event, and for each product a list of structs, with its lists inside."""

import sys
from typing import BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from .._event_file import EventFile, StoredProduct, Table
from .._schema import COLUMN_TEXTS, Column
from ._common import claim, event_columns, event_ranges, provenance


def _list_of(kind: pa.DataType) -> pa.DataType:
    return pa.large_list(pa.field("element", kind, nullable=False))


def _column_field(column: Column) -> pa.Field:
    kind = pa.from_numpy_dtype(column.dtype)
    texts = {key: getattr(column, key) for key in COLUMN_TEXTS if getattr(column, key)}
    return pa.field(column.name, _list_of(kind) if column.counted_by else kind, False, texts)


def _product_field(name: str, product: StoredProduct) -> pa.Field:
    """Parquet has no empty struct, so a product without columns is its number of rows."""
    row = pa.struct(map(_column_field, product.columns.values()))
    texts = {key: getattr(product, key) for key in ("label", "schema", "kind", "description")}
    return pa.field(name, _list_of(row) if product.columns else pa.int64(), False, texts)


def _product_array(field: pa.Field, table: Table) -> pa.Array:
    if not table.columns:
        return pa.array(np.diff(table.offsets))
    members = list(field.type.value_type)
    columns = [
        pa.LargeListArray.from_arrays(table.item_offsets, table[member.name], member.type)
        if pa.types.is_large_list(member.type)
        else pa.array(table[member.name])
        for member in members
    ]
    rows = pa.StructArray.from_arrays(columns, fields=members)
    return pa.LargeListArray.from_arrays(table.offsets, rows, field.type)


def write(file: EventFile, stream: BinaryIO) -> None:
    own = [*map(_column_field, event_columns(file).values()), pa.field("skip_reason", pa.string())]
    taken = {field.name for field in own}
    products = [(_product_field(claim(p.label, taken), p), p) for p in file.products.values()]
    schema = pa.schema([*own, *(field for field, _ in products)], provenance(file))
    with pq.ParquetWriter(stream, schema, compression="zstd", use_dictionary=False) as writer:
        for first, end in event_ranges(file):
            events = file.events(first, end)
            why = [file.skip_reasons.get(event) for event in range(first, end)]
            arrays = [
                *(pa.array(events[key]) for key in event_columns(file)),
                pa.array(why, pa.string()),
            ]
            arrays += [_product_array(field, p.read(first, end)) for field, p in products]
            writer.write_table(pa.Table.from_arrays(arrays, schema=schema))
    for kind, labels in (("conditions", file.conditions), ("histograms", file.histograms)):
        if labels:
            print(
                f"Parquet has no place for the {kind} ({', '.join(labels)}); "
                "an export to ROOT keeps them",
                file=sys.stderr,
            )
