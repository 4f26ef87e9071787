import re
import subprocess

import numpy as np
import pytest

from cnnstudio import Network, StudioError, Weight, export, load
from cnnstudio.formats.c import footprint
from cnnstudio_layers import Add, BatchNorm, Conv, Dense, Dropout, Flatten, Pad, ReLU, SiLU, Softmax
from support.cortex_m4 import CORTEX_M4
from support.exported import STRICT, assert_same, command, random_case, run_c, run_onnx
from support.int8 import integer_case
from support.networks import random_batch, random_weights


@pytest.mark.parametrize(
    ("tools", "flags"),
    [("", []), pytest.param("arm-none-eabi-", CORTEX_M4, marks=pytest.mark.peers)],
)
def test_the_footprint_is_that_of_the_compiled_object(tools, flags, tmp_path):
    cases = [*map(random_case, range(4)), *map(integer_case, range(2))]
    for network in (load("tiny-resnet"), *(network for network, _ in cases)):
        export(network, tmp_path / "net.c")
        (tmp_path / "use.c").write_text('#include "net.c"\nfloat room[NET_BUFFER_SIZE];\n')
        command(f"{tools}gcc", *STRICT, *flags, "-c", "use.c", cwd=tmp_path)
        symbols = re.findall(
            r"^\w+ (\w+) (\w) (\S+)$",
            command(f"{tools}nm", "-S", tmp_path / "use.o").decode(),
            re.M,
        )
        data = [
            (int(n, 16), kind.lower())
            for n, kind, name in symbols
            if not re.match("expected|net_", name)
        ]
        constant, writable = (sum(n for n, kind in data if kind in kinds) for kinds in ("r", "bcd"))
        found = footprint(network)
        assert (found.weight_bytes, found.ram_bytes) == (constant, writable)


def test_the_footprint_draws_no_weights(monkeypatch):
    monkeypatch.delattr(Weight, "draw")
    network = Network((3, 8), [Conv(filters=4), BatchNorm(), ReLU()])
    assert footprint(network).weight_bytes == (4 * 3 * 3 + 4) * 4


def test_a_chain_needs_room_for_its_largest_pair_only():
    rng = np.random.default_rng(0)
    for _ in range(30):
        sizes = rng.integers(1, 100, 9).tolist()
        layers = [
            each for n in sizes[1:] for each in (Dense(units=n), SiLU(), Dropout(), Flatten())
        ]
        largest = max(np.add(sizes[1:], sizes[:-1]))
        assert footprint(Network(sizes[:1], [*layers, Softmax()])).ram_bytes == 4 * largest


def test_batch_norm_is_not_folded_into_a_block_that_an_arc_also_reads(tmp_path):
    rng = np.random.default_rng(0)
    layers = [
        Conv(),
        BatchNorm(),
        Add(),
        Flatten(),
        Dense(bias=False),
        Dropout(),
        BatchNorm(),
        BatchNorm(),
    ]
    network = Network((2, 5), layers).wire("Add", "Conv", "BatchNorm")
    for block in network.blocks:
        network = network.with_weights(
            block.id, **random_weights(rng, network.steps[block.id].specs)
        )
    x = random_batch(rng, network)
    assert_same(run_c([(network, x)], tmp_path)[0], network, x)
    assert footprint(network).weight_bytes == 4 * ((48 + 8) + 2 * 8 + (240 + 10))


def test_the_self_test_notices_a_changed_weight(tmp_path):
    source, _ = export(Network((1, 8), [Conv(), Flatten(), Dense()]), tmp_path / "net.c")
    changed = re.sub(r"(kernel\[24\].*\n\s*)\S+f,", r"\g<1>2.0f,", source.read_text())
    source.write_text(
        f"{changed}int main(void) {{ float b[NET_BUFFER_SIZE]; return net_self_test(b); }}"
    )
    command("gcc", *STRICT, source, "-lm", "-o", tmp_path / "net")
    assert 0 < subprocess.run(tmp_path / "net").returncode <= 1 + 10


def test_weights_that_are_not_finite_are_kept_unless_they_spoil_the_answer(tmp_path):
    network, x = Network((2,), [Dense(units=3), Softmax()]), np.float32([[1, 2]])
    masked = network.with_weights("Dense", bias=[-np.inf, 1e-42, 0])
    padded = Network((1, 2), [Pad(value=-1e300), ReLU()]), x[None]
    for found, case in zip(
        run_c([(masked, x), padded], tmp_path), [(masked, x), padded], strict=True
    ):
        assert_same(found, *case)
    spoilt = network.with_weights("Dense", bias=[np.nan, 0, 0])
    assert np.isnan(run_onnx(spoilt, x, tmp_path)).all()
    with pytest.raises(StudioError, match=r"Dense cannot be written as C.*NaN"):
        export(spoilt, tmp_path / "spoilt.c")


def test_the_header_says_only_what_concerns_this_input(tmp_path):
    def header(network):
        export(network, tmp_path / "net.c")
        return " ".join((tmp_path / "net.h").read_text().replace("\n *", " ").split())

    sensor = Network((2, 50), [Flatten(), Dense(), Softmax()])
    text = header(sensor.with_input(channel_names=("ax", "ay"), sample_rate=25))
    for said in ("buffer[channel * 50 + step]", "are ax, ay.", "25 Hz", "probabilities"):
        assert said in text
    assert "black" not in text
    photo = Network((3, 4, 5), [ReLU()]).with_input(black=-1, fit="crop", crop=0.875)
    text = header(photo)
    for said in ("(channel * 4 + row) * 5 + column", "black is -1 and white is 1", "87.5%"):
        assert said in text
    assert "probabilities" not in text
    assert "black" not in header(Network((40, 30, 1), [ReLU()]))
