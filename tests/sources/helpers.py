"""Encoders of small test videos, and a scriptable HTTP camera on loopback."""

import base64
import threading
from contextlib import contextmanager, suppress
from fractions import Fraction
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import av
import cv2
import numpy as np

from streamrec.config import CameraSettings
from streamrec.sources import open_source
from streamrec.sources.parameters import DEFAULT_CAPTURE_PARAMETERS

FRAME_RATE = 25
X264_OPTIONS = {"preset": "ultrafast", "g": "25"}
X265_OPTIONS = {
    "preset": "ultrafast",
    "x265-params": "keyint=25:scenecut=0:log-level=none:pools=none",
}


def make_gradient(width=160, height=96):
    """Return a smooth BGR gradient with a different colour in each corner."""
    corners = np.array([[(200, 30, 30), (30, 200, 30)], [(30, 30, 200), (220, 220, 220)]], np.uint8)
    return cv2.resize(corners, (width, height), interpolation=cv2.INTER_LINEAR)


def make_scrolling_images(seconds, width=160, height=96):
    gradient = make_gradient(width, height)
    return (np.roll(gradient, 2 * index, axis=1) for index in range(round(seconds * FRAME_RATE)))


def encode_video(
    path, images, codec="libx264", options=X264_OPTIONS, pix_fmt="yuv420p", configure_stream=None
):
    with av.open(str(path), "w") as container:
        stream = container.add_stream(codec, FRAME_RATE, dict(options), pix_fmt=pix_fmt)
        stream.codec_context.thread_count = 1
        if configure_stream:
            configure_stream(stream)
        for index, image in enumerate(images):
            if index == 0:
                stream.codec_context.height, stream.codec_context.width = image.shape[:2]
            frame = av.VideoFrame.from_ndarray(image, format="bgr24")
            frame.pts, frame.time_base = index, Fraction(1, FRAME_RATE)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def encode_video_with_audio(path, video_seconds, audio_seconds):
    with av.open(str(path), "w", options={"max_interleave_delta": "100000"}) as container:
        video = container.add_stream(
            "libx264", FRAME_RATE, dict(X264_OPTIONS), width=160, height=96
        )
        audio = container.add_stream("mp2", 48000, layout="mono")
        for image in make_scrolling_images(video_seconds):
            container.mux(video.encode(av.VideoFrame.from_ndarray(image, format="bgr24")))
        container.mux(video.encode())
        silence = np.zeros((1, 48000 * audio_seconds), np.int16)
        audio_frame = av.AudioFrame.from_ndarray(silence, format="s16", layout="mono")
        audio_frame.sample_rate, audio_frame.pts = 48000, 0
        container.mux(audio.encode(audio_frame))
    return path


def encode_codec_change(path, h264_seconds, h265_seconds, h265_width=160):
    """Write MPEG-TS that switches from H.264 to H.265."""
    h264_images = make_scrolling_images(h264_seconds)
    h265_images = make_scrolling_images(h265_seconds, h265_width)
    h264_path = encode_video(path.with_stem("h264"), h264_images)
    h265_path = encode_video(path.with_stem("h265"), h265_images, "libx265", X265_OPTIONS)
    return concatenate_files(path, h264_path, h265_path)


def concatenate_files(output_path, *input_paths):
    output_path.write_bytes(b"".join(path.read_bytes() for path in input_paths))
    return output_path


def encode_mjpeg_parts(images):
    for image in images:
        jpeg = cv2.imencode(".jpg", image)[1].tobytes()
        header = f"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: {len(jpeg)}\r\n\r\n"
        yield header.encode() + jpeg + b"\r\n"


def read_all_frames(url, get_activity=None, parameters=DEFAULT_CAPTURE_PARAMETERS, **options):
    settings = CameraSettings(url=str(url), **options)
    with open_source(settings, get_activity, capture_parameters=parameters) as source:
        return list(source.read_frames())


def get_stream_times(frames):
    return [frame.timestamp.stream_time for frame in frames]


def compute_mean_error(frame, expected_image):
    return np.abs(frame.crop_image(frame.bounds).astype(int) - expected_image).mean()


@contextmanager
def serve_http_camera(get_chunks, delay_seconds=0.0, credentials=None, stall_at_end=False):
    """Answer each request with `get_chunks()`, waiting `delay_seconds` after each chunk.

    The yielded server has the attributes `url` and `requested_paths`.
    """
    stop_event = threading.Event()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            server.requested_paths.append(self.path)
            token = self.headers.get("Authorization", "Basic ").split(" ")[1]
            is_refused = credentials is not None and base64.b64decode(token).decode() != credentials
            self.send_response(401 if is_refused else 200)
            self.send_header("WWW-Authenticate", 'Basic realm="camera"')
            self.end_headers()
            with suppress(ConnectionError):
                for chunk in [] if is_refused else get_chunks():
                    self.wfile.write(chunk)
                    if stop_event.wait(delay_seconds):
                        return
            if stall_at_end:
                stop_event.wait()

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requested_paths = []
        server.url = f"http://127.0.0.1:{server.server_port}/video"
        threading.Thread(target=server.serve_forever, args=(0.02,)).start()
        try:
            yield server
        finally:
            stop_event.set()
            server.shutdown()
