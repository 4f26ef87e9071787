"""Models built here give the same outputs as LiteRT's reference kernels."""

import numpy as np
import pytest

from cnnstudio import load
from support.tflite_files import RELU, RELU6, SAME, VALID, Model, quantised_classifier, window

pytestmark = pytest.mark.peers

CASES = {}


def case(*variants, shape=(1, 9, 8, 4)):
    def add(build):
        for variant in variants or [()]:
            given = variant if isinstance(variant, tuple) else (variant,)
            CASES[f"{build.__name__}{list(given)}"] = shape, build, given

    return add


def normal(*shape):
    return np.random.default_rng(sum(shape)).normal(size=shape)


def interpreter(model):
    from ai_edge_litert.interpreter import Interpreter, OpResolverType

    # The reference kernel of this one leaves out the last neighbour, unlike the one in use.
    is_flawed = any(each[0] == "LOCAL_RESPONSE_NORMALIZATION" for each in model.operators)
    kernels = "BUILTIN_WITHOUT_DEFAULT_DELEGATES" if is_flawed else "BUILTIN_REF"
    lite = Interpreter(
        model_content=model.to_bytes(),
        experimental_op_resolver_type=OpResolverType[kernels],
        experimental_preserve_all_tensors=True,
    )
    lite.allocate_tensors()
    return lite


def run(model, x):
    """LiteRT's output. The model learns its tensors' shapes, which a converter would write."""
    lite = interpreter(model)
    lite.set_tensor(model.x, x)
    lite.invoke()
    for details in lite.get_tensor_details():
        if details["index"] < len(model.tensors):
            model.tensors[details["index"]]["shape"] = details["shape"]
    return lite.get_tensor(lite.get_output_details()[0]["index"])


def conv(m, x, kernel=(3, 3), channels=4, **options):
    inputs = [x, normal(4, *kernel, channels) / 3, normal(4)]
    return m.op("CONV_2D", inputs, "Conv2D", **window(**options))


def reshape(m, x, *shape):
    return m.op("RESHAPE", [x, list(shape)])


@case((SAME, (2, 2), 1, RELU), (VALID, (1, 2), 1, RELU6), (SAME, (1, 1), 2, 2))
def convolution(m, padding, stride, dilation, fused):
    options = {"DilationHFactor": dilation, "FusedActivationFunction": fused}
    conv(m, m.x, (3, 2), padding=padding, stride=stride, **options)


@case()
def grouped(m):
    conv(m, m.x, channels=2)


@case(1, 2)
def depthwise(m, times):
    inputs = [m.x, normal(1, 3, 3, 4 * times), normal(4 * times)]
    options = window(SAME, (2, 2), DepthMultiplier=times)
    m.op("DEPTHWISE_CONV_2D", inputs, "DepthwiseConv2D", **options)


@case(
    (SAME, 3, 18, 16), (SAME, 4, 18, 16), (VALID, 3, 19, 17), (SAME, 1, 18, 16), (SAME, 3, 17, 15)
)
def transposed(m, padding, size, *sizes):
    inputs = [[1, *sizes, 3], normal(3, size, size, 4), m.x, normal(3)]
    m.op("TRANSPOSE_CONV", inputs, "TransposeConv", **window(padding, (2, 2)))


@case("MAX_POOL_2D", "AVERAGE_POOL_2D")
def pool(m, op):
    y = m.op(op, [m.x], "Pool2D", **window(SAME, (2, 2), FilterHeight=3, FilterWidth=3))
    m.op(op, [y], "Pool2D", **window(VALID, (2, 1), FilterHeight=2, FilterWidth=3))


@case(shape=(1, 20, 3))
def signal(m):
    y = conv(m, m.op("EXPAND_DIMS", [m.x, np.array(-3)]), (1, 5), 3, FusedActivationFunction=RELU)
    y = m.op("EXPAND_DIMS", [reshape(m, y, -1, 16, 4), np.array(2)])
    y = m.op("MAX_POOL_2D", [y], "Pool2D", **window(VALID, (2, 1), FilterHeight=2, FilterWidth=1))
    y = m.op("SQUEEZE", [y], "Squeeze", SqueezeDims=np.array([2], np.int32))
    m.op("FULLY_CONNECTED", [y, normal(5, 32), -1], "FullyConnected")


@case()
def dilated(m):
    y = conv(m, m.op("SPACE_TO_BATCH_ND", [m.x, [2, 3], [[2, 3], [3, 4]]]))
    m.op("ADD", [m.op("BATCH_TO_SPACE_ND", [y, [2, 3], [[0, 1], [0, 1]]]), normal(4)], "Add")


@case(shape=(1, 21, 3))
def dilated_signal(m):
    y = m.op("SPACE_TO_BATCH_ND", [m.x, [4], [[8, 3]]])
    y = reshape(m, conv(m, reshape(m, y, 4, 1, 8, 3), (1, 3), 3), 4, 6, 4)
    m.op("BATCH_TO_SPACE_ND", [y, [4], [[0, 3]]])


@case()
def computed_flatten(m):
    y = conv(m, m.x)
    shape = m.op("SHAPE", [y], "Shape", dtype="int32", OutType=2)
    batch = m.op(
        "STRIDED_SLICE", [shape, [0], [1], [1]], "StridedSlice", (), "i4", ShrinkAxisMask=1
    )
    sizes = m.op("PACK", [batch, np.array(168)], "Pack", (2,), "int32", ValuesCount=2)
    y = m.op("FULLY_CONNECTED", [m.op("RESHAPE", [y, sizes]), normal(5, 168) / 9, normal(5)])
    m.op("SOFTMAX", [y], "Softmax", Beta=0.5)


