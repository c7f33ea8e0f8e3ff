"""Lets the library's threads keep their Python state from one callback to the next.

ctypes would make and delete it for every batch. That is slow, and drops what a producer's libraries
keep for each thread, such as CuPy's handles."""

import ctypes
import inspect
import threading

_LOCKED = 0  # of PyGILState_STATE


class _Thread(threading.local):
    is_known = False


this_thread = _Thread()


@ctypes.CFUNCTYPE(None, ctypes.c_void_p)  # type: ignore[untyped-decorator]
def _let_go(_: int | None) -> None:
    """The state is then deleted as this callback returns."""
    ctypes.pythonapi.PyGILState_Release(_LOCKED)


def keep_state() -> None:
    """Call it directly from a callback, unless `this_thread.is_known`."""
    this_thread.is_known = True
    own = inspect.currentframe()
    if own and own.f_back and not own.f_back.f_back:  # Python did not start this thread
        ctypes.pythonapi.PyGILState_Ensure()
        # A key's destructor would run too late, after Python's own key is cleared.
        ctypes.CDLL(None)["__cxa_thread_atexit_impl"](_let_go, None, _let_go)
