"""The daemon leaks no password, makes no unexpected connection, and survives malformed input."""

import random
import re
import signal
import socket
import subprocess
import sys
from contextlib import suppress

import msgpack
import psutil
import zmq

from streamrec.wire import Subscriber
from tests.daemon.helpers import build_camera_config, scrape_metrics
from tests.support import find_free_port, run_cli, wait_until
from tests.support.daemon import Daemon
from tests.support.downloads import require_program
from tests.support.rtsp import RtspServer


def test_passwords_are_in_no_log_event_status_or_process_list(
    tmp_path, one_person_video, state_directory
):
    with RtspServer(tmp_path / "server", "viewer", "s3cr@t#right") as server:
        url = server.publish(one_person_video)
        valid_url, invalid_url = (
            url.replace("//", f"//viewer:s3cr@t#{suffix}@") for suffix in ("right", "wrong")
        )
        with Daemon({}, valid_url, invalid_url) as daemon:
            daemon.wait_for_event("track_started", camera="camera")
            assert (
                "password was refused"
                in daemon.wait_for_event("camera_down", camera="camera-2").reason
            )
            supervisor = psutil.Process(daemon.process.pid)
            outputs = [
                (process.cmdline(), process.environ())
                for process in (supervisor, *supervisor.children(recursive=True))
            ]
            outputs += [run_cli("status").stdout, daemon.get_status()]
            daemon.stop()
        daemon.write_config(build_camera_config(right=valid_url, wrong=invalid_url))
        check_result = run_cli("check", "--config", daemon.config_file, check=False)
    outputs += [daemon.log, check_result.stdout, check_result.stderr]
    outputs += [path.read_bytes() for path in state_directory.iterdir() if path.is_file()]
    assert "s3cr" not in repr(outputs)


def test_a_password_file_is_read_again_on_a_reload(tmp_path, empty_video):
    password_file = tmp_path / "secret"
    password_file.write_text("stale\n")
    with RtspServer(tmp_path / "server", "viewer", "fresh") as server:
        door = {
            "url": server.publish(empty_video),
            "username": "viewer",
            "password_file": password_file,
        }
        with Daemon({"preset": "classic", "cameras": {"door": door}}) as daemon:
            daemon.wait_for_event("camera_down")
            password_file.write_text("fresh\n")
            daemon.process.send_signal(signal.SIGHUP)
            assert daemon.wait_for_event("camera_up").camera == "door"


def test_the_daemon_connects_to_nothing_but_its_cameras(
    rtsp_server, one_person_video, enrolled_gallery, tmp_path
):
    require_program("strace")
    listeners = {"publish": {"bind": f"tcp://127.0.0.1:{find_free_port()}"}}
    listeners["metrics"] = {"bind": f"127.0.0.1:{find_free_port()}"}
    daemon = Daemon(build_camera_config(door=rtsp_server.publish(one_person_video)) | listeners)
    trace_file = tmp_path / "trace"
    strace_command = [
        "strace",
        "-f",
        "--seccomp-bpf",
        "-e",
        "connect,sendto,sendmsg,sendmmsg",
        "-o",
        trace_file,
    ]
    run_command = [sys.executable, "-m", "streamrec", "run", "--config", daemon.config_file]
    with subprocess.Popen(strace_command + run_command) as tracer:
        try:
            daemon.wait_for_event("identified")
        finally:
            for traced in psutil.Process(tracer.pid).children():
                traced.terminate()
    addresses = re.findall(r'sin6?_port=htons\((\d+)\)[^"]*"([^"]+)"', trace_file.read_text())
    assert set(addresses) == {(str(rtsp_server.port), "127.0.0.1")}


def test_malformed_input_stops_no_socket(empty_video, state_directory):
    rng, metrics_port = random.Random(5), find_free_port()
    config = build_camera_config(hall=empty_video) | {
        "preset": "classic",
        "metrics": {"bind": f"127.0.0.1:{metrics_port}"},
    }
    requests = [{"v": 1, "after": -1}, {"v": []}, {1: 2}, [[]] * 99]
    url_paths = (
        b"/preview?camera=hall&width=-1",
        b"/track",
        b"/status?check_journal=%ff",
        b"/missing",
    )
    payloads = [rng.randbytes(rng.choice([1, 9, 300, 70_000])) for _ in range(40)]
    payloads += [b"", b"\x91" * 4000, b"\xdd\xff\xff\xff\xff", *map(msgpack.packb, requests)]
    payloads += [b"GET %s HTTP/1.1\r\nHost: localhost\r\n\r\n" % path for path in url_paths]
    with Daemon(config) as daemon:
        daemon.wait_for_event("camera_up")
        socket_paths = [path for path in state_directory.iterdir() if path.is_socket()]
        assert [path.stat().st_mode & 0o007 for path in socket_paths] == [0, 0, 0]
        targets = [(socket.AF_UNIX, str(path)) for path in socket_paths]
        for address_family, address in [*targets, (socket.AF_INET, ("127.0.0.1", metrics_port))]:
            for payload in payloads:
                with socket.socket(address_family) as client, suppress(ConnectionError):
                    client.connect(address)
                    client.sendall(payload)
        with zmq.Context() as context, context.socket(zmq.DEALER) as dealer:
            dealer.linger = 1000
            dealer.connect(f"{daemon.address}.replay")
            for payload in payloads:
                dealer.send(payload)

        with socket.socket(socket.AF_UNIX) as idle_client, Subscriber(after=0) as subscriber:
            idle_client.connect(str(state_directory / "control.sock"))
            assert subscriber.receive(60).type == "camera_up"
            assert wait_until(lambda: daemon.get_status().is_healthy)
            assert "streamrec_healthy 1.0" in scrape_metrics(metrics_port)
        assert daemon.stop() == 0
    assert "Traceback" not in daemon.log
