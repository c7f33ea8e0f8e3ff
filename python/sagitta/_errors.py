class Error(Exception):
    """The work failed: bad data, or a fault while running. A command then exits with status 1."""

    __module__ = "sagitta"


class UsageError(Error, ValueError):
    """Bad usage or a bad chain. A command then exits with status 2."""

    __module__ = "sagitta"
