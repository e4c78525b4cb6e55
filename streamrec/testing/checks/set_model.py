"""The checks for set models."""

from typing import Any

import numpy as np

from streamrec.api import Matrix, SetModel
from streamrec.testing.assertions import (
    annotate_errors,
    assert_repeatable,
    assert_true,
    flatten_numbers,
    make_read_only,
)
from streamrec.testing.samples import generate_degenerate_sets, generate_sample_set


def check_model_type(set_model: SetModel[Any]) -> None:
    _fit_and_validate(set_model, generate_sample_set(0))


def check_degenerate_input(set_model: SetModel[Any]) -> None:
    for description, samples in generate_degenerate_sets().items():
        with annotate_errors(description):
            _fit_and_validate(set_model, samples)


def check_read_only_input(set_model: SetModel[Any]) -> None:
    set_model.fit(make_read_only(generate_sample_set(0)))


def check_repeatability(set_model: SetModel[Any]) -> None:
    assert_repeatable(
        set_model,
        lambda plugin: plugin.fit(generate_sample_set(0, sample_count=40)),
        lambda plugin: plugin.fit(generate_sample_set(1)),
    )


def _fit_and_validate(set_model: SetModel[Any], samples: Matrix) -> None:
    model = set_model.fit(samples)
    assert_true(
        isinstance(model, set_model.produces),
        f"`fit` returned {type(model).__name__}, not {set_model.produces.__name__}",
    )
    assert_true(np.isfinite(flatten_numbers(model)).all(), "a value is not finite")


CHECKS = {
    "produces_what_it_declares": check_model_type,
    "handles_degenerate_input": check_degenerate_input,
    "accepts_read_only_input": check_read_only_input,
    "is_repeatable": check_repeatability,
}
