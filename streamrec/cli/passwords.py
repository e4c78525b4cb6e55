"""Removes the passwords in source URLs from the process list."""

import os
import sys

from streamrec.sources import redact_url


def hide_passwords(source_urls: tuple[str, ...]) -> None:
    """Redact `source_urls` in this process's command line, which any local user can read."""
    if any(redact_url(url) != url for url in source_urls):
        # The new title is no longer than the old one, so it need not overwrite the environment.
        os.environ["SPT_NOENV"] = "1"
        from setproctitle import setproctitle

        arguments = (
            redact_url(argument) if argument in source_urls else argument
            for argument in sys.orig_argv
        )
        setproctitle(" ".join(arguments))
