"""Int8 C gives the studio's integers, on this machine and on an emulated Cortex-M4."""

import re
import subprocess

import numpy as np
import pytest

from cnnstudio import InputSpec, Network, StudioError, export, load, read_dataset
from cnnstudio.core.int8.calibration import calibrated
from cnnstudio.formats.c import footprint
from cnnstudio_layers import Conv, Dense, Flatten, LayerNorm, MaxPool, Pad, ReLU, Softmax
from support.cortex_m4 import MISSING, run_on_cortex_m4
from support.exported import STRICT, assert_same, command, run_c
from support.int8 import integer_case
from support.networks import random_batch, random_layer, with_layer

emulated = pytest.mark.skipif(bool(MISSING), reason=f"needs {' and '.join(MISSING)}")


def digits(count):
    return read_dataset("digits").values[:count].astype(np.float32) / 255


def extreme_inputs():
    x = np.float32([[np.inf, -np.inf, np.nan, 1e30, -1e30, 0.5, -0.5, 1.5, -2.5, 0.49999997]])
    network = Network((10,), [Dense(units=10)]).with_weights(1, matrix=np.eye(10))
    return calibrated(network, [np.float32([[-128] * 10, [127] * 10])]), x


def extreme_scales():
    """Channels whose multipliers are above 1, and next to 0."""
    network = Network((2, 9), [Conv(filters=3), Conv(filters=3, groups=3), Flatten(), Dense()])
    x = random_batch(np.random.default_rng(0), network, 3)
    network = calibrated(network, [x])
    scales = {1: 1e-5, 2: 1e-9, 4: 1e4}
    activations = [(i, scales.get(i, s), zero) for i, s, zero in network.int8.activations]
    tiny = [(1, "kernel", 0, (1e-2, 1e-7, 1e-12))]
    int8 = network.int8.with_options(activations=activations, weights=tiny)
    return Network(network.input, network.blocks, int8=int8), x * np.float32(
        [[[1]], [[0.03]], [[0]]]
    )


def test_portable_c_agrees_bit_for_bit_under_the_sanitizers(tmp_path):
    cases = [*map(integer_case, range(14)), extreme_scales(), extreme_inputs()]
    for found, (network, x) in zip(run_c(cases, tmp_path), cases, strict=True):
        assert network.is_int8 and not network.int8_plan.floats
        np.testing.assert_array_equal(found, network(x), err_msg=str(network))


def test_a_float_block_between_integer_ones_is_converted_for_and_from(tmp_path):
    layers = [Conv(), ReLU(), LayerNorm(), Conv(), MaxPool(), Flatten(), Dense(), Softmax()]
    network = Network((2, 9, 8), layers)
    x = random_batch(np.random.default_rng(0), network, 3)
    network = calibrated(network, [x])
    assert [*map(network.name_of, network.int8_plan.floats)] == ["LayerNorm", "Softmax"]
    assert_same(run_c([(network, x)], tmp_path)[0], network, x)


@emulated
@pytest.mark.parametrize("flags", ["-O2", "-Os", "-O0"])
def test_the_dsp_instructions_agree_bit_for_bit(flags, tmp_path):
    seeds = range(20, 28) if flags == "-O2" else (28, 29)
    cases = [
        *(integer_case(seed, filters=(4, 20)) for seed in seeds),
        extreme_scales(),
        extreme_inputs(),
    ]
    results = run_on_cortex_m4(cases, tmp_path, [flags])
    for result, (network, x) in zip(results, cases, strict=True):
        np.testing.assert_array_equal(result.outputs, network(x), err_msg=str(network))
    assert b"smlad" in command("arm-none-eabi-objdump", "-d", tmp_path / "main.elf")


@emulated
def test_the_examples_give_our_outputs_in_few_instructions_and_as_many_as_estimated(tmp_path):
    """QEMU counts instructions exactly, so this is no timed test."""
    x = digits(2)
    floats = [load(name) for name in ("tiny-digits", "lenet", "tiny-resnet")]
    cases = [(each, x) for network in floats for each in (network, calibrated(network, [x]))]
    for result, (network, _) in zip(run_on_cortex_m4(cases, tmp_path), cases, strict=True):
        assert_same(result.outputs, network, x)
        assert result.instructions / network.macs <= (2.5 if network.is_int8 else 4)
        assert footprint(network).instructions == pytest.approx(result.instructions, rel=0.25)


@emulated
def test_the_mlperf_models_take_less_than_cmsis_nn_and_tflite_micro(shared, tmp_path):
    paths = [shared / "keras-tflite" / f"mlperf-{name}-int8.tflite" for name in ("kws", "resnet8")]
    cases = [(load(path), np.load(f"{path}.npz")["x"][:2]) for path in paths]
    results = run_on_cortex_m4(cases, tmp_path)
    for result, (network, x), arena in zip(results, cases, (24_000, 56_000), strict=True):
        np.testing.assert_array_equal(result.outputs, network(x))
        assert footprint(network).ram_bytes < arena
    assert results[0].instructions < 7_691_440 / 2


