"""The [publish] and [journal] sections."""

from pathlib import Path
from typing import Self

from pydantic import Field, ValidationInfo, field_validator, model_validator

from streamrec.config.base import ConfigSection, resolve_config_path
from streamrec.errors import StreamrecError
from streamrec.wire.address import Address, IpcAddress, TcpAddress, get_local_address, parse_address


class PublishSettings(ConfigSection):
    bind: str | None = None
    """An address to publish on, besides the ipc socket in the state directory."""
    replay_port: int | None = Field(None, ge=1, le=65535)
    """By default the port in `bind` plus 1 or, if that is in use, any free port."""
    curve: bool | None = None
    """Whether TCP clients need a key. Beyond loopback it is on, and cannot be turned off."""

    @field_validator("bind")
    @classmethod
    def _normalise_bind(cls, bind: str | None, info: ValidationInfo) -> str | None:
        if bind is None:
            return None
        try:
            address = parse_address(bind)
        except StreamrecError as error:
            raise ValueError(str(error)) from None
        if isinstance(address, IpcAddress):
            address = IpcAddress(resolve_config_path(address.path, info))
        return str(address)

    @model_validator(mode="after")
    def _validate_transport_keys(self) -> Self:
        address = self.tcp_address
        if address is None and (self.curve or self.replay_port):
            raise ValueError("curve and replay_port need a tcp:// address in bind")
        if address and self.curve is False and not address.is_loopback:
            raise ValueError("curve cannot be off when bind reaches beyond loopback")
        if address and address.port == self.replay_port:
            raise ValueError("replay_port must differ from the port in bind")
        return self

    @property
    def tcp_address(self) -> TcpAddress | None:
        address = parse_address(self.bind) if self.bind else None
        return address if isinstance(address, TcpAddress) else None

    @property
    def needs_keys(self) -> bool:
        return bool(self.tcp_address and (self.curve or not self.tcp_address.is_loopback))

    def get_keyless_address(self, state_directory: Path) -> Address:
        """Return an address that a subscriber on the daemon's machine can use without a key."""
        if self.bind and not self.needs_keys:
            return parse_address(self.bind)
        return get_local_address(state_directory)


class JournalSettings(ConfigSection):
    keep_days: float = Field(30.0, gt=0)
