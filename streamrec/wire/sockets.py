"""ZeroMQ helpers shared by the publisher and the subscriber."""

from collections.abc import Iterator

import zmq

type Socket = zmq.Socket[bytes]


def enable_tcp_keepalive(socket: Socket) -> None:
    """Detect a dead peer within 60 s.

    ZeroMQ's heartbeat option is unsuitable: it aborts a subscriber whose queue is full.
    """
    socket.tcp_keepalive = 1
    socket.tcp_keepalive_idle = 30
    socket.tcp_keepalive_intvl = 10
    socket.tcp_keepalive_cnt = 3


def receive_pending_messages(socket: Socket, max_count: int) -> Iterator[list[bytes]]:
    """Yield queued messages without blocking. `max_count` keeps a peer from starving the caller."""
    for _ in range(max_count):
        try:
            yield socket.recv_multipart(zmq.DONTWAIT)
        except zmq.Again:
            return
