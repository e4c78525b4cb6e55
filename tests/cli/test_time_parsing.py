from datetime import datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from streamrec.cli.time_parsing import parse_timestamp
from streamrec.errors import StreamrecError

NOW = datetime(2026, 5, 17, 15, 0)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("now", NOW),
        ("2h", datetime(2026, 5, 17, 13)),
        ("-1h30m", datetime(2026, 5, 17, 13, 30)),
        (" 3 Days  ago", datetime(2026, 5, 14, 15)),
        ("1.5 hours", datetime(2026, 5, 17, 13, 30)),
        ("today", datetime(2026, 5, 17)),
        ("Yesterday 9:05", datetime(2026, 5, 16, 9, 5)),
        ("14:30:10", datetime(2026, 5, 17, 14, 30, 10)),
        ("2026-01-02", datetime(2026, 1, 2)),
        ("2026-01-02 8:00", datetime(2026, 1, 2, 8)),
        ("2026-01-02T08:00:00Z", datetime.fromtimestamp(1767340800)),
        ("2026-01-02 09:00:00.000+01:00", datetime.fromtimestamp(1767340800)),
        ("1767340800.5", datetime.fromtimestamp(1767340800.5)),
        ("0", datetime.fromtimestamp(0)),
    ],
)
def test_supported_formats(text, expected):
    assert parse_timestamp(text, NOW) == expected.timestamp()


def test_end_of_a_date_includes_that_day():
    assert parse_timestamp("yesterday", NOW, is_end=True) == datetime(2026, 5, 17).timestamp()


@pytest.mark.parametrize("text", ["30", "01/02/2026", "25:00", "2 fortnights", "2026-02-30"])
def test_ambiguous_or_invalid_time_is_rejected(text):
    with pytest.raises(StreamrecError, match="is not a time such as"):
        parse_timestamp(text, NOW)


@given(st.text("0123456789-:.+ tzhdmé", max_size=25))
def test_any_text_gives_a_timestamp_or_an_error_that_quotes_it(text):
    try:
        assert isinstance(parse_timestamp(text, NOW), float)
    except StreamrecError as error:
        assert repr(text) in str(error)  # noqa: PT017
