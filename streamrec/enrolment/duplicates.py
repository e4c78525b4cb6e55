"""Detects a person enrolled under two names. Neither name would win the margin test."""

from streamrec.api import Features
from streamrec.enrolment.candidates import compute_unit_mean
from streamrec.enrolment.parameters import DEFAULT_PARAMETERS, EnrolmentParameters
from streamrec.store.gallery_records import GallerySnapshot


def find_duplicate_names(
    person_id: int,
    snapshot: GallerySnapshot,
    features: Features,
    parameters: EnrolmentParameters = DEFAULT_PARAMETERS,
) -> list[str]:
    """Return the names of the other people who have a set that matches one of `person_id`'s."""
    weight = parameters.duplicate_threshold_weight
    min_similarity = (1 - weight) * features.same_person + weight * features.same_view
    means = {sample_set: compute_unit_mean(list(sample_set.samples)) for sample_set in snapshot}
    own_means = [mean for sample_set, mean in means.items() if sample_set.person_id == person_id]
    names = {
        sample_set.name
        for sample_set, mean in means.items()
        if sample_set.person_id != person_id
        and any(mean @ own_mean >= min_similarity for own_mean in own_means)
    }
    return sorted(names)
