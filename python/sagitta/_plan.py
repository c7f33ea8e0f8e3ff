"""Finds the schemas and conditions that a feed needs, by opening its chain without running it."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import cached_property

from . import _abi
from ._batch import Product, copy_conditions
from ._catalogue import installed_schemas
from ._errors import UsageError
from ._library import c_text, c_texts, exception, library, text
from ._loader import Loader
from ._schema import Schema, from_c
from ._settings import PathName, is_event_file, new_options, open_chain


class ChainPlan:
    def __init__(
        self, chain: PathName, changes: list[str], detector: PathName | None, loader: Loader
    ) -> None:
        self._loader = loader
        self._chain, self._detector = chain, detector
        self._changes = [*changes, 'filter=""', 'paths=""']
        self._found: dict[str, Schema] = {}

    @contextmanager
    def _open(self, keep: list[str], path: PathName | None) -> Iterator[_abi.SgReport]:
        options = new_options(
            mode=_abi.SG_MODE_PLAN,
            inputs=None if path is None else c_texts([path]),
            # This refuses a file with several intervals.
            conditions=c_text(path) if path is not None and is_event_file(path) else None,
            keep=c_texts(keep),
            device=_abi.DEVICES.index("cpu"),
        )
        error = _abi.SgError()
        with open_chain(self._chain, self._changes, self._loader) as chain:
            job = library().sg_job_open(chain, options, error)
        if not job:
            raise exception(error)
        try:
            yield library().sg_job_report(job).contents
        finally:
            library().sg_job_close(job)

    def conditions(self) -> dict[str, Product]:
        """The conditions that the chain's reader finds at the detector's path, or without one."""
        with self._open([], self._detector) as report:
            return copy_conditions(report)

    @cached_property
    def _installed(self) -> dict[str, Schema]:
        return installed_schemas()

    def _made(self, label: str) -> Schema | None:
        """The schema of `label` if the chain makes it. Its indices name labels, not ports."""
        with suppress(UsageError), self._open([label], None) as report:
            for product in (
                *report.products[: report.n_kept],
                *report.conditions[: report.n_conditions],
            ):
                if text(product.contents.label) == label:
                    schema = from_c(product.contents.schema.contents)
                    # A port that takes any product tells nothing of it.
                    return None if schema.name == "any" else schema
        return None

    def schema(self, label: str) -> Schema:
        """The schema of the chain's product `label`, or else the installed schema of that name."""
        if label not in self._found:
            made = self._made(label)
            whole = self._installed.get(made.name if made else label, made)
            if whole is None:
                raise UsageError(
                    f"{label!r} is neither a product of the chain nor the name of a schema; "
                    "`sagitta inspect` lists those"
                )
            whole = whole if not made or whole.includes(made) else made
            columns = whole.columns | made.columns if made else whole.columns
            self._found[label] = replace(whole, columns=columns)
        return self._found[label]
