"""What matching and the decision policy tell the earlier stages about a track."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto

from streamrec.recognition.matcher import MatchLevel
from streamrec.recognition.probe_set import Sample


class IdentityStatus(Enum):
    UNDECIDED = auto()
    UNKNOWN = auto()
    IDENTIFIED = auto()


@dataclass(frozen=True)
class RecognitionFeedback:
    """The defaults describe a track that has not been matched."""

    status: IdentityStatus = IdentityStatus.UNDECIDED
    is_far_from_gallery: bool = False
    """Its probe set has been matched, and nobody is plausible."""
    verify_identity: Callable[[tuple[Sample, ...]], MatchLevel] | None = None
    """For an identified track: how well other samples match its person."""


NO_FEEDBACK = RecognitionFeedback()
