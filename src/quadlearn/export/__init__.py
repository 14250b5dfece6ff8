"""Writing a fitted model out: the model file and ONNX."""
