"""Polls the gallery on a thread, so that reading a large one delays no event."""

import logging
from collections.abc import Callable
from typing import override

from streamrec.daemon.polling import PollingThread
from streamrec.daemon.resolved_config import ResolvedConfig
from streamrec.errors import StreamrecError
from streamrec.store.gallery import Gallery
from streamrec.store.gallery_records import GallerySnapshot

POLL_INTERVAL_SECONDS = 0.5
RETRY_INTERVAL_SECONDS = 5.0

log = logging.getLogger(__name__)


class GalleryWatcher(PollingThread):
    """Passes itself and each new snapshot to `on_snapshot`.

    The first snapshot has every sample's features, so no enrolled person is reported as unknown.
    """

    def __init__(
        self,
        resolved_config: ResolvedConfig,
        on_snapshot: Callable[[tuple[GalleryWatcher, GallerySnapshot]], None],
    ) -> None:
        self.resolved_config = resolved_config
        self._on_snapshot = on_snapshot
        self._gallery: Gallery | None = None
        self._revision: int | None = None
        super().__init__()

    @override
    def _poll(self) -> str | None:
        try:
            if self._gallery is None:
                directory = self.resolved_config.config.state_directory
                self._gallery = self._resources.enter_context(Gallery(directory))
            if (revision := self._gallery.get_revision()) != self._revision:
                self._load_snapshot(self._gallery)
                self._revision = revision
        except (StreamrecError, OSError) as error:
            self._resources.close()  # the file may be replaced before the retry
            self._gallery = None
            return f"The gallery cannot be loaded. {error}"
        return None

    @override
    def _compute_delay_seconds(self, elapsed_seconds: float, cpu_seconds: float) -> float:
        # A bulk enrolment changes the gallery continuously. Use at most half a core meanwhile.
        return RETRY_INTERVAL_SECONDS if self.problem else max(POLL_INTERVAL_SECONDS, cpu_seconds)

    def _load_snapshot(self, gallery: Gallery) -> None:
        fingerprint = self.resolved_config.feature_fingerprint
        if gallery.has_uncached_samples(fingerprint):
            if self._revision is not None:  # an erasure must not wait for the computation
                self._on_snapshot((self, gallery.read_snapshot(fingerprint)))
            log.info("Computing the gallery's features for these plugins.")
            self.problem = "The gallery's features are being computed."
            self.resolved_config.run_preflight()
        self._on_snapshot((self, gallery.read_snapshot(fingerprint)))
