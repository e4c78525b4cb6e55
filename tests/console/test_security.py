import re
import socket
import ssl

import pytest
import trustme

from streamrec.config import Config, parse_config
from streamrec.config.console import ConsoleSettings
from streamrec.console.access import build_console_link, resolve_token
from streamrec.console.server import create_app
from streamrec.errors import StreamrecError
from tests.console.client import ConsoleClient
from tests.support.daemon import Daemon
from tests.support.waiting import find_free_port, is_listening, wait_until


def test_every_api_route_requires_token(console):
    routes = [
        (route.method, re.sub(r"{\w+}", "1", route.resource.canonical))
        for route in create_app(Config(), ConsoleSettings(), "").router.routes()
        if route.resource.canonical not in {"/", "/page"}
    ]
    assert ("GET", "/api/preview") in routes
    for method, path in [*routes, ("GET", "/api/nothing"), ("OPTIONS", "/api/people")]:
        for authorization in [None, "Bearer", "Bearer wrong", "Bearer é", f"Basic {console.token}"]:
            response = console.send_request(method, path, Authorization=authorization)
            assert response.status == 401, (method, path)
    assert console.send_request("GET", "/api/people").status == 200


def test_only_static_files_are_public(console):
    index_response = console.send_request("GET", "/", Authorization=None)
    assert index_response.status == 200
    assert "default-src 'self'" in index_response.headers["Content-Security-Policy"]
    assert console.send_request("GET", "/page/app.js", Authorization=None).status == 200
    assert console.send_request("GET", "/page/../server.py", Authorization=None).status != 200
    assert console.send_request("GET", "/api/people").headers["Cache-Control"] == "no-store"


@pytest.mark.parametrize(
    ("headers", "expected_status"),
    [
        ({"Host": "localhost:9000"}, 200),
        ({"Host": "[::1]:9000"}, 200),
        ({"Host": "localhost:9000", "Origin": "http://localhost:9000"}, 200),
        ({"Host": "other.example"}, 403),
        ({"Host": "127.0.0.1.other.example"}, 403),
        ({"Host": "192.0.2.1"}, 403),
        ({"Origin": "http://other.example"}, 403),
        ({"Origin": "http://127.0.0.1:1"}, 403),
        ({"Origin": "null"}, 403),
    ],
)
def test_host_and_origin_headers_are_validated(console, headers, expected_status):
    assert console.send_request("GET", "/api/people", **headers).status == expected_status


@pytest.mark.parametrize(
    ("settings", "expected_message"),
    [
        ({"bind": "0.0.0.0:8750"}, "needs TLS"),
        ({"bind": "0.0.0.0:8750", "url": "http://faces.example"}, "console.url"),
        ({"bind": "8750"}, "console.bind"),
        ({"token": "long enough", "token_file": "token"}, "only one"),
        ({"key": "key.pem"}, "needs its certificate"),
    ],
)
def test_unsafe_or_invalid_settings_are_rejected(tmp_path, settings, expected_message):
    with pytest.raises(StreamrecError, match=expected_message):
        parse_config({"console": settings}, tmp_path)


def test_token_is_generated_or_read_from_config(tmp_path):
    default_settings = ConsoleSettings()
    assert resolve_token(default_settings) != resolve_token(default_settings)
    assert build_console_link(default_settings, "abc") == "http://127.0.0.1:8750/#token=abc"
    (tmp_path / "token").write_bytes(b"\xef\xbb\xbffrom a file\r\n")
    file_settings = ConsoleSettings(token_file=tmp_path / "token", bind="[::1]:80")
    assert resolve_token(file_settings) == "from a file"
    assert build_console_link(file_settings, "from a file") == "http://[::1]:80/"
    with pytest.raises(StreamrecError, match="at least 8"):
        resolve_token(ConsoleSettings(token=""))


def test_tls_server_accepts_proxy_host_and_rejects_malformed_request(tmp_path):
    authority, tls_context = trustme.CA(), ssl.create_default_context()
    authority.configure_trust(tls_context)
    pem = authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem
    pem.write_to_path(tmp_path / "console.pem")
    client = ConsoleClient(find_free_port(), tls_context)
    settings = client.settings | {
        "certificate": tmp_path / "console.pem",
        "url": "https://faces.example",
    }
    with Daemon({"console": settings}) as daemon:
        wait_until(lambda: is_listening(client.port))
        tcp_socket = socket.create_connection(("127.0.0.1", client.port))
        with tls_context.wrap_socket(tcp_socket, server_hostname="127.0.0.1") as tls_socket:
            tls_socket.sendall(bytes(range(256)))
            assert b" 400 " in tls_socket.recv(100)
        proxied_response = client.send_request(
            "GET", "/api/status", Origin="https://faces.example", Host="faces.example"
        )
        assert proxied_response.json()["pid"] == daemon.process.pid
    assert "Traceback" not in daemon.log
    assert client.token not in daemon.log


def test_port_in_use_is_reported_and_daemon_keeps_running():
    with socket.create_server(("127.0.0.1", 0)) as occupied_socket:
        settings = ConsoleClient(occupied_socket.getsockname()[1]).settings
        with Daemon({"console": settings}) as daemon:
            [problem] = wait_until(lambda: daemon.get_status().problems)
    assert "Address already in use. Change [console] bind." in problem
