import math
import threading
import warnings
import weakref
from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from types import MappingProxyType
from typing import Any, Literal, Self

from . import _abi, _settings
from ._batch import Batch, Product
from ._driver import Driver, Ended
from ._errors import Error, UsageError
from ._fed_batches import FedBatches
from ._feed import Feed, condition_tables
from ._feeder import Feeder
from ._library import c_text, c_texts, exception, library
from ._loader import Loader
from ._plan import ChainPlan
from ._producer import Producer
from ._settings import PathName, number
from ._source import BROKEN_OFF, PLUGIN_NAME, FeedState, Source

# Setting a group would merge it with the chain's own reader, so the first step clears that.
_REPLACE_READER = ("modules={input = 0;}", f'modules={{input = {{plugin = "{PLUGIN_NAME}";}};}}')


def _open(
    name: PathName,
    changes: list[str],
    options: _abi.SgOptions,
    source: Source | None,
    loader: Loader,
) -> int:
    error = _abi.SgError()
    with _settings.open_chain(name, changes, loader) as chain:
        if source:
            library().sg_chain_add_plugin(chain, source.plugin, None)
        job: int | None = library().sg_job_open(chain, options, error)
    if not job:
        raise exception(error)
    return job


class Job(Iterator[Batch]):
    """A run of a chain in this process: an iterator over its batches, and a context manager.

    `chain` is an installed chain or a file. `set` maps "MODULE.KEY" to a value. The other keywords
    are the options of `sagitta run`, except these:

    - `modules` adds modules to the chain, by label: each is a Producer, or a dict of settings.
    - `feed` replaces `input` by arrays: a dict of products, or an iterable of such dicts. A product
      is a dict of columns, for one event or with "offsets" for several, or an Awkward array.
      An item may also hold conditions, which hold from its events on. A list is read on your
      thread, and any other iterable on one of its own, unless `delay` is math.inf.
    - `conditions` may also give a feed its detector as a dict of tables.

    Nothing is reconstructed until the job is iterated, or finish() is called.
    """

    __module__ = "sagitta"

    def __init__(
        self,
        chain: PathName,
        *,
        modules: Mapping[str, Producer | Mapping[str, Any]] | None = None,
        input: PathName | Iterable[PathName] | None = None,
        join: PathName | Iterable[PathName] | None = None,
        feed: Mapping[str, Any] | Iterable[Any] | None = None,
        conditions: PathName | Mapping[str, Any] | None = None,
        set: Mapping[str, Any] | None = None,
        keep: str | Iterable[str] | None = None,
        reuse: str | Iterable[str] = (),
        output: PathName | None = None,
        force: bool = False,
        resume: bool = False,
        mended: str | Iterable[str] = (),
        shard: tuple[int, int] | None = None,
        events: int | None = None,
        event_ids: int | Iterable[int] | None = None,
        delay: float | None = None,
        on_error: Literal["stop", "skip"] = "stop",
        device: Literal["auto", "cpu", "gpu"] = "auto",
        gpu: int = 0,
        threads: int | None = None,
        streams: int | None = None,
        batch: int | None = None,
        memory: int | str | None = None,
    ) -> None:
        if feed is not None and input is not None:
            raise UsageError("give input or feed, not both; conditions names a feed's detector")
        if feed is None and isinstance(conditions, Mapping):
            raise UsageError("conditions as arrays go with a feed; with an input, give their path")
        if feed is not None and (resume or shard is not None):
            raise UsageError("a feed can be read only once, so it cannot be sharded or resumed")
        counts = {"threads": threads, "streams": streams, "batch": batch}
        options = _settings.new_options(
            inputs=None if input is None else c_texts(_settings.paths(input)),
            joined=None if join is None else c_texts(_settings.paths(join, "join")),
            delay=0 if delay is None else _settings.seconds("delay", delay),
            output=None if output is None else c_text(output),
            keep=None if keep is None else c_texts(_settings.labels(keep)),
            overwrite=force,
            resume=resume,
            mended=c_texts(_settings.labels(mended)),
            reuse=c_texts(_settings.labels(reuse)),
            skip_failed_events=_settings.choice("on_error", on_error, ("stop", "skip")),
            device=_settings.choice("device", device, _abi.DEVICES),
            gpu=number("gpu", gpu, 0),
            memory=0 if memory is None else _settings.size(memory),
            **{name: number(name, n, 1) for name, n in counts.items() if n is not None},
        )
        if events is not None:
            options.max_events = number("events", events, 0, 2**63)
        if event_ids is not None:
            options.event_ids = ids = _settings.event_ids(event_ids)
            options.n_event_ids = len(ids)
        if feed is None and conditions is not None and not isinstance(conditions, Mapping):
            options.conditions = c_text(conditions)
        if shard is not None:
            options.shard, options.n_shards = _settings.shard(shard)
        self._loader = Loader()
        changes = _settings.module_assignments(modules, self._loader) + _settings.assignments(set)

        self._source: Source | None = None
        self._feeder: Feeder | None = None
        self._fed_batches = FedBatches()
        if feed is not None:
            fed = self._prepare_feed(chain, changes, feed, conditions, delay)
            changes += [*_REPLACE_READER, *_settings.assignments({"reuse": fed})]
            if conditions is not None and not isinstance(conditions, Mapping):
                options.side_inputs = c_texts(_settings.with_neighbours(conditions))
        open_job = partial(_open, chain, changes, options, self._source, self._loader)
        self._start(Driver(open_job, self._source))
        report = self.report
        self._fed_batches.learn_of_job(self.conditions, report["read"])
        if unfinished := report["unfinished_input"]:
            warnings.warn(f"{unfinished} is unfinished: it may lack events", stacklevel=2)

    def _prepare_feed(
        self,
        chain: PathName,
        changes: list[str],
        feed: Any,
        conditions: PathName | Mapping[str, Any] | None,
        delay: float | None,
    ) -> list[str]:
        """Returns the labels that are given as arrays. They replace the modules that make them."""
        given, path = (conditions, None) if isinstance(conditions, Mapping) else ({}, conditions)
        plan = ChainPlan(chain, changes, path, self._loader)
        tables = condition_tables(plan, {**plan.conditions(), **given})
        items = Feed(plan, feed, tables, self._fed_batches)
        first = items.first()
        self._source = Source(first, items.conditions, items.may_pause and delay != math.inf)
        self._feeder = Feeder(items, self._source.answers)
        if self._source.may_pause:
            self._feeder.serve(self._source.requests)
        return [*first.tables, *given, *items.fed_conditions]

    def _start(self, driver: Driver) -> None:
        self._driver = driver
        self._is_complete = self._is_closed = False
        self._in_use = threading.Lock()
        weakref.finalize(self, driver.abandon).atexit = False
        try:
            driver.start()
            self._conditions: Mapping[str, Product] = MappingProxyType(self._receive())
        except BaseException:
            driver.stop()
            raise

    @property
    def conditions(self) -> Mapping[str, Product]:
        """The geometry, field and other such tables as the job opens, by label. If they change,
        each batch has its own."""
        return self._conditions

    @property
    def report(self) -> dict[str, Any]:
        """The totals over the batches so far, under the names that --report gives them."""
        return self._driver.report()

    def _receive(self) -> Any:
        """The driver's next result, or None at a good end."""
        while (message := self._driver.receive()) is FeedState.MORE and self._feeder:
            self._feeder.answer()
        if not isinstance(message, Ended):
            return message
        if message.error is None:
            self._is_complete = True
            return None
        if self._feeder and self._feeder.error and BROKEN_OFF in str(message.error):
            raise self._feeder.error
        raise message.error

    def __next__(self) -> Batch:
        if self._is_complete:
            raise StopIteration
        if self._is_closed:
            raise UsageError("the job was closed before its end")
        if self._in_use.locked():
            raise UsageError("the job is already being asked for a batch")
        with self._in_use:
            try:
                self._driver.request_batch()
                batch: Batch | None = self._receive()
            except BaseException:
                self._is_closed = True
                self._driver.stop()
                raise
        if batch is None:
            raise StopIteration
        return batch

    def finish(self) -> dict[str, Any]:
        """Runs to the end, which completes the output, and returns the report."""
        for _ in self:
            pass
        return self.report

    def close(self) -> None:
        """Stops the job, from any thread. Arrays stay valid, and an unfinished output stays as
        FILE.partial."""
        self._is_closed = True
        self._driver.stop()
        error: Error | None
        error, self._driver.closing_error = self._driver.closing_error, None
        if error:
            raise error

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
