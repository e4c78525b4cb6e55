"""Video files and image sequences, valid and corrupt."""

import random

import cv2
import numpy as np
import pytest

from streamrec.config import CameraSettings
from streamrec.sources import SourceError, open_source
from tests.sources.helpers import (
    X264_OPTIONS,
    X265_OPTIONS,
    compute_mean_error,
    concatenate_files,
    encode_codec_change,
    encode_video,
    encode_video_with_audio,
    get_stream_times,
    make_gradient,
    make_scrolling_images,
    read_all_frames,
    serve_http_camera,
)
from tests.support import run_cli

B_FRAME_OPTIONS = {"preset": "veryfast", "x264-params": "keyint=25:b-adapt=0"}


@pytest.mark.parametrize(
    ("file_name", "codec", "options"),
    [
        ("a.mp4", "libx264", X264_OPTIONS),
        ("a.mp4", "libx264", B_FRAME_OPTIONS),
        ("12:30 é%d.mkv", "libx264", B_FRAME_OPTIONS),
        ("a.ts", "libx264", B_FRAME_OPTIONS),
        ("a.h264", "libx264", X264_OPTIONS),
        ("a.mp4", "libx265", X265_OPTIONS),
        ("a.avi", "mpeg4", {"b": "1M"}),
        ("a.webm", "libvpx-vp9", {"deadline": "realtime"}),
    ],
)
def test_default_fps_yields_ten_frames_per_second_with_correct_positions(
    tmp_path, file_name, codec, options
):
    images = list(make_scrolling_images(3))
    frames = read_all_frames(encode_video(tmp_path / file_name, images, codec, options))
    assert [int(10 * frame.timestamp.position + 0.02) for frame in frames] == list(range(30))
    for frame in frames:
        nearest_index = np.argmin([compute_mean_error(frame, image) for image in images])
        assert nearest_index == round(25 * frame.timestamp.position)


def test_fps_above_frame_rate_yields_every_frame(tmp_path):
    path = encode_video(tmp_path / "a.mp4", make_scrolling_images(2), options=B_FRAME_OPTIONS)
    with open_source(CameraSettings(url=str(path), fps=60)) as source:
        assert (source.is_live, source.frame_rate, source.duration_seconds) == (False, 25, 2)
        assert get_stream_times(source.read_frames()) == pytest.approx(np.arange(50) / 25)


def test_frame_size_change_with_timestamp_reset_is_read(tmp_path):
    paths = [
        encode_video(tmp_path / f"{width}.ts", make_scrolling_images(2, width, 96))
        for width in (160, 320)
    ]
    frames = read_all_frames(concatenate_files(tmp_path / "both.ts", *paths))
    assert [frame.bounds.width for frame in frames] == [160] * 20 + [320] * 20
    assert get_stream_times(frames) == pytest.approx(np.arange(40) / 10, abs=0.03)


def test_codec_change_raises_error(tmp_path):
    path = encode_codec_change(tmp_path / "both.ts", 2, 6, h265_width=320)
    with pytest.raises(SourceError, match="cannot be decoded"):
        read_all_frames(path)


def test_non_utf8_title_is_tolerated(tmp_path):
    def set_title(stream):
        stream.container.metadata["title"] = stream.metadata["title"] = "Caf?"

    path = encode_video(tmp_path / "a.mkv", make_scrolling_images(1), configure_stream=set_title)
    path.write_bytes(path.read_bytes().replace(b"Caf?", "Café".encode("latin-1")))
    assert len(read_all_frames(path)) == 10


