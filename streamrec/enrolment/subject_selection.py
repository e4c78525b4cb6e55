"""Selects the subject, the person being enrolled, among the face candidates of each file."""

from collections.abc import Sequence

import numpy as np

from streamrec.api import Features, Matrix, Vector
from streamrec.enrolment.candidates import FaceCandidate, compute_unit_mean
from streamrec.enrolment.parameters import DEFAULT_PARAMETERS, EnrolmentParameters

type FileCandidates = Sequence[FaceCandidate]
"""The candidates of one photo or video."""
type Selection = FaceCandidate | str
"""A file's subject, or the reason why the file is rejected."""

MIN_COSINE = -1.0

NO_FACE_REASON = "no face was found"
SEVERAL_FACES_REASON = "it is ambiguous: it shows several faces, and nothing tells which is meant"
OUTLIER_REASON = "it does not look like this person's other pictures"
NO_CONSENSUS_REASON = "it is ambiguous: the pictures seem to show different people"


def select_subjects(
    files: Sequence[FileCandidates],
    enrolled_vectors: Sequence[Vector],
    features: Features,
    keep_outliers: bool,
    parameters: EnrolmentParameters = DEFAULT_PARAMETERS,
) -> list[Selection]:
    """Return one selection per file.

    The subject is the candidate that matches `enrolled_vectors`, the person's existing samples.
    If there are none, the files vote for the subject.
    """
    if features.same_face <= MIN_COSINE:  # these features cannot distinguish two people
        return [_select_by_prominence(candidates, parameters) for candidates in files]
    references = [compute_unit_mean([vector]) for vector in enrolled_vectors]
    references = references or _vote_for_reference(files, features, parameters)
    matches = _propagate_matches(files, references, features, parameters) if references else {}

    def select_unmatched(candidates: FileCandidates) -> Selection:
        selection = _select_by_prominence(candidates, parameters)
        if keep_outliers or isinstance(selection, str):
            return selection
        return OUTLIER_REASON if references else NO_CONSENSUS_REASON

    return [
        matches.get(file_index) or select_unmatched(candidates)
        for file_index, candidates in enumerate(files)
    ]


def _find_dominant_candidate(
    candidates: FileCandidates, parameters: EnrolmentParameters
) -> FaceCandidate | None:
    first, *others = sorted(candidates, key=lambda candidate: -candidate.prominence)
    if others and first.prominence < parameters.min_dominance_ratio * others[0].prominence:
        return None
    return first


def _select_by_prominence(candidates: FileCandidates, parameters: EnrolmentParameters) -> Selection:
    """Select the subject of one file, with no reference to other files."""
    if not candidates:
        return NO_FACE_REASON
    dominant = _find_dominant_candidate(candidates, parameters)
    if dominant is None and not all(candidate.rejection_reason for candidate in candidates):
        return SEVERAL_FACES_REASON
    subject = dominant or candidates[0]
    return f"the face is {subject.rejection_reason}" if subject.rejection_reason else subject


def _vote_for_reference(
    files: Sequence[FileCandidates], features: Features, parameters: EnrolmentParameters
) -> list[Vector]:
    """Return one vector of the person who appears in the most files, or none for a tie.

    A candidate's votes are its own weight, plus the largest weight that matches it in each other
    file.
    """
    file_indices_by_candidate = {
        candidate: file_index
        for file_index, candidates in enumerate(files)
        for candidate in candidates
        if not candidate.rejection_reason
    }
    if not file_indices_by_candidate:
        return []
    # Each array has one row per usable candidate.
    usable = list(file_indices_by_candidate)
    file_indices = np.array(list(file_indices_by_candidate.values()))
    vectors = np.array([candidate.vector for candidate in usable])
    dominant = {_find_dominant_candidate(file, parameters) for file in files if file}
    weights = np.array(
        [1.0 if candidate in dominant else parameters.bystander_vote_weight for candidate in usable]
    )
    votes = weights.copy()
    for file_index in np.unique(file_indices):
        is_in_file = file_indices == file_index
        is_match = vectors @ vectors[is_in_file].T >= features.same_face
        votes += (is_match * weights[is_in_file]).max(axis=1) * ~is_in_file
    if votes.max() < 1:
        return []  # every face appears in one file only, and none is dominant

    top_rows = np.flatnonzero(votes == votes.max())
    centrality = vectors @ vectors[top_rows].sum(axis=0)
    best_row = max(top_rows, key=lambda row: (weights[row], centrality[row]))
    reference = vectors[best_row]
    matched = set(_propagate_matches(files, [reference], features, parameters).values())
    tied_rows = [row for row in top_rows if usable[row] not in matched]
    if usable[best_row] in dominant:  # only a clearly different person ties with a dominant face
        tied_rows = [row for row in tied_rows if vectors[row] @ reference < features.same_face]
    return [] if tied_rows else [reference]


def _propagate_matches(
    files: Sequence[FileCandidates],
    references: Sequence[Vector],
    features: Features,
    parameters: EnrolmentParameters,
) -> dict[int, FaceCandidate]:
    """Return the candidate that matches `references`, by file index.

    Each match becomes a reference, so a profile is reached through intermediate poses. The strict
    threshold runs first, so that the lenient one compares against all the confident matches.
    """
    matches: dict[int, FaceCandidate] = {}
    references = list(references)
    for min_similarity in (features.same_person, features.same_face):
        new_references = np.array(references)
        while len(new_references):
            centroid, reference_count = np.mean(references, axis=0), len(references)
            for file_index, candidates in enumerate(files):
                if file_index in matches:
                    continue
                similarities = {
                    candidate: _compute_similarity(candidate, centroid, new_references, features)
                    for candidate in candidates
                }
                match = _select_by_similarity(similarities, min_similarity, parameters)
                if match and match.vector is not None:
                    matches[file_index] = match
                    references.append(match.vector)
            new_references = np.array(references[reference_count:])
    return matches


def _compute_similarity(
    candidate: FaceCandidate, centroid: Vector, references: Matrix, features: Features
) -> float:
    """Return the highest cosine with a reference if it reaches `same_person`, or else the mean."""
    if candidate.vector is None:
        return MIN_COSINE
    max_cosine = float((references @ candidate.vector).max())
    return max_cosine if max_cosine >= features.same_person else float(candidate.vector @ centroid)


def _select_by_similarity(
    similarities: dict[FaceCandidate, float], min_similarity: float, parameters: EnrolmentParameters
) -> FaceCandidate | None:
    """Return the unambiguous match among one file's candidates, if there is one."""
    max_similarity = max(similarities.values(), default=MIN_COSINE)
    if max_similarity < min_similarity:
        return None
    margin = parameters.min_similarity_margin
    within_margin = [
        candidate
        for candidate, similarity in similarities.items()
        if similarity > max_similarity - margin
    ]
    dominant = _find_dominant_candidate(list(similarities), parameters)
    if dominant in within_margin:
        return dominant if similarities[dominant] >= min_similarity else None
    # More faces give more false matches, so a non-dominant face needs a higher similarity.
    is_unambiguous = len(within_margin) == 1 and max_similarity >= min_similarity + margin
    return within_margin[0] if is_unambiguous else None
