import pytest
from hypothesis import given
from hypothesis import strategies as st

from streamrec.inference import request_model
from streamrec.pipeline.batch_runner import run_task, run_tasks


def invert_values(call_log, values):
    call_log.append(("invert", list(values)))
    return [1 / value for value in values]


def negate_values(call_log, values):
    call_log.append(("negate", list(values)))
    return [-value for value in values]


def invert_then_negate(values):
    inverses = yield from request_model(invert_values, values)
    return list((yield from request_model(negate_values, inverses)))


@given(st.lists(st.lists(st.integers(1, 9), max_size=4), max_size=5))
def test_each_phase_is_one_call_and_each_task_gets_its_own_outputs(inputs):
    call_log = []
    results = run_tasks(call_log, dict(enumerate(map(invert_then_negate, inputs))))
    assert results == {key: [-1 / value for value in values] for key, values in enumerate(inputs)}
    assert [name for name, _ in call_log] == (["invert", "negate"] if any(inputs) else [])


def test_a_model_error_fails_only_the_task_whose_input_caused_it():
    tasks = {
        "a": invert_then_negate([2]),
        "b": invert_then_negate([0]),
        "c": invert_then_negate([4]),
    }
    results = run_tasks([], tasks)
    assert (results["a"], results["c"]) == ([-0.5], [-0.25])
    assert isinstance(results["b"], ZeroDivisionError)


def test_a_stage_error_fails_only_its_task():
    def fail_after_request():
        yield from request_model(invert_values, [1])
        raise KeyError("stage")

    results = run_tasks([], {"failing": fail_after_request(), "other": invert_then_negate([2])})
    assert isinstance(results["failing"], KeyError)
    assert results["other"] == [-0.5]


def test_a_wrong_output_count_is_an_error_and_not_another_cameras_output():
    with pytest.raises(ValueError, match="1 outputs for 2 inputs"):
        run_task([], request_model(lambda plugins, values: values[:1], [1, 2]))
