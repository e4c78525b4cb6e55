"""Network sources and their failure modes."""

import itertools
import socket
import threading
import time
import traceback
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from fractions import Fraction

import av
import pytest
import trustme

from streamrec.config import CameraSettings
from streamrec.sources import SourceError, open_source
from streamrec.sources.parameters import CaptureParameters
from tests.sources.helpers import (
    X265_OPTIONS,
    compute_mean_error,
    encode_codec_change,
    encode_mjpeg_parts,
    encode_video,
    encode_video_with_audio,
    get_stream_times,
    make_gradient,
    make_scrolling_images,
    read_all_frames,
    serve_http_camera,
)
from tests.support import find_free_port, wait_until
from tests.support.rtsp import RtspServer

PASSWORD = "hunter2@#/%41?"
SHORT_TIMEOUTS = CaptureParameters(open_timeout_seconds=2, read_timeout_seconds=1)
TS_PACKET_BYTES = 188


@pytest.fixture
def static_video(tmp_path):
    options = {"preset": "ultrafast", "g": "5"}
    return encode_video(tmp_path / "static.mp4", [make_gradient()] * 25, options=options)


def read_first_frames(url, frame_count=2, **options):
    with open_source(CameraSettings(url=url, **options)) as source:
        assert source.is_live
        return list(itertools.islice(source.read_frames(), frame_count))


def try_open_source(url):
    with suppress(SourceError):
        return open_source(CameraSettings(url=url), capture_parameters=SHORT_TIMEOUTS)


def split_chunks(content, chunk_bytes):
    return [content[start : start + chunk_bytes] for start in range(0, len(content), chunk_bytes)]


def test_rtsp_password_with_reserved_characters_works_and_is_not_leaked(
    tmp_path, static_video, capfd
):
    with RtspServer(tmp_path / "server", "viewer", PASSWORD) as server:
        url = server.publish(static_video)
        frame, _ = read_first_frames(url, username="viewer", password=PASSWORD)
        assert compute_mean_error(frame, make_gradient()) < 4
        assert frame.timestamp.position is None
        with pytest.raises(SourceError, match="password was refused") as error:
            read_first_frames(url.replace("//", f"//viewer:wrong {PASSWORD}@"))
        with pytest.raises(SourceError, match="no stream at that path"):
            read_first_frames(server.get_url("other"), username="viewer", password=PASSWORD)
    assert error.value.__context__ is None
    assert "hunter2" not in "".join([*traceback.format_exception(error.value), *capfd.readouterr()])


def test_rtsps_verifies_certificate(tmp_path, static_video):
    trustme.CA().cert_pem.write_to_path(tmp_path / "other.pem")
    with RtspServer(tmp_path / "server", tls=True) as server:
        url = server.publish(static_video)
        frame, _ = read_first_frames(url, ca_file=server.ca_file)
        assert compute_mean_error(frame, make_gradient()) < 4
        for ca_file in None, tmp_path / "other.pem":
            with pytest.raises(SourceError, match="certificate is not trusted"):
                read_first_frames(url, ca_file=ca_file)
        with pytest.raises(SourceError, match=r"ca_file .*missing\.pem"):
            read_first_frames(url, ca_file=tmp_path / "missing.pem")


def test_rtsps_rejects_trusted_certificate_for_another_host(tmp_path, static_video):
    server = RtspServer(tmp_path, tls=True)
    server.issue_certificate("camera.example")
    with server, pytest.raises(SourceError, match="certificate is not trusted"):
        read_first_frames(server.publish(static_video), ca_file=server.ca_file)


def test_h265_joined_between_keyframes_yields_valid_frames(tmp_path, rtsp_server):
    x265_parameters = X265_OPTIONS["x265-params"].replace("25", "125") + ":bframes=0"
    options = X265_OPTIONS | {"x265-params": x265_parameters}
    path = encode_video(tmp_path / "a.mp4", [make_gradient()] * 125, "libx265", options)
    url = rtsp_server.publish(path)
    time.sleep(0.3)
    assert all(compute_mean_error(frame, make_gradient()) < 5 for frame in read_first_frames(url))


@pytest.mark.parametrize("tls", [False, True])
def test_suspended_server_causes_read_timeout(tmp_path, static_video, tls):
    with RtspServer(tmp_path / "server", tls=tls) as server:
        settings = CameraSettings(url=server.publish(static_video), ca_file=server.ca_file)
        with open_source(settings, capture_parameters=SHORT_TIMEOUTS) as source:
            frames = source.read_frames()
            next(frames)
            server.suspend()
            with pytest.raises(SourceError, match="timed out or was closed"):
                list(frames)


def test_offline_camera_raises_error():
    with pytest.raises(SourceError, match="connection refused"):
        read_all_frames(f"rtsp://127.0.0.1:{find_free_port()}/camera")


