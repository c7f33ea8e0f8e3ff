"""What pip runs to build the distribution sagitta-reco; see pyproject.toml."""

import os
import platform
import shlex
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface
from hatchling.metadata.plugin.interface import MetadataHookInterface


class Requirements(MetadataHookInterface):
    """Those of the Python package, which states them."""

    def update(self, metadata: dict[str, Any]) -> None:
        package = tomllib.loads(Path(self.root, "python/pyproject.toml").read_text())["project"]
        metadata.update({key: package[key] for key in ("requires-python", "dependencies")})


class Installation(BuildHookInterface):
    """Puts a whole installation, which can be moved, inside the Python package."""

    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if version == "editable":
            sys.exit("To work on Sagitta, use ./bootstrap build and pip install -e ./python")
        build = Path(self.root, os.environ.get("BUILD_DIR", "build-pip"))
        prefix = build / "prefix"
        shutil.rmtree(prefix, ignore_errors=True)
        options = ["CFLAGS=-O3", "LDFLAGS=-s", *shlex.split(os.environ.get("SAGITTA_OPTIONS", ""))]
        command = ["bash", f"{self.root}/bootstrap", "install", str(prefix), *options]
        settings = {"BUILD_DIR": str(build), "INSTALL_PACKAGES": "no"}
        if subprocess.run(command, env=os.environ | settings, check=False).returncode:
            sys.exit("Sagitta could not be built; the cause is above.")

        # A wheel holds no links, so the library keeps one name, and the linker is told of it.
        library = prefix / "lib/libsagitta.so.1"
        library.resolve().replace(library)
        (prefix / "lib/libsagitta.so").unlink()
        (prefix / "lib/libsagitta.so").write_text(f"INPUT({library.name})\n")
        shutil.rmtree(prefix / "lib/sagitta/python")

        build_data["force_include"][str(prefix)] = "sagitta/_installation"
        build_data["pure_python"] = False
        build_data["tag"] = f"py3-none-linux_{platform.machine()}"
