"""CURVE authentication against the key store."""

import logging
from typing import Any, override

import zmq
from zmq.auth.thread import ThreadAuthenticator

from streamrec.store.keys import KeyStore

ZAP_DOMAIN = "streamrec"
ZAP_ADDRESS_FRAME = 3  # ZeroMQ RFC 27

log = logging.getLogger(__name__)


class CurveAuthenticator(ThreadAuthenticator):
    """Accepts the clients whose public key is in `key_store` at the time of their handshake."""

    def __init__(self, context: zmq.Context[Any], key_store: KeyStore) -> None:
        super().__init__(context)
        self._key_store = key_store
        self._server_secret = key_store.read_server_secret()
        self._accepted_keys: set[str] = set()
        self._peer_address = ""
        self.configure_curve_callback(ZAP_DOMAIN, credentials_provider=self)
        if not self._read_allowed_keys():
            log.warning("No client has a key, so none can subscribe over TCP.")

    def require_key(self, socket: zmq.Socket[Any]) -> None:
        """Applies to the addresses that `socket` binds after this call."""
        socket.curve_secretkey = self._server_secret
        socket.curve_server = True
        # Without both options, CURVE accepts every client while no ZAP handler is running.
        socket.zap_domain = ZAP_DOMAIN.encode()
        socket.zap_enforce_domain = True

    def detect_revocation(self) -> bool:
        """Return whether an accepted key was revoked. If so, the caller must drop every client."""
        accepted_keys = self._accepted_keys.copy()  # the handler's thread adds to it
        if accepted_keys and not accepted_keys <= self._read_allowed_keys():
            self._accepted_keys.clear()
            return True
        return False

    @override
    async def handle_zap_message(self, msg: list[bytes]) -> None:
        self._peer_address = msg[ZAP_ADDRESS_FRAME].decode()  # `callback` is not given it
        await super().handle_zap_message(msg)

    def callback(self, domain: str, z85_key: bytes) -> bool:
        """zmq.auth's credentials provider interface: return whether to accept `z85_key`."""
        public_key = z85_key.decode()
        if public_key not in self._read_allowed_keys():
            log.warning("Refused a subscriber at %s: its key is not allowed.", self._peer_address)
            return False
        self._accepted_keys.add(public_key)
        return True

    def _read_allowed_keys(self) -> set[str]:
        try:
            return {client.public_key for client in self._key_store.list_clients()}
        except OSError as error:
            log.warning("Cannot read the keys, so none is allowed: %s", error)
            return set()
