"""Answers a subscriber's request for the events that it has missed."""

import time

from streamrec.store.database import DamagedStoreError
from streamrec.store.event_filter import EventFilter
from streamrec.store.journal import Journal
from streamrec.wire import codec

PAGE_SIZE = 500
MAX_REQUEST_LATENCY_SECONDS = 2.0


def handle_request(journal: Journal, request: bytes) -> codec.Map:
    try:
        return _build_reply(journal, request)
    except DamagedStoreError:
        return {"v": codec.VERSION, "error": "The journal is damaged. Run `streamrec salvage`."}


def _build_reply(journal: Journal, request: bytes) -> codec.Map:
    metadata = journal.get_metadata()
    match _parse_request(request):
        case {"v": codec.VERSION, "after": int(after_seq)} if 0 <= after_seq < 2**63:
            pass
        case {"v": codec.VERSION, "last_seconds": int(seconds) | float(seconds), **fields} if (
            seconds >= 0
        ):
            now = time.time()
            since = _choose_start_time(now - seconds, fields.get("since"))
            first_events = journal.query_events(EventFilter(since=since, until=now), limit=1)
            after_seq = first_events[0].seq - 1 if first_events else metadata.newest_seq
        case _:
            expected = f"a msgpack map with v = {codec.VERSION}, and after or last_seconds"
            return {"v": codec.VERSION, "error": f"A request is {expected}."}
    page = journal.read_page(after_seq, PAGE_SIZE, newest_seq=metadata.newest_seq)
    reply = {
        "v": codec.VERSION,
        "journal": metadata.id,
        "after": after_seq,
        "through": page.through_seq,
        "newest": max(metadata.newest_seq, page.through_seq),
        "events": page.items,
    }
    return reply | ({"damaged": page.damaged_seqs} if page.damaged_seqs else {})


def _choose_start_time(server_start_time: float, client_start_time: object) -> float:
    """Prefer the client's start time, if it is earlier, by at most MAX_REQUEST_LATENCY_SECONDS.

    The server's start time is late by the request's latency, so it would skip events.
    """
    if isinstance(client_start_time, int | float) and client_start_time < server_start_time:
        return max(client_start_time, server_start_time - MAX_REQUEST_LATENCY_SECONDS)
    return server_start_time


def _parse_request(request: bytes) -> object:
    try:
        return codec.unpack_map(request)
    except ValueError, TypeError:
        return None
