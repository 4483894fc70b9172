"""The command line: arguments in, exit status out."""

import io
import os
import signal
import sys
from collections.abc import Sequence

from cyclopts import CycloptsError

from iocpsim.errors import InputError, WorkerLost
from iocpsim.present.words.text import printable

from .commands import app

_RESUME = "Unless --no-cache was given, the same command resumes where this one stopped."


def main(arguments: Sequence[str] | None = None) -> int:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")  # a cp1252 console lacks most of Unicode
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that workers are stopped too
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # its threads would only spin
    status = 0
    try:
        status = app(arguments, exit_on_error=False, print_error=False)
        sys.stdout.flush()
    except CycloptsError as error:
        return _fail(f"{error}\nSee `iocpsim --help`.", 2)
    except InputError as error:
        return _fail(str(error), 2)
    except WorkerLost as error:
        return _fail(f"Stopped: {error}. {_RESUME}", 1)
    except KeyboardInterrupt:
        return _fail(f"Interrupted. {_RESUME}", 130)
    except BrokenPipeError:  # its reader, such as `head`, has seen enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    return status or 0


def _fail(message: str, status: int) -> int:
    print(printable(message), file=sys.stderr)
    return status
