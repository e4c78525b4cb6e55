"""Enrols one person per directory, in a pool with one process per core."""

import multiprocessing
import os
import signal
import threading
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from streamrec.enrolment.media_files import collect_media_files, format_file_name
from streamrec.enrolment.parameters import DEFAULT_PARAMETERS, EnrolmentParameters
from streamrec.enrolment.person import Enrolment, RejectedFile, commit_enrolment, prepare_enrolment
from streamrec.errors import StreamrecError
from streamrec.pipeline.threads import limit_library_threads
from streamrec.registry import Plugins, PluginSpecs, load_plugins
from streamrec.store.database import StoreError
from streamrec.store.gallery import Gallery


@dataclass(frozen=True, eq=False)
class _WorkerConfig:
    state_directory: Path
    plugin_specs: PluginSpecs
    keep_outliers: bool
    parameters: EnrolmentParameters


_worker_config: _WorkerConfig  # set in each worker process by `_initialise_worker`


def enrol_directories(
    state_directory: Path,
    plugins: Plugins,
    directories: Sequence[Path],
    keep_outliers: bool = False,
    parameters: EnrolmentParameters = DEFAULT_PARAMETERS,
) -> Iterator[Enrolment]:
    """Yield one result per directory, in order. Each person is stored in one transaction."""
    config = _WorkerConfig(state_directory, plugins.specs, keep_outliers, parameters)
    with Gallery(state_directory) as gallery:
        enrolments = _prepare_directories(config, directories)
        for directory, enrolment in zip(directories, enrolments, strict=True):
            try:
                yield commit_enrolment(gallery, plugins, enrolment)
            except StoreError:
                raise
            except StreamrecError as error:
                yield _create_failed_enrolment(directory, str(error))


def _prepare_directories(config: _WorkerConfig, directories: Sequence[Path]) -> Iterator[Enrolment]:
    pending = deque(directories)
    while pending:
        try:
            yield from _prepare_in_pool(config, pending)
        except BrokenProcessPool:
            # Any worker may have crashed. Retry the first directory alone to isolate the cause.
            directory = pending.popleft()
            try:
                yield from _prepare_in_pool(config, deque([directory]))
            except BrokenProcessPool:
                reason = "a file in it crashed the process that read it"
                yield _create_failed_enrolment(directory, reason)


def _prepare_in_pool(config: _WorkerConfig, pending: deque[Path]) -> Iterator[Enrolment]:
    """Remove each directory from `pending` as its result is yielded."""
    worker_count = min(len(pending), len(os.sched_getaffinity(0)))
    max_future_count = config.parameters.queued_people_per_worker * worker_count
    context = multiprocessing.get_context("spawn")
    pool = ProcessPoolExecutor(worker_count, context, _initialise_worker, (config,))
    futures: deque[Future[Enrolment]] = deque()
    try:
        while pending:
            while len(futures) < min(len(pending), max_future_count):
                with _block_sigint():  # a worker that `submit` spawns inherits the signal mask
                    futures.append(pool.submit(_prepare_directory, pending[len(futures)]))
            enrolment = futures.popleft().result()
            pending.popleft()
            yield enrolment
    finally:
        pool.shutdown(wait=not pending, cancel_futures=True)


@contextmanager
def _block_sigint() -> Iterator[None]:
    previous_mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, previous_mask)


def _initialise_worker(config: _WorkerConfig) -> None:
    global _worker_config
    _worker_config = config
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # exit immediately, with no traceback
    signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGINT])
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    limit_library_threads()


def _exit_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


@cache
def _load_worker_resources() -> tuple[Gallery, Plugins]:
    """Not part of the initializer, where an exception would be reported as a broken pool."""
    return Gallery(_worker_config.state_directory), load_plugins(_worker_config.plugin_specs)


def _prepare_directory(directory: Path) -> Enrolment:
    gallery, plugins = _load_worker_resources()
    try:
        return prepare_enrolment(
            gallery,
            plugins,
            directory.name,
            collect_media_files([directory]),
            _worker_config.keep_outliers,
            _worker_config.parameters,
        )
    except StreamrecError as error:
        return _create_failed_enrolment(directory, str(error))
    except Exception as error:  # a plugin's exception for one person must not abort the import
        return _create_failed_enrolment(directory, f"{type(error).__name__}: {error}")


def _create_failed_enrolment(directory: Path, reason: str) -> Enrolment:
    rejected = RejectedFile(format_file_name(directory), format_file_name(reason).rstrip("."))
    return Enrolment(format_file_name(directory.name), rejected_files=[rejected])
