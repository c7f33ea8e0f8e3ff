"""Makes a plugin for each module of a chain that has the key `python`."""

import ctypes
import difflib
import hashlib
import importlib
import inspect
import json
import os
import pickle
import re
import sys
import threading
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from types import ModuleType
from typing import Any

from . import _abi
from ._catalogue import installed_schemas
from ._errors import UsageError
from ._neighbours import allow_imports
from ._plugin import ProducerPlugin, describe_exception
from ._ports import CHAIN_KEYS, Ports
from ._producer import Producer
from ._schema import Schema


@dataclass(frozen=True)
class _Setting:
    """As SgPythonLoader in <sagitta/sagitta.h> describes it."""

    name: str
    place: str
    folder: str
    content: Any

    @property
    def members(self) -> dict[str, "_Setting"]:
        return {member[0]: _Setting(*member) for member in self.content["keys"]}

    @property
    def value(self) -> Any:
        if isinstance(self.content, dict):
            return {name: member.value for name, member in self.members.items()}
        if isinstance(self.content, list):
            return [_Setting(*element).value for element in self.content]
        if isinstance(self.content, int) and abs(self.content) >= 2**53:
            raise _MisplacedError(
                self, "a chain cannot hold a whole number of 2^53 or more exactly; give it as text"
            )
        return self.content


@dataclass(frozen=True)
class _Made:
    producer: Producer
    checksum: str  # of its code, for the accounts of its products
    files: list[str]  # the constructor's arguments that name files


class _MisplacedError(UsageError):
    """A fault of one setting, and not of the module as a whole."""

    def __init__(self, setting: _Setting, problem: str) -> None:
        super().__init__(problem)
        self.setting = setting


def _checksum(*parts: bytes) -> str:
    return hashlib.sha256(b"".join(parts)).hexdigest()[:16]


@cache
def _file_of(kind: type) -> bytes:
    """Read only once, since editing it does not change a class that is already imported."""
    path = getattr(sys.modules.get(kind.__module__), "__file__", None)
    return Path(path).read_bytes() if path and os.path.isfile(path) else b""


def _source_of(kind: type) -> bytes:
    """Its file, or for a class that was typed into a notebook, the code of its methods."""
    if source := _file_of(kind):
        return source
    codes = (method.__code__ for _, method in inspect.getmembers(kind, inspect.isfunction))
    return b"".join(
        code.co_code + repr([c for c in code.co_consts if not inspect.iscode(c)]).encode()
        for code in codes
    )


def _state_of(producer: Producer) -> Iterable[bytes]:
    for name, value in vars(producer).items():
        try:
            yield name.encode() + pickle.dumps(value)
        except Exception:  # noqa: BLE001 - a lock or an open file, which has no state to compare
            yield name.encode()


def _refuse_unknown(settings: Mapping[str, _Setting], known: list[str], owner: str) -> None:
    for name, setting in settings.items():
        if name not in known:
            near = difflib.get_close_matches(name, known, 1)
            advice = f"did you mean '{near[0]}'?" if near else f"it has {', '.join(known)}"
            raise _MisplacedError(setting, f"{owner} has no key '{name}'; {advice}")


def _construct(kind: type[Producer], checksum: str, settings: Mapping[str, _Setting]) -> _Made:
    signature = inspect.signature(kind)
    named = {n: p for n, p in signature.parameters.items() if p.kind != p.VAR_KEYWORD}
    not_arguments = [*kind.inputs, *CHAIN_KEYS]
    if len(named) == len(signature.parameters):
        _refuse_unknown(settings, [*named, *not_arguments], kind.__name__)
    arguments = {name: s.value for name, s in settings.items() if name not in not_arguments}
    files = [
        name
        for name, value in arguments.items()
        if name in named and isinstance(value, str) and "Path" in str(named[name].annotation)
    ]
    for name in files:
        arguments[name] = Path(settings[name].folder, arguments[name]).absolute()
    try:
        signature.bind(**arguments)
    except TypeError as error:
        raise UsageError(f"{kind.__name__} is {error}") from None
    return _Made(kind(**arguments), checksum, files)


