"""The runner, with a real publisher and a sink that records its calls."""

from functools import partial

import pytest

from streamrec.sinks.runner import MessageRejectedError, SinkUnavailableError, run_sink
from streamrec.wire import StreamrecError, Subscriber
from tests.support.publishing import PublisherThread, make_camera_up_events, make_identified_event


class StopRunnerError(Exception):
    pass


class RecordingSink:
    """`errors` maps an index into `calls` to the error that this call raises."""

    def __init__(self, errors):
        self.calls = []
        self.on_poll = lambda: None
        self._errors = errors

    def open(self):
        self._record_call("open")
        return self

    def send_event(self, event):
        self._record_call(f"{event.type} {event.seq}")

    def poll(self):
        self.on_poll()

    def close(self):
        self._record_call("close")

    def _record_call(self, call):
        self.calls.append(call)
        if error := self._errors.get(len(self.calls) - 1):
            raise error


@pytest.fixture
def run_until_stopped(tmp_path):
    def run_until_stopped(sink):
        with PublisherThread(), pytest.raises(StopRunnerError):
            run_sink(sink.open, partial(Subscriber, after=0, cursor_file=tmp_path / "cursor"))
        return sink.calls

    return run_until_stopped


def test_unavailable_sink_is_reopened_and_gets_the_failed_event(journal, run_until_stopped, caplog):
    journal.append_events(make_camera_up_events(3))
    outage = SinkUnavailableError("OUTAGE")
    assert run_until_stopped(RecordingSink({0: outage, 3: outage, 7: StopRunnerError})) == [
        "open",
        *("open", "camera_up 1", "camera_up 2", "close"),
        *("open", "camera_up 2", "camera_up 3", "close"),
    ]
    assert caplog.messages == ["OUTAGE", "OUTAGE"]


def test_rejected_event_is_read_again_and_the_sink_stays_open(journal, run_until_stopped, caplog):
    journal.append_events([make_identified_event("NAME", 1)])
    sink = RecordingSink({1: MessageRejectedError("REJECTED"), 3: StopRunnerError})
    sink.on_poll = lambda: "identified 1" in sink.calls and journal.mark_forgotten(1)
    assert run_until_stopped(sink) == ["open", "identified 1", "erased 1", "forgotten 2", "close"]
    assert caplog.messages == ["REJECTED"]


def test_restart_resumes_at_the_first_unacknowledged_event(journal, run_until_stopped):
    journal.append_events(make_camera_up_events(3))
    run_until_stopped(RecordingSink({2: StopRunnerError}))
    calls = run_until_stopped(RecordingSink({2: StopRunnerError}))
    assert calls == ["open", "camera_up 2", "camera_up 3", "close"]


def test_invalid_subscription_is_reported_before_the_sink_opens():
    sink = RecordingSink({})
    with pytest.raises(StreamrecError, match="not an address"):
        run_sink(sink.open, partial(Subscriber, "invalid"))
    assert sink.calls == []
