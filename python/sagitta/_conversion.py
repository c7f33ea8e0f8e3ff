"""Converts a user's array to the type of a column, without changing any integer."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._errors import UsageError


def converted(values: Any, dtype: np.dtype[Any], place: str) -> NDArray[Any]:
    if np.ma.is_masked(values):
        raise UsageError(f"{place} has masked values")
    try:
        array = np.asarray(values)
    except ValueError as error:
        raise UsageError(f"{place} must be a flat array of numbers") from error
    if array.ndim != 1:
        raise UsageError(f"{place} must have one dimension, not {array.ndim}")
    if array.size and array.dtype != dtype:
        if array.dtype.kind not in ("biuf" if dtype.kind == "f" else "biu"):
            raise UsageError(f"{place} takes {dtype}, not {array.dtype}")
        if dtype.kind != "f":
            for value in (int(array.min()), int(array.max())):
                if not np.iinfo(dtype).min <= value <= np.iinfo(dtype).max:
                    raise UsageError(f"{place} takes {dtype}, which cannot hold {value}")
    with np.errstate(over="ignore"):  # the library refuses the infinity, and names its event
        return np.ascontiguousarray(array, dtype)
