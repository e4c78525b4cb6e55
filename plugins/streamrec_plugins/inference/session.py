"""The only module that uses onnxruntime."""

from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from streamrec.api import ModelFile, StreamrecError

type Device = Literal["cpu", "cuda"]
type Tensor = NDArray[np.float32]

PROVIDERS: dict[Device, str] = {"cpu": "CPUExecutionProvider", "cuda": "CUDAExecutionProvider"}


class OnnxSession:
    """Runs a network with one input of any height and width, on one thread or on a GPU."""

    def __init__(self, model_file: ModelFile, device: Device) -> None:
        from streamrec_plugins.inference.graph import rewrite_model

        serialised_model, weights = rewrite_model(model_file.fetch())
        runtime = _import_runtime()
        values = [runtime.OrtValue.ortvalue_from_numpy(array) for array in weights.values()]
        options = runtime.SessionOptions()
        options.add_external_initializers(list(weights), values)
        options.intra_op_num_threads = 1  # the daemon runs one worker process per core
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        # Prepacking copies the weights and gives no speed-up here.
        options.add_session_config_entry("session.disable_prepacking", "1")
        options.enable_mem_pattern = False  # it caches a plan per input size, without eviction
        options.log_severity_level = 3
        self._session = runtime.InferenceSession(
            serialised_model, options, [PROVIDERS[device]], enable_fallback=False
        )
        if PROVIDERS[device] not in self._session.get_providers():
            raise StreamrecError(
                'CUDA did not start. Check the GPU, its driver and cuDNN, or set device = "cpu".'
            )
        self._input_name = self._session.get_inputs()[0].name

    def run_inference(self, batch: Tensor) -> list[Tensor]:
        """Return the outputs in the model's order. `batch` is (images, channels, height, width)."""
        outputs: list[Tensor] = self._session.run(None, {self._input_name: batch})
        return outputs


def validate_device(device: Device) -> None:
    """Reject a device that onnxruntime lacks, since it would silently fall back to the CPU."""
    if device != "cpu" and PROVIDERS[device] not in _import_runtime().get_available_providers():
        raise StreamrecError(
            "This onnxruntime has no CUDA. Install onnxruntime-gpu in its place, "
            'or set device = "cpu".'
        )


def _import_runtime() -> Any:
    import onnxruntime

    return onnxruntime
