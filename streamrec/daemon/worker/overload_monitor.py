"""Detects whether a camera's worker keeps up with its frames."""

import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from statistics import median_low
from typing import NamedTuple

from streamrec.daemon.messages import CameraHealth


@dataclass(frozen=True, kw_only=True)
class OverloadParameters:
    window_size: int = 5
    """Measurements in the sliding window. A worker takes one each second."""
    busy_worker_load: float = 0.7
    """Dropped frames count as overload only above this load (0 to 1). An idle worker drops frames
    too, when the network delivers them in bursts."""
    max_dropped_fraction: float = 0.2
    """Of the frames that arrived within the window."""
    max_lag_seconds: float = 1.0
    """For the window's median delay from a frame's arrival to its events, at any load."""
    min_fps_interval_seconds: float = 1.0
    """Lower bound on the divisor of the frame rate, which is near 0 at the first measurement."""


DEFAULT_OVERLOAD_PARAMETERS = OverloadParameters()


class _Measurement(NamedTuple):
    time: float
    frame_count: int
    dropped_frame_count: int
    lag_seconds: float


class OverloadMonitor:
    """Evaluates a sliding window, so that a single burst of frames is not reported as overload."""

    def __init__(
        self,
        parameters: OverloadParameters = DEFAULT_OVERLOAD_PARAMETERS,
        get_time: Callable[[], float] = time.monotonic,
    ) -> None:
        self._parameters = parameters
        self._get_time = get_time
        self._window = deque([_Measurement(get_time(), 0, 0, 0.0)], maxlen=parameters.window_size)

    def measure_health(
        self, frame_count: int, dropped_frame_count: int, lag_seconds: float, worker_load: float
    ) -> CameraHealth:
        """Both counts are totals since the monitor was created. `worker_load` is from 0 to 1."""
        parameters, oldest, now = self._parameters, self._window[0], self._get_time()
        self._window.append(_Measurement(now, frame_count, dropped_frame_count, lag_seconds))
        processed_count = frame_count - oldest.frame_count
        dropped_count = dropped_frame_count - oldest.dropped_frame_count
        median_lag_seconds = median_low(measurement.lag_seconds for measurement in self._window)
        is_starved = (
            worker_load > parameters.busy_worker_load
            and dropped_count > parameters.max_dropped_fraction * (processed_count + dropped_count)
        )
        return CameraHealth(
            frame_count=frame_count,
            dropped_frame_count=dropped_frame_count,
            fps=processed_count / max(now - oldest.time, parameters.min_fps_interval_seconds),
            lag_seconds=median_lag_seconds,
            is_overloaded=is_starved or median_lag_seconds > parameters.max_lag_seconds,
        )
