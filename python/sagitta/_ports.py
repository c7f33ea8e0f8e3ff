"""Checks what a Python producer declares, and turns it into the ports of a plugin."""

import ctypes
import inspect
import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from . import _abi, _schema
from ._errors import UsageError
from ._library import c_text
from ._producer import Column, Producer
from ._schema import Schema, to_c

CHAIN_KEYS = ("device", "like", "plugin", "python")
INPUT_VIEW_SIZE = ctypes.sizeof(_abi.SgAny)


def _check_names(names: Any, place: str, reserved: tuple[str, ...]) -> None:
    if not isinstance(names, Mapping):
        raise UsageError(f"{place} must be a dict, not {type(names).__name__}")
    for name in names:
        if not isinstance(name, str) or not re.fullmatch("[A-Za-z][A-Za-z0-9_]*", name):
            raise UsageError(f"{place} has {name!r}, but a name is made of letters, digits and _")
        if name in reserved:
            raise UsageError(f"{place} has {name!r}, which is a reserved name")


def _column(name: str, given: Any, usual: _schema.Column | None, place: str) -> _schema.Column:
    """What the producer leaves unsaid is taken from `usual`, the column in an installed schema."""
    column = given if isinstance(given, Column) else Column(given)
    try:
        dtype = np.dtype(column.dtype)
    except TypeError:
        dtype = np.dtype(object)
    dtype = np.dtype(np.uint8) if dtype.kind == "b" else dtype.newbyteorder("=")
    if column.dtype is None or dtype.str[1:] not in _abi.TYPES:
        raise UsageError(
            f"{place}['{name}'] is {column.dtype!r}, but a column's type is float32, float64, or "
            "an integer type such as int8 or uint32"
        )
    texts = {key: value for key, value in vars(column).items() if key != "dtype" and value}
    return replace(usual or _schema.Column(name, dtype, *[""] * 6), dtype=dtype, **texts)


def _output_schema(producer: Producer, installed: Mapping[str, Schema]) -> Schema:
    """Without a `schema`, it is named after the class: TrackScores gives track_scores."""
    kind = type(producer)
    place = f"{kind.__name__}.columns"
    _check_names(producer.columns, place, ("offsets",))
    usual = installed.get(producer.schema)
    if usual and usual.kind != _abi.SG_PER_EVENT:
        raise UsageError(f"{kind.__name__} cannot make {usual.name}: it must make rows of events")
    known = usual.columns if usual else {}
    columns = {n: _column(n, given, known.get(n), place) for n, given in producer.columns.items()}
    if not columns:
        raise UsageError(f"{place} is empty; name the output's columns, as in {{'p': 'float32'}}")
    name = producer.schema or re.sub("(?<=[a-z0-9])(?=[A-Z])", "_", kind.__name__).lower()
    description = (kind.__doc__ or "").strip().partition("\n")[0]
    if usual:
        return replace(usual, columns=columns, description=description or usual.description)
    return Schema(name, description, _abi.SG_PER_EVENT, columns)


def takes_source_ids(producer: Producer, method: str) -> bool:
    """Also checks that the method can be called with the producer's inputs."""
    name = f"{type(producer).__name__}.{method}"
    if not callable(getattr(producer, method, None)):
        raise UsageError(f"there is no method {name}()")
    signature = inspect.signature(getattr(producer, method))
    wanted = ["source_ids"] if "source_ids" in signature.parameters else []
    try:
        signature.bind(**dict.fromkeys([*producer.inputs, *wanted]))
    except TypeError:
        expected = ", ".join(["self", *producer.inputs])
        raise UsageError(f"to match its inputs, {name} must take ({expected})") from None
    return bool(wanted)


class Ports:
    """The module's struct has an SgAny for each input, and then the view of the output."""

    def __init__(
        self, producer: Producer, installed: Mapping[str, Schema], settings: Mapping[str, Any]
    ) -> None:
        owner = type(producer).__name__
        _check_names(producer.inputs, f"{owner}.inputs", (*CHAIN_KEYS, "source_ids"))
        self.output = _output_schema(producer, installed)
        self.rows_of = producer.rows_of
        self.output_offset = len(producer.inputs) * INPUT_VIEW_SIZE
        # The core checks the type of a port whose schema it knows. The others are listed here.
        self.unchecked: dict[str, str] = {}
        self.inputs = (_abi.SgPort * (len(producer.inputs) + 1))()
        kinds = {}
        for index, (port, name) in enumerate(producer.inputs.items()):
            if not isinstance(name, str):
                raise UsageError(f"{owner}.inputs['{port}'] must name a schema, such as 'tracks'")
            kinds[port] = installed[name].kind if name in installed else _abi.SG_PER_EVENT
            schema = to_c(Schema(name, "", kinds[port], {}))
            schema.view_size = INPUT_VIEW_SIZE
            self.inputs[index] = _abi.SgPort(
                c_text(port),
                ctypes.pointer(schema),
                index * INPUT_VIEW_SIZE,
                any_schema=name not in installed,
            )
            if name not in (*installed, "any", settings.get(port, port)):
                self.unchecked[port] = name
        if self.rows_of and kinds.get(self.rows_of, _abi.SG_CONDITION) == _abi.SG_CONDITION:
            raise UsageError(f"{owner}.rows_of must name an input that has rows for each event")
        output = to_c(self.output)
        output.rows_of = c_text(self.rows_of) or None
        output.relative_to = c_text(self.output.relative_to) or None
        self.outputs = (_abi.SgPort * 2)(
            _abi.SgPort(b"output", ctypes.pointer(output), self.output_offset)
        )
        self.end = self.output_offset + output.view_size
