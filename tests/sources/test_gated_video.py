"""The decode gate on real encodings: it reduces decoding and misses no visit."""

import cv2
import numpy as np
import pytest

from streamrec.config import CameraSettings, Config
from streamrec.imaging.frame import Frame
from streamrec.pipeline.camera_pipeline import CameraPipeline
from streamrec.pipeline.offline_runner import process_source
from streamrec.pipeline.spec import PipelineSpec
from streamrec.sources import SourceError, open_source
from streamrec.sources.activity import SceneActivity
from streamrec.sources.capture_thread import CaptureFinished, CaptureThread
from streamrec.sources.decoder import Decoder
from streamrec.sources.parameters import DecodeGateParameters
from tests.sources.helpers import (
    FRAME_RATE,
    concatenate_files,
    encode_video,
    get_stream_times,
    make_scrolling_images,
    read_all_frames,
    serve_http_camera,
)
from tests.support import SyntheticPerson, render_frames, wait_until

FRAME_SIZE = 384, 216
CONSTANT_BITRATE = "bitrate=300:vbv-maxrate=300:vbv-bufsize=300"


def make_h264_encoding(parameters):
    return "libx264", {"preset": "veryfast", "x264-params": f"scenecut=0:{parameters}"}


def make_h265_encoding(parameters):
    defaults = "scenecut=0:log-level=none:pools=none:frame-threads=1"
    return "libx265", {"preset": "ultrafast", "x265-params": f"{defaults}:{parameters}"}


H264 = make_h264_encoding("keyint=50:bframes=0")
H264_CONSTANT_BITRATE = make_h264_encoding(f"keyint=50:bframes=0:{CONSTANT_BITRATE}")
H264_LONG_GOP = make_h264_encoding("keyint=250:bframes=0")


def has_changed(before, after):
    return (cv2.absdiff(before.thumbnail, after.thumbnail) > 12).sum() > 30


class ChangeRecorder:
    """Replaces the pipeline: records the times of changes, and is idle 0.5 s after the last."""

    def __init__(self, has_no_tracks=True):
        self.change_times = []
        self._has_no_tracks = has_no_tracks
        self._is_idle = False
        self._reference = None

    def get_activity(self):
        return SceneActivity(self._is_idle, self._has_no_tracks, has_changed)

    def process_frame(self, frame):
        stream_time = frame.timestamp.stream_time
        if self._reference is None:
            self._reference = frame
        elif has_changed(self._reference, frame):
            self._reference = frame
            self.change_times.append(stream_time)
        self._is_idle = stream_time - self._reference.timestamp.stream_time > 0.5
        return frame


@pytest.fixture
def decoded_times(monkeypatch):
    """The stream time of each packet that is passed to `Decoder.decode_packet`."""
    stream_times, decode_packet = [], Decoder.decode_packet

    def record_and_decode(self, packet):
        stream_times.append(packet.stream_time)
        return decode_packet(self, packet)

    monkeypatch.setattr(Decoder, "decode_packet", record_and_decode)
    return stream_times


def encode_scene(path, people, seconds, encoding, noise_std=0):
    width, height = FRAME_SIZE
    rng = np.random.default_rng(0)
    noise = rng.normal(0, noise_std, (height + 999, width, 1)).repeat(3, 2).astype(np.int8)
    images = (
        cv2.add(image, noise[rng.integers(999) :][:height], dtype=cv2.CV_8U)
        for image in render_frames(people, seconds, FRAME_SIZE, FRAME_RATE)
    )
    codec, options = encoding
    return encode_video(path, images, codec, options, "yuvj420p" if codec == "mjpeg" else "yuv420p")


def make_visitor(entry_seconds, exit_seconds):
    return SyntheticPerson(5, entry_seconds, exit_seconds, (0.35, 0.4), (0.6, 0.4), head_width=30)


def read_gated(url, has_no_tracks=True, **options):
    """Return the times of the changes, and the output frames."""
    recorder = ChangeRecorder(has_no_tracks)
    with open_source(CameraSettings(url=str(url), **options), recorder.get_activity) as source:
        frames = [recorder.process_frame(frame) for frame in source.read_frames()]
    assert get_stream_times(frames) == sorted(set(get_stream_times(frames)))
    return recorder.change_times, frames


def assert_visit_is_complete(change_times, entry_seconds, exit_seconds):
    assert entry_seconds <= change_times[0] < entry_seconds + 0.2
    assert exit_seconds - 0.2 < change_times[-1] < exit_seconds + 0.2
    assert np.diff(change_times).max() < 0.21


