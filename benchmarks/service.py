"""Times the daemon's recovery from each failure, its reaction to an enrolment, and its shutdown."""

import argparse
import os
import signal
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from benchmarks.common import print_table
from tests.support import SyntheticPerson, orl, render_video, run_cli, wait_until
from tests.support.daemon import Daemon
from tests.support.rtsp import RtspServer

REPEAT_COUNT = 3
OUTAGE_SECONDS = 12.0
"""Long enough for the reconnection back-off to reach its maximum."""


@contextmanager
def create_environment() -> Iterator[tuple[Path, RtspServer]]:
    """Yield a temporary directory and an RTSP server. ORL 5 is enrolled in a new gallery."""
    with tempfile.TemporaryDirectory() as path, RtspServer(Path(path, "rtsp")) as server:
        directory = Path(path)
        os.environ["STREAMREC_STATE_DIR"] = str(directory / "state")
        run_cli("enroll", "ORL 5", *orl.save_photos(directory / "photos", 5, range(1, 6)))
        yield directory, server


def render_stationary_video(output_directory: Path) -> Path:
    """ORL 5 is in view throughout."""
    person = SyntheticPerson(5, start=(0.48, 0.4), end=(0.52, 0.4))
    return render_video(output_directory / "stationary.mp4", [person])


def measure_identification_delay(
    daemon: Daemon, trigger: Callable[[], object], camera: str = "door"
) -> float:
    """Return the seconds from the return of `trigger` to the camera's next `identified` event."""
    after_seq = daemon.get_newest_seq()
    trigger()
    start_time = time.monotonic()
    daemon.wait_for_event("identified", after_seq, camera=camera)
    return time.monotonic() - start_time


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()
    with create_environment() as (directory, server):
        url = server.publish(render_stationary_video(directory))
        daemon = Daemon({"cameras": {"door": {"url": url}}}).start()
        try:
            daemon.wait_for_event("identified")
            rows = _generate_rows(daemon, server, directory)
            print_table(f"The worst of {REPEAT_COUNT}", ["From", "To", "Seconds", "Target"], rows)
        finally:
            daemon.kill()


def _generate_rows(daemon: Daemon, server: RtspServer, directory: Path) -> Iterator[list[str]]:
    def time_outage(begin_outage: Callable[[], None], end_outage: Callable[[], None]) -> float:
        begin_outage()
        time.sleep(OUTAGE_SECONDS)
        return measure_identification_delay(daemon, end_outage)

    def time_worker_failure(signal_number: signal.Signals) -> float:
        send_signal = partial(os.kill, daemon.wait_for_worker_pid("door"), signal_number)
        return measure_identification_delay(daemon, send_signal)

    def time_enrolment() -> float:
        run_cli("forget", "ORL 5", "--yes")
        wait_until(lambda: daemon.get_status().person_count == 0)
        run_enroll = partial(run_cli, "enroll", "ORL 5", directory / "photos")
        return measure_identification_delay(daemon, run_enroll)

    def time_shutdown() -> float:
        start_time = time.monotonic()
        daemon.stop()
        seconds = time.monotonic() - start_time
        measure_identification_delay(daemon, daemon.start)  # restarts it for the next repeat
        return seconds

    time_server_restart = partial(time_outage, server.kill, server.start)
    time_server_suspension = partial(time_outage, server.suspend, server.resume)
    for start_label, end_label, measure_seconds, target in [
        ("A killed server is back", "A name", time_server_restart, "10"),
        ("A suspended server resumes", "A name", time_server_suspension, "10"),
        ("A worker is killed", "A name", partial(time_worker_failure, signal.SIGKILL), ""),
        ("A worker is suspended", "A name", partial(time_worker_failure, signal.SIGSTOP), ""),
        ("`enroll` returns", "A name", time_enrolment, "2"),
        ("SIGTERM", "The exit", time_shutdown, "5"),
    ]:
        max_seconds = max(measure_seconds() for _ in range(REPEAT_COUNT))
        yield [start_label, end_label, f"{max_seconds:.1f}", target]


if __name__ == "__main__":
    main()
