"""A real RTSP server on loopback, with publishers that stream files to it."""

import base64
import hashlib
import itertools
import json
import signal
import subprocess
import threading
import time

import av
import trustme

from tests.support.downloads import ensure_mediamtx
from tests.support.waiting import find_free_port, is_listening, wait_until


class RtspServer:
    """A mediamtx process, as a context manager.

    With `username` and `password`, readers must authenticate. With `tls`, they use rtsps://, and
    `ca_file` contains the authority that signed the server's certificate.
    """

    def __init__(self, directory, username=None, password=None, tls=False):
        self.port = find_free_port()
        self.ca_file = directory / "ca.pem" if tls else None
        self._directory = directory
        self._tls_port = find_free_port() if tls else None
        self._publishers = {}
        self._process = None
        directory.mkdir(parents=True, exist_ok=True)
        if tls:
            self.issue_certificate("127.0.0.1", "localhost")
        (directory / "mediamtx.yml").write_text(json.dumps(self._build_config(username, password)))

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.kill()
        for path in list(self._publishers):
            self.unpublish(path)

    def get_url(self, path="camera"):
        """Return the readers' URL of `path`, without credentials."""
        if self._tls_port:
            return f"rtsps://127.0.0.1:{self._tls_port}/{path}"
        return self._get_plain_url(path)

    def publish(self, video_path, path="camera"):
        """Loop a video in real time at `path`, replacing any publisher there. Return its URL."""
        self.unpublish(path)
        publisher = self._publishers[path] = _Publisher(video_path, self._get_plain_url(path))
        publisher.start()
        wait_until(publisher.connected_event.is_set, description=f"{video_path} to be published")
        return self.get_url(path)

    def unpublish(self, path="camera"):
        if publisher := self._publishers.pop(path, None):
            publisher.stop_event.set()
            publisher.join()

    def issue_certificate(self, *host_names):
        """Replace `ca_file` and the server's certificate. Call this before `start`."""
        authority = trustme.CA()
        authority.cert_pem.write_to_path(self.ca_file)
        certificate = authority.issue_cert(*host_names)
        certificate.private_key_pem.write_to_path(self._directory / "server.key")
        certificate.cert_chain_pems[0].write_to_path(self._directory / "server.crt")

    def start(self):
        """Start the process. A restart keeps the ports, and waits for publishers to reconnect."""
        with (self._directory / "mediamtx.log").open("a") as log:
            self._process = subprocess.Popen(
                [ensure_mediamtx(), "mediamtx.yml"], cwd=self._directory, stdout=log, stderr=log
            )
        description = f"mediamtx in {self._directory}"
        for port in filter(None, [self.port, self._tls_port]):
            wait_until(lambda port=port: is_listening(port), description=description)
        for publisher in self._publishers.values():
            wait_until(publisher.connected_event.is_set)

    def kill(self):
        self._process.kill()
        self._process.wait()
        for publisher in self._publishers.values():
            wait_until(lambda publisher=publisher: not publisher.connected_event.is_set())

    def restart(self):
        self.kill()
        self.start()

    def suspend(self):
        """Stop the process, so that its connections stay open but get no response."""
        self._process.send_signal(signal.SIGSTOP)

    def resume(self):
        self._process.send_signal(signal.SIGCONT)

    def _get_plain_url(self, path):
        return f"rtsp://127.0.0.1:{self.port}/{path}"

    def _build_config(self, username, password):
        reader = (
            {"user": username, "pass": _hash_password(password)} if username else {"user": "any"}
        )
        config = dict.fromkeys(["rtmp", "hls", "webrtc", "srt"], False) | {
            "rtspAddress": f"127.0.0.1:{self.port}",
            "rtspTransports": ["tcp"],
            "authInternalUsers": [
                {"user": "any", "permissions": [{"action": "publish"}]},
                reader | {"permissions": [{"action": "read"}]},
            ],
            "paths": {"all_others": {}},
        }
        if self._tls_port:
            config |= {"rtspEncryption": "optional", "rtspsAddress": f"127.0.0.1:{self._tls_port}"}
        return config


def _hash_password(password):
    """mediamtx rejects some characters in a plain password, but accepts any hashed one."""
    return "sha256:" + base64.b64encode(hashlib.sha256(password.encode()).digest()).decode()


class _Publisher(threading.Thread):
    """Streams a file's packets in a loop without transcoding, and reconnects after errors."""

    def __init__(self, video_path, url):
        super().__init__(daemon=True)
        self.connected_event = threading.Event()
        self.stop_event = threading.Event()
        self._video_path = str(video_path)
        self._url = url

    def run(self):
        while not self.stop_event.is_set():
            try:
                self._send_packets()
            except av.FFmpegError:
                self.connected_event.clear()
                self.stop_event.wait(0.1)

    def _send_packets(self):
        with (
            av.open(self._video_path) as file,
            av.open(self._url, "w", "rtsp", {"rtsp_transport": "tcp"}) as output,
        ):
            input_stream = file.streams.video[0]
            output_stream = output.add_stream_from_template(input_stream)
            start_time = time.monotonic()
            for packet in _loop_packets(file, input_stream):
                due_time = start_time + packet.dts * packet.time_base
                if self.stop_event.wait(max(0, due_time - time.monotonic())):
                    return
                packet.stream = output_stream
                output.mux(packet)
                self.connected_event.set()


def _loop_packets(container, stream):
    """Repeat the stream's packets indefinitely, with increasing timestamps."""
    for loop_index in itertools.count():
        for packet in container.demux(stream):
            if packet.dts is not None:
                packet.pts += loop_index * stream.duration
                packet.dts += loop_index * stream.duration
                yield packet
        container.seek(0)
