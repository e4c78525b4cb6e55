import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from streamrec.api import Box
from streamrec.tracking.motion_model import MotionModel, assign_boxes
from streamrec.tracking.parameters import TrackerParameters

PARAMETERS = TrackerParameters()


def create_model(box):
    return MotionModel(PARAMETERS, box, first_seen=0.0, last_seen=0.0)


def test_the_gate_of_a_missed_face_stays_within_one_face_width():
    model = create_model(Box(0, 0, 50, 50)).add_miss(0.1)
    assert assign_boxes([model], [Box(30, 0, 50, 50)], 2.0, PARAMETERS.unassigned_cost) == {0: 0}
    assert assign_boxes([model], [Box(75, 0, 50, 50)], 2.0, PARAMETERS.unassigned_cost) == {}


def test_the_prediction_follows_the_velocity_and_is_bounded():
    model = create_model(Box(0, 0, 50, 50)).add_detection(Box(20, 0, 50, 50), 0.1)
    assert model.predict_box(0.2).x == pytest.approx(40, abs=1)
    assert model.predict_box(60).x < 200


@given(st.lists(st.integers(0, 60), min_size=6, max_size=6))
def test_the_assignment_has_the_lowest_total_cost(positions):
    boxes = [Box(x, 0, 100, 100) for x in positions]
    models, detected_boxes = [create_model(box) for box in boxes[:3]], boxes[3:]
    costs = np.array([model.compute_costs(detected_boxes, 0.1) for model in models])
    min_cost = min(costs[range(3), order].sum() for order in itertools.permutations(range(3)))
    assignment = assign_boxes(models, detected_boxes, 0.1, PARAMETERS.unassigned_cost)
    assert sum(costs[pair] for pair in assignment.items()) == pytest.approx(min_cost)
