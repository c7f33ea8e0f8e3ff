"""The command `sagitta` of a wheel. It becomes the C program, which lies inside the package.

This module lies outside the package, whose import of numpy takes longer than many a job."""

import os
import signal
import sys
from importlib.util import find_spec


def main() -> None:
    package = find_spec("sagitta")
    assert package and package.origin
    program = os.path.join(os.path.dirname(package.origin), "_installation", "bin", "sagitta")
    if not os.path.exists(program):
        sys.exit(
            f"sagitta: there is no {program}. If another package `sagitta` hides that of "
            "sagitta-reco, take it off PYTHONPATH; otherwise install sagitta-reco again."
        )

    # The program hands some commands to `sagitta-python`, and must find that of this environment.
    scripts = os.path.dirname(os.path.realpath(sys.argv[0]))
    os.environ["PATH"] = os.pathsep.join([scripts, *os.get_exec_path()])

    # Without /proc, as in a bare chroot, the loader cannot tell where the program's library lies.
    os.environ["LD_ORIGIN_PATH"] = os.path.dirname(program)

    # Python ignores these two, and the program would inherit that.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
    os.execv(program, [program, *sys.argv[1:]])
