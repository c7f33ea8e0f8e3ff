"""Runs a job of the library on a thread of its own. The user's thread only waits for messages, so
it stays free to take Ctrl-C, and to run the iterator that feeds the job.

Ownership: an array holds a _Lease on its batch, a lease holds the _Handle, and the library's job is
closed when the handle goes. Its threads and its output end earlier, with the driver's thread."""

import atexit
import ctypes
import math
import os
import threading
import time
import weakref
from collections.abc import Callable
from dataclasses import dataclass
from queue import Empty, SimpleQueue
from typing import Any

from . import _abi
from ._batch import Batch, Interval, Product, copy_conditions
from ._errors import Error
from ._library import exception, library, text, texts
from ._schema import from_c
from ._source import Source

# Ctrl-C may be delivered to one of the job's threads, which does not wake the user's.
_SECONDS_BETWEEN_SIGNAL_CHECKS = 0.05
_SECONDS_FOR_MODULES_TO_FINISH = 1


def _when_collected(owner: object, action: Callable[..., None], *arguments: Any) -> None:
    """Calls `action` once `owner` is freed. With __del__, a reference cycle could close a job
    before its batches are released. Nothing is called at exit, when arrays may be in use."""
    weakref.finalize(owner, action, *arguments).atexit = False


def _close(job: int, _plugins: object, process: int) -> None:
    if os.getpid() == process:  # a forked child has the job's memory, but not its threads
        library().sg_job_close(job)


def _release(handle: "_Handle", batch: Any) -> None:
    if os.getpid() == handle.process:
        library().sg_job_release(handle.job, batch)


class _Handle:
    """`plugins` has the Python objects that the library's job points to."""

    def __init__(self, job: int, plugins: object) -> None:
        self.job, self.process = job, os.getpid()
        _when_collected(self, _close, job, plugins, self.process)


class _Lease:
    def __init__(self, handle: _Handle, batch: Any) -> None:
        _when_collected(self, _release, handle, batch)


@dataclass(frozen=True)
class Ended:
    """The last message. `error` is None if all went well."""

    error: Exception | None


def _describe_histogram(source: _abi.SgProduct) -> dict[str, list[float]]:
    table = Product(source, from_c(source.schema.contents), 1, None)
    return {"edges": table["low"][1:].tolist(), "counts": table["count"].tolist()}


def _describe_menu(report: _abi.SgReport) -> dict[str, Any]:
    paths = (report.paths[i].contents for i in range(report.n_paths))
    streams = (report.event_streams[i].contents for i in range(report.n_event_streams))
    histograms = (report.histograms[i].contents for i in range(report.n_histograms))
    return {
        "paths": {text(p.name): {"tried": p.tried, "accepted": p.accepted} for p in paths},
        "stream_events": {text(stream.name): stream.events for stream in streams},
        "histograms": {text(each.label): _describe_histogram(each) for each in histograms},
    }


def _describe(report: _abi.SgReport, seconds: float) -> dict[str, Any]:
    modules = [report.modules[i].contents for i in range(report.n_modules)]
    tallies: dict[str, float] = {}
    for tally in (report.tallies[i].contents for i in range(report.n_tallies)):
        column = tally.column.contents
        tallies[f"{text(tally.label)}/{text(column.name)}"] = tally.sum
        if column.ratio:
            tallies[f"{text(tally.label)}/{text(column.ratio)}"] = tally.ratio
    counts = (
        "events",
        "events_kept",
        "events_skipped",
        "events_resumed",
        "repeats",
        "threads",
        "streams",
        "batch",
    )
    return {
        **{name: getattr(report, name) for name in counts},
        "seconds": seconds,
        "events_per_second": (report.events - report.events_resumed) / seconds,
        "device": "gpu" if report.gpu_name else "cpu",
        "hardware": {"gpu": text(report.gpu_name) or None, "vector_bits": report.vector_bits},
        "peak_bytes": {"host": report.peak_host_bytes, "device": report.peak_device_bytes},
        "read": texts(report.read),
        "joins": [
            {
                "path": text(join.path),
                "matched": join.matched,
                "skipped": join.events - join.matched,
            }
            for join in (report.joins[i].contents for i in range(report.n_joins))
        ],
        "unfinished_input": text(report.unfinished_input) or None,
        "modules": [
            {
                "label": text(module.label),
                "plugin": text(module.plugin),
                "device": _abi.DEVICES[module.device],
                "events": module.events,
                "seconds": module.seconds,
                "rows": module.rows,
            }
            for module in modules
            if not module.is_condition
        ],
        "idle_modules": texts(report.idle),
        "tallies": tallies,
        **_describe_menu(report),
    }


