"""Synthetic inputs for the recognition stages. A face is a direction in a plane."""

import math

import numpy as np

from streamrec.api import Box
from streamrec.recognition.embedding_scheduler import SamplingState
from streamrec.recognition.probe_set import ProbeParameters, ProbeSet, Sample
from streamrec.recognition.track_snapshot import SampledTrack
from streamrec.tracking.motion_model import MotionModel
from streamrec.tracking.parameters import TrackerParameters
from streamrec.tracking.tracker import Track, TrackState


def make_vector(cosine=1.0):
    """Return a unit vector that has `cosine` with the default one."""
    return np.array([cosine, math.sqrt(1 - cosine**2)])


def make_sample(cosine=1.0, quality_score=0.8, **fields):
    return Sample(None, make_vector(cosine), quality_score, 0.0, **fields)


def make_probe(sample_count=3, outlier_count=0, cosine=1.0):
    samples = tuple(make_sample(cosine) for _ in range(sample_count))
    outliers = tuple(make_sample(0.0) for _ in range(outlier_count))
    return ProbeSet(ProbeParameters(), 0.95, samples, outliers)


def make_track(track_id="a", state=TrackState.ACTIVE, probe=None, seen=(0.0, 1.0), **sampling):
    """`seen` is the first and the last detection time. `sampling` sets SamplingState's fields."""
    motion = MotionModel(TrackerParameters(), Box(0, 0, 50, 50), *seen)
    if state in (TrackState.LOST, TrackState.REPLACED):
        motion = motion.add_miss(seen[1] + 0.1)
    start_time = None if state is TrackState.TENTATIVE else seen[0]
    track = Track(track_id, motion, None, state, start_time)
    return SampledTrack(track, probe or make_probe(), SamplingState(0.05, **sampling))