@pytest.mark.parametrize("is_int8", [False, True])
def test_the_self_test_fails_if_any_one_array_is_zeroed(is_int8, tmp_path):
    network = Network((1, 12, 12), [Conv(), ReLU(), MaxPool(), Flatten(), Dense(), Softmax()])
    # So large that the softmax saturates, and no bias shows in it.
    network = network.with_weights("Dense", matrix=1e4 * network.block("Dense").weights["matrix"])
    network = network.with_weights("Conv", bias=np.full(8, 1e-2))
    network = network.with_weights("Dense", bias=np.full(10, 1e-2))
    if is_int8:
        network = calibrated(network, [random_batch(np.random.default_rng(0), network)])
    source, _ = export(network, tmp_path / "net.c")
    text = source.read_text()
    names = re.findall(r"^static const \w+ (\w+)\[", text, re.M)
    assert len(names) == (8 if is_int8 else 4)
    zeroing = "".join(
        f"if (argc == {n}) memset({name}, 0, sizeof {name});" for n, name in enumerate(names, 2)
    )
    source.write_text(
        re.sub(r"^static const ", "static ", text, flags=re.M)
        + "#include <string.h>\nint main(int argc, char **argv) {"
        + f"static float b[NET_BUFFER_SIZE]; (void)argv; {zeroing} return net_self_test(b) > 0; }}"
    )
    command("gcc", "-std=c99", source, "-lm", "-o", tmp_path / "net")
    codes = [subprocess.run([tmp_path / "net", *"x" * n]).returncode for n in range(len(names) + 1)]
    assert codes == [0] + [1] * len(names)


def test_the_self_test_sees_wrong_arithmetic_behind_a_saturated_softmax(tmp_path):
    source, _ = export(load("lenet"), tmp_path / "net.c")
    text = source.read_text().replace("sums[n] + bias", "sums[n] + 0 * bias")
    source.write_text(
        f"{text}int main(void) {{ static float b[NET_BUFFER_SIZE]; return net_self_test(b) > 0; }}"
    )
    command("gcc", *STRICT, source, "-lm", "-o", tmp_path / "net")
    assert subprocess.run(tmp_path / "net").returncode == 1


@pytest.mark.parametrize("name", ["math.c", "String.c", "stdint.c"])
def test_a_name_that_would_hide_a_system_header_is_refused(name, tmp_path):
    with pytest.raises(StudioError, match="would hide the C library's header"):
        export(load("spikes"), tmp_path / name)
    assert not any(tmp_path.iterdir())


def test_the_sizes_as_int8_are_known_before_calibrating():
    for seed in range(10):
        network, _ = integer_case(seed)
        before, after = footprint(network.as_float(), int8=True), footprint(network)
        # Padding needs a table to rescale by, unless its number proves to lie within the range.
        pads = sum(isinstance(b.layer, Pad) and b.layer.value != 0 for b in network.blocks)
        assert before.weight_bytes - after.weight_bytes in range(0, 256 * pads + 1, 256)
        assert before.ram_bytes == after.ram_bytes
        assert max(call.ram_bytes for call in after.calls) <= after.ram_bytes


def test_transposed_and_depthwise_convolutions_of_any_geometry(tmp_path):
    cases = []
    for seed in range(9):
        rng = np.random.default_rng(seed)
        shape = (int(rng.integers(2, 5)), *rng.integers(3, 9, 1 + seed % 2).tolist())
        layer = random_layer(rng, "ConvTranspose" if seed % 3 else "Conv", shape)
        groups = {"groups": 1} if seed % 3 else {"groups": shape[0], "filters": shape[0]}
        network = with_layer(rng, Network(shape), layer.with_options(**groups))
        x = random_batch(rng, network)
        cases += [(network, x), (calibrated(network, [x]), x)]
        assert abs(cases[-1][0](x) - network(x)).max() < 0.03 * abs(network(x)).max()
    for found, (network, x) in zip(run_c(cases, tmp_path), cases, strict=True):
        np.testing.assert_allclose(found, network(x), rtol=0, atol=0 if network.is_int8 else 1e-5)


def test_the_self_test_has_a_sample_where_black_equals_white(tmp_path):
    network = Network(InputSpec(shape=(1, 4, 4), black=1, white=1), [Conv()])
    x = random_batch(np.random.default_rng(0), network)
    assert_same(run_c([(network, x)], tmp_path)[0], network, x)
