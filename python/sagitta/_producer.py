"""The base class of producers that are written in Python. See doc/python-producers.md."""

from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass
from types import MappingProxyType

from numpy.typing import DTypeLike


@dataclass(frozen=True)
class Column:
    """A column of a producer's output, for when its type alone does not say enough.

    `counted_by` makes it a list, and names the uint32 column that has each row's length.
    `refers_to` makes it an index of rows in the same event, and names the port that has them.
    """

    __module__ = "sagitta"

    dtype: DTypeLike
    _: KW_ONLY
    unit: str = ""
    description: str = ""
    counted_by: str = ""
    refers_to: str = ""


class Producer:
    """A module of a chain. A subclass sets the attributes below, and defines these methods:

    - `produce(self, PORT, ...)` gets a batch of each input as a Product. It returns a dict that has
      an array for each column, and "offsets", which split the rows by event.
    - `produce_gpu(self, PORT, ...)` is optional. It does the same with arrays on the GPU, which it
      gets and returns through DLPack.

    A method with the argument `source_ids` also gets the input's number for each event.
    """

    __module__ = "sagitta"

    inputs: Mapping[str, str] = MappingProxyType({})
    """The schema of each port. A port reads the label of its own name, unless the chain sets it."""

    columns: Mapping[str, DTypeLike | Column] = MappingProxyType({})
    """The output's columns."""

    schema: str = ""
    """The output's schema, such as "candidates", if plugins are to read the output."""

    rows_of: str = ""
    """The port whose rows the output matches one for one. The result then needs no "offsets"."""

    is_thread_safe: bool = False
    """Whether several batches may be in the methods at once."""
