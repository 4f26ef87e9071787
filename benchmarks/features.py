"""How long data sets, imports, groups, runs and the report take, on small and large inputs.

    python -m benchmarks.features [--keep FOLDER] [--profile] [WORD ...]

Only the rows that hold one of the words are run. Each runs in a new process, on files that are made
for it. A data set is read, and then each of its samples is made ready for a network once.
"""

import argparse
import cProfile
import os
import pstats
import tempfile
import time
import zipfile
from concurrent.futures import ProcessPoolExecutor
from contextlib import redirect_stderr, redirect_stdout
from functools import partial
from multiprocessing import get_context
from pathlib import Path

import numpy as np

RNG = np.random.default_rng(0)


def digits(count):
    pixels = np.zeros((count, 28, 28), np.uint8)
    pixels[:, 4:24, 8:21] = RNG.integers(128, 256, (count, 20, 13), np.uint8)
    return pixels, np.arange(count) % 10


def pixel_table(path, count):
    x, y = digits(count)
    header = ",".join(["label", *(f"pixel{i}" for i in range(784))])
    rows = (",".join(map(str, row)) for row in np.c_[y, x.reshape(count, -1)].tolist())
    path.write_text("\n".join([header, *rows]))


def value_table(path, count):
    rows = RNG.normal(size=(count, 20)).round(4).tolist()
    lines = (f"{','.join(map(str, row))},kind {i % 3}" for i, row in enumerate(rows))
    path.write_text("\n".join([",".join([*(f"f{i}" for i in range(20)), "label"]), *lines]))


def recording(path, count):
    rows = enumerate(RNG.normal(size=(count, 3)).round(3).tolist())
    lines = (f"{i / 50},{x},{y},{z},move {i // 1000 % 4}" for i, (x, y, z) in rows)
    path.write_text("\n".join(["time,ax,ay,az,label", *lines]))


def arrays(path, count):
    np.savez(path, **dict(zip("xy", digits(count), strict=True)))


def files(folder, count, suffix, write):
    for i in range(count):
        (folder / f"class {i % 4}").mkdir(parents=True, exist_ok=True)
        write(folder / f"class {i % 4}" / f"{i}{suffix}")


def small_pictures(path, count):
    from PIL import Image

    files(path, count, ".png", lambda file: Image.fromarray(digits(1)[0][0]).save(file))


def photos(path, count):
    from PIL import Image

    def write(file):
        coarse = Image.fromarray(RNG.integers(256, size=(75, 100, 3), dtype=np.uint8))
        coarse.resize((4000, 3000), Image.Resampling.BILINEAR).save(file)

    files(path, count, ".jpg", write)


def sounds(path, count):
    import soundfile

    files(path, count, ".wav", lambda file: soundfile.write(file, RNG.normal(0, 0.1, 16000), 16000))


def zipped(path, count):
    small_pictures(folder := path.with_suffix(".d"), count)
    with zipfile.ZipFile(path, "w") as archive:
        for file in sorted(folder.rglob("*.png")):
            archive.write(file, file.relative_to(folder))


# Each kind's maker, its file's suffix, its small and large count, and how it is to be read.
SETS = {
    "rows of pixels": (pixel_table, ".csv", 100, 20_000, {}),
    "rows of 20 values": (value_table, ".csv", 100, 200_000, {}),
    "steps of a recording": (recording, ".csv", 5000, 1_000_000, {"window": 100, "hop": 50}),
    "pictures in a .npz": (arrays, ".npz", 100, 60_000, {}),
    "small PNG files": (small_pictures, "", 100, 10_000, {}),
    "small PNG files in a zip": (zipped, ".zip", 100, 10_000, {}),
    "photos of 12 megapixels": (photos, "", 8, 40, {}),
    "sounds of a second": (sounds, "", 20, 3000, {}),
}


def made(folder, kind, count):
    make, suffix = SETS[kind][:2]
    if not (path := folder / f"{make.__name__}-{count}{suffix}").exists():
        make(path, count)
    return path


def reading(kind, count, folder):
    from cnnstudio import read_dataset, starting_network
    from cnnstudio.data.sets import examples_for
    from cnnstudio.learn.evaluation import parts

    def read(path=made(folder, kind, count)):  # noqa: B008
        data = read_dataset(path, **SETS[kind][4])
        examples = examples_for(network := starting_network(data), data)
        for part in parts(network, np.arange(len(examples))):
            examples.inputs(part)

    return read


