"""YuNet (Wu, Peng and Yu, 2023), an anchor-free network that also predicts five landmarks.

Outputs are decoded as in OpenCV's `FaceDetectorYN`. For the grid cell at `origin` with `stride`:

    score = √(class score × objectness)
    box centre = origin + stride × (tx, ty),   box size = stride × exp(tw, th)
    landmark = origin + stride × offset
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

import cv2
import numpy as np

from streamrec.api import Detections, Detector, Image, Labels, Matrix, ModelFile, hookimpl
from streamrec_plugins.inference import Device, OnnxSession, Tensor, validate_device
from streamrec_plugins.options import validate_option

WEIGHTS = ModelFile(
    "opencv/face_detection_yunet",
    "face_detection_yunet_2023mar_int8bq.onnx",
    "49f000ec501fef24739071fc7e68267d32209045b6822c0c72dce1da25726f10",
    "MIT",
)
STRIDES = (8, 16, 32)
NMS_IOU_THRESHOLD = 0.3
NO_DETECTIONS = Detections(np.empty((0, 4)), np.empty(0), np.empty((0, 5, 2)))


@dataclass(frozen=True)
class YuNet(Detector):
    """A neural detector with five landmarks, for faces of about 12 to 300 pixels."""

    min_score: float = 0.5
    device: Device = "cpu"

    model_files = (WEIGHTS,)
    execution_options = frozenset({"device"})
    gives_landmarks = True
    smallest_face = 12
    best_face = 48

    def __post_init__(self) -> None:
        validate_option(
            0 < self.min_score < 1, f"min_score must lie between 0 and 1, not {self.min_score}"
        )
        validate_device(self.device)

    @cached_property
    def _session(self) -> OnnxSession:
        return OnnxSession(WEIGHTS, self.device)

    def detect(self, image: Image) -> Detections:
        return self.detect_each([image])[0]

    def detect_each(self, images: Sequence[Image]) -> list[Detections]:
        batch = _build_input_batch(images)
        outputs = [
            output.reshape(len(batch), -1, output.shape[2])
            for output in self._session.run_inference(batch)
        ]
        # Four heads with one output per stride. Each becomes (images, cells, values).
        class_scores, objectness, boxes, landmarks = (
            np.hstack(outputs[start : start + len(STRIDES)])
            for start in range(0, len(outputs), len(STRIDES))
        )
        scores = np.sqrt(class_scores * objectness)[..., 0]
        candidates = image_indices, cell_indices = (scores >= self.min_score).nonzero()
        cells = _build_cell_grid(*batch.shape[2:])[cell_indices]
        origins, strides = cells[:, :2], cells[:, 2:]
        scores, boxes = scores[candidates], boxes[candidates]
        boxes[:, 2:] = np.exp(boxes[:, 2:])
        boxes *= strides
        boxes[:, :2] += origins - boxes[:, 2:] / 2
        landmarks = origins[:, None] + landmarks[candidates].reshape(-1, 5, 2) * strides[:, None]

        def suppress_non_maxima(rows: Labels) -> Detections:
            if not len(rows):
                return NO_DETECTIONS
            rows = rows[
                cv2.dnn.NMSBoxes(boxes[rows].tolist(), scores[rows].tolist(), 0, NMS_IOU_THRESHOLD)
            ]
            return Detections(boxes[rows], scores[rows], landmarks[rows])

        return [
            suppress_non_maxima((image_indices == index).nonzero()[0])
            for index in range(len(batch))
        ]


def _build_input_batch(images: Sequence[Image]) -> Tensor:
    """Return (images, 3, height, width) in BGR, zero-padded to multiples of the largest stride."""
    height, width = images[0].shape[:2]
    max_stride = STRIDES[-1]
    shape = len(images), 3, height + -height % max_stride, width + -width % max_stride
    batch = np.zeros(shape, np.float32)
    for planes, image in zip(batch, images, strict=True):
        planes[:, :height, :width] = cv2.split(image)
    return batch


@lru_cache(maxsize=32)
def _build_cell_grid(height: int, width: int) -> Matrix:
    """Return (cells, 3): the left, top and stride in pixels of each output row's grid cell."""
    grids = []
    for stride in STRIDES:
        top, left = np.mgrid[:height:stride, :width:stride].reshape(2, -1)
        grids.append(np.column_stack([left, top, np.full_like(top, stride)]))
    return np.concatenate(grids, dtype=np.float32)


@hookimpl
def streamrec_detector() -> type[YuNet]:
    return YuNet