class Loader:
    """Serves one command or one Job, and must outlast the library's jobs. Each file is run once,
    and each producer is constructed once, however often the chain is opened."""

    def __init__(self) -> None:
        self.callback = _abi.SgPythonLoader(self._load)
        self._objects: dict[str, _Made] = {}  # by the value of the key `python`
        self._constructed: dict[str, _Made] = {}  # by the module's label and settings
        self._files: dict[str, tuple[ModuleType, str]] = {}
        self._locks: dict[int, threading.Lock] = {}  # by the id of a producer
        self._plugins: list[ProducerPlugin] = []

    def add_object(self, label: str, producer: Producer) -> str:
        """Returns the value of the key `python` that stands for the producer."""
        name = f"<{type(producer).__name__} object {label}>"
        checksum = _checksum(_source_of(type(producer)), *_state_of(producer))
        self._objects[name] = _Made(producer, checksum, [])
        return name

    @cached_property
    def _schemas(self) -> dict[str, Schema]:
        return installed_schemas()

    def _run_file(self, path: str) -> tuple[ModuleType, str]:
        """Not through import, which would keep the first version of a file that is being edited."""
        if path not in self._files:
            try:
                source = Path(path).read_bytes()
            except OSError as error:
                raise UsageError(f"cannot read {path}: {error.strerror}") from None
            module = ModuleType(f"sagitta_file_{Path(path).stem}")
            module.__file__ = path
            sys.modules[module.__name__] = module
            allow_imports(Path(path))
            exec(compile(source, path, "exec", dont_inherit=True), vars(module))  # noqa: S102
            self._files[path] = module, _checksum(source)
        return self._files[path]

    def _find_class(self, python: _Setting) -> tuple[type[Producer], str]:
        """Also returns the checksum of its file."""
        where, _, name = python.value.rpartition(":")
        if python.value.startswith("<"):
            raise UsageError(f"{python.value} exists only in the program that gave it to a Job")
        if where.endswith(".py"):
            module, checksum = self._run_file(os.path.abspath(os.path.join(python.folder, where)))
        elif re.fullmatch(r"\w+(\.\w+)*", where):
            module, checksum = importlib.import_module(where), ""
        else:
            raise UsageError(
                f'python takes "FILE.py:CLASS" or "MODULE:CLASS", not "{python.value}"'
            )
        producers = {
            key: kind
            for key, kind in vars(module).items()
            if isinstance(kind, type) and issubclass(kind, Producer) and kind is not Producer
        }
        if name not in producers:
            others = f"; it has {', '.join(producers)}" if producers else ""
            raise UsageError(f"{where} has no subclass of sagitta.Producer named '{name}'{others}")
        return producers[name], checksum or _checksum(_source_of(producers[name]))

    def _producer(self, module: _Setting) -> _Made:
        settings = module.members
        if made := self._objects.get(settings["python"].value):
            _refuse_unknown(settings, [*made.producer.inputs, *CHAIN_KEYS], "a producer object")
            return made
        key = repr((module.name, [(n, s.value) for n, s in settings.items() if n != "device"]))
        if key not in self._constructed:
            self._constructed[key] = _construct(*self._find_class(settings["python"]), settings)
        return self._constructed[key]

    def _load(self, settings: bytes, error: Any) -> int | None:
        module = _Setting(*json.loads(settings.decode(errors="surrogateescape")))
        try:
            made = self._producer(module)
            ports = Ports(made.producer, self._schemas, module.value)
            lock = self._locks.setdefault(id(made.producer), threading.Lock())
            plugin = ProducerPlugin(made.producer, ports, made.checksum, made.files, lock)
        except BaseException as fault:  # noqa: BLE001 - ctypes would print it, and go on
            at = fault.setting if isinstance(fault, _MisplacedError) else module.members["python"]
            message = f"{at.place}: module '{module.name}': {describe_exception(fault)}"
            error[0].status = _abi.SG_INVALID
            room = _abi.SgError.message.size - 1
            error[0].message = message.encode(errors="backslashreplace")[:room]
            return None
        self._plugins.append(plugin)
        return ctypes.addressof(plugin.table)
