import logging

from streamrec.daemon.logs import RATE_LIMIT_WINDOW_SECONDS, RateLimitFilter


def test_a_repeated_message_is_suppressed_and_counted():
    rate_limit = RateLimitFilter()
    entries = [("same", time) for time in range(6)]
    entries += [("other", 6), ("same", RATE_LIMIT_WINDOW_SECONDS)]
    records = [logging.makeLogRecord({"msg": text, "created": time}) for text, time in entries]
    messages = [record.getMessage() for record in records if rate_limit.filter(record)]
    assert messages == [
        *["same"] * 3,
        "same (more like it are held back for now)",
        "other",
        "same (and 2 more like it)",
    ]
