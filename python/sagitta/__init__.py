"""Sagitta reconstructs particle collisions with chains of plugins.

import sagitta

with sagitta.Job("demo", events=3, set={"particles.pileup": 20}) as job:
    for batch in job:
        print(batch["tracks"]["pt"])
"""

from ._batch import Batch, Product
from ._errors import Error, UsageError
from ._job import Job
from ._version import VERSION as _VERSION

__all__ = ["Batch", "Error", "Job", "Product", "UsageError"]
__version__ = _VERSION
