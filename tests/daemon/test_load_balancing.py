"""Property tests. The Hypothesis profile in tests/conftest.py fixes their seeds."""

import math
from collections import Counter
from typing import NamedTuple

from hypothesis import given
from hypothesis import strategies as st

from streamrec.daemon.load_balancing import balance_load


class Problem(NamedTuple):
    assignments: dict
    new_items: list
    capacities: dict
    allowed_targets: dict

    def solve(self, can_move):
        return balance_load(
            self.assignments,
            self.new_items,
            self.capacities,
            lambda item, target: target in self.allowed_targets[item],
            can_move=can_move,
        )

    def list_available_targets(self, assignments):
        loads = Counter(assignments.values())
        return [target for target, limit in self.capacities.items() if loads[target] < limit]


@st.composite
def generate_problems(draw, has_restrictions=True):
    """Items and targets are integers from 0, so that falsy values are covered."""
    limits = draw(st.lists(st.integers(0, 8) | st.just(math.inf), min_size=1, max_size=5))
    problem = Problem({}, [], dict(enumerate(limits)), {})
    targets = list(problem.capacities)
    target_sets = st.just(set(targets))
    if has_restrictions:
        target_sets |= st.sets(st.sampled_from(targets))
    for item in range(draw(st.integers(0, 24))):
        problem.allowed_targets[item] = draw(target_sets)
        target = draw(st.sampled_from([*targets, None]))
        available_targets = problem.list_available_targets(problem.assignments)
        if target in problem.allowed_targets[item] and target in available_targets:
            problem.assignments[item] = target
        else:
            problem.new_items.append(item)
    return problem


@given(generate_problems(), st.booleans())
def test_result_respects_capacities_and_restrictions_and_loses_no_item(problem, can_move):
    original_assignments = dict(problem.assignments)
    result = problem.solve(can_move)
    assert problem.assignments == original_assignments
    assert problem.assignments.keys() <= result.keys() <= problem.allowed_targets.keys()
    assert all(target in problem.allowed_targets[item] for item, target in result.items())
    loads = Counter(result.values())
    assert all(loads[target] <= limit for target, limit in problem.capacities.items())


@given(generate_problems())
def test_without_can_move_no_item_moves_and_only_unplaceable_items_are_omitted(problem):
    result = problem.solve(can_move=False)
    assert problem.assignments.items() <= result.items()
    for item in set(problem.new_items) - result.keys():
        assert problem.allowed_targets[item].isdisjoint(problem.list_available_targets(result))


@given(generate_problems(has_restrictions=False))
def test_no_load_exceeds_that_of_an_available_target_by_more_than_one(problem):
    result = problem.solve(can_move=True)
    assert len(result) == min(len(problem.allowed_targets), sum(problem.capacities.values()))
    loads = Counter(result.values())
    for target in problem.list_available_targets(result):
        assert max(loads.values(), default=0) <= loads[target] + 1


@given(generate_problems(has_restrictions=False))
def test_only_the_surplus_of_each_target_moves(problem):
    result = problem.solve(can_move=True)
    moved_count = sum(result[item] != target for item, target in problem.assignments.items())
    assert moved_count == (Counter(problem.assignments.values()) - Counter(result.values())).total()


@given(generate_problems())
def test_balancing_is_idempotent(problem):
    result = problem.solve(can_move=True)
    assert problem._replace(assignments=result, new_items=[]).solve(can_move=True) == result


def test_ties_go_to_the_first_target():
    result = balance_load({}, "xyz", {"b": 9, "a": 9}, lambda item, target: True, can_move=False)
    assert result == {"x": "b", "y": "a", "z": "b"}
