"""Least-loaded assignment, used for cameras on worker slots and for worker slots on machines."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping


def balance_load[Item, Target](
    assignments: Mapping[Item, Target],
    new_items: Iterable[Item],
    capacities: Mapping[Target, float],
    is_allowed: Callable[[Item, Target], bool],
    *,
    can_move: bool,
) -> dict[Item, Target]:
    """Return `assignments` extended by `new_items`. A target's load is its number of items.

    Each new item, in order, goes to the least-loaded target that `is_allowed` and is below its
    capacity. An item with no such target is omitted. Ties go to the first in `capacities`.

    With `can_move`, items then move from the most-loaded targets to the least-loaded one with
    spare capacity, while a move would narrow the difference between the two loads.
    """
    balanced = dict(assignments)
    loads = Counter(balanced.values())

    def find_least_loaded(targets: Iterable[Target]) -> Target | None:
        available = (target for target in targets if loads[target] < capacities[target])
        return min(available, key=loads.__getitem__, default=None)

    for item in new_items:
        allowed_targets = (target for target in capacities if is_allowed(item, target))
        if (target := find_least_loaded(allowed_targets)) is not None:
            balanced[item] = target
            loads[target] += 1

    while can_move and (target := find_least_loaded(capacities)) is not None:
        movable_items = [
            item
            for item, source in balanced.items()
            if loads[source] > loads[target] + 1 and is_allowed(item, target)
        ]
        if not movable_items:
            break
        item = max(movable_items, key=lambda candidate: loads[balanced[candidate]])
        loads[balanced[item]] -= 1
        loads[target] += 1
        balanced[item] = target
    return balanced
