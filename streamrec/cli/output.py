"""Output helpers. Results go to stdout; notices and progress go to stderr."""

import json
from collections.abc import Iterable, Sequence
from typing import Any

import click
from rich.cells import cell_len, set_cell_size
from rich.console import Console
from rich.progress import Progress


def escape_unprintable(text: object) -> str:
    """Escape control characters, so that user-supplied text cannot inject terminal sequences."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in str(text))


def print_notice(message: str) -> None:
    click.echo(escape_unprintable(message), err=True)


def print_json(value: Any) -> None:
    click.echo(json.dumps(value, ensure_ascii=False))


def print_table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Pad the cells directly, because rich's Table takes seconds for a large gallery."""
    cells = [[escape_unprintable(cell) for cell in row] for row in (headings, *rows)]
    widths = [max(map(cell_len, column)) for column in zip(*cells, strict=True)]
    cells.insert(1, ["─" * width for width in widths])
    click.echo(
        "\n".join("  ".join(map(set_cell_size, row, widths, strict=True)).rstrip() for row in cells)
    )


def create_progress_bar() -> Progress:
    """The bar appears only if stderr is a terminal. Its descriptions are parsed as rich markup."""
    console = Console(stderr=True)
    return Progress(
        console=console, transient=True, redirect_stdout=False, disable=not console.is_terminal
    )
