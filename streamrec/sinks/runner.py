"""Feeds a sink from a cursor: every event at least once and in order, across outages."""

import logging
import time
from collections.abc import Callable
from contextlib import closing
from typing import NoReturn, Protocol

from streamrec.backoff import ExponentialBackoff
from streamrec.wire import Event, Expired, Reset, Subscriber

log = logging.getLogger(__name__)

POLL_INTERVAL_SECONDS = 0.1
MIN_RETRY_DELAY_SECONDS = 0.5
MAX_RETRY_DELAY_SECONDS = 2.0
BACKOFF_RESET_SECONDS = 60.0


class SinkUnavailableError(Exception):
    """The destination is unreachable. The runner closes the sink, and opens a new one."""


class MessageRejectedError(Exception):
    """The destination rejected a message. The runner keeps the sink open, and retries the event."""


class Sink(Protocol):
    """An open connection to a destination.

    Opening it, `send_event` and `poll` may raise SinkUnavailableError. A failure that needs an
    operator, such as a wrong password, is a StreamrecError, and stops the runner.
    """

    def send_event(self, event: Event) -> None:
        """Return once the destination has accepted `event`, or raise MessageRejectedError."""

    def poll(self) -> None:
        """Do periodic work. Called after each event, and every POLL_INTERVAL_SECONDS when idle."""

    def close(self) -> None: ...


def create_retry_backoff() -> ExponentialBackoff:
    return ExponentialBackoff(
        MIN_RETRY_DELAY_SECONDS, MAX_RETRY_DELAY_SECONDS, BACKOFF_RESET_SECONDS
    )


def run_sink(open_sink: Callable[[], Sink], subscribe: Callable[[], Subscriber]) -> NoReturn:
    """Run until interrupted. `subscribe` must return a Subscriber that has a `cursor_file`.

    A retry reads the event from the journal again, and never reuses the copy in memory, because
    the person may have been forgotten in the meantime.
    """
    backoff = create_retry_backoff()
    while True:
        subscribe().close()  # report a bad address, key or cursor file even if the sink is down
        try:
            with closing(open_sink()) as sink:
                _forward_with_retries(sink, subscribe)
        except SinkUnavailableError as error:
            log.warning("%s", error)
            time.sleep(backoff.record_failure(time.monotonic()))


def _forward_with_retries(sink: Sink, subscribe: Callable[[], Subscriber]) -> NoReturn:
    backoff = create_retry_backoff()
    while True:
        try:
            with subscribe() as subscriber:  # an exception leaves the cursor before the event
                _forward_events(sink, subscriber)
        except MessageRejectedError as error:
            log.error("%s", error)
            backoff.record_failure(time.monotonic())
        while not backoff.is_due(time.monotonic()):
            sink.poll()
            time.sleep(POLL_INTERVAL_SECONDS)


def _forward_events(sink: Sink, subscriber: Subscriber) -> NoReturn:
    while True:
        if event := subscriber.receive(POLL_INTERVAL_SECONDS):
            if isinstance(event, Expired | Reset):
                log.warning("%s", event)
            sink.send_event(event)
        sink.poll()
