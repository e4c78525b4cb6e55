import asyncio
import signal
import threading

import pytest

from streamrec.daemon.threads import ThreadsafeQueue, run_in_daemon_thread


def test_a_burst_of_items_arrives_in_order_and_loses_no_signal():
    items = list(range(20_000))

    async def receive_items():
        queue, signal_received = ThreadsafeQueue(), asyncio.Event()
        asyncio.get_running_loop().add_signal_handler(signal.SIGUSR1, signal_received.set)
        producer = threading.Thread(target=lambda: [queue.put(item) for item in items])
        producer.start()
        producer.join()  # the loop is blocked, as it is during a journal write
        signal.raise_signal(signal.SIGUSR1)
        await asyncio.wait_for(signal_received.wait(), 60)
        iterator = aiter(queue)
        return [await anext(iterator) for _ in items]

    assert asyncio.run(receive_items()) == items


def test_a_daemon_thread_returns_its_result_or_raises_its_exception():
    assert asyncio.run(run_in_daemon_thread(lambda: 7)) == 7
    with pytest.raises(ZeroDivisionError):
        asyncio.run(run_in_daemon_thread(lambda: 1 / 0))
