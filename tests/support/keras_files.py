"""Files as Keras 2 writes them, made without Keras."""

import io
import json
import zipfile

import h5py
import numpy as np


def layer(kind, name, *sources, **options):
    nodes = [[[source, 0, 0, {}] for source in sources]] if sources else []
    config = {"name": name, **options}
    return {"class_name": kind, "name": name, "config": config, "inbound_nodes": nodes}


def functional(shape, *layers, outputs=(), name="model", first="image"):
    ends = [[each, 0, 0] for each in outputs or [layers[-1]["name"]]]
    every = [layer("InputLayer", first, batch_input_shape=[None, *shape]), *layers]
    config = {"name": name, "layers": every, "input_layers": [[first, 0, 0]], "output_layers": ends}
    return {"class_name": "Model", "name": name, "config": config}


def write_h5(path, model, weights=(), version="2.4.0"):
    """`weights` has each layer's arrays, by name."""
    with h5py.File(path, "w") as file:
        file.attrs.update(model_config=json.dumps(model), keras_version=version)
        for name, arrays in dict(weights).items():
            group = file.create_group(f"model_weights/{name}")
            group.attrs["weight_names"] = np.array(list(arrays), "S")
            for key, values in arrays.items():
                group[key] = np.asarray(values, np.float32)
    return path


def write_zip(path, model, arrays, version="2.13.1"):
    with h5py.File(weights := io.BytesIO(), "w") as file:
        for name, values in arrays.items():
            file[name] = values
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("config.json", json.dumps(model))
        archive.writestr("metadata.json", json.dumps({"keras_version": version}))
        archive.writestr("model.weights.h5", weights.getvalue())
    return path


def two_heads(path):
    heads = (layer("Activation", name, "stem", activation=name) for name in ("tanh", "sigmoid"))
    model = functional([4], layer("ReLU", "stem", "image"), *heads, outputs=["tanh", "sigmoid"])
    return write_h5(path, model)


def with_lambda(path, code="4wEAAAA="):
    last = layer("Lambda", "mine", "stem", function=[code, None, None], function_type="lambda")
    model = functional([4], layer("ReLU", "stem", "image"), last, layer("Softmax", "end", "mine"))
    return write_h5(path, model)
