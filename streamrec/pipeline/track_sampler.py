"""Wires the stages that need no gallery: detect → track → quality → embed → probe set."""

import math
from collections.abc import Container, Mapping
from dataclasses import replace

from streamrec.config import CameraSettings
from streamrec.detection.detections import crop_face
from streamrec.detection.motion import MotionDetector
from streamrec.detection.quality import FaceObservation, observe_face
from streamrec.detection.roi_scheduler import DetectionScheduler
from streamrec.detection.zones import Zones
from streamrec.imaging.frame import Frame
from streamrec.inference import ModelTask, extract_features, request_model
from streamrec.pipeline.parameters import PipelineParameters
from streamrec.recognition.embedding_scheduler import EmbeddingScheduler
from streamrec.recognition.feedback import NO_FEEDBACK, RecognitionFeedback
from streamrec.recognition.probe_set import ProbeSet, Sample
from streamrec.recognition.reid import (
    AppearanceVerifier,
    MergeTracks,
    ReidCommand,
    RestartTrack,
    SplitTrack,
    UpdateProbe,
)
from streamrec.recognition.track_snapshot import SampledTrack
from streamrec.registry import Plugins
from streamrec.tracking.tracker import FaceTracker, Track, TrackId, TrackUpdate


class TrackSampler:
    """It is the only writer of probe sets.

    For each frame, call `sample_frame`, `confirm_tracks` and `remove_ended_tracks` in turn.
    """

    def __init__(
        self, settings: CameraSettings, plugins: Plugins, parameters: PipelineParameters
    ) -> None:
        self._features = plugins.features
        self._quality_parameters = parameters.quality
        self.motion_detector = MotionDetector(
            Zones(settings), settings.min_face, plugins.features.smallest_face, parameters.motion
        )
        self._detection_scheduler = DetectionScheduler(
            plugins.detector, self.motion_detector, parameters.detection
        )
        self._tracker = FaceTracker(parameters.tracker)
        self._embedding_scheduler = EmbeddingScheduler(parameters.embedding)
        self._verifier = AppearanceVerifier(plugins.features, parameters.reid)
        self._empty_probe = ProbeSet(parameters.probe, plugins.features.same_view)
        self._probes: dict[TrackId, ProbeSet] = {}

    def list_tracks(self) -> list[SampledTrack]:
        return [self._get_sampled_track(track) for track in self._tracker.tracks]

    def sample_frame(
        self, frame: Frame, feedback: Mapping[TrackId, RecognitionFeedback]
    ) -> ModelTask[dict[TrackId, TrackUpdate]]:
        """Update the tracks and their probe sets, and return the detections by track."""
        now = frame.timestamp.stream_time
        predicted_boxes = self._tracker.predict_boxes(now)
        detections = yield from self._detection_scheduler.detect_faces(frame, predicted_boxes)
        updates = self._tracker.update_tracks(detections, now)
        observations = self._observe_faces(frame, updates)
        samples = yield from self._embed_faces(frame, observations, feedback)
        for track_id, sample in samples.items():
            sampled = self._get_sampled_track(self._tracker.get_track(track_id))
            track_feedback = feedback.get(track_id, NO_FEEDBACK)
            self._apply_command(self._verifier.assign_sample(sampled, sample, track_feedback), now)
        for merge in self._verifier.find_merges(self.list_tracks(), feedback):
            self._apply_command(merge, now)
        return updates

    def confirm_tracks(
        self, updates: Mapping[TrackId, TrackUpdate], accepted_ids: Container[TrackId] = ()
    ) -> list[Track]:
        """Return the newly confirmed tracks. One of `accepted_ids` needs no further detections."""
        confirmed = []
        for track_id, update in updates.items():
            probe = self._get_probe(track_id)
            weight = math.inf if track_id in accepted_ids else probe.best_quality_score
            if self._tracker.can_confirm(track_id, update.detection.score, weight):
                # After a split or a restart, the motion model is older than this person's visit.
                first_seen = self._tracker.get_track(track_id).motion.first_seen
                start_time = probe.samples[0].stream_time if probe.samples else first_seen
                self._tracker.confirm_track(track_id, start_time)
                confirmed.append(self._tracker.get_track(track_id))
        return confirmed

    def keep_samples(self, track_id: TrackId, samples: tuple[Sample, ...]) -> None:
        self._probes[track_id] = replace(self._probes[track_id], samples=samples)

    def end_track(self, track_id: TrackId) -> None:
        self._tracker.end_track(track_id)

    def remove_ended_tracks(self, now: float) -> list[SampledTrack]:
        ended = [self._get_sampled_track(track) for track in self._tracker.remove_ended_tracks(now)]
        for track, _, _ in ended:
            self._probes.pop(track.id, None)
            self._embedding_scheduler.remove_track(track.id)
        return ended

    def _observe_faces(
        self, frame: Frame, updates: Mapping[TrackId, TrackUpdate]
    ) -> dict[TrackId, FaceObservation]:
        observations = {}
        for track_id, (detection, missed_seconds) in updates.items():
            self._embedding_scheduler.record_gap(track_id, missed_seconds)
            observation = observe_face(frame, detection, self._features, self._quality_parameters)
            if observation:
                self._embedding_scheduler.record_observation(track_id, observation)
                observations[track_id] = observation
        return observations

    def _embed_faces(
        self,
        frame: Frame,
        observations: Mapping[TrackId, FaceObservation],
        feedback: Mapping[TrackId, RecognitionFeedback],
    ) -> ModelTask[dict[TrackId, Sample]]:
        scheduler = self._embedding_scheduler
        priorities = {
            track_id: scheduler.compute_priority(
                track_id,
                observation,
                self._get_probe(track_id),
                feedback.get(track_id, NO_FEEDBACK),
            )
            for track_id, observation in observations.items()
        }
        due_ids = scheduler.select_tracks(priorities)
        faces = [crop_face(frame, observations[track_id].detection) for track_id in due_ids]
        vectors = yield from request_model(extract_features, faces)
        return {
            track_id: scheduler.create_sample(track_id, observations[track_id], face, vector)
            for track_id, face, vector in zip(due_ids, faces, vectors, strict=True)
        }

    def _apply_command(self, command: ReidCommand, now: float) -> None:
        match command:
            case UpdateProbe(track_id, probe):
                self._probes[track_id] = probe
            case RestartTrack(track_id, probe):
                self._probes[track_id] = probe
                self._embedding_scheduler.remove_track(track_id)
            case SplitTrack(track_id, probe, successor_probe):
                last_seen = probe.samples[-1].stream_time
                successor_id = self._tracker.split_track(track_id, last_seen, now)
                self._probes |= {track_id: probe, successor_id: successor_probe}
            case MergeTracks(lost_id, tentative_id):
                self._tracker.merge_tracks(lost_id, tentative_id)
                # A single sample decided the merge, so the next sample must verify it.
                self._embedding_scheduler.require_verification(lost_id)

    def _get_sampled_track(self, track: Track) -> SampledTrack:
        sampling = self._embedding_scheduler.get_state(track.id)
        return SampledTrack(track, self._get_probe(track.id), sampling)

    def _get_probe(self, track_id: TrackId) -> ProbeSet:
        return self._probes.get(track_id, self._empty_probe)
