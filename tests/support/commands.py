"""Runs the `streamrec` command in a subprocess."""

import os
import subprocess
import sys

from tests.support.downloads import require_program


def run_cli(*args, check=True, env=None, timeout=180, **options):
    """Run `streamrec ARGS` to completion. `env` adds to the environment.

    Assert that stderr has no traceback and, if `check` is true, that the exit status is 0.
    """
    result = subprocess.run(
        _build_command(args),
        capture_output=True,
        text=True,
        env=_build_environment(env),
        timeout=timeout,
        **options,
    )
    assert "Traceback" not in result.stderr, result.stderr
    assert result.returncode == 0 or not check, result.stdout + result.stderr
    return result


def start_cli(*args, env=None, **options):
    """Start `streamrec ARGS`. The caller must terminate the process."""
    return subprocess.Popen(_build_command(args), text=True, env=_build_environment(env), **options)


def get_unprivileged_launcher():
    """Return a command prefix that makes file permissions apply even to root."""
    if os.geteuid():
        return []
    return [require_program("setpriv"), "--bounding-set", "-dac_override,-dac_read_search"]


def _build_command(args):
    return [sys.executable, "-m", "streamrec", *map(str, args)]


def _build_environment(overrides):
    return os.environ | {name: str(value) for name, value in (overrides or {}).items()}
