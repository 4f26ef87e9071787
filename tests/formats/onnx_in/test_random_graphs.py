"""Graphs that no exporter would write, and damaged files: the right numbers or one clear error."""

import math
import os

import numpy as np
import pytest

from cnnstudio import StudioError, load
from support.networks import pick
from support.onnx_files import gap, model_of, ours, saved, session_of

ROUNDS = int(os.environ.get("CNNSTUDIO_FUZZ_ROUNDS", "1"))


def random_node(rng, shape, constants, earlier):
    """A node as text that reads `{x}`. onnxruntime decides whether it is valid."""
    rank, space = len(shape), max(len(shape) - 2, 1)

    def numbers(low, high, count=space):
        return rng.integers(low, high + 1, count).tolist()

    def constant(values):
        constants[name := f"c{len(constants)}"] = values
        return name

    def weights(*sizes):
        return constant(tuple(sizes))

    def sliding():
        mode = pick(rng, ("SAME_UPPER", "SAME_LOWER", "VALID"))
        padding = pick(rng, (f'auto_pad="{mode}"', f"pads={numbers(0, 1, 2 * space)}"))
        return f"strides={numbers(1, 3)}, {padding}"

    def reshape():
        sizes, rest = [], math.prod(shape[1:])
        for _ in range(rng.integers(4)):
            sizes.append(pick(rng, [n for n in range(1, 13) if rest % n == 0]))
            rest //= sizes[-1]
        return f"Reshape({{x}}, {constant([0, *sizes, -1])})"

    axis, flag = pick(rng, range(-rank + 1, rank)), rng.integers(2)
    some = sorted({axis % rank, pick(rng, range(1, rank))})
    part = [pick(rng, (1, n)) for n in shape[1:]][rng.integers(rank - 1) :]
    other, channels = pick(rng, earlier), shape[1]
    arithmetic = pick(rng, ("Add", "Sub", "Mul"))
    grid = pick(rng, ("half_pixel", "asymmetric", "align_corners", "pytorch_half_pixel"))
    rounding = pick(rng, ("floor", "round_prefer_floor", "round_prefer_ceil"))
    resize = (
        f'Resize<mode="{pick(rng, ("nearest", "linear"))}", nearest_mode="{rounding}", '
        f'coordinate_transformation_mode="{grid}">'
    )
    pool = pick(rng, ("MaxPool<", f"AveragePool<count_include_pad={rng.integers(2)}, "))
    transpose = f"Transpose<perm={[0, *(1 + rng.permutation(rank - 1)).tolist()]}>({{x}})"
    makers = [
        lambda: f"Conv<{sliding()}>({{x}}, {weights(*numbers(1, 4, 1), channels, *numbers(1, 3))})",
        lambda: f"Conv({{x}}, {weights(channels, channels, *[1] * space)}, {weights(channels)})",
        lambda: f"ConvTranspose<{sliding()}>({{x}}, {weights(channels, 2, *numbers(1, 4))})",
        lambda: f"{pool}kernel_shape={numbers(2, 3)}, ceil_mode={flag}, {sliding()}>({{x}})",
        lambda: f"{pick(rng, ('Tanh', 'Elu', 'Abs', 'Neg', 'GlobalMaxPool', 'Flatten'))}({{x}})",
        lambda: f"{pick(rng, ('Softmax', 'LogSoftmax'))}<axis={axis}>({{x}})",
        lambda: f"{arithmetic}({{x}}, {weights(*part)})",
        lambda: f"{arithmetic}({weights(*part)}, {{x}})",
        lambda: f"{arithmetic}({{x}}, {other})",
        lambda: f"{arithmetic}({other}, {{x}})",
        lambda: f"PRelu({{x}}, {weights(*part)})",
        lambda: f"Concat<axis={axis}>({{x}}, {other})",
        lambda: f"MatMul({{x}}, {weights(shape[-1], 3)})",
        lambda: f"Reduce{pick(rng, ('Mean', 'Max', 'Min'))}<axes={some}, keepdims={flag}>({{x}})",
        lambda: f"LayerNormalization<axis=-1, epsilon=0.1>({{x}}, {weights(shape[-1])})",
        lambda: (
            f"InstanceNormalization<epsilon=0.1>({{x}}, {weights(channels)}, {weights(channels)})"
        ),
        lambda: "BatchNormalization({{x}}, {}, {}, {}, {})".format(
            *(constant(rng.uniform(0.5, 2, channels)) for _ in range(4))
        ),
        lambda: "Slice({{x}}, {}, {}, {}, {})".format(
            *map(constant, (numbers(-2, 1, 1), numbers(-1, 9, 1), [axis], numbers(1, 2, 1)))
        ),
        lambda: f"Gather<axis={axis}>({{x}}, {constant(-flag)})",
        lambda: f"Unsqueeze({{x}}, {constant([axis])})",
        lambda: f"Tile({{x}}, {constant([1, *numbers(1, 2, rank - 1)])})",
        lambda: 'Pad<mode="{}">({{x}}, {})'.format(
            pick(rng, ("constant", "reflect", "edge")),
            constant([pick(rng, (0, 1, 2, -1)) * (i in some) for i in [*range(rank)] * 2]),
        ),
        lambda: f"{resize}({{x}}, , {constant([1.0, 1.0, *rng.choice([0.5, 1.5, 2, 3], space)])})",
        lambda: f"{resize}({{x}}, , , {constant([*shape[:2], *numbers(1, 9)])})",
        lambda: f'DepthToSpace<blocksize=2, mode="{pick(rng, ("DCR", "CRD"))}">({{x}})',
        *[reshape, lambda: transpose] * 3,
    ]
    return pick(rng, makers)()


