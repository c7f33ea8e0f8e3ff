"""Sagitta reconstructs particle collisions with chains of plugins."""

from ._errors import Error, UsageError
from ._version import VERSION

__all__ = ["Error", "UsageError"]
__version__ = VERSION
