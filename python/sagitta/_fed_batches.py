"""Which conditions the batches of other jobs bring to a feed."""

from collections.abc import Collection, Mapping

from ._batch import Batch, Product, same_rows
from ._errors import UsageError


def _has_met_a_detector(batch: Batch) -> bool:
    return any(p._schema.name not in ("particles", "collisions") for p in batch.values())


class FedBatches:
    """A batch gives a condition only where it differs from the batch before, so that a table which
    the user gave in its place lasts until then."""

    def __init__(self) -> None:
        self._latest: Mapping[str, Product] | None = None
        self._brought: set[str] = set()  # by the first batch, and by nothing else
        self._of_job: Mapping[str, Product] = {}
        self._read: Collection[str] = ()

    def learn_of_job(self, conditions: Mapping[str, Product], read: Collection[str]) -> None:
        self._of_job, self._read = conditions, read

    def forget(self, labels: Collection[str]) -> None:
        """Lets the next batch give these again."""
        if self._latest and labels:
            self._latest = {n: table for n, table in self._latest.items() if n not in labels}

    def _check_same_labels(
        self, batch: Batch, given: Collection[str], place: str, first: str
    ) -> None:
        advice = "run them separately, or give it in conditions"
        if lacking := self._brought.intersection(self._read) - batch.conditions.keys():
            raise UsageError(f"{place} lacks the {min(lacking)} that {first} has; {advice}")
        for label, table in batch.conditions.items():
            is_made_by_chain = label in self._of_job and label not in given
            if is_made_by_chain and not same_rows(table, self._of_job[label]):
                raise UsageError(
                    f"{place} has another {label} than the chain, and {first} has none; {advice}"
                )

    def new_conditions(
        self, batch: Batch, given: Collection[str], place: str, first: str
    ) -> dict[str, Product]:
        """`given` are the conditions that the feed has so far. `first` is the place of its first
        item with events, or empty if that is this batch, which then also adds those it lacks."""
        if batch.conditions is self._latest:
            return {}
        if _has_met_a_detector(batch):
            if not first:
                self._brought = set(batch.conditions).difference(given)
            self._check_same_labels(batch, given, place, first)
        earlier = batch._opening_conditions if self._latest is None else self._latest
        self._latest = batch.conditions
        return {
            label: table
            for label, table in batch.conditions.items()
            if (
                not same_rows(table, earlier.get(label))
                if label in given
                else label in self._brought
            )
        }
