"""Sagitta reconstructs particle collisions with chains of plugins.

import sagitta

with sagitta.Job("demo", events=3, set={"particles.pileup": 20}) as job:
    for batch in job:
        print(batch["tracks"]["pt"])
"""

from ._batch import Batch, Product
from ._errors import Error, UsageError
from ._job import Job
from ._producer import Column, Producer
from ._version import VERSION as _VERSION

__all__ = ["Batch", "Column", "Error", "Job", "Producer", "Product", "UsageError"]
__version__ = _VERSION
