"""A subscriber's sockets. No call blocks."""

import os
from contextlib import ExitStack, suppress

import zmq
from zmq.utils.monitor import recv_monitor_message

from streamrec.errors import StreamrecError
from streamrec.wire import codec
from streamrec.wire.address import Address, IpcAddress, TcpAddress, open_endpoint
from streamrec.wire.client_key import ClientKey
from streamrec.wire.events import Heartbeat
from streamrec.wire.sockets import Socket, enable_tcp_keepalive, receive_pending_messages

MAX_MESSAGES_PER_READ = 500
MAX_QUEUED_REQUESTS = 8
HANDSHAKE_FAILURE_EVENTS = zmq.EVENT_HANDSHAKE_FAILED_AUTH | zmq.EVENT_HANDSHAKE_FAILED_PROTOCOL


class DaemonConnection:
    """The live and replay sockets. ZeroMQ reconnects them after a restart of the daemon.

    `replay_override` takes precedence over the replay address that heartbeats announce.
    """

    def __init__(
        self, address: Address, key: ClientKey | None, replay_override: Address | None
    ) -> None:
        _check_ipc_permission(address)
        self.replay_address: Address | None = None
        self._address = address
        self._key = key
        self._replay_override = replay_override
        self._replay_endpoint: str | None = None
        self._context: zmq.Context[Socket] = zmq.Context()
        self._resources = ExitStack()
        self._resources.callback(self._context.destroy, linger=0)

        self._live_socket = self._create_socket(zmq.SUB)
        self._live_socket.subscribe(b"")  # gaps in seq are detectable only in the whole stream
        self._handshake_monitor = self._live_socket.get_monitor_socket(HANDSHAKE_FAILURE_EVENTS)
        self._replay_socket = self._create_socket(zmq.DEALER)
        self._replay_socket.sndhwm = MAX_QUEUED_REQUESTS
        self._connect_socket(self._live_socket, address)

    def register_sockets(self, poller: zmq.Poller) -> None:
        for socket in self._live_socket, self._replay_socket, self._handshake_monitor:
            poller.register(socket, zmq.POLLIN)

    def receive_live_messages(self) -> list[codec.Map]:
        """Return the pending messages. Raises StreamrecError if the handshake has failed."""
        messages = _decode_pending_messages(self._live_socket, MAX_MESSAGES_PER_READ)
        if not messages and self._handshake_monitor.poll(0):
            raise StreamrecError(self._describe_handshake_failure())
        for message in messages:
            if message["type"] == Heartbeat.type:
                self._connect_replay_socket(message.get("replay_port"))
        return messages

    def receive_replay_pages(self) -> list[codec.Map]:
        return _decode_pending_messages(self._replay_socket, 1)

    def send_replay_request(self, request: codec.Map) -> None:
        with suppress(zmq.Again):  # the daemon is down, and earlier requests fill the queue
            self._replay_socket.send_multipart([b"", codec.pack_map(request)], zmq.DONTWAIT)

    def close(self) -> None:
        self._resources.close()

    def _connect_replay_socket(self, announced_port: int | None) -> None:
        if self._replay_override:
            address = self._replay_override
        elif isinstance(self._address, IpcAddress):
            address = self._address.replay_address
        else:
            address = TcpAddress(self._address.host, announced_port or self._address.port + 1)
        if address != self.replay_address:
            if self._replay_endpoint:
                with suppress(zmq.ZMQError):  # ZeroMQ drops an endpoint after a protocol error
                    self._replay_socket.disconnect(self._replay_endpoint)
            self._replay_endpoint = self._connect_socket(self._replay_socket, address)
            self.replay_address = address

    def _create_socket(self, socket_type: int) -> Socket:
        socket = self._context.socket(socket_type)
        socket.linger = 0
        enable_tcp_keepalive(socket)
        if self._key:
            socket.curve_serverkey = self._key.server_key.encode()
            socket.curve_publickey = self._key.public_key.encode()
            socket.curve_secretkey = self._key.secret_key.encode()
        return socket

    def _connect_socket(self, socket: Socket, address: Address) -> str:
        endpoint = self._resources.enter_context(open_endpoint(address))
        socket.ipv6 = isinstance(address, TcpAddress) and address.is_ipv6
        try:
            socket.connect(endpoint)
        except zmq.ZMQError as error:
            self.close()
            raise StreamrecError(
                f"Cannot connect to {address}: {os.strerror(error.errno or 0)}."
            ) from None
        return endpoint

    def _describe_handshake_failure(self) -> str:
        monitor_event = recv_monitor_message(self._handshake_monitor)["event"]
        if monitor_event == zmq.EVENT_HANDSHAKE_FAILED_AUTH:
            return f"{self._address} refused this key. It is revoked, or is for another daemon."
        if self._key:
            return f"{self._address} takes no key, or is not a streamrec daemon."
        return f"{self._address} needs a key (`streamrec keys new`), or is not a streamrec daemon."


def _decode_pending_messages(socket: Socket, max_count: int) -> list[codec.Map]:
    return [codec.decode_message(frames) for frames in receive_pending_messages(socket, max_count)]


def _check_ipc_permission(address: Address) -> None:
    """Fail early, because ZeroMQ retries a denied connection indefinitely and reports nothing."""
    if isinstance(address, IpcAddress):
        try:
            address.path.stat()
            is_allowed = os.access(address.path, os.W_OK)
        except OSError as error:
            is_allowed = not isinstance(error, PermissionError)
        if not is_allowed:
            raise StreamrecError(f"No permission to open {address}. Join the daemon's group.")
