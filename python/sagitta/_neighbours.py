"""Lets a producer's file import others from its folder."""

import ast
import importlib
import sys
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path

from ._errors import UsageError


def _imported_names(file: Path, package: tuple[str, ...]) -> Iterator[tuple[str, ...]]:
    """Each as its parts. The last part may be no module, but a name within one."""
    try:
        tree = ast.parse(file.read_bytes())
    except SyntaxError:  # which running or importing it will report
        return
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (tuple(alias.name.split(".")) for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            start = package[: len(package) + 1 - node.level] if node.level else ()
            module = node.module.split(".") if node.module else []
            yield from ((*start, *module, alias.name) for alias in node.names)


def _check_imports(file: Path, folder: Path, seen: set[Path]) -> None:
    for parts in _imported_names(file, file.parent.relative_to(folder).parts):
        for count in range(1, len(parts) + 1):
            name, stem = ".".join(parts[:count]), folder.joinpath(*parts[:count])
            own = next(filter(Path.is_file, (stem / "__init__.py", stem.with_suffix(".py"))), None)
            if own is None or own in seen:
                continue
            seen.add(own)
            spec = find_spec(name)
            if spec and spec.origin and Path(spec.origin).resolve() != own.resolve():
                raise UsageError(
                    f"`import {name}` would give {spec.origin}, and not {own}; rename one"
                )
            _check_imports(own, folder, seen)


def allow_imports(file: Path) -> None:
    """A process has one module of each name, so this refuses a neighbour that another would hide."""
    if str(file.parent) not in sys.path:
        sys.path.append(str(file.parent))
    importlib.invalidate_caches()
    _check_imports(file, file.parent, set())
