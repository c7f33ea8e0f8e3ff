"""Checks that the folders depend on each other one way, as doc/architecture.md says.

Usage, from the top of the tree: python3 tools/check_layers.py
"""

import os
import re
import sys
from collections.abc import Iterator
from pathlib import Path

PUBLIC = ["core/include", "schemas", "kernels", "kernels/team.h"]


def in_order(top: str, parts: str, base: list[str]) -> dict[str, list[str]]:
    """Lets each part use those before it, and the base."""
    names = [f"{top}/{part}" for part in parts.split()]
    return {name: base + names[:index] for index, name in enumerate(names)}


CORE = in_order(
    "core/src",
    "installation.? error.? sized.? text.? "
    "chain store graph io run report.? resume options.? job.?",
    ["core/include"],
)
PHYSICS = in_order(
    "kernels/physics",
    "pixel fit kalman seeding vertex calorimeter simulation",
    ["kernels"],
)
SHARED = in_order(
    "plugins", "lib conditions/lib simulation/lib tracking/lib io/lib", [*PUBLIC, *PHYSICS]
)
# What each part may include, besides its own files. The first match counts.
MAY_USE = {
    **PHYSICS,
    "kernels/team": ["core/include", "kernels"],
    "kernels/team.h": ["kernels/team"],
    "kernels": [],
    "core/include": ["kernels"],
    **CORE,
    "schemas": ["core/include"],
    "cli/adapt": [*PUBLIC, "cli", "kernels/physics/kalman"],
    "cli": ["core/include", "schemas"],
    "examples/*": PUBLIC,
    **SHARED,
    # These show that the installed headers are enough for a real producer.
    "plugins/analysis/lib": PUBLIC,
    "plugins/analysis/*": [*PUBLIC, "plugins/analysis/lib"],
    "plugins/*/*": [*PUBLIC, *PHYSICS, *SHARED],
}
# Libraries that only some folders may see.
LIBRARIES = {
    r"hdf5\.h|H5\w+\.h": ["plugins/io"],
    r"libconfig\.h": ["core/src/chain"],
    r"(glib|gio)\b.*": ["core/src", "cli", "plugins"],
}
INCLUDE = re.compile(r'^\s*#\s*include\s*([<"])([^>"]+)', re.MULTILINE)


def room_of(path: Path) -> tuple[str, str] | None:
    """The rule that covers a file, and the folder that the rule stands for."""
    for rule in MAY_USE:
        folder = Path(*path.parts[: len(Path(rule).parts)])
        if folder.match(rule):
            return rule, str(folder) if "*" in rule else rule
    return None


def resolve(source: Path, quote: str, name: str) -> Path | None:
    """The file of this tree that an #include means, if any."""
    places = [source.parent / name] if quote == '"' else []
    places += [Path(top, name) for top in (".", "core/include", "core/src")]
    places += [Path(name.removeprefix("sagitta/"))]
    return next((Path(os.path.normpath(place)) for place in places if place.is_file()), None)


def faults_of(source: Path) -> Iterator[str]:
    own = room_of(source)
    if own is None:
        yield f"{source}: no rule covers this folder"
        return
    for quote, name in INCLUDE.findall(source.read_text()):
        target = resolve(source, quote, name)
        if target is not None:
            room = room_of(target)
            if room is None or room[1] not in [own[1], *MAY_USE[own[0]]]:
                yield f"{source}: {own[1]} may not include {target}"
        for pattern, users in LIBRARIES.items():
            if re.fullmatch(pattern, name) and not any(map(source.is_relative_to, users)):
                yield f"{source}: {own[1]} may not use <{name}>"


def main() -> int:
    sources = [
        path
        for top in sorted({Path(rule).parts[0] for rule in MAY_USE})
        for path in sorted(Path(top).rglob("*"))
        if path.suffix in {".c", ".h", ".cu", ".cuh"}
    ]
    faults = [fault for source in sources for fault in faults_of(source)]
    print("\n".join(faults), end="\n" * bool(faults))
    return bool(faults) or not sources


if __name__ == "__main__":
    sys.exit(main())
