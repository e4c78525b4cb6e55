"""Allocates a cluster's worker slots, and records the machine that Dask chose for each."""

import itertools
import threading
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping

from streamrec.daemon.load_balancing import balance_load
from streamrec.daemon.pool_protocols import WorkerSlot


class SlotAllocator:
    """One slot for each thread of each machine. Thread-safe.

    A slot is bound to a machine when it is pinned or its worker starts. It is removed when that
    machine leaves, and is never bound to another.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._slot_ids = itertools.count()
        # Keyed by machine and thread index, so that a pinned slot keeps its id.
        self._pinned_slot_ids = defaultdict[tuple[str, int], int](self._slot_ids.__next__)
        self._thread_counts = Counter[str]()
        self._slot_machines: dict[WorkerSlot, str | None] = {}
        """None for a slot that is not bound yet."""

    def allocate_slots(
        self, thread_counts: Mapping[str, int], pinned_machines: Collection[str | None]
    ) -> list[WorkerSlot]:
        """Update and return the slots, in order of id.

        `pinned_machines` has one entry for each camera: the machine that it requires, or None.
        """
        with self._lock:
            has_new_machine = bool(thread_counts.keys() - self._thread_counts.keys())
            self._thread_counts = Counter(thread_counts)
            bound_slots = self._allocate_pinned_slots(pinned_machines)
            free_counts = self._thread_counts - Counter(bound_slots.values())
            for slot, machine in self._slot_machines.items():
                if machine and not slot.machine and free_counts[machine]:
                    bound_slots[slot] = machine
                    free_counts[machine] -= 1
            if has_new_machine:
                bound_slots = self._rebalance_slots(bound_slots, len(pinned_machines))
            unbound_slots = self._allocate_unbound_slots(
                self._thread_counts.total() - len(bound_slots)
            )
            self._slot_machines = bound_slots | dict.fromkeys(unbound_slots)
            return sorted(self._slot_machines, key=lambda slot: slot.slot_id)

    def get_candidate_machines(self, slot: WorkerSlot) -> list[str]:
        """Return the machines on which Dask may start the worker of `slot`."""
        with self._lock:
            if machine := self._slot_machines.get(slot):
                return [machine]
            return list(self._thread_counts - Counter(filter(None, self._slot_machines.values())))

    def bind_slot(self, slot: WorkerSlot, machine: str) -> None:
        """Record Dask's choice. `slot` may have been removed while its worker was starting."""
        with self._lock:
            if slot in self._slot_machines:
                self._slot_machines[slot] = machine

    def _allocate_pinned_slots(
        self, pinned_machines: Collection[str | None]
    ) -> dict[WorkerSlot, str]:
        """One slot for each pinned camera, up to its machine's thread count."""
        slot_counts = self._thread_counts & Counter(filter(None, pinned_machines))
        return {
            WorkerSlot(machine, self._pinned_slot_ids[machine, thread_index]): machine
            for machine, slot_count in slot_counts.items()
            for thread_index in range(slot_count)
        }

    def _allocate_unbound_slots(self, slot_count: int) -> list[WorkerSlot]:
        existing_slots = (slot for slot, machine in self._slot_machines.items() if not machine)
        new_slots = (WorkerSlot(None, slot_id) for slot_id in self._slot_ids)
        return list(itertools.islice(itertools.chain(existing_slots, new_slots), slot_count))

    def _rebalance_slots(
        self, bound_slots: Mapping[WorkerSlot, str], camera_count: int
    ) -> dict[WorkerSlot, str]:
        """Return `bound_slots` without those that should move to a less loaded machine.

        Dask cannot move an actor, so a move is a removal followed by a start in a new slot.
        """
        # Workers that have yet to start will add load too. Negative ids match no real slot.
        pending_count = camera_count - len(bound_slots)
        placeholders = [WorkerSlot(None, -1 - index) for index in range(pending_count)]
        balanced = balance_load(
            bound_slots,
            placeholders,
            self._thread_counts,
            lambda slot, machine: slot.machine in (None, machine),
            can_move=True,
        )
        return {slot: machine for slot, machine in bound_slots.items() if balanced[slot] == machine}
