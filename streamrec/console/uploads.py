"""Receives photos and videos into memory. They may show bystanders, so none is written to disk."""

import asyncio
import ctypes
import os
from collections.abc import AsyncIterator
from contextlib import ExitStack, asynccontextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import BinaryIO

from aiohttp import BodyPartReader, web
from aiohttp.http import HttpProcessingError

from streamrec.enrolment.media_files import MediaFile, format_file_name
from streamrec.errors import StreamrecError
from streamrec.imaging.image_io import is_video_file

MAX_UPLOAD_BYTES = 256 * 2**20
MAX_PART_COUNT = 500
MAX_FIELD_BYTES = 4096
READ_TIMEOUT_SECONDS = 30  # restarts with each chunk
CHUNK_BYTES = 2**16
MFD_CLOEXEC = 1


@dataclass
class UploadForm:
    fields: dict[str, str] = field(default_factory=dict)
    files: list[MediaFile] = field(default_factory=list)


def check_upload_size(size_bytes: int) -> None:
    if size_bytes > MAX_UPLOAD_BYTES:
        megabytes = MAX_UPLOAD_BYTES >> 20
        reason = f"An upload may have at most {megabytes} MB. Send fewer or shorter files."
        raise web.HTTPRequestEntityTooLarge(MAX_UPLOAD_BYTES, size_bytes, text=reason)


@asynccontextmanager
async def receive_form(request: web.Request) -> AsyncIterator[UploadForm]:
    """Read the multipart form. Its in-memory files are freed when the context exits."""
    if request.content_type != "multipart/form-data":
        raise StreamrecError("Send the name and the files as multipart/form-data.")
    with ExitStack() as exit_stack:
        try:
            async with asyncio.timeout(READ_TIMEOUT_SECONDS) as timeout:
                form = await _FormReader(exit_stack, timeout).read_form(request)
        except ValueError, RuntimeError, AssertionError, HttpProcessingError, OSError:
            raise StreamrecError("The upload was malformed or truncated.") from None
        yield form


class _FormReader:
    def __init__(self, exit_stack: ExitStack, timeout: asyncio.Timeout) -> None:
        self._exit_stack = exit_stack
        self._timeout = timeout
        self._received_bytes = 0

    async def read_form(self, request: web.Request) -> UploadForm:
        form, parts = UploadForm(), await request.multipart()
        for _ in range(MAX_PART_COUNT + 1):
            part = await parts.next()
            if not isinstance(part, BodyPartReader):
                return form
            if part.filename:
                label = format_file_name(part.filename)
                form.files.append(
                    MediaFile(label, await self._read_file(part), is_video_file(Path(label)))
                )
            else:
                form.fields[part.name or ""] = await self._read_text(part)
        raise StreamrecError(f"An upload may have at most {MAX_PART_COUNT} files.")

    async def _read_file(self, part: BodyPartReader) -> Path:
        file = self._exit_stack.enter_context(_create_memory_file())
        async for chunk in self._read_chunks(part):
            file.write(chunk)
        file.flush()
        return Path(f"/proc/self/fd/{file.fileno()}")

    async def _read_text(self, part: BodyPartReader) -> str:
        content = b""
        async for chunk in self._read_chunks(part):
            content += chunk
            if len(content) > MAX_FIELD_BYTES:
                raise StreamrecError(f"A field may have at most {MAX_FIELD_BYTES} bytes.")
        return content.decode()

    async def _read_chunks(self, part: BodyPartReader) -> AsyncIterator[bytes]:
        while not part.at_eof():
            chunk = await part.read_chunk(CHUNK_BYTES)
            self._received_bytes += len(chunk)
            check_upload_size(self._received_bytes)
            self._timeout.reschedule(asyncio.get_running_loop().time() + READ_TIMEOUT_SECONDS)
            yield chunk


def _create_memory_file() -> BinaryIO:
    """Call memfd_create(2) in libc, because many Python builds lack `os.memfd_create`."""
    descriptor = ctypes.CDLL(None, use_errno=True).memfd_create(b"upload", MFD_CLOEXEC)
    if descriptor < 0:
        reason = os.strerror(ctypes.get_errno())
        raise web.HTTPServiceUnavailable(text=f"Cannot hold the upload in memory: {reason}.")
    return os.fdopen(descriptor, "wb")
