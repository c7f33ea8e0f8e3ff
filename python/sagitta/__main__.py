"""What the `sagitta` program hands over to Python: three commands, which need no C library, and
any other command whose chain has Python modules."""

import importlib
import signal
import sys
from types import FrameType

from ._errors import Error, UsageError
from ._program import run_program
from ._version import VERSION

COMMANDS = ("export", "plot", "display")
USAGE = "usage: sagitta export|plot|display ...; each has a --help"
_STOPS = (signal.SIGTERM, signal.SIGHUP, signal.SIGUSR1, signal.SIGUSR2, signal.SIGXCPU)


def _leave(number: int, _frame: FrameType | None) -> None:
    """Unwinds the stack, so that an unfinished output is removed."""
    raise SystemExit(128 + number)


def _dispatch(arguments: list[str]) -> int:
    if arguments[:1] == ["--host"] and len(arguments) > 2:
        return run_program(arguments[1], arguments[2:])
    for number in _STOPS:
        if signal.getsignal(number) == signal.SIG_DFL:  # under nohup, SIGHUP stays ignored
            signal.signal(number, _leave)
    if arguments in (["--help"], ["-h"]):
        print(USAGE)
        return 0
    if arguments == ["--version"]:
        print(f"sagitta {VERSION}")
        return 0
    if not arguments or arguments[0] not in COMMANDS:
        raise UsageError(USAGE)
    return int(importlib.import_module(f"sagitta.{arguments[0]}").main(arguments[1:]))


def main() -> int:
    try:
        return _dispatch(sys.argv[1:])
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    except (Error, OSError, MemoryError) as error:
        print(f"sagitta: {str(error) or 'out of memory'}", file=sys.stderr)
        return 2 if isinstance(error, UsageError) else 1


if __name__ == "__main__":
    sys.exit(main())
