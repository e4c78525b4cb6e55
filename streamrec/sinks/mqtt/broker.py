"""One connection to an MQTT broker."""

import ssl
import threading
import time
from contextlib import suppress
from typing import Any, Self

from streamrec.config.mqtt import MqttSettings
from streamrec.errors import StreamrecError
from streamrec.sinks.runner import POLL_INTERVAL_SECONDS, MessageRejectedError, SinkUnavailableError

try:
    from paho.mqtt.client import Client, MQTTMessage
    from paho.mqtt.enums import CallbackAPIVersion, MQTTProtocolVersion
    from paho.mqtt.reasoncodes import ReasonCode
except ImportError:
    raise StreamrecError('The MQTT bridge needs paho-mqtt: pip install ".[mqtt]"') from None

ACK_TIMEOUT_SECONDS = 30.0
SHUTDOWN_TIMEOUT_SECONDS = 2.0
KEEPALIVE_SECONDS = 15
PROTOCOL_VERSIONS = {"5": MQTTProtocolVersion.MQTTv5, "3.1.1": MQTTProtocolVersion.MQTTv311}
PROTOCOL_HINT = 'If it does not support MQTT 5, set protocol = "3.1.1" under [mqtt]'
TLS_HINT = "If it has no TLS, set tls = false under [mqtt]"


class BrokerConnection:
    """It never reconnects, because a queued message may name a person who is forgotten by then.

    `will` is the topic and the payload that are retained when the connection ends.
    """

    def __init__(self, settings: MqttSettings, will: tuple[str, str], topic_filter: str) -> None:
        self.address = f"{settings.host}:{settings.broker_port}"
        self.retained_topics: frozenset[str] = frozenset()
        """The topics that match `topic_filter`, and had a retained message on connection."""
        self._settings = settings
        self._will = will
        self._topic_filter = topic_filter
        self._connect_reason: ReasonCode | None = None
        self._publish_reason: ReasonCode | None = None
        self._is_disconnected = False
        self._handshake_finished = threading.Event()

        self._client = Client(
            CallbackAPIVersion.VERSION2,
            client_id=settings.prefix,
            protocol=PROTOCOL_VERSIONS[settings.protocol],
            reconnect_on_failure=False,
        )
        self._client.on_connect = self._on_connect
        self._client.on_disconnect = self._on_disconnect
        self._client.on_message = self._on_message
        self._client.on_publish = self._on_publish
        self._client.will_set(*will, qos=1, retain=True)
        if settings.username:
            self._client.username_pw_set(settings.username, settings.read_password())
        if settings.uses_tls:
            self._client.tls_set_context(_create_tls_context(settings))

    def __enter__(self) -> Self:
        self._open_socket()
        self._client.loop_start()
        try:
            self._wait_for_connack()
        except BaseException:
            self._disconnect()
            raise
        self._client.subscribe(self._topic_filter)
        return self

    def __exit__(self, *_: object) -> None:
        # The broker discards the will on a clean disconnect.
        with suppress(SinkUnavailableError, MessageRejectedError):
            self.publish_message(*self._will, retain=True, timeout_seconds=SHUTDOWN_TIMEOUT_SECONDS)
        self._disconnect()

    def publish_message(
        self,
        topic: str,
        payload: str,
        *,
        retain: bool = False,
        timeout_seconds: float = ACK_TIMEOUT_SECONDS,
    ) -> None:
        """Publish with QoS 1, and wait for the PUBACK. Raises MessageRejectedError on a denial."""
        self.check_connection()
        message_info = self._client.publish(topic, payload, qos=1, retain=retain)
        deadline = time.monotonic() + timeout_seconds
        try:
            while not message_info.is_published():
                self.check_connection()
                if time.monotonic() > deadline:
                    raise self._build_error(f"no acknowledgement in {timeout_seconds:g} s")
                message_info.wait_for_publish(POLL_INTERVAL_SECONDS)
        except RuntimeError as error:
            raise self._build_error(str(error)) from None
        if self._publish_reason is not None and self._publish_reason.is_failure:
            raise MessageRejectedError(
                f"The broker denied a message on {topic} ({self._publish_reason}). "
                "Check its access list. The message will be sent again."
            )

    def check_connection(self) -> None:
        if self._is_disconnected:
            raise self._build_error("the connection was closed")

    def _open_socket(self) -> None:
        try:
            self._client.connect(self._settings.host, self._settings.broker_port, KEEPALIVE_SECONDS)
        except ssl.SSLCertVerificationError as error:
            raise StreamrecError(
                f"The broker's certificate is not trusted ({error.verify_message})."
                " Check host and ca_file under [mqtt]."
            ) from None
        except OSError as error:
            raise self._build_error(str(error.strerror or error), *self._tls_hints) from None

    def _wait_for_connack(self) -> None:
        self._handshake_finished.wait(ACK_TIMEOUT_SECONDS)
        reason = self._connect_reason
        if reason is None or reason == "Server unavailable":
            hints = self._tls_hints + ([PROTOCOL_HINT] if self._settings.protocol == "5" else [])
            raise self._build_error("it does not accept the connection", *hints)
        if reason == "Unsupported protocol version":
            raise StreamrecError(f"The broker refused the protocol version. {PROTOCOL_HINT}.")
        if reason.is_failure:
            raise StreamrecError(
                f"The broker refused the connection ({reason})."
                " Check username and password under [mqtt]."
            )

    @property
    def _tls_hints(self) -> list[str]:
        return [TLS_HINT] if self._settings.uses_tls else []

    def _build_error(self, cause: str, *hints: str) -> SinkUnavailableError:
        details = ". ".join([cause, *hints])
        return SinkUnavailableError(f"Waiting for the broker at {self.address}: {details}.")

    def _disconnect(self) -> None:
        self._client.disconnect()
        self._client.loop_stop()

    def _on_connect(
        self, _client: Client, _userdata: Any, _flags: Any, reason: ReasonCode, _properties: Any
    ) -> None:
        self._connect_reason = reason
        self._handshake_finished.set()

    def _on_publish(
        self, _client: Client, _userdata: Any, _id: int, reason: ReasonCode, _properties: Any
    ) -> None:
        self._publish_reason = reason  # only one message is in flight at a time

    def _on_disconnect(self, *_: Any) -> None:
        self._is_disconnected = True
        self._handshake_finished.set()

    def _on_message(self, _client: Client, _userdata: Any, message: MQTTMessage) -> None:
        if message.retain:
            self.retained_topics |= {message.topic}


def _create_tls_context(settings: MqttSettings) -> ssl.SSLContext:
    config_key = "ca_file"
    try:
        context = ssl.create_default_context(cafile=settings.ca_file)
        # Strict mode requires X.509 extensions that the steps in mosquitto-tls(7) do not add.
        context.verify_flags &= ~ssl.VERIFY_X509_STRICT
        if settings.cert_file:
            config_key = "cert_file or key_file"
            context.load_cert_chain(settings.cert_file, settings.key_file, password="")
    except OSError as error:
        raise StreamrecError(
            f"Cannot load the {config_key} under [mqtt]: {error.strerror}."
        ) from None
    return context
