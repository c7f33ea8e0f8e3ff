"""Prints the public names of the Python package, and the flags of its commands."""

import inspect
import re
import subprocess
import sys

import sagitta


def names():
    with sagitta.Job(
        "demo", events=1, device="cpu", set={"particles.pileup": 0}, keep="tracks"
    ) as job:
        batch = next(job)
    yield from (f"name {name}" for name in sagitta.__all__)
    yield from (f"keyword {name}" for name in inspect.signature(sagitta.Job).parameters)
    yield from (f"report {key}" for key in job.report)
    for value in (job, batch, batch["tracks"]):
        yield from (
            f"member {type(value).__name__}.{name}" for name in dir(value) if name[0] != "_"
        )
    for command in ("export", "plot", "display"):
        text = subprocess.check_output(
            [sys.executable, "-m", "sagitta", command, "--help"], text=True
        )
        yield from (
            f"flag {command} {flag}" for flag in re.findall(r"^  (--[a-z-]+)", text, re.MULTILINE)
        )


print("\n".join(sorted(set(names()))))
