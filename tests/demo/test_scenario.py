import pytest

from streamrec.demo import scenario
from streamrec.wire.events import Identified, Unknown

ENROLLED_PERSON, IMPOSTOR = scenario.PEOPLE[:2]
ENROLLED_NAME = scenario.format_subject_name(ENROLLED_PERSON.subject_id)


def make_decision_event(person, name):
    position = person.entry_seconds + 1
    box = person.get_head_box(position, scenario.DURATION_SECONDS, scenario.VIDEO_SIZE)
    fields = {"camera": "c", "time": 0, "track": "t", "box": box, "position": position}
    if name is None:
        return Unknown(**fields, samples=3)
    return Identified(**fields, samples=3, name=name, person=1, distance=0, threshold=1)


@pytest.mark.parametrize(
    ("visitor", "reported_names", "is_correct"),
    [
        (ENROLLED_PERSON, [ENROLLED_NAME], True),
        (ENROLLED_PERSON, [None, ENROLLED_NAME], True),
        (ENROLLED_PERSON, [None], False),
        (ENROLLED_PERSON, [ENROLLED_NAME, "ORL 1"], False),
        (IMPOSTOR, [None], True),
        (IMPOSTOR, [], False),
        (IMPOSTOR, [None, ENROLLED_NAME], False),
    ],
)
def test_visit_is_correct_only_if_it_matches_the_ground_truth(visitor, reported_names, is_correct):
    events = [make_decision_event(visitor, name) for name in reported_names]
    expected = [is_correct and person is visitor for person in scenario.PEOPLE]
    assert [result.is_correct for result in scenario.evaluate_events(events)] == expected
