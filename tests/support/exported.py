"""Running what the three writers write."""

import runpy
import shutil
import subprocess
import sys

import numpy as np
import onnx
import onnxruntime
import pytest

from cnnstudio import InputSpec, Network, export
from cnnstudio.formats.c.files import prefix_of
from support.cortex_m4 import STRICT
from support.networks import pick, random_network

SANITIZED = ["-fsanitize=address,undefined", "-fno-sanitize-recover=all"]

# The buffer is on the heap at its exact size, so the sanitizer sees any step outside it.
_RUNNER = """
static int run{index}(void) {{
    float *buffer = malloc({P}_BUFFER_SIZE * sizeof(float));
    int wrong = {p}_self_test(buffer);
    for (int n = 0; n < {count}; n++) {{
        memset(buffer, 0xff, {P}_BUFFER_SIZE * sizeof(float));
        if (fread(buffer, sizeof(float), {P}_INPUT_SIZE, stdin) != {P}_INPUT_SIZE) wrong = 1;
        fwrite({p}_run(buffer), sizeof(float), {P}_OUTPUT_SIZE, stdout);
    }}
    free(buffer);
    if (wrong) fprintf(stderr, "the self-test of {p} failed");
    return wrong;
}}
"""


def assert_same(found, network, x, label=""):
    """Within 1e-4 of the largest output, or of 1 if that is larger."""
    expected = network(x)
    assert found.shape == expected.shape, label
    limit = 1e-4 * max(1, np.abs(expected).max())
    np.testing.assert_allclose(found, expected, rtol=0, atol=limit, err_msg=str(label))


def command(*arguments, **options):
    if sys.platform == "win32" and arguments[0] in ("gcc", "g++"):
        pytest.skip("the gcc of Windows has no sanitizers, and its pipes are not binary")
    if str(arguments[0]).endswith(("gcc", "g++")) and not shutil.which(arguments[0]):
        pytest.skip(f"needs {arguments[0]}")
    done = subprocess.run(list(map(str, arguments)), capture_output=True, **options)
    assert done.returncode == 0, done.stderr.decode(errors="replace")[:3000]
    return done.stdout


def run_onnx(network, x, folder, opset=None):
    (path,) = export(network, folder / "net.onnx", opset=opset)
    onnx.checker.check_model(path, full_check=True)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 3
    return onnxruntime.InferenceSession(path, options).run(["output"], {"input": x})[0]


def pytorch_script(network, folder, name="net.py"):
    return runpy.run_path(str(export(network, folder / name)[0]))


def run_pytorch(network, x, folder):
    import torch

    with torch.no_grad():
        return pytorch_script(network, folder)["load"]()(torch.from_numpy(x)).numpy()


def run_c(cases, folder, flags=SANITIZED):
    """Each (network, batch) through one program, into which all are linked."""
    main = "#include <stdio.h>\n#include <stdlib.h>\n#include <string.h>\n"
    for index, (network, x) in enumerate(cases):
        source, header = export(network, folder / f"net{index}.c")
        prefix = prefix_of(source.stem)
        main += f'#include "{header.name}"\n'
        main += _RUNNER.format(index=index, p=prefix, P=prefix.upper(), count=len(x))
    calls = "".join(f"wrong += run{index}(); " for index in range(len(cases)))
    (folder / "main.c").write_text(
        f"{main}int main(void) {{ int wrong = 0; {calls}return !!wrong; }}\n"
    )
    command(
        "gcc",
        *STRICT,
        *flags,
        "main.c",
        *(f"net{i}.c" for i in range(len(cases))),
        "-lm",
        "-o",
        "main",
        cwd=folder,
    )
    values = np.frombuffer(
        command(folder / "main", input=b"".join(x.tobytes() for _, x in cases)), "f4"
    )
    shapes = [(len(x), *network.output_shape) for network, x in cases]
    parts = np.split(values, np.cumsum([np.prod(shape) for shape in shapes])[:-1])
    return [part.reshape(shape) for part, shape in zip(parts, shapes, strict=True)]


def random_case(seed):
    """A random network with random input scaling, classes and frozen blocks, and a batch."""
    rng = np.random.default_rng(seed)
    network = random_network(rng)
    channels = network.input.shape[0]
    spec = InputSpec(
        shape=network.input.shape,
        normalise=pick(rng, ("no", "no", "standard", "standard by channel", "peak")),
        mean=pick(rng, (0, 0.25, tuple(rng.normal(size=channels)))),
        deviation=pick(rng, (1, 2, tuple(rng.uniform(0.5, 2, channels)))),
    )
    network = Network(spec, network.blocks, classes=[f"class {n}" for n in network.class_names])
    network = network.with_block(pick(rng, network.blocks).id, frozen=True)
    return network, rng.normal(size=(rng.integers(1, 4), *spec.shape)).astype(np.float32)
