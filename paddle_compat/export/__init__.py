"""Writes the prediction of a network as an ONNX file, and its weights as plain arrays."""
