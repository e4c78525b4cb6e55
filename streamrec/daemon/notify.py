"""Sends readiness, watchdog, reload and stop notifications to systemd."""

import os
import socket
from contextlib import suppress


def notify_systemd(state: str) -> None:
    """See sd_notify(3). It never blocks, and does nothing unless NOTIFY_SOCKET is set."""
    if address := os.environ.get("NOTIFY_SOCKET"):
        if address.startswith("@"):
            address = f"\0{address[1:]}"  # the abstract namespace
        with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as sender:
            sender.setblocking(False)
            sender.sendto(state.encode(), address)
