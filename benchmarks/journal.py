"""The journal: throughput to a subscriber, and query latency on a million events."""

import argparse
import asyncio
import multiprocessing
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
import timeit
from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

from benchmarks.common import print_progress, print_table
from streamrec.config import Config
from streamrec.daemon.publishing.publisher import Publisher
from streamrec.store.erasure import finish_erasures
from streamrec.store.erasure_log import Erasure, ErasureLog
from streamrec.store.event_filter import EventFilter
from streamrec.store.journal import Journal
from streamrec.store.salvage import salvage_journal
from streamrec.wire import Event, Identified, Subscriber, TrackEnded, TrackStarted, Unknown

SECONDS_PER_DAY = 86400
HISTORY_SECONDS = 29 * SECONDS_PER_DAY
CAMERA_COUNT = 20
PERSON_COUNT = 1000
FREQUENT_PERSON_ID = 1
RARE_PERSON_ID = 500
DELIVERY_EVENT_COUNT = 100_000
FILL_BATCH_SIZE = 20_000

type ResultRow = tuple[str, str, str]
"""The operation, the measurement and the target."""


def generate_events(start_time: float, seconds_per_event: float) -> Iterator[Event]:
    """Yield three events for each visit. Half the visits are impostors', and a tenth person 1's."""
    rng, visit_time = random.Random(0), start_time
    while True:
        visit_time += 3 * seconds_per_event
        track_fields: dict[str, Any] = {
            "camera": f"camera{rng.randrange(CAMERA_COUNT)}",
            "track": rng.randbytes(6).hex(),
            "box": (640, 360, 80, 100),
            "time": visit_time - rng.random(),
        }
        person_id = FREQUENT_PERSON_ID if rng.random() < 0.2 else rng.randrange(2, PERSON_COUNT)
        named_fields: dict[str, Any] = {
            **track_fields,
            "person": person_id,
            "name": f"Person {person_id}",
        }
        yield TrackStarted(**track_fields)
        if rng.random() < 0.5:
            yield Identified(**named_fields, distance=0.6, threshold=0.9, samples=5)
            yield TrackEnded(**named_fields, outcome="identified")
        else:
            yield Unknown(**track_fields, samples=5)
            yield TrackEnded(**track_fields, outcome="unknown")


def measure_seconds(operation: Callable[[], object], repeat_count: int = 1) -> float:
    """Return the median wall time, with the garbage collector on."""
    return statistics.median(timeit.repeat(operation, "gc.enable()", repeat=repeat_count, number=1))


def fill_journal(journal: Journal, event_count: int) -> None:
    events = generate_events(time.time() - HISTORY_SECONDS, HISTORY_SECONDS / event_count)
    while remaining_count := event_count - journal.get_metadata().newest_seq:
        journal.append_events(islice(events, min(remaining_count, FILL_BATCH_SIZE)))


def run_subscriber(after_seq: int, event_count: int, connection: Connection) -> None:
    """Send "ready", and then whether each event arrived once and in order."""
    with Subscriber(after=after_seq) as subscriber:
        connection.send("ready")
        seqs = [event.seq for event in islice(subscriber, event_count)]
    connection.send(seqs == list(range(after_seq + 1, after_seq + event_count + 1)))


