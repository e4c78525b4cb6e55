"""Launches the system's Chromium with background networking disabled."""

import shutil

OFFLINE_ARGUMENTS = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-gpu",
    "--disable-quic",
    "--disable-sync",
    "--no-first-run",
]


def launch_chromium(playwright):
    return playwright.chromium.launch(
        executable_path=shutil.which("chromium"), args=OFFLINE_ARGUMENTS
    )
