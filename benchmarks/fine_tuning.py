"""How long fine-tuning a gallery network takes, beside one pass over the same pictures.

python benchmarks/fine_tuning.py FOLDER_WITH_TRAIN_AND_TEST [NETWORK ...]

Both start from the files and take in the test pictures. A pass reads them, prepares them and runs
the network, in whichever way is quicker: all at once, or one by one.
"""

import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from cnnstudio import Network, load, read_dataset, train
from cnnstudio.data.sets import examples_for


def one_pass(network: Network, folder: Path, at_once: bool) -> None:
    for part in ("train", "test"):
        examples = examples_for(network, read_dataset(folder / part))
        inputs = examples.inputs(np.arange(len(examples)))
        for batch in [inputs] if at_once else inputs:
            network(batch)


def timed(job: Callable[[], Any]) -> tuple[float, Any]:
    began, result = time.perf_counter(), job()
    return time.perf_counter() - began, result


def main(place: str, *names: str) -> None:
    folder = Path(place)
    print("| network | one pass | fine-tuning | ratio | epochs | test accuracy |")
    print("|---|--:|--:|--:|--:|--:|")
    for name in names or ("mobilenet", "resnet18"):
        network = load(name)
        once = min(timed(partial(one_pass, network, folder, way))[0] for way in (True, False))
        job = partial(train, network, folder / "train", test=folder / "test", fine_tune=True)
        seconds, result = timed(job)
        times = f"{once:.2f} s | {seconds:.2f} s | {seconds / once:.2f}"
        print(f"| {name} | {times} | {len(result.history)} | {result.test_accuracy:.0%} |")


if __name__ == "__main__":
    main(*sys.argv[1:])
