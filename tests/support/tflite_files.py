"""Writes small TFLite files, operator by operator."""

import flatbuffers
import numpy as np
import tflite

SAME, VALID = 0, 1
RELU, RELU6 = 1, 3


class Model:
    """A tensor is its number. `grid` is (scale, zero), or (scales, zeros, axis)."""

    def __init__(self, shape, dtype="float32", grid=None, signature=None):
        self.tensors, self.operators, self.dtype = [], [], dtype
        self.x = self.tensor(shape, dtype, grid, name="input", signature=signature)

    def tensor(self, shape, dtype, grid=None, values=None, name="", signature=None):
        self.tensors.append(
            {"shape": shape, "dtype": np.dtype(dtype), "grid": grid, "values": values}
            | {"name": name or f"t{len(self.tensors)}", "signature": signature}
        )
        return len(self.tensors) - 1

    def constant(self, values, dtype=None, grid=None):
        values = np.asarray(values)
        values = values.astype(dtype or ("float32" if values.dtype.kind == "f" else "int32"))
        return self.tensor(values.shape, values.dtype, grid, values)

    def op(self, op, inputs, kind=None, shape=(), dtype=None, grid=None, name="", n=1, **options):
        """An input that is not a tensor's number is a constant. `kind` names the options' table."""
        inputs = [x if type(x) is int else self.constant(x) for x in inputs]
        outputs = [self.tensor(shape, dtype or self.dtype, grid, name=name) for _ in range(n)]
        self.operators.append((op, inputs, outputs, kind, options))
        return outputs[0] if n == 1 else outputs

    def to_bytes(self):
        b = flatbuffers.Builder()

        def table(kind, **fields):
            given = {name: value for name, value in fields.items() if value is not None}
            made = {name: item(value) for name, value in given.items()}
            getattr(tflite, f"{kind}Start")(b)
            for name, value in made.items():
                getattr(tflite, f"{kind}Add{name}")(b, value)
            return getattr(tflite, f"{kind}End")(b)

        def item(value):
            if isinstance(value, str):
                return b.CreateString(value)
            if isinstance(value, np.ndarray):
                b.Prep(16, value.nbytes)
                return b.CreateNumpyVector(value)
            if isinstance(value, list):  # of tables
                b.StartVector(4, len(value), 4)
                for each in reversed(value):
                    b.PrependUOffsetTRelative(each)
                return b.EndVector()
            return value

        def ints(values):
            return None if values is None else np.array(values, np.int32)

        buffers, tensors, codes, operators = [table("Buffer")], [], [], []
        for t in self.tensors:
            if t["values"] is not None:
                buffers.append(table("Buffer", Data=np.frombuffer(t["values"].tobytes(), "u1")))
            grid = t["grid"] and table(
                "QuantizationParameters",
                Scale=np.ravel(t["grid"][0]).astype("f4"),
                ZeroPoint=np.ravel(t["grid"][1]).astype("i8"),
                QuantizedDimension=(*t["grid"], 0)[2],
            )
            fields = {"Shape": ints(t["shape"]), "ShapeSignature": ints(t["signature"])}
            fields["Type"] = getattr(tflite.TensorType, t["dtype"].name.upper())
            fields["Buffer"] = 0 if t["values"] is None else len(buffers) - 1
            if "block_rows" in t:  # a matrix in blocks of 1×2, as compressed sparse rows
                starts, columns = (table("Int32Vector", Values=ints(v)) for v in t["block_rows"])
                rows = {"ArraySegments": starts, "ArrayIndices": columns, "Format": 1}
                levels = [
                    table("DimensionMetadata", DenseSize=t["shape"][0]),
                    table("DimensionMetadata", ArraySegmentsType=1, ArrayIndicesType=1, **rows),
                    table("DimensionMetadata", DenseSize=2),
                ]
                order = {"TraversalOrder": ints([0, 1, 2]), "BlockMap": ints([1])}
                fields["Sparsity"] = table("SparsityParameters", DimMetadata=levels, **order)
            tensors.append(table("Tensor", Name=t["name"], Quantization=grid, **fields))
        for op, inputs, outputs, kind, options in self.operators:
            code = getattr(tflite.BuiltinOperator, op, tflite.BuiltinOperator.CUSTOM)
            fields = {"BuiltinCode": code, "DeprecatedBuiltinCode": min(code, 127), "Version": 1}
            codes.append(table("OperatorCode", CustomCode=op if code == 32 else None, **fields))
            fields = {"Inputs": ints(inputs), "Outputs": ints(outputs)}
            fields["CustomOptions"] = options.get("Custom")
            if kind:
                fields["BuiltinOptionsType"] = getattr(tflite.BuiltinOptions, f"{kind}Options")
                fields["BuiltinOptions"] = table(f"{kind}Options", **options)
            operators.append(table("Operator", OpcodeIndex=len(codes) - 1, **fields))
        ends = {"Inputs": ints([self.x]), "Outputs": ints(self.operators[-1][2][:1])}
        graph = table("SubGraph", Tensors=tensors, Operators=operators, **ends)
        model = table("Model", Version=3, OperatorCodes=codes, Subgraphs=[graph], Buffers=buffers)
        b.Finish(model, b"TFL3")
        return bytes(b.Output())

    def saved(self, folder):
        (path := folder / "model.tflite").write_bytes(self.to_bytes())
        return path


def window(padding=VALID, stride=(1, 1), **others):
    return {"Padding": padding, "StrideH": stride[0], "StrideW": stride[1], **others}


def quantised_classifier(dtype="int8", input_grid=(1 / 255, -128)):
    """Conv with a ReLU that only its range tells of, depthwise Conv with ReLU6, mean, Dense.

    The int8 kind has a scale for each channel. The uint8 kind has one, and a zero point.
    """
    rng, shift = np.random.default_rng(0), 128 * (dtype == "uint8")
    m = Model((1, 8, 8, 3), dtype, (input_grid[0], input_grid[1] + shift))

    def weights(shape, axis, input_scale):
        count = shape[axis]
        scales, zeros = rng.uniform(0.002, 0.004, 1 if shift else count), 120 * bool(shift)
        zeros = np.full(len(scales), zeros)
        values = rng.integers(-110, 110, shape) + zeros[0]
        bias = rng.integers(-99, 99, count)
        return (
            m.constant(values, dtype, (scales, zeros, axis)),
            m.constant(bias, "int32", (scales * input_scale, 0 * zeros)),
        )

    inputs = [m.x, *weights((4, 3, 3, 3), 0, input_grid[0])]
    name = "model/relu/Relu;model/first/BiasAdd;model/first/Conv2D"
    grid = (0.01, -128 + shift)
    y = m.op("CONV_2D", inputs, "Conv2D", (1, 6, 6, 4), grid=grid, name=name, **window())
    options = window(SAME, DepthMultiplier=1, FusedActivationFunction=RELU6)
    inputs, grid = [y, *weights((1, 3, 3, 4), 3, 0.01)], (0.008, -128 + shift)
    y = m.op("DEPTHWISE_CONV_2D", inputs, "DepthwiseConv2D", (1, 6, 6, 4), grid=grid, **options)
    y = m.op("MEAN", [y, [1, 2]], "Reducer", (1, 4), grid=(0.004, -128 + shift))
    inputs = [y, *weights((5, 4), 0, 0.004)]
    m.op("FULLY_CONNECTED", inputs, "FullyConnected", (1, 5), grid=(0.004, 3 + shift))
    return m
