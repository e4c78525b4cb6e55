"""Calls the models for the tasks of any number of cameras, with their requests in batches."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import islice
from typing import Any

from streamrec.inference import ModelCall, ModelTask
from streamrec.registry import Plugins

type _Outputs = Sequence[Any] | Exception


def run_tasks[Key, Result](
    plugins: Plugins, tasks: Mapping[Key, ModelTask[Result]]
) -> dict[Key, Result | Exception]:
    """Return each task's result, or its exception: a camera that fails affects no other."""
    results: dict[Key, Result | Exception] = {}
    pending: dict[Key, _Outputs | None] = dict.fromkeys(tasks)
    while pending:
        batches: defaultdict[ModelCall[Any, Any], dict[Key, Sequence[Any]]] = defaultdict(dict)
        for key, outputs in pending.items():
            try:
                if outputs is None:
                    request = next(tasks[key])
                elif isinstance(outputs, Exception):
                    request = tasks[key].throw(outputs)
                else:
                    request = tasks[key].send(outputs)
            except StopIteration as stop:
                results[key] = stop.value
            except Exception as error:
                results[key] = error
            else:
                batches[request.call][key] = request.inputs
        pending = {}
        for call, inputs in batches.items():
            pending |= _run_batch(plugins, call, inputs)
    return results


def run_task[Result](plugins: Plugins, task: ModelTask[Result]) -> Result:
    """Run one task, and raise its exception."""
    result = run_tasks(plugins, {0: task})[0]
    if isinstance(result, Exception):
        raise result
    return result


def _run_batch[Key](
    plugins: Plugins, call: ModelCall[Any, Any], inputs: Mapping[Key, Sequence[Any]]
) -> dict[Key, _Outputs]:
    batch = [item for items in inputs.values() for item in items]
    try:
        outputs = call(plugins, batch) if batch else ()
        if len(outputs) != len(batch):
            raise ValueError(f"a plugin returned {len(outputs)} outputs for {len(batch)} inputs")
    except Exception as error:
        if len(inputs) == 1:
            return dict.fromkeys(inputs, error)
        # Only separate calls show whose input caused the error.
        return {key: _run_batch(plugins, call, {key: items})[key] for key, items in inputs.items()}
    remaining = iter(outputs)
    return {key: list(islice(remaining, len(items))) for key, items in inputs.items()}
