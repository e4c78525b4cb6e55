from collections import Counter

from hypothesis import given
from hypothesis import strategies as st

from streamrec.daemon.cluster.slot_allocator import SlotAllocator
from streamrec.daemon.placement import CameraPlacement

COUNTS_BY_MACHINE = st.dictionaries(st.sampled_from("abc"), st.integers(1, 4))


@given(
    st.lists(st.tuples(COUNTS_BY_MACHINE, COUNTS_BY_MACHINE), min_size=1),
    st.randoms(use_true_random=False),
)
def test_each_thread_gets_one_slot_whichever_machine_dask_chooses(history, random):
    allocator, slot_machines, pinned_counts = SlotAllocator(), {}, Counter()
    for thread_counts, pinned_camera_counts in history:
        previous_machines, previous_pinned_counts = slot_machines, pinned_counts
        pinned_machines = [*Counter(pinned_camera_counts).elements(), *[None] * 12]
        slots = allocator.allocate_slots(thread_counts, pinned_machines)
        assert allocator.allocate_slots(thread_counts, pinned_machines) == slots
        slot_machines = {}
        for slot in slots:
            slot_machines[slot] = random.choice(allocator.get_candidate_machines(slot))
            allocator.bind_slot(slot, slot_machines[slot])
        pinned_counts = Counter(slot.machine for slot in slots if slot.machine)
        assert Counter(slot_machines.values()) == thread_counts
        assert pinned_counts == Counter(thread_counts) & Counter(pinned_camera_counts)
        assert all(slot.machine in (None, machine) for slot, machine in slot_machines.items())
        # Only a change on its own machine removes a slot.
        previous_thread_counts = Counter(previous_machines.values())
        for slot, machine in previous_machines.items():
            has_same_threads = thread_counts.get(machine) == previous_thread_counts[machine]
            if has_same_threads and pinned_counts[machine] == previous_pinned_counts[machine]:
                assert slot_machines[slot] == machine


@given(st.integers(1, 12), st.lists(st.integers(1, 8), min_size=2, max_size=4))
def test_workers_are_rebalanced_when_a_machine_joins(camera_count, joining_thread_counts):
    allocator, placement, slot_machines, thread_counts = SlotAllocator(), CameraPlacement(), {}, {}
    cameras = dict.fromkeys(map(str, range(camera_count)))
    for new_machine, thread_count in zip("abcd", joining_thread_counts, strict=False):
        thread_counts[new_machine] = thread_count
        slots = allocator.allocate_slots(thread_counts, cameras.values())
        workers = placement.assign_cameras(cameras, slots, 0)
        used_slots = {worker.slot for worker in workers.values()}
        slot_machines = {slot: slot_machines[slot] for slot in used_slots & slot_machines.keys()}
        for slot in used_slots - slot_machines.keys():  # Dask picks the least-loaded candidate
            candidates = allocator.get_candidate_machines(slot)
            slot_machines[slot] = min(candidates, key=[*slot_machines.values()].count)
            allocator.bind_slot(slot, slot_machines[slot])
        loads = Counter(slot_machines.values())
        assert loads.total() == min(camera_count, sum(thread_counts.values()))
        for machine in Counter(thread_counts) - loads:
            assert max(loads.values()) <= loads[machine] + 1
