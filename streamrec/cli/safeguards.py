"""Safeguards for commands that change the stores irreversibly: a prompt, and signal handling."""

import signal
import sys

import click

from streamrec.cli.output import escape_unprintable
from streamrec.errors import StreamrecError

TERMINATION_SIGNALS = signal.SIGTERM, signal.SIGHUP, signal.SIGINT

yes_option = click.option(
    "-y", "--yes", "is_confirmed", is_flag=True, help="Do not ask for confirmation."
)


def require_confirmation(question: str) -> None:
    try:
        is_confirmed = click.confirm(escape_unprintable(question), err=True)
    except click.Abort:  # end of input, or Ctrl-C
        is_confirmed = False
    if not is_confirmed:
        raise StreamrecError("Nothing was changed. To skip the confirmation, pass --yes.")


def exit_on_termination() -> None:
    """Unwind the stack on a termination signal, so that context managers remove their files."""

    def handle_signal(signal_number: int, _frame: object) -> None:
        ignore_termination()  # a second signal must not interrupt the clean-up
        sys.exit(128 + signal_number)

    for signal_number in TERMINATION_SIGNALS:
        if signal.getsignal(signal_number) != signal.SIG_IGN:  # nohup ignores SIGHUP
            signal.signal(signal_number, handle_signal)


def ignore_termination() -> None:
    for signal_number in TERMINATION_SIGNALS:
        signal.signal(signal_number, signal.SIG_IGN)
