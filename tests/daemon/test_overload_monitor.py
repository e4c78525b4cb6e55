import itertools

import pytest

from streamrec.daemon.worker.overload_monitor import OverloadMonitor, OverloadParameters

WINDOW_SIZE = OverloadParameters().window_size


def create_monitor(interval_seconds=1.0, **parameters):
    """The monitor's clock advances by `interval_seconds` for each measurement."""
    clock = itertools.count(100.0, interval_seconds)
    return OverloadMonitor(OverloadParameters(**parameters), clock.__next__)


def measure_lags(monitor, lags):
    return [monitor.measure_health(0, 0, lag_seconds, 0.0).is_overloaded for lag_seconds in lags]


@pytest.mark.parametrize(
    ("dropped_frame_count", "worker_load", "is_overloaded"),
    [(0, 1.0, False), (20, 1.0, False), (21, 1.0, True), (21, 0.71, True), (90, 0.7, False)],
)
def test_dropped_frames_are_overload_only_on_a_busy_worker(
    dropped_frame_count, worker_load, is_overloaded
):
    frame_count = 100 - dropped_frame_count
    health = create_monitor().measure_health(frame_count, dropped_frame_count, 0.0, worker_load)
    assert health.is_overloaded == is_overloaded
    assert (health.frame_count, health.dropped_frame_count) == (frame_count, dropped_frame_count)


def test_overload_ends_when_the_dropped_frames_leave_the_window():
    monitor = create_monitor()
    flags = [
        monitor.measure_health(10 * second, 50, 0.0, 1.0).is_overloaded
        for second in range(1, WINDOW_SIZE + 2)
    ]
    assert flags == [True] * WINDOW_SIZE + [False]


def test_lag_spike_is_not_overload():
    assert not any(measure_lags(create_monitor(), [0.1, 0.1, 30.0, 0.1, 0.1]))


def test_lag_in_most_of_the_window_is_overload_even_on_an_idle_worker():
    monitor = create_monitor()
    measure_lags(monitor, [0.1] * WINDOW_SIZE)
    flags = measure_lags(monitor, [2.0, 2.0, 2.0, 0.1, 0.1, 0.1])
    assert flags == [False, False, True, True, True, False]


def test_fps_is_the_mean_over_the_window():
    monitor = create_monitor(window_size=2)
    rates = [monitor.measure_health(count, 0, 0.0, 0.0).fps for count in (10, 40, 50, 50, 50)]
    assert rates == [10, 20, 20, 5, 0]


def test_early_first_measurement_does_not_inflate_fps():
    assert create_monitor(interval_seconds=0.001).measure_health(3, 0, 0.0, 0.0).fps == 3


def test_thresholds_come_from_the_parameters():
    assert measure_lags(create_monitor(window_size=1, max_lag_seconds=3), [3, 4]) == [False, True]
    monitor = create_monitor(busy_worker_load=0.1, max_dropped_fraction=0.0)
    assert monitor.measure_health(99, 1, 0.0, 0.2).is_overloaded
