"""The [console] section."""

from typing import Self
from urllib.parse import urlsplit

from pydantic import Field, SecretStr, field_validator, model_validator

from streamrec.config.base import ConfigPath, ConfigSection
from streamrec.wire.address import is_loopback_host, split_host_port


class ConsoleSettings(ConfigSection):
    bind: str = "127.0.0.1:8750"
    url: str | None = None
    """The https URL that browsers use, such as a reverse proxy's, if it differs from `bind`."""
    token: SecretStr | None = None
    """By default a new token is generated each time the daemon starts."""
    token_file: ConfigPath | None = None
    certificate: ConfigPath | None = None
    key: ConfigPath | None = None
    recent_minutes: float = Field(10.0, ge=0, le=60)
    """How long a track's samples stay in memory, for viewing or enrolment."""

    @property
    def host(self) -> str:
        """In lower case. An IPv6 address has no brackets."""
        return split_host_port(self.bind)[0].lower()

    @property
    def port(self) -> int:
        return split_host_port(self.bind)[1]

    @property
    def is_loopback(self) -> bool:
        return is_loopback_host(self.host)

    @field_validator("bind")
    @classmethod
    def _validate_bind(cls, bind: str) -> str:
        split_host_port(bind)
        return bind

    @field_validator("url")
    @classmethod
    def _validate_url(cls, url: str | None) -> str | None:
        if url and not (urlsplit(url).scheme == "https" and urlsplit(url).hostname):
            raise ValueError("it must start with https:// and a host")
        return url

    @model_validator(mode="after")
    def _validate_security(self) -> Self:
        if self.token and self.token_file:
            raise ValueError("give only one of token and token_file")
        if self.key and not self.certificate:
            raise ValueError("a key needs its certificate")
        if not (self.is_loopback or self.certificate or self.url):
            raise ValueError(
                "beyond loopback the console needs TLS. Set certificate and key, "
                "or set url to the https address of a proxy in front of it"
            )
        return self