def random_graph(rng):
    shape = [pick(rng, (1, 2)), *rng.choice([1, 2, 3, 4, 4, 6], rng.integers(1, 4)).tolist()]
    size, x = ",".join(map(str, shape)), np.ones(shape, np.float32)
    opset, lines, constants, names = pick(rng, (13, 17, 17, 11)), [], {}, ["x"]
    model = model_of(size, "y = Identity(x)")
    for _ in range(rng.integers(3, 12)):
        given = dict(constants)
        node = random_node(rng, shape, given, names).format(x=names[-1])
        grown = model_of(size, "\n".join([*lines, f"y = {node}"]), opset, **given)
        try:
            [y] = session_of(grown.SerializeToString()).run(None, {"x": x})
        except Exception:
            continue
        if y.ndim > 1 and 0 < y.size < 2000 and len(y) == len(x):
            names.append(f"t{len(names)}")
            lines.append(f"{names[-1]} = {node}")
            model, constants, shape = grown, given, y.shape
    return model


def test_random_graphs_match_onnxruntime_or_are_refused(tmp_path):
    count, matched = 150 * ROUNDS, 0
    for seed in range(count):
        path = saved(random_graph(np.random.default_rng(seed)), tmp_path)
        try:
            network = load(path)
        except StudioError as error:
            assert "The node" in str(error), seed
            continue
        assert gap(path, network, floor=0.1) < 1e-4, seed
        matched += 1
    assert matched > 0.6 * count


BODY = """
    a = Transpose<perm=[0,3,1,2]>(x)
    b = Conv<strides=[2,1], pads=[1,0,1,0], kernel_shape=[2,2]>(a, kernel, bias)
    c = LeakyRelu<alpha=0.2>(b)
    d = Add(c, b)
    e = AveragePool<kernel_shape=[2,2], strides=[1,2]>(d)
    f = Reshape(e, flat)
    g = Gemm<transB=1>(f, matrix)
    y = Softmax<axis=1>(g)
"""


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_a_damaged_file_gives_its_own_numbers_or_one_clear_error(tmp_path):
    model = model_of("1,6,5,2", BODY, kernel=(2, 2, 2, 2), bias=(2,), flat=[1, -1], matrix=(2, 12))
    intact, path = model.SerializeToString(), tmp_path / "damaged.onnx"
    original, compared = load(saved(model, tmp_path)), 0
    for seed in range(500 * ROUNDS):
        rng, data = np.random.default_rng(seed), bytearray(intact)
        at = rng.integers(len(data))
        data[at : at + pick(rng, (1, 1, 1, 1, 3, len(data)))] = pick(
            rng, (b"", rng.bytes(1), *[bytes([data[at] ^ 1 << rng.integers(8)])] * 4)
        )
        path.write_bytes(data)
        try:
            network = load(path)
        except StudioError as error:
            assert str(error).startswith("damaged.onnx") and str(error).isprintable(), seed
            continue
        try:
            channels, *space = network.input.shape  # the damage may have left a size open
            difference = gap(path, network, (1, *space, channels) if network.blocks else None)
        except AssertionError:
            raise
        except Exception:  # onnxruntime is stricter, so the damage must not have mattered
            x = rng.normal(size=(1, 6, 5, 2))
            difference = abs(ours(network, x) - ours(original, x)).max()
        assert not difference > 1e-4, seed
        compared += 1
    assert compared > 50
