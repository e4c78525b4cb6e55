"""Assigns cameras to workers, and isolates the cameras whose worker fails repeatedly."""

import itertools
import math
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from streamrec.daemon.load_balancing import balance_load
from streamrec.daemon.pool_protocols import WorkerSlot

ISOLATION_SECONDS = 600.0
"""How long after its worker's last failure a camera stays in its isolation group."""


class WorkerId(NamedTuple):
    """Cameras with the same id share a worker."""

    slot: WorkerSlot
    isolation_group: int = 0
    """Non-zero for cameras that were split off after repeated failures of their worker."""

    def __str__(self) -> str:
        suffix = f".{self.isolation_group}" if self.isolation_group else ""
        return f"{self.slot.slot_id + 1}{suffix}"


class CameraPlacement:
    """Balances cameras over slots. A running camera changes slot only when the slots change."""

    def __init__(self) -> None:
        self._slots: Sequence[WorkerSlot] = ()
        self._pinned_machines: Mapping[str, str | None] = {}
        self._camera_slots: dict[str, WorkerSlot] = {}
        self._failure_times: dict[str, float] = {}
        self._isolation_groups: dict[str, int] = {}
        self._group_ids = itertools.count(1)

    def assign_cameras(
        self, pinned_machines: Mapping[str, str | None], slots: Sequence[WorkerSlot], now: float
    ) -> dict[str, WorkerId]:
        """Return each camera's worker. A camera with no suitable slot is omitted.

        `pinned_machines` maps every camera to the machine that it requires, or to None.
        """
        self._update_camera_slots(pinned_machines, slots)
        self._expire_failures(now)
        return {
            camera: WorkerId(slot, self._isolation_groups.get(camera, 0))
            for camera, slot in self._camera_slots.items()
        }

    def record_failure(self, cameras: Collection[str], now: float) -> None:
        """Record that the worker of `cameras` failed.

        A crash does not identify the camera that caused it, so each repeat bisects the group.
        """
        if len(cameras) > 1 and any(camera in self._failure_times for camera in cameras):
            group_ids = next(self._group_ids), next(self._group_ids)
            self._isolation_groups.update(zip(sorted(cameras), itertools.cycle(group_ids)))
        self._failure_times.update(dict.fromkeys(cameras, now))

    def _update_camera_slots(
        self, pinned_machines: Mapping[str, str | None], slots: Sequence[WorkerSlot]
    ) -> None:
        def is_allowed(camera: str, slot: WorkerSlot) -> bool:
            return pinned_machines[camera] in (None, slot.machine)

        capacities = dict.fromkeys(slots, math.inf)
        valid_slots = {
            camera: slot
            for camera, slot in self._camera_slots.items()
            if camera in pinned_machines and slot in capacities and is_allowed(camera, slot)
        }
        new_cameras = [camera for camera in pinned_machines if camera not in valid_slots]
        new_cameras.sort(key=lambda camera: pinned_machines[camera] is None)  # pinned ones first
        # A reload that changes the cameras must not interrupt the unchanged ones.
        can_move = slots != self._slots and pinned_machines == self._pinned_machines
        self._camera_slots = balance_load(
            valid_slots, new_cameras, capacities, is_allowed, can_move=can_move
        )
        self._slots, self._pinned_machines = slots, pinned_machines

    def _expire_failures(self, now: float) -> None:
        for camera, failure_time in list(self._failure_times.items()):
            if now - failure_time >= ISOLATION_SECONDS:
                del self._failure_times[camera]
                self._isolation_groups.pop(camera, None)
