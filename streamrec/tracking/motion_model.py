"""A constant-velocity model of a face's box, and the optimal assignment of detections to models."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.optimize import linear_sum_assignment

from streamrec.api import Box
from streamrec.tracking.parameters import TrackerParameters


@dataclass(frozen=True)
class MotionModel:
    """Times are in seconds of the stream."""

    parameters: TrackerParameters
    box: Box
    first_seen: float
    last_seen: float
    detection_count: int = 1
    first_missed: float | None = None
    """The time of the first frame since `last_seen` that had no detection."""
    velocity: complex = 0j
    """Pixels a second, as x + yj: NumPy is slow on two numbers."""

    def predict_box(self, now: float) -> Box:
        coasting_seconds = self.parameters.coasting_seconds
        decay = math.tanh((now - self.last_seen) / coasting_seconds)
        shift = self.velocity * coasting_seconds * decay
        x, y, width, height = self.box
        return Box(x + shift.real, y + shift.imag, width, height)

    def add_detection(self, box: Box, now: float) -> Self:
        shift = complex(*box.centre) - complex(*self.box.centre)
        measured_velocity = shift / max(now - self.last_seen, 1e-3)
        gain = 1.0 if self.detection_count == 1 else self.parameters.velocity_gain
        return replace(
            self,
            box=box,
            last_seen=now,
            detection_count=self.detection_count + 1,
            first_missed=None,
            velocity=self.velocity + gain * (measured_velocity - self.velocity),
        )

    def add_miss(self, now: float) -> Self:
        return replace(self, first_missed=now) if self.first_missed is None else self

    def get_missed_seconds(self, now: float) -> float:
        return 0.0 if self.first_missed is None else now - self.first_missed

    def compute_costs(self, boxes: Sequence[Box], now: float) -> list[float]:
        """Return the cost of assigning each box. It is infinite outside the gate."""
        parameters, predicted = self.parameters, self.predict_box(now)
        gating_distance = self._compute_gating_distance(now)
        lost_penalty = min(self.get_missed_seconds(now), parameters.max_lost_penalty)
        costs = []
        for box in boxes:
            distance = math.dist(box.centre, predicted.centre) / predicted.width
            size_change = abs(math.log(box.height / predicted.height))
            is_in_gate = distance < gating_distance and size_change < parameters.max_log_size_ratio
            costs.append(distance + size_change + lost_penalty if is_in_gate else math.inf)
        return costs

    def _compute_gating_distance(self, now: float) -> float:
        parameters = self.parameters
        has_velocity = self.detection_count > 1
        speed = parameters.gating_speed if has_velocity else parameters.initial_gating_speed
        elapsed_seconds = min(now - self.last_seen, parameters.max_gating_seconds)
        distance = parameters.gating_distance + elapsed_seconds * speed
        if self.first_missed is None:
            return distance
        return min(distance, parameters.max_lost_gating_distance)


def assign_boxes(
    models: Sequence[MotionModel], boxes: Sequence[Box], now: float, unassigned_cost: float
) -> dict[int, int]:
    """Map indices of `models` to indices of `boxes`, at the lowest total cost."""
    if not models or not boxes:
        return {}
    costs = np.array([model.compute_costs(boxes, now) for model in models])
    rows, columns = linear_sum_assignment(np.minimum(costs, unassigned_cost))
    pairs = zip(rows.tolist(), columns.tolist(), strict=True)
    return {row: column for row, column in pairs if costs[row, column] < math.inf}
