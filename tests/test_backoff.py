from streamrec.backoff import ExponentialBackoff


def test_the_delay_doubles_up_to_the_maximum():
    backoff = ExponentialBackoff(1.0, 5.0)
    assert [backoff.record_failure(0.0) for _ in range(5)] == [1, 2, 4, 5, 5]
    backoff.reset()
    assert backoff.is_due(0.0)
    assert backoff.record_failure(0.0) == 1


def test_the_first_retry_can_be_immediate():
    backoff = ExponentialBackoff(1.0, 5.0, is_first_retry_immediate=True)
    assert [backoff.record_failure(0.0) for _ in range(3)] == [0, 1, 2]


def test_only_a_long_attempt_resets_the_delay():
    backoff = ExponentialBackoff(1.0, 5.0, reset_after_seconds=10.0)
    assert backoff.record_failure(0.0) == 1
    assert (backoff.is_due(0.9), backoff.is_due(1.0)) == (False, True)
    assert backoff.record_failure(11.0) == 2
    assert backoff.record_failure(23.5) == 1


def test_jitter_shortens_each_delay_independently():
    backoff = ExponentialBackoff(4.0, 4.0, jitter=0.5)
    delays = {backoff.record_failure(0.0) for _ in range(100)}
    assert len(delays) > 1
    assert all(2 <= delay <= 4 for delay in delays)
