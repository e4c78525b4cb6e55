"""The usual video pipeline of comparable products, on our own plugins and one thread."""

import sys
from collections.abc import Iterator
from dataclasses import dataclass, field

import av
import cv2
import numpy as np
from av.video.reformatter import VideoReformatter

from benchmarks.scenes import FRAME_RATE
from benchmarks.vote import compute_trimmed_mean, select_by_weighted_vote
from streamrec.api import Box, Face, Image
from streamrec.registry import Plugins
from streamrec.store.gallery_records import GallerySnapshot

DETECTIONS_PER_SECOND = 5
DETECTION_SIZE = 1280, 720
MOTION_SIZE = 178, 100
MOTION_THRESHOLD_LEVELS = 30
MIN_MOTION_PIXELS = 10
MIN_FACE_AREA = 750
MIN_SCORE = 0.7
MIN_IOU = 0.3
TRACK_TIMEOUT_SECONDS = 1.0
MAX_ATTEMPTS, MAX_ATTEMPTS_IF_IDENTIFIED = 12, 6


def decode_frames(url: str, seconds: float) -> Iterator[tuple[float, av.VideoFrame]]:
    """Yield every frame of the first `seconds`, with its stream time."""
    with av.open(url, options={"rtsp_transport": "tcp", "analyzeduration": "100000"}) as container:
        stream = container.streams.video[0]
        stream.codec_context.thread_count = 1
        frames = container.decode(stream)
        for index in range(round(seconds * FRAME_RATE)):
            if (frame := next(frames, None)) is None:
                sys.exit("The baseline fell behind and was disconnected. Use an idle machine.")
            yield index / FRAME_RATE, frame


def decode_only(url: str, seconds: float) -> None:
    for _ in decode_frames(url, seconds):
        pass


@dataclass
class Track:
    box: Box
    first_seen: float
    last_seen: float
    attempts: list[tuple[int, float, float]] = field(default_factory=list)
    """The nearest person's id, the cosine similarity and the face's area, for each embedding."""
    person_id: int | None = None


class GatedVote:
    """Decodes every frame, and detects at 720p five times a second while there is motion."""

    def __init__(self, plugins: Plugins, gallery: GallerySnapshot) -> None:
        self._plugins = plugins
        self._person_ids = [enrolled_set.person_id for enrolled_set in gallery]
        self._means = np.array(
            [compute_trimmed_mean(enrolled_set.samples) for enrolled_set in gallery]
        )
        # For each enrolled person, the others serve as impostors.
        nearest_impostor_similarities = np.sort(self._means @ self._means.T)[:, -2]
        self._threshold = float(np.quantile(nearest_impostor_similarities, 0.999))

    def process_video(self, url: str, seconds: float) -> list[Track]:
        tracks: list[Track] = []
        scaler, background, sampled_count = VideoReformatter(), None, 0
        for now, frame in decode_frames(url, seconds):
            if now * DETECTIONS_PER_SECOND < sampled_count - 1e-6:
                continue
            sampled_count += 1
            yuv = scaler.reformat(
                frame, *DETECTION_SIZE, interpolation="FAST_BILINEAR", threads=1
            ).to_ndarray()
            luma = yuv[: DETECTION_SIZE[1]]
            grey = cv2.resize(luma, MOTION_SIZE, interpolation=cv2.INTER_NEAREST)
            grey = cv2.GaussianBlur(grey, (3, 3), 1).astype(np.float32)
            if (
                background is None
                or (abs(grey - background) > MOTION_THRESHOLD_LEVELS).sum() >= MIN_MOTION_PIXELS
            ):
                self._update_tracks(cv2.cvtColor(yuv, cv2.COLOR_YUV2BGR_I420), tracks, now)
            background = grey if background is None else 0.9 * background + 0.1 * grey
        return tracks

    def _update_tracks(self, image: Image, tracks: list[Track], now: float) -> None:
        detections = self._plugins.detector.detect(image)
        unmatched = [track for track in tracks if now - track.last_seen <= TRACK_TIMEOUT_SECONDS]
        for index, score in enumerate(detections.scores):
            box = Box(*detections.boxes[index])
            if score < MIN_SCORE or box.width * box.height < MIN_FACE_AREA:
                continue
            track = max(unmatched, key=lambda other: compute_iou(other.box, box), default=None)
            if track and compute_iou(track.box, box) >= MIN_IOU:
                unmatched.remove(track)
                track.box, track.last_seen = box, now
            else:
                tracks.append(track := Track(box, now, now))
            max_attempts = MAX_ATTEMPTS if track.person_id is None else MAX_ATTEMPTS_IF_IDENTIFIED
            if len(track.attempts) < max_attempts:
                landmarks = None if detections.landmarks is None else detections.landmarks[index]
                self._identify_face(track, Face(image, box, landmarks, score))

    def _identify_face(self, track: Track, face: Face) -> None:
        (vector,) = self._plugins.features.extract([face])
        similarities = self._means @ vector / np.linalg.norm(vector)
        best_index = int(similarities.argmax())
        area = face.box.width * face.box.height
        track.attempts.append((self._person_ids[best_index], similarities[best_index], area))
        track.person_id = select_by_weighted_vote(track.attempts, self._threshold)


def compute_iou(a: Box, b: Box) -> float:
    width = min(a.x + a.width, b.x + b.width) - max(a.x, b.x)
    height = min(a.y + a.height, b.y + b.height) - max(a.y, b.y)
    intersection = max(0.0, width) * max(0.0, height)
    return intersection / (a.width * a.height + b.width * b.height - intersection)
