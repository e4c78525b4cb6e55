"""The tuning of all stages of a camera. Each record is documented beside its stage."""

from dataclasses import dataclass, field

from streamrec.detection.motion import MotionParameters
from streamrec.detection.quality import QualityParameters
from streamrec.detection.roi_scheduler import DetectionParameters
from streamrec.pipeline.idle_detector import IdleParameters
from streamrec.recognition.decision import DecisionParameters
from streamrec.recognition.embedding_scheduler import EmbeddingParameters
from streamrec.recognition.probe_set import ProbeParameters
from streamrec.recognition.reid import ReidParameters
from streamrec.tracking.parameters import TrackerParameters


@dataclass(frozen=True)
class PipelineParameters:
    motion: MotionParameters = field(default_factory=MotionParameters)
    detection: DetectionParameters = field(default_factory=DetectionParameters)
    tracker: TrackerParameters = field(default_factory=TrackerParameters)
    quality: QualityParameters = field(default_factory=QualityParameters)
    embedding: EmbeddingParameters = field(default_factory=EmbeddingParameters)
    probe: ProbeParameters = field(default_factory=ProbeParameters)
    reid: ReidParameters = field(default_factory=ReidParameters)
    decision: DecisionParameters = field(default_factory=DecisionParameters)
    idle: IdleParameters = field(default_factory=IdleParameters)


DEFAULT_PIPELINE_PARAMETERS = PipelineParameters()
