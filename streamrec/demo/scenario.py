"""The ground truth of the demo's video, and the comparison of the daemon's events with it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from streamrec.api import Box
from streamrec.demo.synthetic_video import SyntheticPerson
from streamrec.wire.events import Event, Identified, TrackEvent, Unknown

DURATION_SECONDS = 12.0
VIDEO_SIZE = 960, 540
ENROLLED_SUBJECT_IDS = 11, 27, 40
ENROLMENT_PHOTO_NUMBERS = range(1, 6)  # the video shows the other five
PEOPLE = (
    SyntheticPerson(40, 0.5, 4.2, (0.28, 0.34), (0.10, 0.38), head_width=108),
    SyntheticPerson(22, 1.2, 4.8, (0.74, 0.30), (0.90, 0.34), head_width=100),
    SyntheticPerson(11, 3.2, 9.6, (0.44, 0.32), (0.56, 0.36), head_width=108),
    SyntheticPerson(27, 7.8, 12.0, (0.10, 0.40), (0.28, 0.38), head_width=120),
    SyntheticPerson(34, 8.4, 12.0, (0.90, 0.38), (0.74, 0.36), head_width=104),
)
UNKNOWN_LABEL = "unknown"


def format_subject_name(subject_id: int) -> str:
    return f"ORL {subject_id}"


@dataclass(frozen=True)
class VisitResult:
    true_name: str
    is_enrolled: bool
    reported_labels: tuple[str, ...]
    """The distinct names in `identified` events. Without any, UNKNOWN_LABEL for an `unknown`."""
    latency_seconds: float | None
    """From entering the frame to the first of `reported_labels`."""

    @property
    def is_correct(self) -> bool:
        return self.reported_labels == (self.true_name if self.is_enrolled else UNKNOWN_LABEL,)


def evaluate_events(events: Sequence[Event]) -> list[VisitResult]:
    """Return one result for each of PEOPLE."""
    decisions = [event for event in events if isinstance(event, Identified | Unknown)]
    return [
        _evaluate_visit(person, [event for event in decisions if _find_person(event) is person])
        for person in PEOPLE
    ]


def _evaluate_visit(person: SyntheticPerson, decisions: list[Identified | Unknown]) -> VisitResult:
    identifications = [event for event in decisions if isinstance(event, Identified)]
    labels = [event.name for event in identifications] or [UNKNOWN_LABEL for _ in decisions]
    first_event = next(iter(identifications or decisions), None)
    return VisitResult(
        true_name=format_subject_name(person.subject_id),
        is_enrolled=person.subject_id in ENROLLED_SUBJECT_IDS,
        reported_labels=tuple(dict.fromkeys(labels)),
        latency_seconds=(first_event.position or 0) - person.entry_seconds if first_event else None,
    )


def _find_person(event: TrackEvent) -> SyntheticPerson:
    """Return the person whose head is nearest to `event.box` at `event.position`."""

    def compute_distance(person: SyntheticPerson) -> float:
        head_box = person.get_head_box(event.position or 0, DURATION_SECONDS, VIDEO_SIZE)
        return math.dist(head_box.centre, Box(*event.box).centre) if head_box else math.inf

    return min(PEOPLE, key=compute_distance)
