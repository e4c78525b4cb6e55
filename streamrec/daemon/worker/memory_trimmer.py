"""Periodically returns freed memory to the OS, so that a worker's resident size stays flat."""

import ctypes
import gc
import time

TRIM_INTERVAL_SECONDS = 10.0

_libc = ctypes.CDLL(None)


class MemoryTrimmer:
    """Create it after libraries and models load: it excludes existing objects from collection."""

    def __init__(self) -> None:
        gc.collect()
        gc.freeze()
        self._next_trim_at = 0.0

    def trim_if_due(self) -> None:
        if time.monotonic() >= self._next_trim_at:
            self._next_trim_at = time.monotonic() + TRIM_INTERVAL_SECONDS
            # Automatic collection counts objects, not bytes, so it frees cycles of frames late.
            gc.collect()
            if hasattr(_libc, "malloc_trim"):  # glibc retains freed memory in per-thread arenas
                _libc.malloc_trim(0)
