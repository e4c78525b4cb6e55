"""The daemon's main process. It owns the sockets and the journal, and loads no decoder or model."""

import asyncio
import logging
import signal
import time
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack, nullcontext, suppress

from streamrec.config import Config
from streamrec.daemon.camera_states import CameraStateTable
from streamrec.daemon.console_process import ConsoleHooks, ConsoleProcess
from streamrec.daemon.control_server import ControlServer
from streamrec.daemon.expiry import JournalExpiry
from streamrec.daemon.gallery_watcher import GalleryWatcher
from streamrec.daemon.lock import lock_state_directory
from streamrec.daemon.maintenance import ErasureFinisher, IntegrityMonitor
from streamrec.daemon.notify import notify_systemd
from streamrec.daemon.pool import open_pool
from streamrec.daemon.publishing.outbox import Outbox
from streamrec.daemon.publishing.publisher import Publisher
from streamrec.daemon.reloading import ConfigReloader, ReloadableResource
from streamrec.daemon.resolved_config import ResolvedConfig
from streamrec.daemon.status import DaemonStatus
from streamrec.daemon.status_builder import build_status
from streamrec.daemon.threads import ThreadsafeQueue, run_in_daemon_thread
from streamrec.daemon.worker_manager import WorkerManager
from streamrec.errors import StreamrecError
from streamrec.store.database import WRITE_BATCH_INTERVAL_SECONDS, DamagedStoreError
from streamrec.store.gallery import Gallery
from streamrec.store.gallery_records import GallerySnapshot
from streamrec.store.journal import Journal
from streamrec.store.staging import remove_stale_staging
from streamrec.wire import summarise_tracks
from streamrec.wire.address import get_local_address

TICK_SECONDS = 0.5
JOURNAL_BUSY_TIMEOUT_SECONDS = 0.5  # the loop, and so the heartbeat, blocks for this long
FINAL_FLUSH_TIMEOUT_SECONDS = 5.0

log = logging.getLogger(__name__)


def run_supervisor(
    config: Config, load_config: Callable[[], Config], console_hooks: ConsoleHooks
) -> None:
    """Run until SIGTERM or SIGINT, or until every source is a file and has ended."""
    reload_requested, stop_requested = asyncio.Event(), asyncio.Event()

    async def run_task_group(reloader: ConfigReloader, journal: Journal) -> None:
        try:
            async with asyncio.TaskGroup() as task_group:
                with ExitStack() as resources:
                    supervisor = Supervisor(
                        reloader, journal, console_hooks, stop_requested, task_group, resources
                    )
                    await supervisor.run_until_stopped()
        except ExceptionGroup as group:
            if isinstance(error := group.exceptions[0], StreamrecError | OSError):
                raise error from None  # the command prints these as one line
            raise

    with asyncio.Runner() as runner:
        loop = runner.get_loop()
        loop.add_signal_handler(signal.SIGHUP, reload_requested.set)
        # This may download models, so SIGTERM and SIGINT still have their default actions.
        reloader = ConfigReloader(ResolvedConfig.from_config(config), load_config, reload_requested)
        for signal_number in signal.SIGTERM, signal.SIGINT:
            loop.add_signal_handler(signal_number, stop_requested.set)
        directory = config.state_directory
        with (
            lock_state_directory(directory),
            Journal(directory, busy_timeout_seconds=JOURNAL_BUSY_TIMEOUT_SECONDS) as journal,
        ):
            remove_stale_staging(directory)
            runner.run(run_task_group(reloader, journal))
    # Closing the loop restored the default actions, so a second signal would kill the clean exit.
    for signal_number in signal.SIGHUP, signal.SIGTERM, signal.SIGINT:
        signal.signal(signal_number, signal.SIG_IGN)


