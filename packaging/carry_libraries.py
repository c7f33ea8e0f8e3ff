"""Makes a wheel carry the libraries that it needs, and their licences. For Debian or Ubuntu.

Usage: python3 packaging/carry_libraries.py WHEEL OUTPUT_FOLDER    (./bootstrap wheel calls it)
"""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from importlib.resources import files
from pathlib import Path

# Auditwheel expects every system to have these, but a minimal one does not.
NOT_EVERYWHERE = ("libglib-", "libgobject-", "libgthread-")


def tool(*words: str | Path) -> None:
    subprocess.run([sys.executable, "-m", *words], check=True)


def expect_less_of_the_system() -> None:
    """Auditwheel has no option for this, so it edits the copy in bootstrap's own environment."""
    path = Path(str(files("auditwheel.policy") / "manylinux-policy.json"))
    policies = json.loads(path.read_text())
    for policy in policies:
        names = policy["lib_whitelist"]
        policy["lib_whitelist"] = [name for name in names if not name.startswith(NOT_EVERYWHERE)]
    path.write_text(json.dumps(policies))


def is_elf(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(4) == b"\x7fELF"


def rename_symbols(tree: Path) -> None:
    """Auditwheel renames only files. That is not enough beside ROOT, which makes the symbols of all
    loaded libraries global, so that h5py would call our HDF5, or we would call h5py's."""
    command = ["nm", "--dynamic", "--defined-only", *map(str, tree.glob("*.libs/*"))]
    # The type A marks the name of a version.
    names = re.findall(r"(?m)^\w+ [^A] ([^@\n]+)", subprocess.check_output(command, text=True))
    table = tree.with_name("symbols")
    table.write_text("".join(f"{name} sagitta_{name}\n" for name in sorted(set(names))))
    binaries = [path for path in tree.rglob("*") if path.is_file() and is_elf(path)]
    subprocess.run(["patchelf", "--rename-dynamic-symbols", table, *binaries], check=True)


def ask_dpkg(*words: str) -> str:
    return subprocess.check_output(["dpkg-query", *words], text=True)


def add_licences(tree: Path) -> None:
    """Those of the libraries' packages, and of CUDA's runtime, which is linked in."""
    (info,) = tree.glob("*.dist-info")
    folder = info / "licenses/carried"
    shutil.copytree("/usr/share/common-licenses", folder / "common-licenses")
    # Auditwheel has put a checksum into each name.
    names = [re.sub(r"-[0-9a-f]{8}\.", ".", path.name) for path in tree.glob("*.libs/*")]
    owners = ask_dpkg("--search", *(f"*-linux-gnu/{name}" for name in names))
    packages = sorted({line.split(":")[0] for line in owners.splitlines()})
    for name in packages:
        shutil.copy(f"/usr/share/doc/{name}/copyright", folder / name)
    command = "apt-get source ${source:Package}=${source:Version}\n"
    commands = ask_dpkg("--show", "--showformat", command, *packages)
    (folder / "SOURCES").write_text(f"These commands fetch the libraries' sources:\n\n{commands}")
    if b"libcuda.so" in next(tree.glob("**/libsagitta.so.1")).read_bytes():
        toolkit = Path(shutil.which(os.environ.get("NVCC", "nvcc")) or "").resolve().parents[1]
        licence = Path(os.environ.get("CUDA_LICENCE", toolkit / "EULA.txt"))
        if not licence.is_file():
            sys.exit(f"There is no {licence}; set CUDA_LICENCE to the licence of CUDA's runtime.")
        shutil.copy(licence, folder / "cuda-runtime")


def main(wheel: str, output: str) -> None:
    expect_less_of_the_system()
    with tempfile.TemporaryDirectory() as work:
        tool("auditwheel", "repair", "--wheel-dir", work, wheel)
        tool("wheel", "unpack", "--dest", f"{work}/tree", *Path(work).glob("*.whl"))
        (tree,) = Path(work, "tree").iterdir()
        rename_symbols(tree)
        add_licences(tree)
        Path(output).mkdir(exist_ok=True)
        tool("wheel", "pack", "--dest-dir", output, tree)


if __name__ == "__main__":
    main(*sys.argv[1:])
