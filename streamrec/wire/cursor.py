"""A subscriber's position in the journal, and the file that persists it."""

import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from streamrec.errors import StreamrecError

RECORD_SIZE_BYTES = 64


@dataclass(frozen=True)
class Cursor:
    """The text form is `journal:seq`. An empty `journal` matches any journal id."""

    journal: str
    seq: int

    def __str__(self) -> str:
        return f"{self.journal}:{self.seq}"

    @classmethod
    def parse(cls, text: str) -> Self:
        if match := re.fullmatch(r"(?:(\w*):)?([0-9]{1,18})", text.strip()):
            return cls(match[1] or "", int(match[2]))
        raise StreamrecError(f"{text[:RECORD_SIZE_BYTES]!r} is neither a cursor nor a seq.")


class CursorFile:
    """One fixed-size record, overwritten by one write, so that a kill cannot leave it partial."""

    def __init__(self, path: Path) -> None:
        try:
            self._descriptor = os.open(path.expanduser(), os.O_RDWR | os.O_CREAT, 0o660)
        except OSError as error:
            raise StreamrecError(f"Cannot use the cursor file {path}: {error.strerror}.") from None
        text = os.read(self._descriptor, RECORD_SIZE_BYTES + 1).decode("utf-8-sig", "replace")
        try:
            self.saved_cursor = Cursor.parse(text) if text else None
        except StreamrecError:
            self.close()
            raise StreamrecError(f"{path} holds something other than a cursor.") from None

    def save_cursor(self, cursor: Cursor) -> None:
        if cursor != self.saved_cursor:
            os.lseek(self._descriptor, 0, os.SEEK_SET)
            os.write(self._descriptor, f"{cursor!s:<{RECORD_SIZE_BYTES - 1}}\n".encode())
            self.saved_cursor = cursor

    def close(self) -> None:
        os.close(self._descriptor)
