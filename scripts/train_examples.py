"""Train the digit readers and the denoiser from new weights, on the bundled digits alone."""

import argparse
import time
from dataclasses import replace

import numpy as np
from build_examples import NOISY, TARGET, built, save_denoiser
from handwriting import Variety, Writer, with_flags
from tqdm import trange

from cnnstudio import Network, read_dataset, save, train
from cnnstudio.data.bundled import digits
from cnnstudio.data.sets import split
from cnnstudio.learn.events import with_weights
from cnnstudio.learn.learner import Learner
from cnnstudio.learn.settings import Settings

ANYWHERE = Variety(sizes=(0.42, 1.3), shift=14, calm=0.25)
# One convolution under one Dense cannot learn every size and place, and loses by trying.
NEAR_THE_MIDDLE = Variety(sizes=(0.7, 1.2), shift=3, calm=0.6)

RECIPES = {
    "lenet": (
        replace(ANYWHERE, flags=True),
        Settings(epochs=400, batch_size=64, weight_decay=0.05),
    ),
    "tiny-resnet": (ANYWHERE, Settings(epochs=34, learning_rate=0.01, weight_decay=0.03)),
    "classic": (NEAR_THE_MIDDLE, Settings(epochs=34, weight_decay=0.03)),
    "tiny-digits": (NEAR_THE_MIDDLE, Settings(epochs=34, weight_decay=0.03)),
}


def trained(network: Network, variety: Variety, settings: Settings) -> Network:
    """Every batch is written anew. The last weights are kept, so nothing is chosen by a score.

    What is held back by default is held back here too, so that training it on has a fair score.
    """
    data = read_dataset(digits())
    chosen = np.sort(split(data, Settings.validation, Settings.seed).training)
    pixels, labels = (each[chosen] for each in digits())
    rng = np.random.default_rng(settings.seed)
    writer = Writer(with_flags(pixels, labels, rng) if variety.flags else pixels)
    learner = Learner(network, settings, pixels[:2, None] / 255)
    batches = len(labels) // settings.batch_size
    epochs = settings.epochs_for(batches)
    for epoch in (bar := trange(epochs, unit="epoch")):
        losses = []
        for i, part in enumerate(np.array_split(rng.permutation(len(labels)), batches)):
            rate = settings.rate_at((epoch + i / batches) / epochs)
            losses.append(learner.step(writer.write(part, variety, rng), labels[part], rate)[0])
        bar.set_postfix(loss=np.mean(losses), refresh=False)
    return replace(with_weights(network, learner.weights()), trained_on=data.seen(chosen))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    names = [*RECIPES, "denoiser"]
    parser.add_argument("--only", nargs="+", choices=names, default=names)
    for name in parser.parse_args().only:
        began, path = time.process_time(), TARGET / f"{name}.cnn"
        if name in RECIPES:
            save(trained(built(name), *RECIPES[name]), path)
        else:
            result = train(built(name), read_dataset("digits", **NOISY.given), epochs=12, shift=2)
            print(f"{name}: {result.validation}")
            save_denoiser(result.network, path)
        print(f"{name}: {time.process_time() - began:.0f} s of CPU time", flush=True)


if __name__ == "__main__":
    main()
