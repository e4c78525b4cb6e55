"""The tracker's tuning."""

from dataclasses import dataclass


@dataclass(frozen=True)
class TrackerParameters:
    """Distances are in widths of the predicted box, and times in seconds of the stream."""

    min_start_score: float = 0.7
    """The detector score from which an unassigned detection starts a track."""
    min_confirmation_score: float = 0.8
    """The detector score that the confirming detection needs."""
    confirmation_weight: float = 1.5
    """Detection count × quality score that confirms a track: 2 detections of a good face."""
    min_detection_weight: float = 0.2
    """The floor of the quality score: 8 detections of a poor face, which may be a reflection."""

    lost_timeout_seconds: float = 2.5
    short_timeout_seconds: float = 0.15
    """For a track that is tentative or replaced."""
    roi_timeout_seconds: float = 0.25
    """A track that has been missed for longer gets no ROI of its own."""
    max_replacement_gap_seconds: float = 0.5
    min_replacement_overlap: float = 0.5
    """A new track replaces a missed one with this overlap, within `max_replacement_gap_seconds`."""

    velocity_gain: float = 0.6
    coasting_seconds: float = 0.6
    """The time constant with which the predicted motion of a missed face decays."""

    gating_distance: float = 0.7
    """The largest offset of a detection from the prediction, before it grows with time."""
    gating_speed: float = 1.0
    """The growth of `gating_distance` for each second since the last detection."""
    initial_gating_speed: float = 3.0
    """Replaces `gating_speed` until the second detection gives a velocity."""
    max_gating_seconds: float = 1.0
    max_lost_gating_distance: float = 1.0
    """Beyond it, only re-identification can continue a missed track."""
    max_log_size_ratio: float = 0.6
    max_lost_penalty: float = 0.5
    """A missed track's cost rises by 1 a second, up to this, so that visible tracks win ties."""
    unassigned_cost: float = 2.0
    """Without it, two poor pairs would always beat one good pair."""
