"""How a network is trained. The window's form and the command's options are made from this."""

import math
from typing import Annotated, Literal

from cnnstudio.core.option_text import value_text
from cnnstudio.core.options import Options, Range

LEARNING_RATES = {"adam": 0.003, "sgd": 0.02}
UNEQUAL = 5
FOR_SOUNDS = ("gain", "background", "masks", "speed", "tone", "nothing")

_AUTO_STEPS = 3000
_AUTO_EPOCHS = (5, 300)


class Settings(Options):
    """How to train. The defaults need no tuning."""

    epochs: Annotated[
        int | None,
        Range(1, 1_000_000),
        "Passes over the training samples. Auto makes more of them for a small set, and stops "
        "early if it overfits.",
    ] = None
    batch_size: Annotated[int, Range(1, 1_000_000), "The most samples in one step."] = 32
    optimizer: Annotated[
        Literal["adam", "sgd"], "Adam sizes each weight's step; SGD follows the plain gradient."
    ] = "adam"
    learning_rate: Annotated[
        float | None,
        Range(0, 1e12),
        "The size of the first steps. "
        f"Auto is {LEARNING_RATES['adam']} for Adam and {LEARNING_RATES['sgd']} for SGD.",
    ] = None
    momentum: Annotated[
        float, Range(0, 0.999), "The share of the last step's direction that carries over."
    ] = 0.9
    weight_decay: Annotated[
        float, Range(0, 10, slider=(0, 0.1)), "Pulls kernels and matrices towards zero."
    ] = 0.0
    schedule: Annotated[
        Literal["cosine", "step", "constant"],
        "The learning rate falls smoothly to zero, drops tenfold at half and at three quarters "
        "of the run, or stays.",
    ] = "cosine"
    validation: Annotated[
        float, Range(0, 0.9), "The share of the samples that is held back to measure progress."
    ] = 0.1
    class_weights: Annotated[
        bool | None,
        "Count a rare class's samples for more, so that it is not ignored. Auto does so if one "
        f"class is {UNEQUAL} times the size of another.",
    ] = None
    patience: Annotated[
        int | None,
        Range(1, 1_000_000),
        "Early stopping: end after this many epochs without a lower validation loss, and keep the "
        "best epoch's weights. Without a number, only automatic epochs stop early.",
    ] = None
    seed: Annotated[int, Range(0), "The same seed gives the same result."] = 0
    reset: Annotated[
        bool, "Fit the network to the data and start from new weights. Frozen blocks keep theirs."
    ] = False
    fine_tune: Annotated[
        bool, "Transfer learning: freeze all but the last layer, and train that anew for the data."
    ] = False
    shift: Annotated[
        int | None,
        Range(0, 100_000, slider=(0, 8)),
        "Move each sample by up to this many cells. Auto moves only sounds, as far as they stay "
        "in view, and centred images such as handwriting, by 1.",
    ] = None
    flip: Annotated[bool, "Mirror half of the samples, left to right."] = False
    noise: Annotated[
        float,
        Range(0, 10, slider=(0, 0.5)),
        "The deviation of added noise, as a share of the sample's range.",
    ] = 0.0
    zoom: Annotated[
        float, Range(0, 0.9), "Make each image smaller or larger by up to this share."
    ] = 0.0
    rotation: Annotated[
        float, Range(0, 180, slider=(0, 45)), "Turn each image by up to this many degrees."
    ] = 0.0
    gain: Annotated[
        float | None, Range(0, 60), "Make each sound louder or quieter by up to this many dB."
    ] = None
    background: Annotated[
        float | None,
        Range(0, 10, slider=(0, 1)),
        "Add hiss, rumble or hum to most sounds, at up to this share of their level.",
    ] = None
    masks: Annotated[
        float | None,
        Range(0, 0.9),
        "Silence up to this share of a sound's time, and of its frequencies.",
    ] = None
    speed: Annotated[
        float | None,
        Range(0, 0.5),
        "Play each sound faster or slower by up to this share. Auto does not if pitch tells the "
        "classes apart.",
    ] = None
    tone: Annotated[
        float | None,
        Range(0, 40),
        "Raise or lower a sound's bass, middle and treble by up to this many dB.",
    ] = None
    nothing: Annotated[
        bool | None,
        "Teach a class for silence and noise, with made-up samples. Auto does so for sounds.",
    ] = None
    engine: Annotated[
        Literal["numpy", "torch"],
        "What computes the steps. torch is PyTorch, which uses a GPU if it finds one.",
    ] = "numpy"

    def unusual(self) -> dict[str, str]:
        """Those that are not the default, in words."""
        return {
            name: name.replace("_", " ") + ("" if value is True else f" {value_text(value)}")
            for name, value in self.option_values().items()
            if value != getattr(Settings, name)
        }

    def epochs_for(self, batches: int) -> int:
        fewest, most = _AUTO_EPOCHS
        return self.epochs or min(max(round(_AUTO_STEPS / batches), fewest), most)

    def rate_at(self, done: float) -> float:
        """The learning rate when this share of the run is done."""
        rate = LEARNING_RATES[self.optimizer] if self.learning_rate is None else self.learning_rate
        if self.schedule == "cosine":
            return rate * (1 + math.cos(math.pi * done)) / 2
        if self.schedule == "step":
            return rate * (1 if done < 0.5 else 0.1 if done < 0.75 else 0.01)
        return rate
