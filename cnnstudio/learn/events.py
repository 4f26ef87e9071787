"""What a training run reports."""

from dataclasses import dataclass, field, replace

from cnnstudio.core.arrays import Array
from cnnstudio.core.metrics import Metrics
from cnnstudio.core.network import Network
from cnnstudio.core.weights import Weights

BlockWeights = dict[int, dict[str, Array]]  # all weights of each block that training changes
# By block: the root mean square of its weights' gradients, and its update's size, ‖Δw‖ / ‖w‖.
Sizes = dict[int, tuple[float, float]]


@dataclass(frozen=True)
class Record:
    """One epoch's figures; None where one does not apply. The first epoch is 1."""

    epoch: int
    loss: float
    accuracy: float | None
    validation_loss: float | None
    validation_accuracy: float | None
    learning_rate: float
    seconds: float


@dataclass(frozen=True, eq=False)
class Predictions:
    """Classes, as the network numbers them, of the samples at `indices` in the data or test set."""

    indices: Array
    truth: Array
    predicted: Array
    of_test: bool

    @property
    def accuracy(self) -> float:
        return float((self.truth == self.predicted).mean())


@dataclass(frozen=True, eq=False)
class Started:
    network: Network  # as it will train
    epochs: int
    notes: tuple[str, ...]


@dataclass(frozen=True)
class Progress:
    epoch: float
    loss: float
    seconds_left: float
    sizes: Sizes = field(default_factory=dict)  # in the latest step


@dataclass(frozen=True, eq=False)
class Snapshot:
    weights: BlockWeights


@dataclass(frozen=True, eq=False)
class Epoch:
    record: Record
    weights: BlockWeights
    predictions: Predictions | None


@dataclass(frozen=True, eq=False)
class Finished:
    weights: BlockWeights  # empty if there is nothing to keep
    message: str
    validation: Metrics | None = None
    test: Metrics | None = None
    predictions: Predictions | None = None
    failed: bool = False
    best_epoch: int | None = None  # whose weights these are, unless they are simply the last


Event = Started | Progress | Snapshot | Epoch | Finished


def with_weights(network: Network, weights: BlockWeights) -> Network:
    """The network that a run started with, holding the weights that an event brought."""
    blocks = (
        replace(block, weights=Weights(weights[block.id])) if block.id in weights else block
        for block in network.blocks
    )
    return replace(network, blocks=tuple(blocks))
