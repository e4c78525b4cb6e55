"""The exception that the CLI prints without a traceback."""

from collections.abc import Iterable
from difflib import get_close_matches


class StreamrecError(Exception):
    """An error that the user can fix. The message is one line: the cause, then the fix."""


def format_suggestion(unknown_name: str, valid_names: Iterable[str]) -> str:
    """Return a sentence with the valid name closest to `unknown_name`, or else with all of them."""
    candidates = sorted(valid_names)
    if matches := get_close_matches(unknown_name.lower(), candidates, n=1):
        return f"Did you mean {matches[0]!r}?"
    return f"Choose from: {', '.join(candidates)}." if candidates else "There are none."
