"""Serialises the daemon's status as Prometheus metrics. They name cameras, and never people."""

import asyncio
import logging
import sys
from collections.abc import Callable, Coroutine, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from prometheus_client import CollectorRegistry, ProcessCollector, start_http_server
from prometheus_client.core import CounterMetricFamily as Counter
from prometheus_client.core import GaugeMetricFamily as Gauge
from prometheus_client.core import Metric
from prometheus_client.registry import Collector

from streamrec.config.daemon import MetricsSettings
from streamrec.daemon.status import CameraStatus, DaemonStatus
from streamrec.errors import StreamrecError

STATUS_TIMEOUT_SECONDS = 5.0

log = logging.getLogger(__name__)

type MetricClass = type[Counter] | type[Gauge]
type MetricDefinition[Source] = tuple[MetricClass, str, str, Callable[[Source], float]]
"""The class, the name after `streamrec_`, the description, and the value's getter."""

DAEMON_METRICS: list[MetricDefinition[DaemonStatus]] = [
    (Gauge, "healthy", "1 if the daemon is healthy.", lambda status: status.is_healthy),
    (Gauge, "problems", "Problems in `streamrec status`.", lambda status: len(status.problems)),
    (Gauge, "people", "People enrolled.", lambda status: status.person_count),
    (Counter, "worker_restarts", "Crashes and hangs.", lambda status: status.worker_restart_count),
]
CAMERA_METRICS: list[MetricDefinition[CameraStatus]] = [
    (Gauge, "camera_up", "1 while frames arrive.", lambda camera: camera.state == "up"),
    (Gauge, "camera_overloaded", "1 while overloaded.", lambda camera: camera.is_overloaded),
    (Gauge, "camera_lag_seconds", "How long frames wait.", lambda camera: camera.lag_seconds),
    (Gauge, "camera_tracks", "Open tracks.", lambda camera: camera.open_track_count),
    (Counter, "camera_frames", "Frames processed.", lambda camera: camera.frame_count),
    (
        Counter,
        "camera_dropped_frames",
        "Frames dropped because of overload.",
        lambda camera: camera.dropped_frame_count,
    ),
]


class StatusCollector(Collector):
    def __init__(self, get_status: Callable[[], DaemonStatus]) -> None:
        self._get_status = get_status

    def collect(self) -> Iterator[Metric]:
        try:
            status = self._get_status()
        except TimeoutError:
            yield Gauge("streamrec_healthy", "The daemon is too busy to answer.", value=0)
            return
        for metric_class, name, description, get_daemon_value in DAEMON_METRICS:
            yield metric_class(f"streamrec_{name}", description, value=get_daemon_value(status))
        for metric_class, name, description, get_camera_value in CAMERA_METRICS:
            values = {camera.name: get_camera_value(camera) for camera in status.cameras}
            yield _build_labelled_metric(metric_class, name, description, "camera", values)
        loads = {worker.name: worker.load for worker in status.workers}
        yield _build_labelled_metric(Gauge, "worker_load", "Busy time fraction.", "worker", loads)
        counts = status.event_counts
        yield _build_labelled_metric(Counter, "events", "Events published.", "type", counts)


@contextmanager
def serve_metrics(
    settings: MetricsSettings, get_status: Callable[[], Coroutine[Any, Any, DaemonStatus]]
) -> Iterator[None]:
    """The server has its own threads, so it can report a blocked event loop."""
    loop = asyncio.get_running_loop()

    def wait_for_status() -> DaemonStatus:
        return asyncio.run_coroutine_threadsafe(get_status(), loop).result(STATUS_TIMEOUT_SECONDS)

    registry = CollectorRegistry()
    registry.register(StatusCollector(wait_for_status))
    ProcessCollector(registry=registry)
    address = settings.address
    try:
        server, _ = start_http_server(address.port, address.host.strip("[]"), registry)
    except OSError as error:
        raise StreamrecError(
            f"Cannot serve metrics on {settings.bind}: {error.strerror}."
        ) from None
    server.handle_error = _log_request_error  # type: ignore[method-assign]
    with server:
        try:
            yield
        finally:
            server.shutdown()


def _log_request_error(request: object, client_address: object) -> None:
    """Replaces socketserver's handler, which prints a traceback when a client disconnects."""
    if not isinstance(sys.exception(), OSError):
        log.exception("A request for metrics failed.")


def _build_labelled_metric(
    metric_class: MetricClass, name: str, description: str, label: str, values: Mapping[str, float]
) -> Metric:
    metric = metric_class(f"streamrec_{name}", description, labels=[label])
    for label_value, value in values.items():
        metric.add_metric([label_value], value)
    return metric
