"""The daemon's log: one line per record on stderr, with repeated messages rate-limited."""

import logging
import os
import threading

RATE_LIMIT_WINDOW_SECONDS = 60.0
MAX_REPEATS_PER_WINDOW = 4  # so that a camera that goes down twice is also logged as up twice
MAX_TRACKED_MESSAGES = 1000
MAX_EXCEPTION_LENGTH = 300


class RateLimitFilter(logging.Filter):
    """Limits the repeats of a message. Its first record in the next window counts those dropped."""

    def __init__(self) -> None:
        super().__init__()
        self._windows: dict[str, tuple[float, int]] = {}
        """Each message's window start and record count, least recently logged first."""
        self._lock = threading.Lock()

    def filter(self, record: logging.LogRecord) -> bool:
        message = record.getMessage()
        with self._lock:
            window_start, record_count = self._windows.pop(message, (record.created, 0))
            suppressed_count = 0
            if not 0 <= record.created - window_start < RATE_LIMIT_WINDOW_SECONDS:
                suppressed_count = record_count - MAX_REPEATS_PER_WINDOW
                window_start, record_count = record.created, 0
            self._windows[message] = window_start, record_count + 1
            if len(self._windows) > MAX_TRACKED_MESSAGES:
                del self._windows[next(iter(self._windows))]
        if suppressed_count > 0:
            record.msg, record.args = f"{message} (and {suppressed_count} more like it)", None
        elif record_count + 1 == MAX_REPEATS_PER_WINDOW:
            record.msg, record.args = f"{message} (more like it are held back for now)", None
        return record_count < MAX_REPEATS_PER_WINDOW


def configure_logging() -> None:
    handler = logging.StreamHandler()
    handler.addFilter(RateLimitFilter())
    time_format = "" if "JOURNAL_STREAM" in os.environ else "%(asctime)s "  # systemd adds its own
    logging.basicConfig(
        format=f"{time_format}%(levelname)s %(message)s",
        datefmt="%Y-%m-%d %H:%M:%S",
        handlers=[handler],
    )
    logging.getLogger("streamrec").setLevel(logging.INFO)
    logging.raiseExceptions = False  # the log may be on a full disk


def format_exception_line(error: BaseException) -> str:
    return " ".join(f"{type(error).__name__}: {error}".split())[:MAX_EXCEPTION_LENGTH]
