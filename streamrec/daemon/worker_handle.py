"""The supervisor's state for one worker, and its connection to it."""

import asyncio
import itertools
import pickle
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from streamrec.config import CameraSettings
from streamrec.daemon import messages
from streamrec.daemon.child_process import ChildCallbacks
from streamrec.daemon.pool_protocols import WorkerConnection
from streamrec.daemon.threads import ThreadsafeQueue

STARTUP_TIMEOUT_SECONDS = 120.0
TRAINING_TIMEOUT_SECONDS = 1800.0  # some distances train on the whole gallery


class WorkerExited(NamedTuple):
    exit_reason: str


class WorkerHandle:
    """Puts the worker's messages into `inbox`, and then a WorkerExited."""

    def __init__(
        self,
        start_worker: Callable[[ChildCallbacks], WorkerConnection],
        inbox: ThreadsafeQueue[tuple[WorkerHandle, object]],
    ) -> None:
        self.assignments: dict[int, messages.Assignment] = {}
        self.health: messages.WorkerHealth | None = None
        """None until the worker has started."""
        self.is_killed = False
        self._ids = itertools.count()
        self._sent_assignments: messages.SetAssignments | None = None
        self._pending_responses: dict[int, asyncio.Future[Any]] = {}
        self._silent_seconds = 0.0
        self._grace_seconds = STARTUP_TIMEOUT_SECONDS
        self._connection = start_worker(
            ChildCallbacks(
                on_message=lambda message: inbox.put((self, pickle.loads(message))),
                on_exit=lambda exit_reason: inbox.put((self, WorkerExited(exit_reason))),
            )
        )

    @property
    def camera_names(self) -> list[str]:
        return [assignment.camera_name for assignment in self.assignments.values()]

    @property
    def machine(self) -> str | None:
        return self._connection.machine

    def send_message(self, message: object) -> None:
        self._connection.send(pickle.dumps(message))

    def send_request(self, payload: messages.RequestPayload) -> asyncio.Future[Any]:
        request_id = next(self._ids)
        response = self._pending_responses[request_id] = asyncio.Future()
        self.send_message(messages.Request(request_id, payload))
        return response

    def remove_stale_assignments(self, cameras: Mapping[str, CameraSettings]) -> list[str]:
        """Remove the assignments that differ from `cameras`, and return their cameras' names."""
        stale_ids = [
            assignment.id
            for assignment in self.assignments.values()
            if cameras.get(assignment.camera_name) != assignment.settings
        ]
        return [self.assignments.pop(assignment_id).camera_name for assignment_id in stale_ids]

    def assign_cameras(
        self, cameras: Mapping[str, CameraSettings], track_retention_seconds: float
    ) -> None:
        assigned_names = set(self.camera_names)
        for name, settings in cameras.items():
            if name not in assigned_names:
                assignment = messages.Assignment(next(self._ids), name, settings)
                self.assignments[assignment.id] = assignment
        message = messages.SetAssignments(tuple(self.assignments.values()), track_retention_seconds)
        if message != self._sent_assignments:
            self._sent_assignments = message
            self.send_message(message)

    def record_message(self, message: object) -> None:
        """Reset the hang timer, and store a health report or a response."""
        self._silent_seconds = 0.0
        match message:
            case messages.WorkerHealth():
                self.health, self._grace_seconds = message, 0.0
            case messages.TrainingStarted():
                self._grace_seconds = TRAINING_TIMEOUT_SECONDS
            case messages.Response():
                self._pending_responses.pop(message.request_id).set_result(message.value)

    def advance_hang_timer(self, elapsed_seconds: float) -> None:
        self._silent_seconds += elapsed_seconds

    def is_hung(self, timeout_seconds: float) -> bool:
        return self._silent_seconds > max(timeout_seconds, self._grace_seconds)

    def kill(self) -> None:
        self.is_killed = True
        self._connection.kill()
