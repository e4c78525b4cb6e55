"""SFace (Zhong et al., 2021), a network that maps an aligned 112×112 face to an embedding."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from streamrec.api import Face, Features, Matrix, ModelFile, hookimpl
from streamrec_plugins.features.alignment import align_face
from streamrec_plugins.inference import Device, OnnxSession, validate_device

WEIGHTS = ModelFile(
    "opencv/face_recognition_sface",
    "face_recognition_sface_2021dec_int8bq.onnx",
    "fb143eea07838aa532d1c95df5f69899974ea0140e1fba05e94204be13ed74ee",
    "Apache-2.0",
)
DIMENSIONS = 128


@dataclass(frozen=True)
class SFace(Features):
    """Neural features: unit vectors of 128 dimensions."""

    device: Device = "cpu"

    model_files = (WEIGHTS,)
    execution_options = frozenset({"device"})
    needs_landmarks = True
    smallest_face = 20
    same_face = 0.3
    same_person = 0.53
    same_view = 0.95

    def __post_init__(self) -> None:
        validate_device(self.device)

    @cached_property
    def _session(self) -> OnnxSession:
        return OnnxSession(WEIGHTS, self.device)

    def extract(self, faces: Sequence[Face]) -> Matrix:
        """Return (faces, 128) unit vectors."""
        embeddings = np.empty((len(faces), DIMENSIONS), np.float32)
        for embedding, face in zip(embeddings, faces, strict=True):
            rgb_batch = align_face(face).transpose(2, 0, 1)[None, ::-1]  # (1, 3, 112, 112)
            embedding[:] = self._session.run_inference(rgb_batch.astype(np.float32, order="C"))[0][
                0
            ]
            embedding /= np.linalg.norm(embedding)
        return embeddings


@hookimpl
def streamrec_features() -> type[SFace]:
    return SFace
