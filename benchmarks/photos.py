"""How well an MNIST model reads made-up phone photos, with and without `centre`.

python benchmarks/photos.py cntk_mnist8.onnx FOLDER_OF_T10K_FILES [PHOTOS_A_CELL]
"""

import gzip
import os
import sys
import time
from pathlib import Path

import numpy as np

from cnnstudio import InputSpec
from cnnstudio.data.prepare import prepare

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))
from support import photos


def main(model: str, folder: str, count: str = "20") -> None:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # or onnxruntime reports its use to its maker
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(model, options)
    pixels, labels = (
        np.frombuffer(gzip.decompress((Path(folder) / name).read_bytes()), np.uint8, offset=skip)
        for name, skip in (("t10k-images-idx3-ubyte.gz", 16), ("t10k-labels-idx1-ubyte.gz", 8))
    )
    plain = InputSpec(shape=(1, 28, 28), invert="auto", white=255)
    specs, name = (plain, plain.with_options(centre=True)), session.get_inputs()[0].name
    rng, times, size = np.random.default_rng(1), [], int(count)
    right = np.zeros((len(photos.SCENES), 3, 2))
    for row, scene in enumerate(photos.SCENES):
        for i in range(row * size, (row + 1) * size):
            marks = [
                (photos.from_mnist(pixels.reshape(-1, 28, 28)[i]), labels[i]),
                (photos.from_strokes(i % 10, rng, int(rng.integers(2, 7))), i % 10),
                (photos.from_font(i % 10), i % 10),
            ]
            for column, (mark, label) in enumerate(marks):
                sample = photos.photo(mark, scene, rng)
                for which, spec in enumerate(specs):
                    start = time.process_time()
                    x = prepare(sample, spec)
                    times += [time.process_time() - start] * which
                    right[row, column, which] += (
                        session.run(None, {name: x[None]})[0].argmax() == label
                    )
        blank = sum(
            not prepare(photos.photo(None, scene, rng), specs[1]).any() for _ in range(size)
        )
        print(
            scene,
            f"{blank / size:.0%} blank",
            *(f"{a:.0%} → {b:.0%}" for a, b in right[row] / size),
            sep=" | ",
            flush=True,
        )
    print("mean", *(f"{a:.0%} → {b:.0%}" for a, b in right.mean(0) / size), sep=" | ")
    print("ms, median and 95th percentile:", np.percentile(times, (50, 95)).round(3) * 1000)


if __name__ == "__main__":
    main(*sys.argv[1:])
