import threading
from contextlib import contextmanager

import cv2

from streamrec.config import CameraSettings
from streamrec.imaging.frame import Frame
from streamrec.sources.capture_thread import (
    CaptureConnected,
    CaptureDisconnected,
    CaptureFinished,
    CaptureThread,
)
from streamrec.sources.parameters import DEFAULT_CAPTURE_PARAMETERS, CaptureParameters
from tests.sources.helpers import (
    X265_OPTIONS,
    encode_codec_change,
    encode_video,
    get_stream_times,
    make_gradient,
    make_scrolling_images,
)
from tests.support import find_free_port, wait_until


@contextmanager
def run_capture(url, parameters=DEFAULT_CAPTURE_PARAMETERS, **options):
    capture = CaptureThread(CameraSettings(url=str(url), **options), None, lambda: None, parameters)
    try:
        yield capture
    finally:
        capture.stop(timeout_seconds=60)
    assert "capture" not in {thread.name for thread in threading.enumerate()}


def wait_for_message(capture):
    return wait_until(capture.poll_message)


def wait_for_status(capture):
    while isinstance(message := wait_for_message(capture), Frame):
        pass
    return message


def test_reconnects_after_late_start_server_restart_and_codec_change(tmp_path, rtsp_server):
    with run_capture(rtsp_server.get_url()) as capture:
        assert "no stream at that path" in wait_for_message(capture).reason
        rtsp_server.publish(encode_video(tmp_path / "a.mp4", make_scrolling_images(1)))
        assert wait_for_message(capture) == CaptureConnected()
        assert wait_for_message(capture).bounds.width == 160

        rtsp_server.restart()
        assert isinstance(wait_for_status(capture), CaptureDisconnected)
        wait_until(lambda: capture.poll_message() == CaptureConnected())

        images = make_scrolling_images(1, 320)
        rtsp_server.publish(encode_video(tmp_path / "b.mp4", images, "libx265", X265_OPTIONS))
        assert isinstance(wait_for_status(capture), CaptureDisconnected)
        wait_until(lambda: capture.poll_message() == CaptureConnected())
        assert wait_for_message(capture).bounds.width == 320


def test_repeated_error_is_reported_once():
    with run_capture(f"rtsp://viewer:hunter2@127.0.0.1:{find_free_port()}/camera") as capture:
        assert "hunter2" not in wait_for_message(capture).reason
        for _ in range(2):
            attempt_time = capture.last_progress_time
            wait_until(lambda attempt_time=attempt_time: capture.last_progress_time > attempt_time)
        assert capture.poll_message() is None


def test_only_newest_frame_is_queued(tmp_path):
    with run_capture(encode_video(tmp_path / "a.mp4", make_scrolling_images(1))) as capture:
        wait_until(lambda: capture.published_frame_count == 10)
        assert capture.poll_message() == CaptureConnected()
        assert capture.poll_message().timestamp.position == 0.92
        assert wait_for_message(capture) == CaptureFinished()
        assert capture.dropped_frame_count == 9


def test_stream_time_continues_across_loops(tmp_path):
    for index in range(2):
        cv2.imwrite(str(tmp_path / f"{index}.png"), make_gradient())
    with run_capture(tmp_path, loop=True) as capture:
        assert wait_for_message(capture) == CaptureConnected()
        frames = [wait_for_message(capture) for _ in range(5)]
    assert get_stream_times(frames) == sorted(set(get_stream_times(frames)))
    assert frames[-1].timestamp.stream_time > 0.79
    assert {frame.timestamp.position for frame in frames} <= {0, 0.2}


def test_failed_recording_is_not_retried(tmp_path):
    path = encode_codec_change(tmp_path / "both.ts", 1, 1)
    with run_capture(path, CaptureParameters(max_decode_failures=10)) as capture:
        status_types = [type(wait_for_status(capture)) for _ in range(3)]
    assert status_types == [CaptureConnected, CaptureDisconnected, CaptureFinished]
