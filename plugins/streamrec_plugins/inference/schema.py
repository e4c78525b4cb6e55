"""ONNX's protobuf schema."""

from importlib.machinery import PathFinder
from importlib.util import find_spec, module_from_spec
from types import ModuleType
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

__all__ = ["decode_tensor", "proto"]


def _import_protobuf_module() -> ModuleType:
    """Import only onnx's protobuf classes. The whole package takes a second to import."""
    package = find_spec("onnx")
    spec = package and PathFinder.find_spec("onnx_ml_pb2", package.submodule_search_locations)
    if not (spec and spec.loader):
        raise ModuleNotFoundError("the onnx package is missing")
    module = module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


if TYPE_CHECKING:
    from onnx import onnx_ml_pb2 as proto
else:
    proto = _import_protobuf_module()

DTYPES: dict[int, type[np.generic]] = {
    proto.TensorProto.FLOAT: np.float32,
    proto.TensorProto.INT8: np.int8,
    proto.TensorProto.INT64: np.int64,
}


def decode_tensor(tensor: proto.TensorProto) -> NDArray[Any]:
    dtype = DTYPES[tensor.data_type]
    typed_data = tensor.float_data or tensor.int32_data or tensor.int64_data
    values = np.array(typed_data, dtype) if typed_data else np.frombuffer(tensor.raw_data, dtype)
    return values.reshape(tensor.dims)
