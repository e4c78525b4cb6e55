"""Pretrained model files that a plugin needs."""

import hashlib
import os
import shutil
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from streamrec.errors import StreamrecError
from streamrec.paths import get_models_directory

CONNECT_TIMEOUT_SECONDS = 5
READ_TIMEOUT_SECONDS = 30


@dataclass(frozen=True)
class ModelFile:
    """A file on the Hugging Face hub, pinned by its digest."""

    repository: str
    name: str
    sha256: str
    licence: str

    @property
    def url(self) -> str:
        endpoint = os.environ.get("HF_ENDPOINT", "https://huggingface.co").rstrip("/")
        return f"{endpoint}/{self.repository}/resolve/main/{self.name}"

    @property
    def path(self) -> Path:
        return get_models_directory() / self.name

    def is_intact(self) -> bool:
        with self.path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest() == self.sha256

    def fetch(self) -> Path:
        """Download the file if it is missing, verify it, and return its path."""
        if not self.path.exists():
            try:
                self._download()
            except (OSError, ValueError) as error:
                raise StreamrecError(
                    f"Cannot download {self.url}: {_describe_download_error(error)}. Try again, "
                    f"or copy the file into {self.path.parent} (models_dir, or "
                    'STREAMREC_MODELS_DIR), or set preset = "classic", which needs no download.'
                ) from error
        if not self.is_intact():
            raise StreamrecError(
                f"{self.path} is damaged, or is another model: its SHA-256 is wrong. "
                "Delete it, and it will be downloaded again."
            )
        return self.path

    def _download(self) -> None:
        import pooch

        pooch.get_logger().setLevel("ERROR")
        with TemporaryDirectory() as download_directory:
            downloader = pooch.HTTPDownloader(
                timeout=(CONNECT_TIMEOUT_SECONDS, READ_TIMEOUT_SECONDS)
            )
            verified_path = pooch.retrieve(
                self.url, self.sha256, path=download_directory, downloader=downloader
            )
            self.path.parent.mkdir(parents=True, exist_ok=True)
            # Copied, because pooch's file has mode 0600 and the service may run as another user.
            partial_path = self.path.with_suffix(f".{os.getpid()}.part")
            shutil.copyfile(verified_path, partial_path)
            partial_path.replace(self.path)


def _describe_download_error(error: OSError | ValueError) -> str:
    from requests import HTTPError, RequestException

    if isinstance(error, HTTPError) and error.response is not None:
        return f"the hub answered {error.response.status_code}"
    if isinstance(error, RequestException):
        return f"the hub cannot be reached ({type(error).__name__})"
    if isinstance(error, OSError):
        return str(error.strerror)
    return "the downloaded file has the wrong SHA-256"
