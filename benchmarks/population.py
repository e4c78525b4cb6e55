"""Builds a large synthetic gallery from a few real crops, and a long synthetic journal."""

import math
import time
from dataclasses import replace
from itertools import batched
from pathlib import Path
from typing import Any

import numpy as np

from streamrec.demo import orl
from streamrec.detection.photos import crop_photo_faces
from streamrec.enrolment.crops import create_sample
from streamrec.registry import Plugins
from streamrec.store.gallery import Gallery
from streamrec.store.gallery_records import NewSet
from streamrec.store.journal import Journal
from streamrec.wire.events import Event, Identified, TrackEnded, TrackStarted

SAMPLES_PER_PERSON = 5
CAMERA_COUNT = 16
HISTORY_DAYS = 28
EVENTS_PER_VISIT = 3
VISITS_PER_BATCH = 5000


def format_person_name(person_id: int) -> str:
    return f"Person {person_id:05}"


def fill_gallery(state_directory: Path, plugins: Plugins, person_count: int) -> None:
    """Give each person SAMPLES_PER_PERSON real crops, with random unit feature vectors."""
    faces = [
        crop_photo_faces(plugins.detector, orl.load_photo(subject_id, 1))[0]
        for subject_id in orl.SUBJECT_IDS
    ]
    real_samples = [create_sample(face, plugins, "") for face in faces]
    rng = np.random.default_rng(0)
    with Gallery(state_directory) as gallery:
        for person_id in range(1, person_count + 1):
            template = real_samples[person_id % len(real_samples)]
            dimension = len(template.vector)
            centre = rng.normal(size=dimension)
            vectors = centre + 0.5 * rng.normal(size=(SAMPLES_PER_PERSON, dimension))
            vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
            samples = tuple(
                replace(template, vector=vector, source_digest=str(index))
                for index, vector in enumerate(vectors)
            )
            name = format_person_name(person_id)
            gallery.add_samples(name, [NewSet("photos", samples)], plugins.cache_key)


def fill_journal(state_directory: Path, person_count: int, event_count: int) -> None:
    """Append identified visits, spread evenly over the last HISTORY_DAYS."""
    visit_count, now = math.ceil(event_count / EVENTS_PER_VISIT), time.time()

    def build_visit(visit_index: int) -> list[Event]:
        person_id = visit_index * 7919 % person_count + 1  # a prime stride mixes the people
        name = format_person_name(person_id)
        start_time = now - HISTORY_DAYS * 86400 * (1 - visit_index / visit_count)
        track_fields: dict[str, Any] = {
            "camera": f"camera {visit_index % CAMERA_COUNT}",
            "track": f"{visit_index:x}",
            "box": (1, 2, 3, 4),
        }
        named_fields: dict[str, Any] = {**track_fields, "name": name, "person": person_id}
        return [
            TrackStarted(**track_fields, time=start_time),
            Identified(**named_fields, time=start_time, distance=0.5, threshold=0.9, samples=4),
            TrackEnded(**named_fields, time=start_time + 5, outcome="identified"),
        ]

    with Journal(state_directory) as journal:
        for visit_indices in batched(range(visit_count), VISITS_PER_BATCH, strict=False):
            journal.append_events(event for index in visit_indices for event in build_visit(index))
