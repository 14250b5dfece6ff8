"""Table readers, the model file and ONNX."""
