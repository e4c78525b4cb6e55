"""The [cluster] section."""

from typing import Self

from pydantic import field_validator, model_validator

from streamrec.config.base import ConfigPath, ConfigSection
from streamrec.wire.address import parse_tcp_address


class ClusterSettings(ConfigSection):
    scheduler: str
    """The Dask scheduler's address."""
    ca_file: ConfigPath | None = None
    """The CA that signed the certificates of the scheduler and of every worker."""
    certificate: ConfigPath | None = None
    key: ConfigPath | None = None
    """The private key of the daemon's `certificate`, unless that file contains it."""

    @field_validator("scheduler")
    @classmethod
    def _validate_scheduler(cls, address: str) -> str:
        if not is_private_address(address):
            raise ValueError(
                "passwords and features go to the workers, so a scheduler beyond loopback "
                "needs Dask's mutual TLS: a tls:// address, ca_file, certificate and key"
            )
        return address

    @model_validator(mode="after")
    def _validate_tls_files(self) -> Self:
        if self.is_encrypted and not (self.ca_file and self.certificate):
            raise ValueError("a tls:// scheduler needs ca_file, certificate and key")
        if not self.is_encrypted and (self.ca_file or self.certificate or self.key):
            raise ValueError("ca_file, certificate and key need a tls:// scheduler")
        return self

    @property
    def is_encrypted(self) -> bool:
        return self.scheduler.startswith("tls://")


def is_private_address(address: str) -> bool:
    """Return whether a Dask `address` uses TLS or loopback. Raises ValueError if it is invalid."""
    try:
        tcp_address = parse_tcp_address(address.replace("tls://", "tcp://", 1))
    except ValueError:
        raise ValueError('it must be an address such as "tls://HOST:8786"') from None
    return address.startswith("tls://") or tcp_address.is_loopback
