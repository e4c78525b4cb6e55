from collections import Counter
from types import SimpleNamespace

from hypothesis import given
from hypothesis import strategies as st

from streamrec.daemon import pool
from streamrec.daemon.placement import ISOLATION_SECONDS, CameraPlacement, WorkerId
from streamrec.daemon.pool_protocols import WorkerSlot

SLOTS_A = [WorkerSlot("a", 0), WorkerSlot("a", 1)]
SLOTS_B = [WorkerSlot("b", 0), WorkerSlot("b", 1)]
ALL_SLOTS = SLOTS_A + SLOTS_B


def make_unpinned_cameras(camera_count):
    return dict.fromkeys(f"camera {index}" for index in range(camera_count))


def count_cameras_per_worker(worker_ids):
    return sorted(Counter(worker_ids.values()).values())


@given(st.integers(4, 60), st.lists(st.sets(st.sampled_from(ALL_SLOTS), min_size=1), min_size=1))
def test_cameras_stay_balanced_as_slots_change(camera_count, slot_history):
    placement, cameras = CameraPlacement(), make_unpinned_cameras(camera_count)
    for slots in slot_history:
        loads = count_cameras_per_worker(placement.assign_cameras(cameras, sorted(slots), 0))
        assert (sum(loads), len(loads)) == (camera_count, len(slots))
        assert loads[-1] - loads[0] <= 1


def test_only_the_cameras_of_a_lost_machine_move():
    placement = CameraPlacement()
    before = placement.assign_cameras(make_unpinned_cameras(8), ALL_SLOTS, 0)
    after = placement.assign_cameras(make_unpinned_cameras(8), SLOTS_A, 0)
    assert all(after[name] == worker for name, worker in before.items() if worker.slot in SLOTS_A)


def test_removing_cameras_moves_no_other_camera():
    placement = CameraPlacement()
    before = placement.assign_cameras(make_unpinned_cameras(8), SLOTS_A, 0)
    remaining = {name: worker for name, worker in before.items() if worker.slot == SLOTS_A[0]}
    assert placement.assign_cameras(dict.fromkeys(remaining), SLOTS_A, 0) == remaining


def test_local_pool_grows_with_the_camera_count_and_moves_no_camera(monkeypatch):
    monkeypatch.setattr(pool, "count_usable_cores", lambda: 16)
    local_pool, placement, before = pool.LocalPool(None), CameraPlacement(), {}
    for camera_count, expected_worker_count in (3, 3), (16, 4), (17, 5), (100, 16), (20, 8):
        cameras = make_unpinned_cameras(camera_count)
        local_pool.apply_config(SimpleNamespace(cameras=cameras))
        after = placement.assign_cameras(cameras, local_pool.get_slots(), 0)
        assert len(set(after.values())) == expected_worker_count
        assert all(after.get(name, worker) == worker for name, worker in before.items())
        before = after


def test_pinned_camera_is_unassigned_until_its_machine_has_a_slot():
    placement, cameras = CameraPlacement(), make_unpinned_cameras(3) | {"usb": "b"}
    assert "usb" not in placement.assign_cameras(cameras, SLOTS_A, 0)
    assert placement.assign_cameras(cameras, ALL_SLOTS, 0)["usb"].slot in SLOTS_B


def test_bisection_isolates_a_failing_camera_until_isolation_expires():
    placement, cameras, slots = CameraPlacement(), make_unpinned_cameras(64), SLOTS_A[:1]
    for _ in range(7):
        workers = placement.assign_cameras(cameras, slots, 0)
        failed_cameras = [name for name in cameras if workers[name] == workers["camera 13"]]
        placement.record_failure(failed_cameras, 0)
    workers = placement.assign_cameras(cameras, slots, 0)
    assert count_cameras_per_worker(workers) == [1, 1, 2, 4, 8, 16, 32]
    workers = placement.assign_cameras(cameras, slots, ISOLATION_SECONDS)
    assert count_cameras_per_worker(workers) == [64]


def test_worker_names_in_status_are_stable():
    assert str(WorkerId(WorkerSlot(None, 0))) == "1"
    assert str(WorkerId(WorkerSlot("a", 2), 5)) == "3.5"
