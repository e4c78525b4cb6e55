"""A thread that reads one camera, reconnects after errors, and publishes the newest frame."""

import dataclasses
import logging
import os
import sys
import threading
import time
import traceback
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass

from streamrec.backoff import ExponentialBackoff
from streamrec.config import CameraSettings
from streamrec.imaging.frame import Frame
from streamrec.sources import Source, SourceError, open_source, redact_url
from streamrec.sources.activity import ActivityGetter
from streamrec.sources.parameters import (
    DEFAULT_CAPTURE_PARAMETERS,
    DEFAULT_GATE_PARAMETERS,
    CaptureParameters,
    DecodeGateParameters,
)

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class CaptureConnected:
    """Frames follow. Their stream time is unrelated to that of earlier frames."""


@dataclass(frozen=True)
class CaptureDisconnected:
    """The source has failed, or keeps failing with a new `reason`."""

    reason: str


@dataclass(frozen=True)
class CaptureFinished:
    """The recording has ended. No message follows."""


type CaptureStatus = CaptureConnected | CaptureDisconnected | CaptureFinished
type CaptureMessage = Frame | CaptureStatus


class CaptureThread:
    """Starts on construction, and calls `notify` from its own thread for each queued message."""

    def __init__(
        self,
        settings: CameraSettings,
        get_activity: ActivityGetter | None,
        notify: Callable[[], None],
        parameters: CaptureParameters = DEFAULT_CAPTURE_PARAMETERS,
        gate_parameters: DecodeGateParameters = DEFAULT_GATE_PARAMETERS,
    ) -> None:
        self.published_frame_count = 0
        self._settings = settings
        self._get_activity = get_activity
        self._notify = notify
        self._parameters = parameters
        self._gate_parameters = gate_parameters
        self._source: Source | None = None
        self._messages: deque[CaptureMessage] = deque()
        self._status: CaptureStatus | None = None
        self._condition = threading.Condition()
        self._is_stopped = False
        self._has_played_recording = False
        self._dropped_frame_count = 0
        self._queue_delay_seconds = 0.0
        self._last_publish_time = self._last_attempt_time = time.monotonic()
        self._thread = threading.Thread(target=self._run, name="capture", daemon=True)
        self._thread.start()

    def poll_message(self) -> CaptureMessage | None:
        """Return the oldest message. A frame that is not polled in time is replaced by the next."""
        with self._condition:
            if not self._messages:
                return None
            self._queue_delay_seconds = time.monotonic() - self._last_publish_time
            self._condition.notify_all()
            return self._messages.popleft()

    def stop(self, timeout_seconds: float = 0.0) -> None:
        """End the thread at its next packet or read timeout, and join it for `timeout_seconds`."""
        with self._condition:
            self._is_stopped = True
            self._condition.notify_all()
        if source := self._source:
            source.interrupt_reading()
        self._thread.join(timeout_seconds)

    @property
    def dropped_frame_count(self) -> int:
        """Frames at the configured `fps` that were replaced or skipped because of overload."""
        source = self._source
        return self._dropped_frame_count + (self._count_skipped_frames(source) if source else 0)

    @property
    def lag_seconds(self) -> float:
        """The delay between a frame's arrival and its return from `poll_message`."""
        source = self._source
        return source.lag_seconds + self._queue_delay_seconds if source else 0.0

    @property
    def is_decoding_suspended(self) -> bool:
        source = self._source
        return source is not None and source.is_decoding_suspended

    @property
    def last_progress_time(self) -> float:
        """Monotonic time of the last packet, published frame or connection attempt."""
        if source := self._source:
            return max(source.last_progress_time, self._last_publish_time)
        return self._last_attempt_time

    def _run(self) -> None:
        parameters = self._parameters
        if sys.platform == "linux":  # on other systems, niceness applies to the whole process
            os.nice(parameters.thread_niceness)
        backoff = ExponentialBackoff(
            parameters.initial_retry_delay_seconds,
            parameters.max_retry_delay_seconds,
            parameters.retry_reset_seconds,
            jitter=parameters.retry_jitter,
        )
        while not self._is_stopped:
            try:
                self._capture_until_end()
            except SourceError as error:
                self._publish_status(CaptureDisconnected(str(error)))
                if self._has_played_recording and not self._settings.loop:
                    break  # a retry would repeat the recording's events
            except Exception as error:  # its message may contain a password, so omit it
                log.debug("".join(traceback.format_tb(error.__traceback__)))
                url, error_type = redact_url(self._settings.url), type(error).__name__
                self._publish_status(
                    CaptureDisconnected(f"Reading {url} failed with {error_type}.")
                )
            else:
                break
            self._sleep_unless_stopped(backoff.record_failure(time.monotonic()))
        self._publish_status(CaptureFinished())

    def _capture_until_end(self) -> None:
        end_time = self._capture_once(0.0)
        while self._settings.loop and not self._is_stopped:
            end_time = self._capture_once(end_time)

    def _capture_once(self, start_time: float) -> float:
        """Publish the source's frames with stream times from `start_time`. Return the end time."""
        self._last_attempt_time = time.monotonic()
        with open_source(
            self._settings,
            self._get_activity,
            is_paced=True,
            capture_parameters=self._parameters,
            gate_parameters=self._gate_parameters,
        ) as source:
            self._source, stream_time = source, start_time
            if self._is_stopped:
                source.interrupt_reading()
            try:
                for frame in source.read_frames():
                    stream_time = start_time + frame.timestamp.stream_time
                    frame.timestamp = dataclasses.replace(frame.timestamp, stream_time=stream_time)
                    self._has_played_recording = not source.is_live
                    self._publish_status(CaptureConnected())
                    self._publish_frame(frame, source)
            finally:
                self._last_attempt_time = time.monotonic()
                self._source = None
                self._dropped_frame_count += self._count_skipped_frames(source)
        last_frame_seconds = 1 / source.frame_rate
        self._sleep_unless_stopped(last_frame_seconds)
        return stream_time + last_frame_seconds

    def _publish_status(self, status: CaptureStatus) -> None:
        if status != self._status and not self._is_stopped:
            self._status = status
            with self._condition:
                self._messages.append(status)
            self._notify()

    def _publish_frame(self, frame: Frame, source: Source) -> None:
        with self._condition:
            if self._messages and isinstance(self._messages[-1], Frame):
                self._messages.pop()
                self._dropped_frame_count += 1
            self._messages.append(frame)
            self._last_publish_time = time.monotonic()
            self.published_frame_count += 1
        self._notify()
        # Replayed frames come in a burst, and would replace each other without this wait.
        if source.is_replaying and source.lag_seconds < self._parameters.max_replay_lag_seconds:
            with self._condition:
                self._condition.wait_for(lambda: self._is_stopped or not self._messages)

    def _sleep_unless_stopped(self, seconds: float) -> None:
        with self._condition:
            self._condition.wait_for(lambda: self._is_stopped, seconds)

    def _count_skipped_frames(self, source: Source) -> int:
        """Convert the source's count from its native frame rate to the configured `fps`."""
        return round(source.skipped_frame_count * min(1.0, self._settings.fps / source.frame_rate))
