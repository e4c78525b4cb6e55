"""Completes or removes what a killed command left in the state directory."""

from contextlib import suppress
from pathlib import Path

from streamrec.errors import StreamrecError
from streamrec.store.erasure_log import ErasureLog
from streamrec.store.staging import remove_stale_staging


def recover_state_directory(state_directory: Path) -> None:
    """Best effort: errors are ignored, since the caller reports any that affect its own work."""
    remove_stale_staging(state_directory)
    with suppress(StreamrecError, OSError), ErasureLog(state_directory, "existing") as erasure_log:
        if erasure_log.list_unfinished_ids():
            from streamrec.store.erasure import finish_erasures  # lazy: it imports NumPy

            finish_erasures(state_directory, blocking=False)
