"""The [mqtt] section."""

import re
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from streamrec.config.base import ConfigPath
from streamrec.config.credentials import Credentials
from streamrec.wire.address import is_loopback_host

DEFAULT_PLAINTEXT_PORT = 1883
DEFAULT_TLS_PORT = 8883


def _validate_host(host: str) -> str:
    if not re.fullmatch(r"[\w-]{1,63}(\.[\w-]{1,63})*\.?|[0-9a-fA-F]*:[0-9a-fA-F]*:[\w:.%]*", host):
        raise ValueError("give only a name or an IP address. The port and tls have their own keys")
    return host


def _validate_topic_prefix(prefix: str) -> str:
    if not re.fullmatch(r"[\w-]+(/[\w-]+)*", prefix, re.ASCII):
        raise ValueError("a prefix has letters, digits, _ and -, with / between its levels")
    return prefix


class MqttSettings(Credentials):
    host: Annotated[str, AfterValidator(_validate_host)] = "localhost"
    port: int | None = Field(None, ge=1, le=65535)
    """By default 8883 with TLS, and 1883 without."""
    tls: bool | None = None
    """By default on, unless the broker is on this machine: events contain people's names."""
    ca_file: ConfigPath | None = None
    """The CA certificates. They replace the system's."""
    cert_file: ConfigPath | None = None
    key_file: ConfigPath | None = None
    """With `cert_file`, for a broker that asks for a client certificate."""
    protocol: Annotated[Literal["5", "3.1.1"], BeforeValidator(str)] = "5"
    """Under 3.1.1 a broker acknowledges a message that it denies, so the event is lost."""
    prefix: Annotated[str, AfterValidator(_validate_topic_prefix)] = "streamrec"
    discovery_prefix: Annotated[str, AfterValidator(_validate_topic_prefix)] = "homeassistant"

    @model_validator(mode="after")
    def _validate_dependent_keys(self) -> Self:
        if self.tls is False and (self.ca_file or self.cert_file):
            raise ValueError("ca_file and cert_file need tls")
        if self.key_file and not self.cert_file:
            raise ValueError("key_file needs a cert_file")
        if not self.username and (self.password or self.password_file or self.password_env):
            raise ValueError("a password needs a username")
        return self

    @property
    def uses_tls(self) -> bool:
        if self.tls is not None:
            return self.tls
        is_loopback = is_loopback_host(self.host)
        return bool(
            not is_loopback or self.ca_file or self.cert_file or self.port == DEFAULT_TLS_PORT
        )

    @property
    def broker_port(self) -> int:
        return self.port or (DEFAULT_TLS_PORT if self.uses_tls else DEFAULT_PLAINTEXT_PORT)