async def measure_delivery_rate(journal: Journal, event_count: int, batch_size: int | None) -> str:
    """Time the delivery to another process. If `batch_size` is None, replay existing events."""
    event_count -= event_count % (batch_size or 1)
    events = generate_events(time.time(), 0)
    connection, child_connection = multiprocessing.Pipe()
    after_seq = journal.get_metadata().newest_seq - (0 if batch_size else event_count)
    subscriber_process = multiprocessing.get_context("spawn").Process(
        target=run_subscriber, args=(after_seq, event_count, child_connection)
    )
    async with asyncio.TaskGroup() as task_group:
        with Publisher(Config(), journal, task_group) as publisher:
            subscriber_process.start()
            await asyncio.to_thread(connection.recv)
            start_time, start_cpu_time = time.perf_counter(), time.process_time()
            for _ in range(event_count // batch_size if batch_size else 0):
                publisher.publish_events(list(islice(events, batch_size)))
                await asyncio.sleep(0)  # lets the publisher answer replay requests
            is_complete = await asyncio.to_thread(connection.recv)
            wall_seconds = time.perf_counter() - start_time
            cpu_seconds = time.process_time() - start_cpu_time
    if not is_complete:
        raise SystemExit("The subscriber did not receive every event once and in order.")
    subscriber_process.join()
    return (
        f"{event_count / wall_seconds:,.0f} a second; "
        f"{event_count / cpu_seconds:,.0f} a second of the daemon's CPU"
    )


def measure_queries(journal: Journal) -> Iterator[ResultRow]:
    now = time.time()
    for title, event_filter in {
        "No filter": EventFilter(),
        "The last hour": EventFilter(since=now - 3600),
        "The last 30 days": EventFilter(since=now - 30 * SECONDS_PER_DAY),
        "One day, two weeks ago": EventFilter(
            since=now - 15 * SECONDS_PER_DAY, until=now - 14 * SECONDS_PER_DAY
        ),
        "A rare person": EventFilter(person_id=RARE_PERSON_ID),
        "A frequent person on one camera": EventFilter(
            person_id=FREQUENT_PERSON_ID, camera="camera3"
        ),
        "Two types on one camera": EventFilter(camera="camera3", types=["identified", "unknown"]),
        "Two types": EventFilter(types=["identified", "unknown"]),
        "No match: a camera and a type": EventFilter(camera="camera3", types=["camera_down"]),
        "No match: a frequent person and a type": EventFilter(
            person_id=FREQUENT_PERSON_ID, types=["unknown"]
        ),
    }.items():
        run_query = partial(journal.query_events, event_filter, 100, newest_first=True)
        milliseconds = 1000 * measure_seconds(run_query, repeat_count=5)
        yield f"{title}: the newest 100", f"{milliseconds:.1f} ms", "200 ms"
    for arguments in (["--since", "1h", "--json"], ["--camera", "camera3"]):
        command = [sys.executable, "-m", "streamrec", "events", *arguments]
        run_command = partial(subprocess.run, command, check=True, capture_output=True)
        title = f"`streamrec events {' '.join(arguments)}`, with Python's start"
        yield title, f"{1000 * measure_seconds(run_command, repeat_count=5):.0f} ms", ""


def measure_all(journal: Journal, state_directory: Path, event_count: int) -> Iterator[ResultRow]:
    yield from measure_queries(journal)
    size_bytes = journal.database.path.stat().st_size
    yield "Size on disk", f"{size_bytes / event_count:.0f} bytes an event", ""
    for title, max_event_count, batch_size, target in (
        ("Journalled and delivered, 100 to a commit", DELIVERY_EVENT_COUNT, 100, "5,000"),
        ("Journalled and delivered, 1,000 to a commit", DELIVERY_EVENT_COUNT, 1000, "5,000"),
        ("Journalled and delivered, 1 to a commit", 2000, 1, ""),
        ("Replayed", DELIVERY_EVENT_COUNT, None, ""),
    ):
        delivery = measure_delivery_rate(journal, min(max_event_count, event_count), batch_size)
        yield title, asyncio.run(delivery), target
    for title, person_id in (
        ("Erasing a rare person", RARE_PERSON_ID),
        ("Erasing a frequent person", FREQUENT_PERSON_ID),
    ):
        with ErasureLog(state_directory) as erasure_log:
            erasure_log.record_erasure(Erasure(person_id, None))
        yield title, f"{measure_seconds(partial(finish_erasures, state_directory)):.2f} s", ""
    check_integrity = partial(journal.database.check_integrity, compare_indexes=False)
    yield "The daemon's check for damage", f"{measure_seconds(check_integrity):.1f} s", ""
    yield "Salvaging", f"{measure_seconds(partial(salvage_journal, state_directory)):.1f} s", ""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--events", type=int, default=1_000_000)
    event_count = parser.parse_args().events
    with tempfile.TemporaryDirectory() as directory, Journal(Path(directory)) as journal:
        os.environ["STREAMREC_STATE_DIR"] = directory
        print_progress(f"Journalling {event_count:,} events")
        fill_journal(journal, event_count)
        rows = measure_all(journal, Path(directory), event_count)
        print_table(f"A journal of {event_count:,} events", ("Work", "Measured", "Target"), rows)


if __name__ == "__main__":
    main()
