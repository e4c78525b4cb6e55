"""A user name and password, for a camera or a broker."""

import os
from typing import Self

from pydantic import SecretStr, model_validator

from streamrec.config.base import ConfigPath, ConfigSection
from streamrec.errors import StreamrecError


class Credentials(ConfigSection):
    username: str | None = None
    password: SecretStr | None = None
    password_file: ConfigPath | None = None
    password_env: str | None = None

    @model_validator(mode="after")
    def _validate_single_password_source(self) -> Self:
        sources = (self.password, self.password_file, self.password_env)
        if sum(source is not None for source in sources) > 1:
            raise ValueError("give only one of password, password_file and password_env")
        return self

    def read_password(self) -> str | None:
        if self.password_file:
            try:
                return self.password_file.read_text(encoding="utf-8-sig").rstrip("\r\n")
            except (OSError, UnicodeError) as error:
                reason = getattr(error, "strerror", "it is not UTF-8 text")
                raise StreamrecError(
                    f"Cannot read the password_file {self.password_file}: {reason}."
                ) from None
        if self.password_env:
            if self.password_env not in os.environ:
                raise StreamrecError(f"The password_env variable {self.password_env} is not set.")
            return os.environ[self.password_env]
        return self.password.get_secret_value() if self.password else None
