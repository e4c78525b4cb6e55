"""Measures the latency of the console's views in Chromium, and the CPU cost of a preview."""

import argparse
import os
import shutil
import statistics
import tempfile
import time
from collections.abc import Callable, Iterator
from datetime import date, datetime, timedelta
from pathlib import Path

import psutil
from playwright.sync_api import Page, sync_playwright

from benchmarks import common
from benchmarks.population import HISTORY_DAYS, fill_gallery, fill_journal, format_person_name
from streamrec.config import Config
from streamrec.demo.synthetic_video import SyntheticPerson, render_video
from streamrec.registry import load_plugins, resolve_plugin_specs
from tests.support.chromium import launch_chromium
from tests.support.daemon import Daemon
from tests.support.waiting import find_free_port, is_listening, wait_until

PERSON_COUNT = 10_000
EVENT_COUNT = 1_000_000
REPEAT_COUNT = 5
CPU_MEASUREMENT_SECONDS = 20
TOKEN = "a benchmark's token"


def populate_stores(state_directory: Path) -> None:
    fill_gallery(state_directory, load_plugins(resolve_plugin_specs(Config())), PERSON_COUNT)
    fill_journal(state_directory, PERSON_COUNT, EVENT_COUNT)


def measure_view_latencies(page: Page, base_url: str) -> Iterator[list[object]]:
    """Time each view from the request or keystroke until its contents and images are shown."""
    person_name = format_person_name(PERSON_COUNT // 2)
    early_time = datetime.now() - timedelta(days=HISTORY_DAYS - 2)

    def make_open_action(view: str) -> Callable[[], object]:
        return lambda: page.goto(f"{base_url}#{view}", wait_until="commit")

    def make_fill_action(label: str, text: str) -> Callable[[], object]:
        return lambda: page.get_by_label(label, exact=True).fill(text)

    def make_select_action(label: str, option: str) -> Callable[[], object]:
        return lambda: page.get_by_label(label).select_option(option)

    last_thumbnail_selector = ".person:last-child img"
    last_visit_selector = ".visit >> nth=29"
    ready_selectors_by_view = {"people": last_thumbnail_selector, "timeline": last_visit_selector}
    for label, initial_view, perform_action, result_selector in [
        ("Live", None, make_open_action("live"), ".preview img"),
        ("Timeline", None, make_open_action("timeline"), last_visit_selector),
        (
            "Timeline, one person",
            "timeline",
            make_fill_action("Person", person_name),
            f".visit:last-child:has-text('{person_name}')",
        ),
        (
            "Timeline, weeks ago",
            "timeline",
            make_fill_action("To", f"{early_time:%Y-%m-%dT%H:%M}"),
            f".visit:has-text('{early_time:%b} {early_time.day},')",
        ),
        (
            "Timeline, a rare outcome",
            "timeline",
            make_select_action("Outcome", "unknown"),
            ".visit:last-child:has-text('Unknown')",
        ),
        ("People", None, make_open_action("people"), last_thumbnail_selector),
        (
            "People, a search",
            "people",
            make_fill_action("Search", person_name),
            ".person:only-child img",
        ),
        ("One person", "people", lambda: page.click(".person"), ".sample:last-child img"),
    ]:
        seconds = []
        for _ in range(REPEAT_COUNT):
            page.goto("about:blank")
            if initial_view:
                make_open_action(initial_view)()
                page.wait_for_selector(ready_selectors_by_view[initial_view])
            start_time = time.perf_counter()
            perform_action()
            page.wait_for_selector(result_selector)
            seconds.append(time.perf_counter() - start_time)
        yield [label, f"{statistics.median(seconds):.2f}", f"{max(seconds):.2f}", "1"]


def measure_cpu_cores(daemon: Daemon, page: Page) -> float:
    """Count the daemon and its children, including the console, but not the browser."""
    parent = psutil.Process(daemon.process.pid)
    processes = [parent, *parent.children()]

    def read_cpu_seconds() -> float:
        return sum(sum(process.cpu_times()[:2]) for process in processes)

    start_cpu_seconds, start_time = read_cpu_seconds(), time.perf_counter()
    page.wait_for_timeout(1000 * CPU_MEASUREMENT_SECONDS)
    return (read_cpu_seconds() - start_cpu_seconds) / (time.perf_counter() - start_time)


def measure_preview_cost(daemon: Daemon, page: Page, base_url: str) -> Iterator[list[object]]:
    page.goto("about:blank")
    baseline_cores = measure_cpu_cores(daemon, page)
    page.goto(f"{base_url}#live")
    page.wait_for_selector(".preview img")
    preview_urls: list[str] = []
    page.on(
        "response",
        lambda response: preview_urls.append(response.url) if "preview" in response.url else None,
    )
    preview_cores = measure_cpu_cores(daemon, page)
    percentages = (
        f"{cores:.1%}" for cores in (baseline_cores, preview_cores, preview_cores - baseline_cores)
    )
    yield [f"{len(preview_urls) / CPU_MEASUREMENT_SECONDS:.1f}", *percentages, "15%"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", help="not needed")
    parser.parse_args()
    video = common.get_or_build_cached(
        "console.mp4",
        lambda path: render_video(path, [SyntheticPerson(5, head_width=200)], 6, (1920, 1080), 25),
    )
    port = find_free_port()
    base_url = f"http://127.0.0.1:{port}/"
    config = {
        "cameras": {"door": {"url": video, "loop": True}},
        "console": {"bind": f"127.0.0.1:{port}", "token": TOKEN},
    }
    with tempfile.TemporaryDirectory() as directory, sync_playwright() as playwright:
        os.environ["STREAMREC_STATE_DIR"] = f"{directory}/state"
        shutil.copytree(
            common.get_or_build_cached(f"console-{date.today()}", populate_stores),
            f"{directory}/state",
        )
        daemon = Daemon(config)
        try:
            daemon.start().wait_for_event("unknown", after=EVENT_COUNT + 2)
            wait_until(lambda: is_listening(port))
            page = launch_chromium(playwright).new_page(
                viewport={"width": 1920, "height": 1080}, locale="en-US"
            )
            page.goto(f"{base_url}#token={TOKEN}")
            page.wait_for_selector(".preview img")
            common.print_table(
                f"Seconds to show a view, with {PERSON_COUNT:,} people and {EVENT_COUNT:,} events",
                ["View", "Median", "Worst", "Target"],
                measure_view_latencies(page, base_url),
            )
            common.print_table(
                "Share of a core, for one 1080p camera with someone in view",
                ["Images per second", "Unwatched", "Watched", "Cost", "Target"],
                measure_preview_cost(daemon, page, base_url),
            )
        finally:
            daemon.kill()


if __name__ == "__main__":
    main()
