"""Polling and port helpers, which replace fixed sleeps and fixed ports."""

import socket
import time

POLL_INTERVAL_SECONDS = 0.05


def wait_until(condition, timeout=60, description=None):
    """Poll until `condition()` is true, and return its value. `timeout` is in seconds."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(
                f"Timed out after {timeout} s waiting for {description or condition}"
            )
        time.sleep(POLL_INTERVAL_SECONDS)
    return value


def find_free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def is_listening(port):
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", port)) == 0