class Driver:
    """It sends these messages: the conditions once the job is open, a Batch for each request, and
    finally Ended.

    `open_job` must refer to the job's Python plugins, and is kept until the job is closed."""

    def __init__(self, open_job: Callable[[], int], source: Source | None) -> None:
        self._open_job, self._source = open_job, source
        self.messages: SimpleQueue[Any] = (
            source.requests if source and not source.may_pause else SimpleQueue()
        )
        self._requests: SimpleQueue[bool] = SimpleQueue()
        self._handle: _Handle | None = None
        self._is_stopped = False
        self._deadline = math.inf  # for the modules, from the first stop()
        self._home, self._process = threading.get_native_id(), os.getpid()
        self._start = time.monotonic()
        self._last_report: dict[str, Any] = {}
        self._is_over = threading.Event()
        self.closing_error: Error | None = None

    def start(self) -> None:
        threading.Thread(target=self._run, name="sagitta", daemon=True).start()

    def request_batch(self) -> None:
        if os.getpid() != self._process:
            raise Error("a job works only in the process that opened it")
        self._requests.put(True)

    def receive(self) -> Any:
        while True:
            try:
                return self.messages.get(timeout=_SECONDS_BETWEEN_SIGNAL_CHECKS)
            except Empty:
                pass

    def report(self) -> dict[str, Any]:
        handle = self._handle
        if handle is None:
            return self._last_report
        report = library().sg_job_report(handle.job).contents
        return _describe(report, time.monotonic() - self._start)

    def _signal_stop(self) -> None:
        self._is_stopped = True
        if handle := self._handle:
            library().sg_job_cancel(handle.job)
        if self._source:
            self._source.stop()
        self._requests.put(False)

    def stop(self) -> None:
        """Returns when the job's output is closed. Its threads have ended by then, unless a module
        is slow to finish its event."""
        self._signal_stop()
        self._deadline = min(self._deadline, time.monotonic() + _SECONDS_FOR_MODULES_TO_FINISH)
        while self in _running and os.getpid() == self._process:
            if time.monotonic() > self._deadline:
                if handle := self._handle:
                    error = _abi.SgError()
                    library().sg_job_stop(handle.job, error)
                    self._note_closing_error(error)
                return
            self._is_over.wait(_SECONDS_BETWEEN_SIGNAL_CHECKS)

    def _note_closing_error(self, error: _abi.SgError) -> None:
        if error.status == _abi.SG_CANCELLED and b"; and then: " in error.message:
            self.closing_error = exception(error)

    def abandon(self) -> None:
        """Stops a job that nothing refers to any more. The garbage collector may call this on one
        of the job's own threads, which must not wait for the job to end."""
        if threading.get_native_id() == self._home:
            self.stop()
        else:
            self._signal_stop()

    def _run(self) -> None:
        _running.add(self)
        error = None
        try:
            if not self._is_stopped:
                self._handle = _Handle(self._open_job(), self._open_job)
                self._deliver(self._handle)
        except Exception as failure:  # noqa: BLE001 - it is raised on the user's thread
            error = failure.with_traceback(None)
        self._last_report = self.report()
        self._handle = None
        if self._source:  # the handle holds it, and must not hold unread batches through it
            self._source.stop()
            self._source.requests = SimpleQueue()
        _running.discard(self)
        self._is_over.set()
        self.messages.put(Ended(error))

    def _deliver(self, handle: _Handle) -> None:
        report = library().sg_job_report(handle.job).contents
        products = (report.products[i].contents for i in range(report.n_kept))
        schemas = {text(product.label): from_c(product.schema.contents) for product in products}
        conditions: dict[str, Product] = copy_conditions(report)
        self._start = time.monotonic()
        self.messages.put(conditions)
        interval = Interval(conditions)
        error = _abi.SgError()
        while True:
            if not self._requests.get():
                library().sg_job_cancel(handle.job)
            batch = ctypes.POINTER(_abi.SgBatch)()
            if library().sg_job_next(handle.job, batch, error) != _abi.SG_OK:
                break
            self.messages.put(Batch(batch.contents, schemas, _Lease(handle, batch), interval))
        self._note_closing_error(error)
        if error.status != _abi.SG_END:
            raise exception(error)


_running: set[Driver] = set()


@atexit.register
def _stop_all() -> None:
    """The library's threads must not call into an interpreter that is shutting down."""
    for driver in list(_running):
        driver.stop()