@pytest.mark.parametrize("scheme", ["rtsp", "http"])
def test_unresponsive_camera_causes_open_timeout(scheme):
    with socket.create_server(("127.0.0.1", 0)) as server:
        url = f"{scheme}://127.0.0.1:{server.getsockname()[1]}/camera"
        with pytest.raises(SourceError, match="does not respond"):
            read_all_frames(url, parameters=SHORT_TIMEOUTS)


def test_mjpeg_supports_colon_in_password_and_frame_size_change(monkeypatch):
    monkeypatch.setenv("http_proxy", f"http://127.0.0.1:{find_free_port()}")
    monkeypatch.setenv("no_proxy", "")
    small_image, large_image = make_gradient(), make_gradient(320, 200)
    images = itertools.chain([small_image] * 10, itertools.repeat(large_image))
    credentials = f"viewer:a:{PASSWORD}"
    with serve_http_camera(lambda: encode_mjpeg_parts(images), 0.04, credentials) as server:
        frames = read_first_frames(server.url, 10, username="viewer", password=f"a:{PASSWORD}")
    assert compute_mean_error(frames[0], small_image) < 3
    assert compute_mean_error(frames[-1], large_image) < 3


def test_mjpeg_stream_time_is_arrival_time():
    with serve_http_camera(lambda: encode_mjpeg_parts(make_scrolling_images(1)), 0.25) as server:
        frames = read_first_frames(server.url, 8)
    assert frames[-1].timestamp.stream_time > 1  # FFmpeg's synthetic timestamp is 0.28


def test_stalled_http_stream_causes_read_timeout():
    parts = list(encode_mjpeg_parts(make_scrolling_images(1)))
    with (
        serve_http_camera(lambda: parts, stall_at_end=True) as server,
        pytest.raises(SourceError, match="timed out or was closed"),
    ):
        read_all_frames(server.url, parameters=SHORT_TIMEOUTS)


def test_http_audio_without_video_causes_read_timeout(tmp_path):
    content = encode_video_with_audio(tmp_path / "a.ts", 1, 60).read_bytes()
    with (
        serve_http_camera(lambda: split_chunks(content, 20 * TS_PACKET_BYTES), 0.02) as server,
        pytest.raises(SourceError, match="sent no video for 1 s"),
    ):
        read_all_frames(server.url, parameters=SHORT_TIMEOUTS)


def test_rtsp_audio_without_video_causes_read_timeout(tmp_path, rtsp_server):
    path, url = encode_video_with_audio(tmp_path / "a.ts", 1, 1), rtsp_server.get_url()
    stop_video_event, stop_event = threading.Event(), threading.Event()

    def send_packets():
        with av.open(path) as file, av.open(url, "w", "rtsp", {"rtsp_transport": "tcp"}) as output:
            templates = [
                (next(file.demux(stream)), output.add_stream_from_template(stream))
                for stream in file.streams
            ]
            for index in itertools.takewhile(
                lambda _: not stop_event.wait(0.04), itertools.count()
            ):
                for template, stream in templates[1:] if stop_video_event.is_set() else templates:
                    packet = av.Packet(bytes(template))
                    packet.stream, packet.time_base = stream, Fraction(1, 25)
                    packet.pts = packet.dts = index
                    output.mux_one(packet)

    with ThreadPoolExecutor() as pool, ExitStack() as stack:
        sender = pool.submit(send_packets)
        stack.callback(stop_event.set)
        source = stack.enter_context(wait_until(lambda: try_open_source(url)))
        frames = source.read_frames()
        next(frames)
        stop_video_event.set()
        with pytest.raises(SourceError, match="timed out or was closed"):
            list(frames)
        assert sender.running()


def test_codec_change_ends_connection(tmp_path):
    content = encode_codec_change(tmp_path / "both.ts", 2, 6).read_bytes()
    chunks = split_chunks(content, 4 * TS_PACKET_BYTES)
    with (
        serve_http_camera(lambda: chunks, 0.002, stall_at_end=True) as server,
        pytest.raises(SourceError, match="cannot be decoded"),
    ):
        read_all_frames(server.url)


def test_html_response_is_rejected():
    with (
        serve_http_camera(lambda: [b"<html>Log in</html>"]) as server,
        pytest.raises(SourceError, match="does not respond with video"),
    ):
        read_all_frames(server.url)


def test_slow_reader_skips_to_keyframes_and_counts_skipped_frames(tmp_path):
    content = encode_video(tmp_path / "a.ts", make_scrolling_images(4)).read_bytes()
    parameters, frames = CaptureParameters(max_lag_seconds=0.2), []
    with (
        serve_http_camera(lambda: [content], stall_at_end=True) as server,
        open_source(CameraSettings(url=server.url), capture_parameters=parameters) as source,
    ):
        for frame in itertools.islice(source.read_frames(), 4):
            frames.append(frame)
            time.sleep(0.3)
    assert get_stream_times(frames) == pytest.approx([0, 1, 2, 3])
    assert source.skipped_frame_count == 3 * 24