def test_h265_that_starts_between_keyframes_yields_no_gray_frames(tmp_path):
    path = encode_video(tmp_path / "a.ts", [make_gradient()] * 75, "libx265", X265_OPTIONS)
    content = path.read_bytes()
    path.write_bytes(content[len(content) // 188 // 6 * 188 :])  # MPEG-TS packets have 188 bytes
    frames = read_all_frames(path)
    assert len(frames) >= 19
    assert max(compute_mean_error(frame, make_gradient()) for frame in frames) < 5


@pytest.mark.parametrize("file_name", ["a.ts", "a.mp4", "a.mkv"])
@pytest.mark.parametrize(
    ("codec", "options"), [("libx264", X264_OPTIONS), ("libx265", X265_OPTIONS)]
)
def test_decoding_recovers_after_corrupt_section(tmp_path, file_name, codec, options):
    images = list(make_scrolling_images(10))
    path = encode_video(tmp_path / file_name, images, codec, options)
    content = bytearray(path.read_bytes())
    offset = len(content) // 4
    content[offset : offset + 600] = random.Random(0).randbytes(600)
    path.write_bytes(content)
    frames = read_all_frames(path)
    assert get_stream_times(frames) == sorted(get_stream_times(frames))
    assert compute_mean_error(frames[-1], images[round(25 * frames[-1].timestamp.position)]) < 6
    assert frames[-1].timestamp.position > 9.8


def test_truncated_recording_yields_available_frames(tmp_path):
    path = encode_video(tmp_path / "a.mkv", make_scrolling_images(4))
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 3 // 4])
    assert 2.5 < read_all_frames(path)[-1].timestamp.position < 3.5


def test_audio_longer_than_video_is_tolerated(tmp_path):
    assert len(read_all_frames(encode_video_with_audio(tmp_path / "a.mkv", 1, 10))) == 10


@pytest.mark.parametrize(
    ("file_name", "content", "expected_reason"),
    [
        ("missing.mp4", None, "no such file"),
        ("empty.mp4", b"", "not video"),
        ("noise.mp4", random.Random(0).randbytes(5000), "not video"),
        ("notes.txt", b"Some notes.\n" * 500, "no video|not video"),
        ("broken.jpg", b"plain text", "not an image"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_invalid_file_error_names_file_and_reason(tmp_path, file_name, content, expected_reason):
    if content is not None:
        (tmp_path / file_name).write_bytes(content)
    with pytest.raises(SourceError, match=f"{file_name}.*({expected_reason})"):
        read_all_frames(tmp_path / file_name)


def test_missing_usb_camera_raises_error():
    with pytest.raises(SourceError, match="/dev/video97: no such file"):
        read_all_frames("97")


def test_frame_size_over_limit_is_rejected(tmp_path):
    path = encode_video(tmp_path / "huge.mp4", [np.zeros((4608, 8192, 3), np.uint8)])
    with pytest.raises(SourceError, match="35 megapixels"):
        read_all_frames(path)


def test_missing_hardware_decoder_is_reported(tmp_path):
    path = encode_video(tmp_path / "a.mp4", make_scrolling_images(0.2))
    config_path = tmp_path / "config.toml"
    config_path.write_text(f"[cameras.a]\nurl='{path}'\nhardware_decoder='cuda'")
    result = run_cli("check", "-c", config_path, check=False, env={"CUDA_VISIBLE_DEVICES": "-1"})
    assert "no cuda device is available" in result.stdout + result.stderr


@pytest.mark.parametrize(
    ("file_name", "template"),
    [
        ("a.m3u8", "#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\n{url}.ts\n#EXT-X-ENDLIST\n"),
        ("a.ffconcat", "ffconcat version 1.0\nfile {url}\n"),
    ],
)
def test_local_playlist_cannot_open_urls(tmp_path, file_name, template):
    content = encode_video(tmp_path / "a.ts", make_scrolling_images(1)).read_bytes()
    with serve_http_camera(lambda: [content]) as server:
        (tmp_path / file_name).write_text(template.format(url=server.url))
        with pytest.raises(SourceError):
            read_all_frames(tmp_path / file_name)
    assert server.requested_paths == []


def test_directory_is_read_in_natural_order_without_other_files(tmp_path):
    for file_name, level in {"f10.PNG": 30, "f2.png": 20, "F1.bmp": 10, "._f1.png": 0}.items():
        cv2.imwrite(str(tmp_path / file_name), np.full((20, 40, 3), level, np.uint8))
    (tmp_path / "notes.txt").write_text("unrelated")
    (tmp_path / "f99.jpg").write_text("corrupt")
    frames = read_all_frames(tmp_path, rotate=90)
    assert [frame.thumbnail[0, 0] for frame in frames] == [10, 20, 30]
    assert [frame.timestamp.position for frame in frames] == [0, 0.2, 0.4]
    assert frames[0].bounds == (0, 0, 20, 40)


def test_single_image_is_repeated_for_one_second(tmp_path):
    cv2.imwrite(str(tmp_path / "a.png"), make_gradient())
    frames = read_all_frames(tmp_path / "a.png")
    assert get_stream_times(frames) == [0, 0.2, 0.4, 0.6, 0.8]
    assert compute_mean_error(frames[-1], make_gradient()) == 0


def test_directory_without_images_raises_error(tmp_path):
    with pytest.raises(SourceError, match="no images"):
        read_all_frames(tmp_path)
