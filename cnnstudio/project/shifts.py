"""A CNN against an MLP, on inputs that are shifted."""

from cnnstudio.data.sets import DataSet
from cnnstudio.learn.evaluation import accuracy_by_shift
from cnnstudio.project.curves import Curve
from cnnstudio.project.runs import RunLog


def shift_curves(cnn: RunLog, mlp: RunLog, data: DataSet) -> list[Curve]:
    """Each one's accuracy in per cent, on the samples that the MLP was scored on."""
    indices = mlp.predictions.indices if mlp.predictions else range(len(data))
    part = "test" if mlp.predictions and mlp.predictions.of_test else "validation"
    found = {run: accuracy_by_shift(run.network, data, indices) for run in (cnn, mlp)}
    return [Curve(run, shifts, 100 * shares, part) for run, (shifts, shares) in found.items()]
