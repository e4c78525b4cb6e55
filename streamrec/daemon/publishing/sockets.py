"""The publisher's live and replay sockets: their addresses and their access control."""

import logging
import os
from contextlib import ExitStack
from pathlib import Path

import zmq
import zmq.asyncio
from filelock import FileLock, Timeout

from streamrec.config.publish import PublishSettings
from streamrec.daemon.publishing.authenticator import CurveAuthenticator
from streamrec.errors import StreamrecError
from streamrec.store.keys import KeyStore
from streamrec.wire.address import (
    Address,
    IpcAddress,
    TcpAddress,
    get_local_address,
    open_endpoint,
    parse_address,
)
from streamrec.wire.sockets import Socket, enable_tcp_keepalive

MAX_RECEIVED_FRAME_BYTES = 4096
MAX_QUEUED_REQUESTS = 100
MAX_QUEUED_EVENTS = 10_000  # per subscriber; one that falls further behind uses replay
MAX_QUEUED_PAGES = 4
LINGER_MILLISECONDS = 500

log = logging.getLogger(__name__)


class PublisherSockets:
    """`live` and `replay` are synchronous, because a send on either never blocks."""

    def __init__(self, settings: PublishSettings, state_directory: Path) -> None:
        self.replay_port: int | None = None
        self._authenticator: CurveAuthenticator | None = None
        self._bound_tcp_endpoints: list[tuple[Socket, str]] = []
        self._unbound_tcp_endpoints: list[tuple[Socket, str]] = []
        self._poller = zmq.asyncio.Poller()
        with ExitStack() as resources:
            context = zmq.asyncio.Context()
            resources.callback(context.destroy, linger=LINGER_MILLISECONDS)
            self.live = self._create_socket(context, zmq.XPUB, MAX_QUEUED_EVENTS)
            self.live.xpub_verbose = True  # so that every new subscriber triggers a heartbeat
            self.replay = self._create_socket(context, zmq.ROUTER, MAX_QUEUED_PAGES)

            addresses: set[Address] = {get_local_address(state_directory)}
            if settings.bind:
                addresses.add(parse_address(settings.bind))
            for address in addresses:
                if isinstance(address, IpcAddress):
                    self._bind_ipc(address, resources)
            if settings.needs_keys:
                self._authenticator = CurveAuthenticator(context, KeyStore(state_directory))
                resources.callback(self._authenticator.stop)
                self._authenticator.start()
                self._authenticator.require_key(self.live)
                self._authenticator.require_key(self.replay)
            if settings.tcp_address:
                self._bind_tcp(settings.tcp_address, settings.replay_port)
            self._resources = resources.pop_all()

    async def wait_until_readable(self, timeout_seconds: float) -> None:
        await self._poller.poll(round(timeout_seconds * 1000))

    def enforce_revocations(self) -> None:
        """ZeroMQ cannot drop one peer, so drop all TCP peers. The valid ones reconnect."""
        if self._authenticator and self._authenticator.detect_revocation():
            log.info("A key was revoked. Every subscriber over TCP must authenticate again.")
            for socket, endpoint in self._bound_tcp_endpoints:
                socket.unbind(endpoint)
            self._unbound_tcp_endpoints += self._bound_tcp_endpoints
            self._bound_tcp_endpoints = []
            return  # ZeroMQ releases the ports asynchronously, so the next call binds them
        for socket, endpoint in list(self._unbound_tcp_endpoints):
            try:
                socket.bind(endpoint)
            except zmq.ZMQError as error:
                log.warning("Cannot listen on %s again yet: %s", endpoint, error)
            else:
                self._unbound_tcp_endpoints.remove((socket, endpoint))
                self._bound_tcp_endpoints.append((socket, endpoint))

    def close(self) -> None:
        self._resources.close()

    def _create_socket(
        self, context: zmq.asyncio.Context, socket_type: int, max_queued_messages: int
    ) -> Socket:
        async_socket = context.socket(socket_type)
        self._poller.register(async_socket, zmq.POLLIN)
        socket: Socket = zmq.Socket.shadow(async_socket)  # it saves a future for each send
        socket.linger = 0
        socket.sndhwm = max_queued_messages
        socket.rcvhwm = MAX_QUEUED_REQUESTS
        socket.maxmsgsize = MAX_RECEIVED_FRAME_BYTES
        enable_tcp_keepalive(socket)
        return socket

    def _bind_ipc(self, address: IpcAddress, resources: ExitStack) -> None:
        # ZeroMQ deletes whatever is at the path, even a regular file or another daemon's socket.
        lock = FileLock(f"{address.path}.lock", timeout=0, mode=0o660, thread_local=False)
        try:
            resources.enter_context(lock)
        except Timeout:
            raise StreamrecError(f"Another daemon publishes on {address}.") from None
        for socket, target in (self.live, address), (self.replay, address.replay_address):
            if target.path.exists() and not target.path.is_socket():
                raise StreamrecError(f"Cannot publish on {target}: a file of that name is there.")
            previous_umask = os.umask(0o007)  # a chmod after the bind would be a race
            try:
                _bind_socket(socket, target)
            finally:
                os.umask(previous_umask)
            resources.callback(target.path.unlink, missing_ok=True)

    def _bind_tcp(self, address: TcpAddress, replay_port: int | None) -> None:
        self.live.ipv6 = self.replay.ipv6 = address.is_ipv6
        live_endpoint = _bind_socket(self.live, address)
        replay_address = TcpAddress(address.host, replay_port or (address.port + 1) % 2**16)
        try:
            replay_endpoint = _bind_socket(self.replay, replay_address)
        except StreamrecError:
            if replay_port:
                raise
            replay_endpoint = _bind_socket(self.replay, TcpAddress(address.host, 0))
            log.info(
                "The port after %d is in use, so replay is on %s.", address.port, replay_endpoint
            )
        self.replay_port = int(replay_endpoint.rpartition(":")[2])
        self._bound_tcp_endpoints = [(self.live, live_endpoint), (self.replay, replay_endpoint)]


def _bind_socket(socket: Socket, address: Address) -> str:
    """Return the endpoint as ZeroMQ resolved it."""
    with open_endpoint(address) as endpoint:
        try:
            socket.bind(endpoint)
        except zmq.ZMQError as error:
            reason = os.strerror(error.errno or 0)
            raise StreamrecError(f"Cannot publish on {address}: {reason}.") from None
    return socket.getsockopt_string(zmq.LAST_ENDPOINT)