def command(text, folder):
    from cnnstudio.cli import main

    words = [str(prepared(word[1:], folder)) if word[0] == "@" else word for word in text.split()]

    def run():
        with (
            Path(os.devnull).open("w") as nowhere,
            redirect_stdout(nowhere),
            redirect_stderr(nowhere),
        ):
            assert main(words) == 0, text

    return run


def prepared(name, folder):
    """A file that a command needs."""
    from benchmarks.speed.networks import ours
    from cnnstudio import Project, export

    kinds = {"pictures.npz": "pictures in a .npz", "pngs": "small PNG files"}
    if name in kinds:
        return made(folder, kinds[name], SETS[kinds[name]][3])
    if name == "photos":
        return made(folder, "photos of 12 megapixels", 40)
    if (path := folder / name).exists():
        return path
    if name == "runs.cnn":
        project = Project.open("lenet")
        project.open_data(made(folder, "pictures in a .npz", 100))
        for seed in range(100):
            project.train(epochs=3, seed=seed, reset=True)
        project.save(path)
    elif name == "trained.cnn":
        project = Project.open("lenet")
        project.open_data(prepared("pictures.npz", folder))
        project.train(epochs=1)
        project.save(path)
    else:
        export(ours(path.stem), path)
    return path


def grouping(_):
    from cnnstudio import Network
    from cnnstudio_layers import Add, BatchNorm, Conv, ReLU

    def build():
        conv = Conv(filters=8, padding="same")
        network = Network((8, 16, 16), [conv, BatchNorm(), ReLU(), Add()]).wire("Add", 3, 0)
        network = network.group([1, 4], "residual").repeat([1, 4], 99)
        for group in network.groups[:20]:
            network = network.rename_group(group.path, f"{group.name} again")

    return build


COMMANDS = [
    "run lenet @pictures.npz",
    "run lenet @pngs",
    "run @resnet-18.cnn @photos",
    "train lenet @pictures.npz --epochs 1 -o out.cnn",
    "train lenet @pictures.npz --epochs 1 --engine torch -o out.cnn",
    "train @resnet-18.cnn @photos --fine-tune -o out.cnn",
    "summary @resnet-50.onnx",
    "summary @resnet-50.cnn",
    "summary @runs.cnn",
    "convert @runs.cnn out.cnn",
    "report lenet -o out.html",
    "report @runs.cnn -o out.html",
    "report @trained.cnn -o out.html",
    "report @resnet-50.cnn -o out.html",
]
ROWS = {
    **{
        f"read {count:,} {kind}": partial(reading, kind, count)
        for kind, about in SETS.items()
        for count in about[2:4]
    },
    "group, repeat to 400 blocks and rename 20 groups": grouping,
    **{f"`{text.replace('@', '')}`": partial(command, text) for text in COMMANDS},
}


def prepare(row, folder):
    ROWS[row](folder)


def timed(row, folder, is_profiled):
    os.chdir(folder)
    job, profile = ROWS[row](folder), cProfile.Profile()
    began, used = time.perf_counter(), time.process_time()
    profile.runcall(job) if is_profiled else job()
    times = time.perf_counter() - began, time.process_time() - used
    if is_profiled:
        pstats.Stats(profile).strip_dirs().sort_stats("cumtime").print_stats(40)
    return times


def apart(function, *arguments):
    with ProcessPoolExecutor(1, get_context("spawn")) as process:
        return process.submit(function, *arguments).result()


def main():
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("words", nargs="*")
    parser.add_argument("--keep", type=Path, help="a folder in which the files are kept")
    parser.add_argument("--profile", action="store_true")
    options = parser.parse_args()
    print("| job | seconds | of the processor |\n|---|--:|--:|")
    with tempfile.TemporaryDirectory() as temporary:
        (folder := Path(options.keep or temporary).absolute()).mkdir(exist_ok=True)
        os.environ["CNNSTUDIO_HOME"] = str(folder / "home")
        for row in ROWS:
            if any(word in row for word in options.words or [""]):
                apart(prepare, row, folder)
                seconds, used = apart(timed, row, folder, options.profile)
                print(f"| {row} | {seconds:.2f} | {used:.2f} |", flush=True)


if __name__ == "__main__":
    main()
