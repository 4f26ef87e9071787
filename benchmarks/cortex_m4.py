"""Counts the instructions of exported C on an emulated Cortex-M4, and holds the estimates to them.

    python benchmarks/cortex_m4.py [MODEL ...]

Needs gcc-arm-none-eabi and qemu-system-arm. Without MODEL, it takes the examples and the networks
of the speed benchmark. A float network is counted as int8 too.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np

sys.path.append(str(Path(__file__).parents[1] / "tests"))

from speed import networks

from cnnstudio import load
from cnnstudio.core.int8.calibration import calibrated
from cnnstudio.formats.c import footprint
from support.cortex_m4 import run_on_cortex_m4

EXAMPLES = ("tiny-digits", "lenet", "classic", "tiny-resnet", "fcn", "denoiser", "keywords")
HEADINGS = ("network", "form", "MACs", "instructions", "a MAC", "estimate", "RAM", "weights")


def main():
    models = {Path(path).name: load(path) for path in sys.argv[1:]}
    if not models:
        others = [name for name in networks.SUITE | networks.WIDER if name not in EXAMPLES]
        models = {name: load(name) for name in EXAMPLES} | {n: networks.ours(n) for n in others}
    print(f"| {' | '.join(HEADINGS)} |\n{'|---' * len(HEADINGS)}|")
    for name, network in models.items():
        spec = network.input
        x = np.random.default_rng(0).uniform(spec.black, spec.white, (2, *spec.shape)).astype("f4")
        for each in [network] if network.is_int8 else [network, calibrated(network, [x])]:
            with tempfile.TemporaryDirectory() as folder:
                ((_, count),) = run_on_cortex_m4([(each, x)], Path(folder))
            found = footprint(each)
            cells = (
                *(name, "int8" if each.is_int8 else "float", f"{each.macs:,}", f"{count:,}"),
                *(f"{count / each.macs:.2f}", f"{found.instructions / count - 1:+.0%}"),
                *(f"{found.ram_bytes:,}", f"{found.weight_bytes:,}"),
            )
            print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
