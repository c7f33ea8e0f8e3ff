"""Lets a producer's file import others from its folder."""

import ast
import importlib
import sys
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path

from ._errors import UsageError


def _imported_names(file: Path) -> Iterator[str]:
    for node in ast.walk(ast.parse(file.read_bytes(), file)):
        if isinstance(node, ast.Import):
            yield from (alias.name.partition(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
            yield node.module.partition(".")[0]


def _check_imports(file: Path, folder: Path, seen: set[str]) -> None:
    for name in set(_imported_names(file)) - seen:
        seen.add(name)
        for own in filter(Path.is_file, (folder / name / "__init__.py", folder / f"{name}.py")):
            spec = find_spec(name)
            found = Path(spec.origin) if spec and spec.origin else own
            if found.resolve() != own.resolve():
                raise UsageError(f"`import {name}` would give {found}, and not {own}; rename one")
            _check_imports(own, folder, seen)
            break


def allow_imports(file: Path) -> None:
    """A process has one module of each name, so this refuses a neighbour that another would hide."""
    if str(file.parent) not in sys.path:
        sys.path.append(str(file.parent))
    importlib.invalidate_caches()
    _check_imports(file, file.parent, set())
