"""The forms in which a network can leave."""

FORMS = {".cnn": "CNN Studio", ".onnx": "ONNX", ".py": "PyTorch", ".c": "C", ".zip": "Arduino"}
INT8_FORMS = (".onnx", ".c", ".zip")  # those that compute in integers if the network does
OPSETS = range(13, 21)  # ONNX's, from the first with a scale for each channel to the recorder's
