"""A child process and its channel. A frozen child never blocks its parent."""

import os
import pickle
import signal
import subprocess
import sys
import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from multiprocessing import Pipe
from queue import SimpleQueue
from typing import NamedTuple

from streamrec.backoff import ExponentialBackoff
from streamrec.daemon import launcher
from streamrec.daemon.messages import Channel, Failure
from streamrec.errors import StreamrecError

EXIT_TIMEOUT_SECONDS = 2.0

type Program = Callable[[Channel], None] | str
"""A module-level function, or its "module:function" name if the parent must not import it."""


class ChildCallbacks(NamedTuple):
    """Both run on another thread. `on_exit` gets the exit reason, after the last message."""

    on_message: Callable[[bytes], None]
    on_exit: Callable[[str], None]


class ChildProcess:
    """Calls `program` in a new process, with the child's end of the channel.

    Linux kills the child when the thread that created it ends, so that thread must outlive it.
    """

    machine: str | None = None

    def __init__(self, program: Program, callbacks: ChildCallbacks) -> None:
        if not isinstance(program, str):
            program = f"{program.__module__}:{program.__qualname__}"
        self._channel, child_channel = Pipe()
        command = [sys.executable, "-P", "-m", launcher.__name__]
        with child_channel:
            self._process = subprocess.Popen(
                [*command, program, str(child_channel.fileno()), str(os.getpid())],
                stdin=subprocess.DEVNULL,
                pass_fds=[child_channel.fileno()],
                process_group=0,  # only the parent gets Ctrl-C, and it stops its children
            )
        self._send_queue: SimpleQueue[bytes | None] = SimpleQueue()
        self._writer = threading.Thread(target=self._write_messages, daemon=True)
        self._writer.start()
        threading.Thread(target=self._read_messages, args=[callbacks], daemon=True).start()

    def send(self, message: bytes) -> None:
        self._send_queue.put(message)

    def kill(self) -> None:
        self._process.kill()

    def _write_messages(self) -> None:
        with suppress(OSError):  # the reader thread reports the exit
            while (message := self._send_queue.get()) is not None:
                self._channel.send_bytes(message)
                del message  # it may hold the whole gallery

    def _read_messages(self, callbacks: ChildCallbacks) -> None:
        with suppress(EOFError, OSError):
            while True:
                callbacks.on_message(self._channel.recv_bytes())
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(EXIT_TIMEOUT_SECONDS)
        self.kill()
        callbacks.on_exit(_format_exit_reason(self._process.wait()))
        self._send_queue.put(None)
        self._writer.join()
        self._channel.close()


def submit_to_child(program: Program, request: bytes) -> tuple[ChildProcess, Future[None]]:
    """Start `program`, and send it `request`.

    The future succeeds if the program replies None, and raises StreamrecError if it fails or
    exits first.
    """
    outcome: Future[None] = Future()
    outcome.set_running_or_notify_cancel()

    def set_outcome(failure: Failure | None) -> None:
        if outcome.done():
            return
        if failure:
            outcome.set_exception(StreamrecError(failure.reason))
        else:
            outcome.set_result(None)

    callbacks = ChildCallbacks(
        on_message=lambda message: set_outcome(pickle.loads(message)),
        on_exit=lambda exit_reason: set_outcome(Failure(f"A child process {exit_reason}.")),
    )
    child = ChildProcess(program, callbacks)
    child.send(request)
    return child, outcome


def run_in_child(program: Program, request: bytes) -> None:
    """`submit_to_child`, and wait for the outcome."""
    _, outcome = submit_to_child(program, request)
    outcome.result()


def create_restart_backoff() -> ExponentialBackoff:
    return ExponentialBackoff(
        initial_seconds=0.25,
        max_seconds=15.0,
        reset_after_seconds=60.0,
        is_first_retry_immediate=True,
    )


def _format_exit_reason(return_code: int) -> str:
    if return_code < 0:
        return f"died of signal {-return_code} ({signal.strsignal(-return_code)})"
    return f"exited with status {return_code}"
