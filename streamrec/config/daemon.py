"""The [daemon] and [metrics] sections."""

from pydantic import Field, field_validator

from streamrec.config.base import ConfigSection
from streamrec.wire.address import TcpAddress, parse_tcp_address


class DaemonSettings(ConfigSection):
    workers: int | None = Field(None, ge=1, le=1024)
    """By default 4, or one for every 4 cameras, and no more than there are cores or cameras."""
    hang_seconds: float = Field(8.0, ge=2)
    """A worker that makes no progress for this long is killed and replaced."""


class MetricsSettings(ConfigSection):
    bind: str = "127.0.0.1:9750"

    @field_validator("bind")
    @classmethod
    def _validate_bind(cls, bind: str) -> str:
        parse_tcp_address(bind)
        return bind

    @property
    def address(self) -> TcpAddress:
        return parse_tcp_address(self.bind)
