"""The entry point of the daemon's child processes: `launcher PROGRAM CHANNEL_FD PARENT_PID`."""

import ctypes
import logging
import os
import resource
import signal
import sys
from contextlib import suppress
from multiprocessing.connection import Connection
from pkgutil import resolve_name

from streamrec.daemon.logs import configure_logging, format_exception_line
from streamrec.daemon.messages import Failure
from streamrec.errors import StreamrecError

PR_SET_PDEATHSIG = 1

log = logging.getLogger("streamrec.daemon")


def _run_program(program: str, channel: Connection) -> int:
    """Return the exit status."""
    try:
        resolve_name(program)(channel)
    except EOFError, BrokenPipeError, ConnectionResetError:
        return 1  # the parent has exited
    except StreamrecError as error:
        failure = Failure(str(error))
    except Exception as error:
        log.exception("%s failed.", program)
        failure = Failure(format_exception_line(error))
    else:
        return 0
    with suppress(OSError):
        channel.send(failure)
    return 1


def _set_parent_death_signal(parent_pid: int) -> None:
    """A process that hangs in native code cannot detect its parent's exit by itself."""
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGKILL)
    if os.getppid() != parent_pid:
        sys.exit(1)


if __name__ == "__main__":
    program_name, channel_fd, parent_pid = sys.argv[1:]
    _set_parent_death_signal(int(parent_pid))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # a dump would hold faces and passwords
    os.set_inheritable(int(channel_fd), False)
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    configure_logging()
    # Interpreter shutdown would wait for threads that are blocked on their cameras.
    os._exit(_run_program(program_name, Connection(int(channel_fd))))
