"""Assertions and helpers that the checks of all kinds share."""

import dataclasses
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

RELATIVE_TOLERANCE = 1e-3
"""It allows for float32 rounding and for iterative solvers."""


def assert_true(condition: object, message: str) -> None:
    """Unlike the `assert` statement, it also works under `python -O`."""
    if not condition:
        raise AssertionError(message)


def assert_close(actual: Any, expected: Any, message: str) -> None:
    absolute_tolerance = RELATIVE_TOLERANCE * np.abs(expected).max(initial=0) / 10
    is_close = np.shape(actual) == np.shape(expected) and np.allclose(
        actual, expected, RELATIVE_TOLERANCE, absolute_tolerance
    )
    assert_true(is_close, message)


def assert_repeatable(
    plugin: Any, call: Callable[[Any], Any], other_call: Callable[[Any], Any]
) -> None:
    """Assert that `call(plugin)` gives the same numbers after `other_call`, and on a new plugin."""
    first_result = call(plugin)
    expected = flatten_numbers(first_result)
    other_call(plugin)
    assert_close(
        flatten_numbers(first_result), expected, "a later call overwrote an earlier result"
    )
    assert_close(flatten_numbers(call(plugin)), expected, "the same input gave a different result")
    assert_close(
        flatten_numbers(call(dataclasses.replace(plugin))),
        expected,
        "a new instance gave a different result",
    )


@contextmanager
def annotate_errors(input_description: str) -> Iterator[None]:
    """Add `input_description` as a note to any exception."""
    try:
        yield
    except Exception as error:
        error.add_note(f"(given {input_description})")
        raise


def flatten_numbers(value: Any) -> Any:
    """Copy all the numbers in a nested value into one vector."""
    arrays = [np.ravel(leaf) for leaf in _iterate_leaves(value)]
    return np.concatenate([np.empty(0), *(array for array in arrays if array.dtype.kind in "biuf")])


def make_read_only[Value](value: Value) -> Value:
    """Clear the write flag of every array in a nested value, in place."""
    for leaf in _iterate_leaves(value):
        if isinstance(leaf, np.ndarray):
            leaf.setflags(write=False)
    return value


def _iterate_leaves(value: Any) -> Iterator[Any]:
    if dataclasses.is_dataclass(value):
        value = [getattr(value, field.name) for field in dataclasses.fields(value)]
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list | tuple):
        for child in value:
            yield from _iterate_leaves(child)
    else:
        yield value
