"""The tuning parameters of enrolment. Input limits are constants beside their checks."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class EnrolmentParameters:
    # Orientation of photos
    min_upright_score: float = 0.89
    """The detector score at which a photo is accepted as upright."""
    min_rotation_score_gain: float = 0.03
    """A rotation is applied only if it raises the best detector score by this much."""
    rotation_trial_side_pixels: int = 640
    """Rotations are tried on a copy whose longer side is at most this."""

    # Videos
    max_samples_per_video: int = 48
    track_duration_offset_seconds: float = 0.1
    """Added to a track's duration, so that a track of one frame has a non-zero prominence."""

    # Subject selection
    min_dominance_ratio: float = 2.0
    """A face is dominant if its prominence is at least this multiple of the next face's."""
    min_similarity_margin: float = 0.15
    """The cosine margin by which a non-dominant face must beat the others and the threshold."""
    bystander_vote_weight: float = 0.5
    """The vote of a non-dominant face for the subject. A dominant face's vote is 1."""

    # Stored crops
    bystander_mask_margin: float = 0.15
    """The mask extends past each side of a bystander's box by this fraction of its size."""

    # Duplicate people
    duplicate_threshold_weight: float = 0.5
    """Interpolates the cosine threshold between `Features.same_person` (0) and `same_view` (1)."""

    # Throughput. These do not affect results.
    cache_batch_size: int = 32
    """Samples per transaction of the feature cache. An interruption loses at most one batch."""
    queued_people_per_worker: int = 8
    """Bounds the results that a bulk import holds in memory."""


DEFAULT_PARAMETERS = EnrolmentParameters()
