"""Enrols one person: all files are processed first, and then stored in one transaction."""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from streamrec.api import Face
from streamrec.config import CameraSettings
from streamrec.enrolment.candidates import (
    FaceCandidate,
    find_photo_candidates,
    find_video_candidates,
)
from streamrec.enrolment.crops import create_sample
from streamrec.enrolment.feature_cache import load_snapshot
from streamrec.enrolment.media_files import MediaFile, collect_media_files
from streamrec.enrolment.parameters import DEFAULT_PARAMETERS, EnrolmentParameters
from streamrec.enrolment.subject_selection import FileCandidates, select_subjects
from streamrec.enrolment.video_tracks import extract_tracks
from streamrec.errors import StreamrecError
from streamrec.imaging.image_io import ImageReadError, read_image
from streamrec.registry import Plugins
from streamrec.sources import open_source
from streamrec.store.gallery import Gallery
from streamrec.store.gallery_records import NewSet, Person, SetKind
from streamrec.store.names import normalise_name

MAX_VIDEO_MINUTES = 30


class RejectedFile(NamedTuple):
    file: str
    reason: str

    def __str__(self) -> str:
        return f"{self.file}: {self.reason}"


@dataclass
class Enrolment:
    """The result of processing one person's photos and videos."""

    name: str
    sets: list[NewSet] = field(default_factory=list)
    rejected_files: list[RejectedFile] = field(default_factory=list)
    repeated_files: list[str] = field(default_factory=list)
    """The labels of the files whose content is already enrolled, or was given twice."""
    person: Person | None = None
    """Set by `commit_enrolment`, unless the enrolment failed."""

    @property
    def added_sample_count(self) -> int:
        return sum(len(sample_set.samples) for sample_set in self.sets)

    @property
    def error(self) -> str | None:
        if self.person:
            return None
        if not self.rejected_files:
            return f"Nothing enrolled for {self.name}: there is no photo or video to enrol from."
        first, *others = self.rejected_files
        suffix = f" ({len(others)} more refused)" if others else ""
        return f"Nothing enrolled for {self.name}: {first}{suffix}."

    def to_dict(self) -> dict[str, object]:
        """The keys are public: `enroll --json` and the console's API."""
        return {
            "name": self.name,
            "person": self.person.id if self.person else None,
            "added": self.added_sample_count,
            "samples": self.person.sample_count if self.person else None,
            "refused": [{"file": file, "reason": reason} for file, reason in self.rejected_files],
            "repeated": self.repeated_files,
            "error": self.error,
        }


def enrol_person(
    gallery: Gallery,
    plugins: Plugins,
    name: str,
    paths: Iterable[Path],
    parameters: EnrolmentParameters = DEFAULT_PARAMETERS,
) -> Enrolment:
    """Enrol from photos, videos and directories. Raise StreamrecError if no file is usable."""
    media_files = collect_media_files(paths)
    enrolment = prepare_enrolment(gallery, plugins, name, media_files, parameters=parameters)
    commit_enrolment(gallery, plugins, enrolment)
    if enrolment.error:
        raise StreamrecError(enrolment.error)
    return enrolment


def prepare_enrolment(
    gallery: Gallery,
    plugins: Plugins,
    name: str,
    media_files: Iterable[MediaFile],
    keep_outliers: bool = False,
    parameters: EnrolmentParameters = DEFAULT_PARAMETERS,
) -> Enrolment:
    """Select the person's samples in `media_files`, without storing them."""
    enrolment = Enrolment(normalise_name(name))
    person = gallery.find_person_by_name(name)
    seen_digests = gallery.get_source_digests(person.id) if person else set()
    readable_files: list[MediaFile] = []
    candidates_by_file: list[FileCandidates] = []
    for file in media_files:
        try:
            candidates = _find_new_candidates(file, plugins, seen_digests, parameters)
        except (OSError, StreamrecError) as error:
            enrolment.rejected_files.append(RejectedFile(file.label, _format_reason(error, file)))
            continue
        if candidates is None:
            enrolment.repeated_files.append(file.label)
        else:
            readable_files.append(file)
            candidates_by_file.append(candidates)

    enrolled_sets = load_snapshot(gallery, plugins, person.id, parameters) if person else ()
    enrolled_vectors = [vector for sample_set in enrolled_sets for vector in sample_set.samples]
    selections = select_subjects(
        candidates_by_file, enrolled_vectors, plugins.features, keep_outliers, parameters
    )
    for file, selection in zip(readable_files, selections, strict=True):
        if isinstance(selection, FaceCandidate):
            kind: SetKind = "video" if file.is_video else "photos"
            enrolment.sets.append(NewSet(kind, selection.create_samples()))
        else:
            enrolment.rejected_files.append(RejectedFile(file.label, selection))
    return enrolment


def commit_enrolment(gallery: Gallery, plugins: Plugins, enrolment: Enrolment) -> Enrolment:
    """Store the sets, and return `enrolment` with its `person` set."""
    if enrolment.sets:
        enrolment.person = gallery.add_samples(enrolment.name, enrolment.sets, plugins.cache_key)
    elif enrolment.repeated_files:
        enrolment.person = gallery.find_person_by_name(enrolment.name)
    return enrolment


def enrol_track(
    gallery: Gallery,
    plugins: Plugins,
    name: str,
    track_id: str,
    faces: Sequence[Face],
    parameters: EnrolmentParameters = DEFAULT_PARAMETERS,
) -> Person:
    """Enrol a track's faces without subject selection: an operator has identified them."""
    if not faces:
        raise StreamrecError("That face was never seen well enough to be enrolled.")
    samples = tuple(
        create_sample(face, plugins, f"track {track_id}", parameters=parameters) for face in faces
    )
    return gallery.add_samples(name, [NewSet("track", samples)], plugins.cache_key)


def _find_new_candidates(
    file: MediaFile, plugins: Plugins, seen_digests: set[str], parameters: EnrolmentParameters
) -> FileCandidates | None:
    """Return None if the file's digest is in `seen_digests`. Otherwise add it there."""
    if file.is_video:
        _check_video_duration(file.path)
        image = None
        with file.path.open("rb") as stream:
            digest = hashlib.file_digest(stream, "sha256").hexdigest()
    else:
        image = read_image(file.path)
        digest = hashlib.sha256(image.data).hexdigest()  # independent of format and metadata
    if digest in seen_digests:
        return None
    seen_digests.add(digest)
    if image is None:
        tracks = extract_tracks(file.path, plugins)
        return find_video_candidates(tracks, plugins, digest, parameters)
    return find_photo_candidates(image, plugins, digest, parameters)


def _check_video_duration(path: Path) -> None:
    with open_source(CameraSettings(url=str(path.absolute()))) as source:
        if (source.duration_seconds or 0) > 60 * MAX_VIDEO_MINUTES:
            raise StreamrecError(f"it is longer than {MAX_VIDEO_MINUTES} minutes")


def _format_reason(error: OSError | StreamrecError, file: MediaFile) -> str:
    """Return the cause of `error` without the file's path, which `RejectedFile` adds."""
    if isinstance(error, ImageReadError):
        return error.reason
    if isinstance(error, OSError):
        return str(error.strerror).lower()
    return str(error).rpartition(f"{file.path.name}: ")[2].rstrip(".")
