import ctypes
import re
import subprocess
from pathlib import Path

import pytest
import sagitta
from sagitta import _abi, _library

TOP = Path(__file__).parents[2]
STRUCTS = {
    name: value
    for name, value in vars(_abi).items()
    if name.startswith("Sg") and issubclass(value, ctypes.Structure)
}


def test_the_structs_and_constants_are_those_of_the_headers(tmp_path):
    facts = [f"{name} == {value}" for name, value in vars(_abi).items() if name.startswith("SG_")]
    facts += [f"SG_DEVICE_{name.upper()} == {i}" for i, name in enumerate(_abi.DEVICES)]
    for number, code in enumerate(_abi.TYPES[1:], 1):
        family = {"u": "UINT", "i": "INT", "f": "FLOAT"}[code[0]]
        facts.append(f"SG_{family}{8 * int(code[1])} == {number}")
    for name, struct in STRUCTS.items():
        facts.append(f"sizeof({name}) == {ctypes.sizeof(struct)}")
        for field, kind in struct._fields_:
            member = f"(({name} *)0)->{field}"
            facts.append(f"offsetof({name}, {field}) == {getattr(struct, field).offset}")
            facts.append(f"sizeof({member}) == {ctypes.sizeof(kind)}")
            facts.append(
                f"_Generic({member}, double: 1, default: 0) == {kind is ctypes.c_double:d}"
            )
    facts += [f"sizeof(&{function})" for function in _abi.FUNCTIONS]
    lines = [f"#include <sagitta/{header}.h>" for header in ("columns", "sagitta")]
    lines += [f'_Static_assert({f}, "{f}");' for f in facts]
    (tmp_path / "facts.c").write_text("\n".join(lines))
    command = ["cc", "-std=c11", "-fsyntax-only", f"-I{TOP}/core/include", tmp_path / "facts.c"]
    subprocess.run(command, check=True)


def test_the_versions_are_those_of_the_build():
    assert f"AC_INIT([sagitta], [{sagitta.__version__}]" in (TOP / "configure.ac").read_text()
    current, age = re.search(
        r"-version-info (\d+):\d+:(\d+)", (TOP / "core/core.am").read_text()
    ).groups()
    assert _library.SONAME == f"libsagitta.so.{int(current) - int(age)}"


def load():
    return _library.library.__wrapped__()


def test_the_library_is_found_beside_the_program_or_the_interpreter(program, tmp_path, monkeypatch):
    monkeypatch.delenv("SAGITTA_LIBRARY", raising=False)
    prefix = program.resolve().parents[1]
    (tmp_path / "sagitta").symlink_to(program)
    monkeypatch.setenv("PATH", str(tmp_path))
    assert Path(load()._name).is_relative_to(prefix)
    monkeypatch.setenv("PATH", "")
    monkeypatch.setattr("sys.prefix", str(prefix))
    assert Path(load()._name).is_relative_to(prefix)


def test_a_missing_library_gets_advice(tmp_path, monkeypatch):
    monkeypatch.setenv("SAGITTA_LIBRARY", str(tmp_path / "none.so"))
    with pytest.raises(sagitta.Error, match="none.so.*bootstrap install.*SAGITTA_LIBRARY"):
        load()


def test_a_library_of_another_release_is_refused(monkeypatch):
    monkeypatch.setattr(_library, "VERSION", "99.1.0")
    with pytest.raises(sagitta.Error, match=f"99.1.0, but .* is of {sagitta.__version__}"):
        load()


def test_a_later_library_serves_and_an_earlier_one_does_not(monkeypatch):
    monkeypatch.setattr(_library, "VERSION", "1.2.3")
    versions = ("1.1.9", "1.2.0", "1.10.0", "2.2.3")
    assert [_library._serves(version) for version in versions] == [False, True, True, False]