@pytest.mark.parametrize(
    ("encoding", "noise_std"),
    [
        pytest.param(H264, 0, id="clean"),
        pytest.param(H264, 5, id="noisy"),
        pytest.param(
            make_h264_encoding(f"keyint=50:bframes=0:nal-hrd=cbr:{CONSTANT_BITRATE}"),
            0,
            id="padded",
        ),
        pytest.param(H264_CONSTANT_BITRATE, 3, id="cbr-noisy"),
        pytest.param(make_h264_encoding("keyint=50:bframes=3"), 4, id="b-frames"),
        pytest.param(H264_LONG_GOP, 0, id="long-gop"),
        pytest.param(make_h264_encoding("keyint=250:bframes=3"), 0, id="long-gop-b-frames"),
        pytest.param(make_h265_encoding("keyint=50"), 0, id="h265-open-gop-b-frames"),
        pytest.param(
            make_h265_encoding(f"keyint=50:bframes=0:{CONSTANT_BITRATE}"), 3, id="h265-cbr-noisy"
        ),
        pytest.param(("mjpeg", {"b": "3M"}), 0, id="mjpeg"),
    ],
)
def test_short_visit_between_keyframes_is_output(tmp_path, encoding, noise_std):
    path = encode_scene(tmp_path / "a.mkv", [make_visitor(6.5, 7.5)], 12.2, encoding, noise_std)
    change_times, frames = read_gated(path)
    assert_visit_is_complete(change_times, 6.5, 7.5)
    assert sum(time < 6.5 for time in get_stream_times(frames)) < 40


@pytest.mark.parametrize("noise_std", [0, 5])
def test_empty_scene_decodes_only_keyframes(tmp_path, decoded_times, noise_std):
    _, frames = read_gated(encode_scene(tmp_path / "a.mp4", [], 12.04, H264, noise_std))
    assert {time for time in get_stream_times(frames) if 5 < time < 10} in ({6, 8}, {6}, {8})
    assert not [time for time in decoded_times if 5 < time < 8]


@pytest.mark.parametrize(("has_no_tracks", "expected_interval"), [(True, 4), (False, 2)])
def test_noisy_stream_outputs_every_keyframe_while_tracks_exist(
    tmp_path, has_no_tracks, expected_interval
):
    path = encode_scene(tmp_path / "a.mp4", [], 16.04, H264_CONSTANT_BITRATE, 3)
    _, frames = read_gated(path, has_no_tracks)
    idle_times = [time for time in get_stream_times(frames) if 3 < time <= 12]
    assert set(np.diff(idle_times)) == {expected_interval}


@pytest.mark.parametrize("entry_seconds", [7.1, 9.1])  # the gate checks one of the two keyframes
def test_replay_starts_at_last_unchanged_keyframe(tmp_path, decoded_times, entry_seconds):
    visitor = make_visitor(entry_seconds, entry_seconds + 1)
    change_times, _ = read_gated(encode_scene(tmp_path / "a.mp4", [visitor], 11, H264))
    assert_visit_is_complete(change_times, entry_seconds, entry_seconds + 1)
    assert min(time for time in decoded_times if time > 3) == entry_seconds // 2 * 2


@pytest.mark.parametrize(
    ("encoding", "noise_std", "doze"),
    [
        pytest.param(
            make_h264_encoding(f"keyint=250:bframes=0:{CONSTANT_BITRATE}"),
            3,
            True,
            id="long-gop-noisy",
        ),
        pytest.param(
            make_h264_encoding("keyint=50:bframes=0:intra-refresh=1"), 0, True, id="intra-refresh"
        ),
        pytest.param(H264, 0, False, id="disabled"),
    ],
)
def test_decoding_is_not_suspended_if_unsafe_or_disabled(tmp_path, encoding, noise_std, doze):
    _, frames = read_gated(encode_scene(tmp_path / "a.mp4", [], 12, encoding, noise_std), doze=doze)
    assert sum(time >= 4 for time in get_stream_times(frames)) == 80


