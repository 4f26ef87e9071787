"""Training in the caller's own process: `cnnstudio.train`."""

import os
import warnings
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from numpy.typing import ArrayLike

from cnnstudio.core.errors import StudioError
from cnnstudio.core.metrics import Metrics
from cnnstudio.core.network import Network
from cnnstudio.data.sets import DataSet, Hints, Reader, found_test, read_test
from cnnstudio.learn.engines import check_installed
from cnnstudio.learn.events import BlockWeights, Epoch, Event, Finished, Record, with_weights
from cnnstudio.learn.loop import Training
from cnnstudio.learn.settings import Settings
from cnnstudio.learn.tuning import set_for_training
from cnnstudio.learn.workers import CORES, workers_released

Data = DataSet | str | os.PathLike[str] | tuple[ArrayLike, ArrayLike]
Listener = Callable[[Event], object]


@dataclass(frozen=True)
class Result:
    network: Network
    history: list[Record]
    validation: Metrics | None
    test: Metrics | None
    message: str
    notes: tuple[str, ...]
    failed: bool
    interrupted: bool

    @property
    def test_accuracy(self) -> float | None:
        return self.test.accuracy if self.test else None

    @property
    def test_loss(self) -> float | None:
        return self.test.loss if self.test else None


def train(
    network: Network,
    data: Data,
    *,
    test: Data | None = None,
    on_event: Listener | None = None,
    **settings: Any,
) -> Result:
    """Trains a network on a data set, a bundled set's name, a file or folder, or `(x, y)`.

    The keywords are training settings, such as `epochs`, `reset` and `fine_tune`. The result has
    the trained `network`, the `history` with an entry an epoch, and the `validation` and `test`
    metrics. `on_event` is called as the run goes on. A run that diverges, fails or is ended by
    Ctrl-C warns, and gives its completed epochs.
    """
    chosen = Settings.from_options(settings)
    check_installed(chosen)  # before the data is read
    hints = Hints.of(network, is_reset=chosen.reset or chosen.fine_tune)
    samples = data if isinstance(data, DataSet) else Reader(data).read(hints=hints)
    tested = test if test is None or isinstance(test, DataSet) else read_test(test, samples)
    if test is None and isinstance(data, str | os.PathLike):
        tested = found_test(Path(data), samples)[1]
    result = train_with(network, samples, chosen, tested, on_event)
    if result.failed or result.interrupted:
        warnings.warn(result.message, RuntimeWarning, stacklevel=2)
    return result


def train_with(
    network: Network,
    data: DataSet,
    settings: Settings,
    test: DataSet | None,
    on_event: Listener | None,
) -> Result:
    """A run that ends before it has completed an epoch raises, as it has nothing to give."""
    tell = on_event or (lambda _: None)
    history: list[Record] = []
    weights: BlockWeights = {}
    with set_for_training():
        training = Training(network, data, settings, test, CORES)
        tell(training.started)
        with suppress(KeyboardInterrupt), workers_released():
            while not training.finished:
                events = training.advance()
                for event in events:
                    if isinstance(event, Epoch):
                        weights = event.weights
                        history.append(event.record)
                for event in events:
                    tell(event)
    message = f"Interrupted. The weights of epoch {len(history)} are kept."
    end = training.finished or Finished(weights, message)
    if not history:
        raise StudioError(end.message) if training.finished else KeyboardInterrupt
    return Result(
        with_weights(training.started.network, end.weights),
        history,
        end.validation,
        end.test,
        end.message,
        training.started.notes,
        end.failed,
        training.finished is None,
    )
