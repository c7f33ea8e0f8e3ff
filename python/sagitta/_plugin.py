"""The plugin that stands for one Python producer. Its callbacks run on the library's threads."""

import ctypes
import os
import threading
import traceback
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from typing import Any

import numpy as np

from . import _abi
from ._batch import view_of
from ._call import fail
from ._cpu_method import CpuMethod
from ._errors import UsageError
from ._gpu_method import GpuMethod
from ._library import c_text, text
from ._method import Method
from ._ports import INPUT_VIEW_SIZE, Ports
from ._producer import Producer
from ._schema import from_c
from ._threads import keep_state, this_thread
from ._views import InputView

# The library's messages have room for 2043 bytes, with the module and the events.
_SUMMARY_BYTES, _TRACEBACK_BYTES = 400, 1250
_PACKAGE = os.path.dirname(__file__) + os.sep


def describe_exception(error: BaseException) -> str:
    """The exception in one line, and then its traceback through the user's own code."""
    report = traceback.TracebackException.from_exception(error)
    frames = [f for f in report.stack if not f.filename.startswith((_PACKAGE, "<frozen "))]
    if isinstance(error, UsageError) and not frames:
        return str(error)
    report.stack = traceback.StackSummary.from_list(frames)
    cause = error.msg if isinstance(error, SyntaxError) else str(error).strip().partition("\n")[0]
    summary = f"{type(error).__name__}: {cause}".removesuffix(": ").encode(errors="replace")
    whole = "".join(report.format()).rstrip().encode(errors="replace")
    if len(whole) > _TRACEBACK_BYTES:
        whole = whole[: _TRACEBACK_BYTES // 2] + b"\n...\n" + whole[-_TRACEBACK_BYTES // 2 :]
    is_bare = whole == summary
    return (summary[:_SUMMARY_BYTES] + (b"" if is_bare else b"\n" + whole)).decode(errors="ignore")


@dataclass
class _FailedBatch:
    """The core runs such a batch again in parts, to find the event that is to blame."""

    reason: str
    events: set[int]  # the ids of those that have not passed since


class ProducerPlugin:
    """`files` names the module's settings that are paths. The core then counts those files among
    the job's inputs."""

    def __init__(
        self,
        producer: Producer,
        ports: Ports,
        checksum: str,
        files: list[str],
        lock: threading.Lock,
    ) -> None:
        self._ports = ports
        self._turn: AbstractContextManager[Any] = nullcontext() if producer.is_thread_safe else lock
        self._cpu = CpuMethod(producer, ports)
        self._gpu = GpuMethod(producer, ports) if getattr(producer, "produce_gpu", None) else None
        self._failed: list[_FailedBatch] = []
        self._failed_lock = threading.Lock()
        step = ctypes.sizeof(ctypes.c_char_p)
        params = (_abi.SgParam * (len(files) + 1))()
        for index, name in enumerate(files):
            offset = ports.end + index * step
            params[index] = _abi.SgParam(c_text(name), _abi.SG_PARAM_STRING, offset, is_path=True)
        pointers: dict[str, Any] = {
            "params": params,
            "inputs": ports.inputs,
            "outputs": ports.outputs,
        }
        callbacks = {"declare": self._declare, "produce_batch": self._produce_batch}
        if self._gpu:
            callbacks["produce_gpu"] = self._produce_gpu
        pointers |= {name: _abi.Method(callback) for name, callback in callbacks.items()}
        self._pointers = pointers  # the table has only their addresses
        self.table = _abi.SgPlugin(
            size=ctypes.sizeof(_abi.SgPlugin),
            param_size=ctypes.sizeof(_abi.SgParam),
            port_size=ctypes.sizeof(_abi.SgPort),
            interface_major=_abi.SG_INTERFACE_MAJOR,
            interface_minor=_abi.SG_INTERFACE_MINOR,
            name=b"python",
            help=c_text(ports.output.description),
            module_size=ports.end + len(files) * step,
            source_checksum=c_text(checksum),
            bits_may_vary=True,
            **{name: ctypes.cast(value, ctypes.c_void_p) for name, value in pointers.items()},
        )

    def _declare(self, module: int, address: int) -> int:
        """Asks for every column of each input."""
        call = _abi.SgCall.from_address(address)
        host = call.host[0]
        views = []
        for index, entry in enumerate(self._ports.inputs[:-1]):
            port, offset = text(entry.name), index * INPUT_VIEW_SIZE
            found = host.input_schema(address, module + offset)
            if not found:
                return fail(call, "a Python producer cannot do without this input", port)
            schema = from_c(found.contents)
            wanted = self._ports.unchecked.get(port, schema.name)
            if wanted != schema.name:
                return fail(call, f"it takes a product of type {wanted}, not {schema.name}", port)
            for name in schema.columns:
                host.read_column(address, module + offset, c_text(name), None, -1)
            views.append(InputView(port, offset, schema))
        for method in filter(None, (self._cpu, self._gpu)):
            method.views = views
        return int(call.status)

    def _run(self, method: Method, module: int, call: _abi.SgCall) -> str:
        """Returns why it failed, or an empty text. ctypes would print an exception, and go on."""
        try:
            with self._turn:
                method.run(module, call)
        except (SystemExit, KeyboardInterrupt) as error:
            fail(call, describe_exception(error), "python")
        except BaseException as error:  # noqa: BLE001
            return describe_exception(error)
        return ""

    def _produce_gpu(self, module: int, address: int) -> int:
        assert self._gpu
        if not this_thread.is_known:
            keep_state()
        call = _abi.SgCall.from_address(address)
        reason = self._run(self._gpu, module, call)
        return fail(call, reason) if reason else int(call.status)

    def _produce_batch(self, module: int, address: int) -> int:
        if not this_thread.is_known:
            keep_state()
        call = _abi.SgCall.from_address(address)
        reason = self._run(self._cpu, module, call)
        if reason or self._failed:
            self._follow_failures(call, reason)
        return fail(call, reason) if reason else int(call.status)

    def _follow_failures(self, call: _abi.SgCall, reason: str) -> None:
        """An exception must not be lost because the parts of its batch pass."""
        events = set(view_of(None, call.ids, call.n_events, np.uint64).tolist())
        with self._failed_lock:
            earlier = next((batch for batch in self._failed if events <= batch.events), None)
            if earlier and not reason:
                earlier.events -= events
                if not earlier.events:
                    lead = "it failed on a larger batch, though each of its parts then passed"
                    fail(call, f"{lead}: {earlier.reason}", "python")
            elif earlier and len(events) == 1:
                self._failed.remove(earlier)
            elif reason and not earlier and len(events) > 1:
                self._failed.append(_FailedBatch(reason, events))
