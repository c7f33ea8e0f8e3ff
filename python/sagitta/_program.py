"""Runs the `sagitta` program inside this interpreter, for a chain that has Python modules."""

import ctypes
import io
import os
import signal
import sys

from ._library import PROGRAM_LIBRARY, SONAME, c_texts, library
from ._loader import Loader


def run_program(library_folder: str, command_line: list[str]) -> int:
    """The program itself calls this, with the folder of its own libraries."""
    os.environ["SAGITTA_LIBRARY"] = os.path.join(library_folder, SONAME)
    library()
    # The program handles signals itself, and expects to find them as they are without Python.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(line_buffering=True)  # a producer's prints precede the summary
    program = ctypes.CDLL(os.path.join(library_folder, PROGRAM_LIBRARY))
    loader, words = Loader(), c_texts(command_line)
    return int(program.run_in_python(words, loader.callback))
