"""Checks everything that a daemon needs, without starting one or affecting one that runs."""

import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from streamrec.config import CameraSettings, Config
from streamrec.daemon.pool import open_pool
from streamrec.daemon.preflight import warm_up_plugins
from streamrec.daemon.resolved_config import ResolvedConfig
from streamrec.errors import StreamrecError, format_suggestion
from streamrec.pipeline.spec import PipelineSpec
from streamrec.registry import load_plugins
from streamrec.sources import open_source, redact_url
from streamrec.store.database import Store, list_database_files
from streamrec.store.directory import check_writable
from streamrec.store.erasure_log import ErasureLog
from streamrec.store.gallery import Gallery
from streamrec.store.journal import Journal
from streamrec.store.keys import KeyStore

MAX_CONCURRENT_CAMERA_CHECKS = 32
CLUSTER_POLL_SECONDS = 0.1


@dataclass(frozen=True)
class CheckResult:
    subject: str
    is_ok: bool
    detail: str

    def to_dict(self) -> dict[str, object]:
        return {"subject": self.subject, "ok": self.is_ok, "detail": self.detail}


def run_checks(config: Config, config_path: Path | None) -> list[CheckResult]:
    checks = {"plugins": _check_plugins, "gallery": _check_gallery, "journal": _check_journal}
    if config.publish.needs_keys:
        checks["keys"] = _check_keys
    if config.cluster:
        checks["cluster"] = _check_cluster
    with ThreadPoolExecutor(MAX_CONCURRENT_CAMERA_CHECKS) as executor:
        camera_futures = [
            executor.submit(_run_check, f"camera {name}", partial(_check_camera, settings), config)
            for name, settings in config.cameras.items()
        ]
        return [
            CheckResult("config", True, str(config_path or "none, so the defaults apply")),
            *(_run_check(subject, check, config) for subject, check in checks.items()),
            *(future.result() for future in camera_futures),
        ]


def _run_check(subject: str, check: Callable[[Config], str], config: Config) -> CheckResult:
    try:
        return CheckResult(subject, True, check(config))
    except (StreamrecError, OSError) as error:
        return CheckResult(subject, False, str(error))


def _check_plugins(config: Config) -> str:
    plugin_specs = PipelineSpec.from_config(config).plugin_specs
    warm_up_plugins(load_plugins(plugin_specs))
    return ", ".join(spec.name for spec in plugin_specs.values())


def _check_gallery(config: Config) -> str:
    directory = config.state_directory
    # The daemon writes to the directory, or else creates it in its nearest existing parent.
    check_writable(next(path for path in (directory, *directory.parents) if path.exists()))
    with Gallery(directory, "existing") as gallery, ErasureLog(directory, "existing") as erasures:
        _verify_store(gallery)
        _verify_store(erasures)
        if not gallery.database.exists:
            return f"nobody enrolled yet in {directory}"
        erasure_note = "; an erasure is unfinished" if erasures.list_unfinished_ids() else ""
        return f"{gallery.count_people()} enrolled in {directory}{erasure_note}"


def _check_journal(config: Config) -> str:
    with Journal(config.state_directory, "existing") as journal:
        _verify_store(journal)
        return f"{journal.count_events()} events"


def _verify_store(store: Store) -> None:
    for path in list_database_files(store.database.path):
        check_writable(path)
    store.database.check_integrity()


def _check_keys(config: Config) -> str:
    key_store = KeyStore(config.state_directory)
    key_store.read_server_secret()
    return f"{len(key_store.list_clients())} allowed on {config.publish.bind}"


def _check_cluster(config: Config) -> str:
    with open_pool(config) as pool:
        pool.apply_config(ResolvedConfig.from_config(config))
        while pool.get_slots() is None:
            time.sleep(CLUSTER_POLL_SECONDS)
        if problems := pool.get_problems():
            raise StreamrecError(" ".join(problems))
        if not (machine_names := pool.get_machine_names()):
            raise StreamrecError("The scheduler has no worker that is ready.")
    for name, settings in config.cameras.items():
        if settings.machine and settings.machine not in machine_names:
            raise StreamrecError(
                f"Camera {name} needs the machine {settings.machine!r}, which is not ready. "
                + format_suggestion(settings.machine, machine_names)
            )
    return "machines " + ", ".join(machine_names)


def _check_camera(settings: CameraSettings, config: Config) -> str:
    if config.cluster and settings.machine:
        return f"not tried, as it belongs to the machine {settings.machine}"
    with open_source(settings) as source:
        bounds = next(source.read_frames()).bounds
        return (
            f"{bounds.width}×{bounds.height} at {source.frame_rate:.3g} fps "
            f"from {redact_url(settings.url)}"
        )
