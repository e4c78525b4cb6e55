import os
import pickle

import pytest

from streamrec.daemon.child_process import create_restart_backoff, run_in_child
from streamrec.errors import StreamrecError


def follow_instruction(channel):
    match channel.recv():
        case "reply":
            channel.send(None)
        case "raise":
            raise StreamrecError("Raised in the child.")
        case "exit":
            os._exit(3)


def test_a_function_runs_in_a_child_and_its_failures_are_raised(monkeypatch, pytestconfig):
    monkeypatch.setenv("PYTHONPATH", str(pytestconfig.rootpath))
    run_in_child(follow_instruction, pickle.dumps("reply"))
    for instruction, expected_message in ("raise", "in the child"), ("exit", "with status 3"):
        with pytest.raises(StreamrecError, match=expected_message):
            run_in_child(follow_instruction, pickle.dumps(instruction))


def test_the_restart_delay_grows_to_a_maximum_and_resets():
    backoff, now, delays = create_restart_backoff(), 0.0, []
    for _ in range(10):
        backoff.record_failure(now)
        failed_at = now
        while not backoff.is_due(now):
            now += 0.25
        delays.append(now - failed_at)
    assert delays == [0, 0.25, 0.5, 1, 2, 4, 8, 15, 15, 15]
    backoff.record_failure(now + 120)
    assert backoff.is_due(now + 120)
