"""Wires all stages for one camera: frames in, events out. It has no thread, clock or model."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial

from streamrec.config import CameraSettings
from streamrec.imaging.frame import Frame, FrameTimestamp
from streamrec.inference import ModelTask
from streamrec.pipeline.event_factory import EventFactory
from streamrec.pipeline.idle_detector import IdleDetector
from streamrec.pipeline.parameters import DEFAULT_PIPELINE_PARAMETERS, PipelineParameters
from streamrec.pipeline.track_sampler import TrackSampler
from streamrec.recognition.decision import Decision, DecisionPolicy, EndTrack
from streamrec.recognition.feedback import RecognitionFeedback
from streamrec.recognition.matcher import Matcher, MatchLevel
from streamrec.recognition.probe_matcher import ProbeMatcher
from streamrec.recognition.track_snapshot import SampledTrack, TrackSnapshot
from streamrec.registry import Plugins
from streamrec.sources.activity import SceneActivity
from streamrec.tracking.tracker import TrackId
from streamrec.wire.events import Event


class CameraPipeline:
    """It serves one run of a source. After a reconnection, stream time needs a new pipeline."""

    def __init__(
        self,
        camera_name: str,
        settings: CameraSettings,
        plugins: Plugins,
        matcher: Matcher,
        on_track_ended: Callable[[TrackSnapshot], None] = lambda snapshot: None,
        parameters: PipelineParameters = DEFAULT_PIPELINE_PARAMETERS,
    ) -> None:
        self._index = matcher.index
        self._on_track_ended = on_track_ended
        self._sampler = TrackSampler(settings, plugins, parameters)
        self._probe_matcher = ProbeMatcher(matcher)
        self._policy = DecisionPolicy(parameters.decision)
        self._idle_detector = IdleDetector(self._sampler.motion_detector, parameters.idle)
        self._event_factory = EventFactory(camera_name, FrameTimestamp())
        self._activity = SceneActivity()

    def process_frame(self, frame: Frame) -> ModelTask[list[Event]]:
        """Return a task for `batch_runner`, whose result is the frame's events."""
        self._event_factory = replace(self._event_factory, timestamp=frame.timestamp)
        updates = yield from self._sampler.sample_frame(frame, self._collect_feedback())

        events = self._review_identities()
        matches = self._probe_matcher.get_matches()
        accepted_ids = {track_id for track_id, match in matches.items() if match.accepted}
        confirmed = self._sampler.confirm_tracks(updates, accepted_ids)
        events += map(self._event_factory.build_start_event, confirmed)
        decisions = self._policy.decide_tracks(self._sampler.list_tracks(), matches)
        events += self._apply_decisions(decisions)
        events += self._remove_ended_tracks()

        tracks = self._sampler.list_tracks()
        self._activity = self._idle_detector.update_activity(
            frame, tracks, self._policy.decided_ids
        )
        return events

    def end_tracks(self) -> list[Event]:
        for track, _, _ in self._sampler.list_tracks():
            self._sampler.end_track(track.id)
        return self._remove_ended_tracks()

    def get_activity(self) -> SceneActivity:
        """Return the snapshot that the latest frame produced."""
        return self._activity

    def get_snapshots(self) -> list[TrackSnapshot]:
        tracks = self._sampler.list_tracks()
        return [self._build_snapshot(sampled) for sampled in tracks if sampled.track.is_confirmed]

    def _collect_feedback(self) -> dict[TrackId, RecognitionFeedback]:
        feedback = {}
        for track_id, match in self._probe_matcher.get_matches().items():
            identity = self._policy.get_state(track_id)
            person, compute_level = identity.person, self._probe_matcher.compute_level
            feedback[track_id] = RecognitionFeedback(
                identity.status,
                is_far_from_gallery=match.level is MatchLevel.NONE,
                verify_identity=partial(compute_level, person.person_id) if person else None,
            )
        return feedback

    def _review_identities(self) -> list[Event]:
        """Update the matches, and retract the names that the gallery or a match contradicts."""
        decisions: list[Decision] = []
        for track, probe, _ in self._sampler.list_tracks():
            if not probe.samples:
                continue
            decisions += self._policy.review_name(track, self._index.names)
            is_identified = self._policy.get_state(track.id).person is not None
            result = self._probe_matcher.update_match(track.id, probe.samples, is_identified)
            if result.samples != probe.samples:
                self._sampler.keep_samples(track.id, result.samples)
            decisions += self._policy.review_match(track, result.match)
        return self._apply_decisions(decisions)

    def _apply_decisions(self, decisions: Iterable[Decision]) -> list[Event]:
        events: list[Event] = []
        for decision in decisions:
            if isinstance(decision, EndTrack):
                self._sampler.end_track(decision.track.id)
            else:
                events.append(self._event_factory.build_decision_event(decision))
        return events

    def _remove_ended_tracks(self) -> list[Event]:
        events: list[Event] = []
        for sampled in self._sampler.remove_ended_tracks(self._event_factory.timestamp.stream_time):
            track = sampled.track
            if track.is_confirmed:
                match = self._probe_matcher.get_match(track.id)
                decisions = self._policy.conclude_track(sampled, match, self._index.names)
                events += self._apply_decisions(decisions)
                identity = self._policy.get_state(track.id)
                events.append(self._event_factory.build_end_event(track, identity))
                self._on_track_ended(self._build_snapshot(sampled))
            self._probe_matcher.remove_track(track.id)
            self._policy.remove_track(track.id)
        return events

    def _build_snapshot(self, sampled: SampledTrack) -> TrackSnapshot:
        identity = self._policy.get_state(sampled.track.id)
        name = identity.person.name if identity.person else None
        match = self._probe_matcher.get_match(sampled.track.id)
        return sampled.build_snapshot(identity.outcome, name, match)
