"""What computes a run's steps: NumPy, or PyTorch where it is installed. The loop is the same."""

from __future__ import annotations

import os
from importlib.util import find_spec
from typing import TYPE_CHECKING

from cnnstudio.core.errors import StudioError, describe
from cnnstudio.core.layer import defines
from cnnstudio.core.network import Network
from cnnstudio.learn.settings import Settings

if TYPE_CHECKING:
    from cnnstudio.learn.frozen_front import FrozenFront
    from cnnstudio.learn.learner import Learner
    from cnnstudio.learn.torch_engine import TorchLearner

_INSTEAD = "choose numpy as the engine"


def has_torch() -> bool:
    """Found without importing it, which takes seconds. A folder named torch is not PyTorch."""
    return bool((spec := find_spec("torch")) and spec.origin)


def check_installed(settings: Settings) -> None:
    if settings.engine == "torch" and not has_torch():
        raise StudioError(
            "This engine needs PyTorch, which is not installed beside CNN Studio. "
            f"Install it as pytorch.org says for your GPU, or {_INSTEAD}."
        )


def check_engine(network: Network, settings: Settings) -> None:
    """Whether the engine can train this network. PyTorch is not imported to find out."""
    check_installed(settings)
    if settings.engine != "torch":
        return
    from cnnstudio.torch_code.module import ModuleCode

    network.check()
    network = network.cut_after(network.task.source)
    try:
        members = ModuleCode(network).members
    except StudioError as error:
        raise StudioError(f"{error} To train it, {_INSTEAD}.") from None
    exported = members.recording.outputs.keys() - members.modal.values()
    for block in network.blocks:
        if block.id in exported and not block.frozen and defines(block.layer, "training"):
            raise StudioError(
                f"{block.name} works differently while it trains, and its export does not say "
                f"how. Freeze it, or {_INSTEAD}."
            )


def engine_for(
    network: Network, settings: Settings
) -> tuple[type[FrozenFront], type[Learner | TorchLearner]]:
    """The classes that compute the frozen blocks at the front, and that train the others."""
    check_engine(network, settings)
    if settings.engine == "numpy":
        from cnnstudio.learn.frozen_front import FrozenFront
        from cnnstudio.learn.learner import Learner

        return FrozenFront, Learner
    # PyTorch reads this as it loads. An operator that MPS lacks then runs on the CPU.
    os.environ.setdefault("PYTORCH_ENABLE_MPS_FALLBACK", "1")
    try:
        from cnnstudio.learn.torch_engine import TorchFront, TorchLearner
    except (ImportError, OSError) as error:
        raise StudioError(
            f"PyTorch does not load ({' '.join(describe(error).split())}). "
            f"Install it again, or {_INSTEAD}."
        ) from None
    return TorchFront, TorchLearner