@pytest.mark.parametrize(
    ("parameters", "doze", "expected_dropped_indices"),
    [
        ("keyint=50:bframes=0", True, [96, 97, 98, 99, 146, 147, 148, 149]),
        ("keyint=50:bframes=0", False, []),
        ("keyint=50:bframes=3", True, []),
        ("keyint=15:bframes=0", True, []),
    ],
)
def test_active_scene_drops_only_unreferenced_gop_tails(
    tmp_path, decoded_times, parameters, doze, expected_dropped_indices
):
    images = make_scrolling_images(6.4)
    path = encode_video(tmp_path / "a.mp4", images, *make_h264_encoding(parameters))
    thumbnails = {frame.timestamp.stream_time: frame.thumbnail for frame in read_all_frames(path)}
    decoded_times.clear()
    frames = read_all_frames(path, ChangeRecorder().get_activity, doze=doze)
    decoded_indices = {round(time * FRAME_RATE) for time in decoded_times}
    assert sorted(set(range(160)) - decoded_indices) == expected_dropped_indices
    assert all(
        (frame.thumbnail == thumbnails[frame.timestamp.stream_time]).all() for frame in frames
    )


def test_packet_buffer_is_bounded(tmp_path):
    settings = CameraSettings(url=str(encode_scene(tmp_path / "a.mp4", [], 9, H264_LONG_GOP)))
    recorder, parameters = ChangeRecorder(), DecodeGateParameters(max_buffered_packets=100)
    with open_source(settings, recorder.get_activity, gate_parameters=parameters) as source:
        for frame in source.read_frames():
            recorder.process_frame(frame)
            assert not (source.is_replaying and frame.timestamp.stream_time > 4)


def test_buffer_is_replayed_when_connection_closes(tmp_path):
    content = encode_scene(tmp_path / "a.ts", [], 5.6, H264).read_bytes()
    recorder, frames = ChangeRecorder(), []
    with (
        serve_http_camera(lambda: [content]) as server,
        open_source(CameraSettings(url=server.url), recorder.get_activity) as source,
        pytest.raises(SourceError),
    ):
        frames.extend(map(recorder.process_frame, source.read_frames()))
    assert get_stream_times(frames)[-16:] == pytest.approx(np.arange(40, 56) / 10, abs=0.03)


def test_frame_size_change_resumes_decoding(tmp_path):
    small_path = encode_scene(tmp_path / "a.ts", [], 4, H264)
    large_path = encode_video(tmp_path / "b.ts", render_frames([], 1, (768, 432), FRAME_RATE))
    _, frames = read_gated(concatenate_files(tmp_path / "both.ts", small_path, large_path))
    assert get_stream_times(frame for frame in frames if frame.bounds.width == 768)[:2] == [4, 4.12]


def test_capture_thread_publishes_replayed_rtsp_frames_in_order(tmp_path, rtsp_server):
    path = encode_scene(tmp_path / "a.mp4", [make_visitor(4.5, 5.5)], 6, H264_CONSTANT_BITRATE, 3)
    settings = CameraSettings(url=rtsp_server.publish(path))
    recorder, was_suspended = ChangeRecorder(), False
    capture = CaptureThread(settings, recorder.get_activity, lambda: None)
    try:
        while not (was_suspended and len(recorder.change_times) > 3):
            message = wait_until(lambda: capture.poll_message() or capture.is_decoding_suspended)
            if isinstance(message, Frame):
                recorder.process_frame(message)
            elif message is True and not was_suspended:
                was_suspended, recorder.change_times = True, []
            assert message != CaptureFinished()
    finally:
        capture.stop(timeout_seconds=60)
    assert recorder.change_times == sorted(recorder.change_times)


@pytest.mark.parametrize("noise_std", [0, 4])
def test_person_who_replaces_stationary_person_starts_new_track(tmp_path, decoded_times, noise_std):
    people = [
        SyntheticPerson(*visit, (0.5, 0.4), (0.5, 0.4), head_width=60, photo_numbers=[6])
        for visit in [(5, 0, 8.3), (26, 8.3, 12)]
    ]
    settings = CameraSettings(
        url=str(encode_scene(tmp_path / "a.mp4", people, 12, H264, noise_std))
    )
    plugins, matcher = PipelineSpec.from_config(Config()).build_components()
    pipeline = CameraPipeline("a", settings, plugins, matcher)
    with open_source(settings, pipeline.get_activity) as source:
        events = list(process_source(source, pipeline, plugins))
    start_positions = [event.position for event in events if event.type == "track_started"]
    assert len(start_positions) == 2
    assert 8.3 <= start_positions[1] < 9.8
    assert not [time for time in decoded_times if 4.1 < time < 6]