@case()
def dense_at_each_position(m):
    m.op("FULLY_CONNECTED", [m.x, normal(5, 4), normal(5)], "FullyConnected", KeepNumDims=True)


@case()
def squeeze_and_excite(m):
    y = conv(m, m.op("MEAN", [m.x, [1, 2]], "Reducer", KeepDims=True), (1, 1))
    y = m.op("MUL", [m.x, m.op("LOGISTIC", [y])], "Mul")
    m.op("ADD", [y, m.x], "Add", FusedActivationFunction=RELU)


@case("RELU", "RELU6", "RELU_N1_TO_1", "HARD_SWISH", "TANH", "ELU", "ABS", "SQUARE", "NEG", "EXP")
def activation(m, op):
    m.op(op, [conv(m, m.x)])


@case()
def sloped(m):
    y = m.op("PRELU", [conv(m, m.x), normal(1, 1, 4)])
    m.op("GELU", [m.op("LEAKY_RELU", [conv(m, y)], "LeakyRelu", Alpha=0.3)], "Gelu")


@case(("SUB", "Sub"), ("DIV", "Div"), ("SQUARED_DIFFERENCE", None))
def arithmetic(m, op, kind):
    m.op(op, [conv(m, m.x), normal(4)], kind)


@case("MEAN", "SUM", "REDUCE_MAX")
def reduction(m, op):
    m.op(op, [m.op(op, [m.x, np.array(1)], "Reducer"), [1]], "Reducer")


@case(("PAD", None), ("MIRROR_PAD", 0), ("MIRROR_PAD", 1))
def padding(m, op, mode):
    options = {} if mode is None else {"kind": "MirrorPad", "Mode": mode}
    conv(m, m.op(op, [m.x, [[0, 0], [0, 1], [1, 1], [0, 0]]], **options))


@case()
def padded_channels(m):
    conv(m, m.op("PAD", [conv(m, m.x), [[0, 0], [0, 0], [0, 0], [0, 3]]]), channels=7)


@case()
def split_and_join(m):
    a, b = m.op("SPLIT", [np.array(3), conv(m, m.x)], "Split", n=2, NumSplits=2)
    m.op("CONCATENATION", [m.op("TANH", [b]), a], "Concatenation", Axis=-1)


@case(
    *(
        (kind, size, corners, half)
        for kind in ("Bilinear", "NearestNeighbor")
        for size in ((18, 16), (13, 5))
        for corners, half in ((0, 0), (1, 0), (0, 1))
    )
)
def resize(m, kind, size, corners, half):
    op = "RESIZE_BILINEAR" if kind == "Bilinear" else "RESIZE_NEAREST_NEIGHBOR"
    m.op(op, [m.x, size], f"Resize{kind}", AlignCorners=corners, HalfPixelCenters=half)


@case()
def cropped(m):
    limits = [[0, 1, 0, 0], [0, -1, 7, 0], [1, 1, 2, 1]]
    y = m.op("STRIDED_SLICE", [m.x, *limits], "StridedSlice", BeginMask=9, EndMask=9)
    y = m.op("SLICE", [y, [0, 1, 0, 0], [-1, 4, -1, 4]])
    limits = [[0, -1], [0, 0], [1, 1]]
    m.op("STRIDED_SLICE", [y, *limits], "StridedSlice", EllipsisMask=1, ShrinkAxisMask=2)


@case()
def shuffled_pixels(m):
    m.op("DEPTH_TO_SPACE", [conv(m, m.x)], "DepthToSpace", BlockSize=2)


@case()
def normalised(m):
    options = {"Radius": 1, "Bias": 2.0, "Alpha": 0.1, "Beta": 0.75}
    y = m.op("LOCAL_RESPONSE_NORMALIZATION", [m.x], "LocalResponseNormalization", **options)
    m.op("L2_NORMALIZATION", [m.op("MEAN", [y, [1, 2]], "Reducer")], "L2Norm")


@case()
def half_precision_weights(m):
    kernel = m.op("DEQUANTIZE", [m.constant(normal(4, 3, 3, 4), "float16")], shape=(4, 3, 3, 4))
    m.op("CONV_2D", [m.x, kernel, normal(4)], "Conv2D", **window())


@case(shape=(1, 3, 9, 8))
def channels_first(m):
    y = conv(m, m.op("TRANSPOSE", [m.x, [0, 2, 3, 1]]), channels=3)
    m.op("TRANSPOSE", [y, [0, 3, 1, 2]])


@pytest.mark.parametrize("name", CASES)
def test_a_float_model_gives_the_same_outputs(name, tmp_path):
    shape, build, variant = CASES[name]
    build(model := Model(shape), *variant)
    x = normal(*shape).astype(np.float32)
    wanted = run(model, x)
    found = load(model.saved(tmp_path))(x)
    np.testing.assert_allclose(found.ravel(), wanted.ravel(), atol=1e-4 * abs(wanted).max())


@pytest.mark.parametrize(("dtype", "shift"), [("int8", -128), ("uint8", 0)])
def test_a_quantised_model_gives_the_same_for_a_picture_but_for_rounding(dtype, shift, tmp_path):
    model = quantised_classifier(dtype)
    network = load(model.saved(tmp_path))
    pixels = np.random.default_rng(1).integers(0, 256, (1, 8, 8, 3))
    scale, zero = model.tensors[-1]["grid"]
    wanted = (run(model, (pixels + shift).astype(dtype)).astype(int) - zero) * scale
    assert np.ptp(wanted) > 20 * scale
    np.testing.assert_allclose(network(pixels.astype(np.uint8)), wanted, atol=1.5 * scale)
