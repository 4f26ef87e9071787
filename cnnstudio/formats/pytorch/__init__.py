"""A network as a PyTorch module that can be read, changed and trained. Needs no PyTorch here."""

import math
import sys
import zipfile
from importlib.resources import files
from string import Template
from typing import IO

from cnnstudio.core.errors import StudioError
from cnnstudio.core.network import Network
from cnnstudio.core.recorder import preparation
from cnnstudio.core.task import Task
from cnnstudio.data.arrays import npy_bytes
from cnnstudio.learn.settings import LEARNING_RATES
from cnnstudio.torch_code.module import ModuleCode

_SQUARED_ERROR = "return F.mse_loss(model(x).flatten(1), y.float().reshape(len(y), -1))"
_SCORES = "scores = model(x, logits=True)"
_FROM_PROBABILITIES = {"softmax": ".clamp(min=1e-30).log()", "sigmoid": ".logit(1e-7)"}
_CROSS_ENTROPY = ["return F.cross_entropy(scores, y)"]
_BINARY = [
    "yes = y[:, None] if scores.shape[1] == 1 else F.one_hot(y, scores.shape[1])",
    'return F.binary_cross_entropy_with_logits(scores, yes.float(), reduction="sum") / len(y)',
]
_MASKS = [
    "# y holds each cell's class, counted from 0 as in CLASSES.",
    "return F.cross_entropy(scores, y.long().reshape(scores[:, 0].shape))",
]
_BINARY_MASKS = [
    "return F.binary_cross_entropy_with_logits(scores, (y > 0).float().view_as(scores))"
]
_SIGMOID_MASKS = [
    "yes = F.one_hot(y.long().reshape(scores[:, 0].shape), scores.shape[1]).movedim(-1, 1)",
    "return F.binary_cross_entropy_with_logits(scores, yes.float()) * scores.shape[1]",
]


class Script:
    def __init__(self, network: Network, stem: str) -> None:
        if stem in sys.stdlib_module_names or stem in ("torch", "numpy"):
            raise StudioError(
                f"{stem}.py would hide Python's own {stem} from the scripts beside it. "
                "Choose another name."
            )
        self._network = network
        self._code = ModuleCode(network, _as_classifier(network).source)

    def text(self, weights_name: str, mark: str) -> str:
        network = self._network
        template = (files(__package__) / "script.txt").read_text(encoding="utf-8")
        settings = preparation(network).items()
        return Template(template).substitute(
            mark=mark,
            weights=repr(weights_name),
            preparation="".join(f"    {name!r}: {value!r},\n" for name, value in settings),
            classes=_listed(network.classes),
            labels=_listed(network.labels),
            model=self._code.source,
            task=repr(network.predicts),
            loss="\n    ".join(_loss_lines(network)),
            rate=LEARNING_RATES["adam"],
        )

    def write_weights(self, file: IO[bytes], mark: str) -> None:
        """The state dict as a .npz file, with the same bytes every time."""
        with zipfile.ZipFile(file, "w") as archive:
            # The mark must lie near the start: in a member's spare field, or else in the comment.
            archive.comment = mark.encode()
            for key, array in self._code.members.state.items():
                member = zipfile.ZipInfo(f"{key}.npy")
                member.extra = b"CS" + len(mark).to_bytes(2, "little") + archive.comment
                archive.writestr(member, npy_bytes(array))


def _as_classifier(network: Network) -> Task:
    """Where nothing says what the output means, the script's data decides."""
    return network.with_task(network.predicts or "classes").task


def _loss_lines(network: Network) -> list[str]:
    """`Task.loss`, in PyTorch."""
    task = _as_classifier(network)
    scores = _SCORES + ".flatten(1)" * (not task.mask_classes)
    scores += _FROM_PROBABILITIES[task.link] if task.is_on_probabilities else ""
    if task.mask_classes:
        several = _SIGMOID_MASKS if task.link == "sigmoid" else _MASKS
        return [scores, *(several if task.channels > 1 else _BINARY_MASKS)]
    if network.predicts and task.kind != "classes":
        return [_SQUARED_ERROR]
    lines = _BINARY if task.is_binary(math.prod(network.output_shape or ())) else _CROSS_ENTROPY
    open_ended = [] if network.predicts else ["if y.is_floating_point():", f"    {_SQUARED_ERROR}"]
    return [*open_ended, scores, *lines]


def _listed(names: tuple[str, ...]) -> str:
    line = repr(list(names))
    return line if len(line) < 90 else "[\n" + "".join(f"    {name!r},\n" for name in names) + "]"