class Supervisor:
    """Connects the components. An exception in any task of `task_group` stops the daemon."""

    def __init__(
        self,
        reloader: ConfigReloader,
        journal: Journal,
        console_hooks: ConsoleHooks,
        stop_requested: asyncio.Event,
        task_group: asyncio.TaskGroup,
        resources: ExitStack,
    ) -> None:
        self._reloader = reloader
        self._stop_requested = stop_requested
        self._task_group = task_group
        self._started_at = time.monotonic()
        self._outbox = Outbox()
        self._camera_states = CameraStateTable(self._outbox.add_event)
        self._expiry = JournalExpiry(journal)
        self._end_orphaned_tracks(journal)

        resolved_config = reloader.resolved_config
        directory = resolved_config.config.state_directory
        self._journal_monitor = IntegrityMonitor(
            Journal, directory, lambda: journal.database.damage_count
        )
        self._maintenance_threads = (
            self._journal_monitor,
            IntegrityMonitor(Gallery, directory),
            ErasureFinisher(directory),
        )
        for thread in self._maintenance_threads:
            resources.callback(thread.close)

        self._publisher = ReloadableResource(
            lambda config: config.publish,
            lambda config: Publisher(config, journal, task_group, self._is_journal_damaged),
        )
        metrics = ReloadableResource(lambda config: config.metrics, self._open_metrics)
        self._console = ConsoleProcess(console_hooks, task_group)
        self._pool = ReloadableResource(
            lambda config: (config.cluster, config.daemon.workers), open_pool
        )
        self._reloadable_resources = self._publisher, metrics, self._console, self._pool
        for resource in self._reloadable_resources:
            resources.callback(resource.close)
            resource.apply_config(resolved_config.config)

        self._workers = WorkerManager(
            self._camera_states, resolved_config, self._pool.value, on_finished=stop_requested.set
        )
        resources.callback(self._workers.close)
        self._snapshots = ThreadsafeQueue[tuple[GalleryWatcher, GallerySnapshot]]()
        self._gallery_watcher = GalleryWatcher(resolved_config, self._snapshots.put)
        resources.callback(lambda: self._gallery_watcher.close())

    async def run_until_stopped(self) -> None:
        config = self._reloader.resolved_config.config
        create_task = self._task_group.create_task
        event_tasks = (
            create_task(self._write_journal()),
            create_task(self._workers.handle_messages()),
        )
        control_tasks = (
            create_task(self._distribute_snapshots()),
            create_task(self._run_watchdog()),
            create_task(self._reloader.serve_requests(self._apply_config)),
        )
        control_server = ControlServer(
            self._get_status, self._workers.query_workers, self._reloader.reload_config
        )
        async with control_server.serve_requests(config.state_directory):
            address = config.publish.bind or get_local_address(config.state_directory)
            log.info("Publishing on %s.", address)
            notify_systemd("READY=1")
            await self._stop_requested.wait()

            notify_systemd("STOPPING=1")
            source_errors = self._workers.list_source_errors() if self._workers.is_finished else []
            for task in control_tasks:
                task.cancel()
            await self._workers.stop_workers()
            await self._drain_outbox()
            for task in event_tasks:
                task.cancel()
        if self._outbox.pending_count:
            raise StreamrecError(f"{self._outbox.pending_count} events could not be journalled.")
        if source_errors:
            raise StreamrecError(source_errors[0])

    def _end_orphaned_tracks(self, journal: Journal) -> None:
        """End the tracks that a crash left open, each at the time of its last event."""
        with suppress(DamagedStoreError):  # the integrity monitor reports it
            for track in summarise_tracks(journal.list_open_tracks()).values():
                self._outbox.add_event(track.build_end_event(track.updated_at))

    async def _write_journal(self) -> None:
        """Expiry runs first, so that a clock jump is recorded before the events that follow it."""
        while True:
            keep_days = self._reloader.resolved_config.config.journal.keep_days
            is_expiring = self._expiry.run_step(keep_days, time.monotonic())
            self._outbox.flush_events(self._publisher.value)
            await self._outbox.wait_for_events(
                WRITE_BATCH_INTERVAL_SECONDS if is_expiring else TICK_SECONDS
            )

    async def _drain_outbox(self) -> None:
        deadline = time.monotonic() + FINAL_FLUSH_TIMEOUT_SECONDS
        self._outbox.flush_events(self._publisher.value, force=True)
        while self._outbox.pending_count and time.monotonic() < deadline:
            await asyncio.sleep(TICK_SECONDS)  # `_write_journal` retries meanwhile

    async def _distribute_snapshots(self) -> None:
        async for watcher, snapshot in self._snapshots:
            if watcher is self._gallery_watcher:
                self._workers.set_gallery(snapshot)

    async def _run_watchdog(self) -> None:
        while True:
            slept_at = time.monotonic()
            await asyncio.sleep(TICK_SECONDS)
            # The cap keeps a stall of this process from counting as a hang of its workers.
            self._workers.check_workers(min(time.monotonic() - slept_at, 2 * TICK_SECONDS))
            notify_systemd("WATCHDOG=1")

    def _apply_config(self, resolved_config: ResolvedConfig) -> None:
        """It is synchronous, so no task sees a closed resource."""
        for resource in self._reloadable_resources:
            resource.apply_config(resolved_config.config)
        previous_fingerprint = self._gallery_watcher.resolved_config.feature_fingerprint
        if resolved_config.feature_fingerprint != previous_fingerprint:
            self._gallery_watcher.close()
            self._gallery_watcher = GalleryWatcher(resolved_config, self._snapshots.put)
        self._gallery_watcher.resolved_config = resolved_config
        self._workers.apply_config(resolved_config, self._pool.value)

    def _is_journal_damaged(self) -> bool:
        return bool(self._journal_monitor.problem)

    def _open_metrics(self, config: Config) -> AbstractContextManager[None]:
        if not config.metrics:
            return nullcontext()
        from streamrec.daemon.metrics import serve_metrics  # optional, so imported on use

        return serve_metrics(config.metrics, self._get_status)

    async def _get_status(self, check_journal: bool = False) -> DaemonStatus:
        if check_journal:
            await run_in_daemon_thread(self._journal_monitor.refresh_problem)
        components = (
            self._gallery_watcher,
            self._console,
            self._reloader,
            self._expiry,
            *self._maintenance_threads,
        )
        problems = [
            *self._outbox.get_problems(),
            *self._pool.value.get_problems(),
            *(component.problem for component in components if component.problem),
        ]
        return build_status(
            self._workers,
            self._camera_states,
            self._outbox.published_counts,
            problems,
            uptime_seconds=time.monotonic() - self._started_at,
        )
