"""Helpers that several test directories share."""

from streamrec.demo import orl
from streamrec.demo.synthetic_video import SyntheticPerson, render_frames, render_video
from tests.support.commands import run_cli, start_cli
from tests.support.waiting import find_free_port, wait_until

__all__ = [
    "SyntheticPerson",
    "find_free_port",
    "orl",
    "render_frames",
    "render_video",
    "run_cli",
    "start_cli",
    "wait_until",
]
