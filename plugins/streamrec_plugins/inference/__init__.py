"""Runs the pretrained networks. onnxruntime is imported on first use."""

from streamrec_plugins.inference.session import Device, OnnxSession, Tensor, validate_device

__all__ = ["Device", "OnnxSession", "Tensor", "validate_device"]
