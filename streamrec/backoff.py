"""Delays between retries."""

import math
import random


class ExponentialBackoff:
    """A delay that starts at `initial_seconds` and doubles with each failure, to `max_seconds`.

    It resets after an attempt that lasted over `reset_after_seconds`. `jitter` is the largest
    fraction by which a delay is randomly shortened. `now` is always in monotonic seconds.
    """

    def __init__(
        self,
        initial_seconds: float,
        max_seconds: float,
        reset_after_seconds: float = math.inf,
        *,
        jitter: float = 0.0,
        is_first_retry_immediate: bool = False,
    ) -> None:
        self._initial_seconds = initial_seconds
        self._max_seconds = max_seconds
        self._reset_after_seconds = reset_after_seconds
        self._jitter = jitter
        self._first_delay_seconds = 0.0 if is_first_retry_immediate else initial_seconds
        self.reset()

    def reset(self) -> None:
        self._next_delay_seconds = self._first_delay_seconds
        self._retry_at = -math.inf

    def record_failure(self, now: float) -> float:
        """Return the delay before the next attempt, in seconds."""
        if now - self._retry_at > self._reset_after_seconds:
            self.reset()
        delay_seconds = self._next_delay_seconds * random.uniform(1 - self._jitter, 1)
        self._next_delay_seconds = min(
            2 * self._next_delay_seconds or self._initial_seconds, self._max_seconds
        )
        self._retry_at = now + delay_seconds
        return delay_seconds

    def is_due(self, now: float) -> bool:
        return now >= self._retry_at
