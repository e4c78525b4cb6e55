"""The key file that `streamrec keys new` writes for a subscriber."""

import json
import re
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Self

from streamrec.errors import StreamrecError

Z85_KEY_PATTERN = re.compile(r"[0-9a-zA-Z.\-:+=^!/*?&<>()\[\]{}@%$#]{40}")


@dataclass(frozen=True)
class ClientKey:
    """Z85-encoded CURVE keys. The field names are the keys of the JSON file."""

    server_key: str
    public_key: str
    secret_key: str = field(repr=False)

    @classmethod
    def read_file(cls, path: Path) -> Self:
        try:
            key = cls(**json.loads(path.expanduser().read_bytes()))
            if all(map(Z85_KEY_PATTERN.fullmatch, asdict(key).values())):
                return key
        except OSError as error:
            raise StreamrecError(f"Cannot read the key {path}: {error.strerror}.") from None
        except ValueError, TypeError, RecursionError:
            pass
        raise StreamrecError(
            f"{path} is not a key file. Create one with `streamrec keys new NAME`."
        )

    def to_json(self) -> str:
        return json.dumps(asdict(self), indent=2) + "\n"
