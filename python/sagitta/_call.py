"""The core's services, for the plugins of this package."""

import ctypes

from . import _abi
from ._library import c_text


def resize(call: _abi.SgCall, rows: _abi.SgRows, count: int) -> bool:
    if count > rows.capacity and not call.host[0].grow(
        ctypes.addressof(call), ctypes.addressof(rows), count
    ):
        return False
    rows.count = count
    return True


def fail(call: _abi.SgCall, reason: str, key: str = "") -> int:
    """Returns the status for the callback to return. If `key` names a setting of the module, the
    message gets its place, and the job ends even if it may skip events."""
    no_arguments = ctypes.create_string_buffer(64)  # for a va_list that is copied but never read
    pattern = reason.replace("%", "%%").replace("\0", "\\0").encode(errors="backslashreplace")
    return int(
        call.host[0].fail(ctypes.addressof(call), c_text(key) or None, -1, pattern, no_arguments)
    )
