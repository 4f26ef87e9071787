"""A network's exported module, alive on a device."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from cnnstudio.core.arrays import Array, sealed
from cnnstudio.core.errors import StudioError
from cnnstudio.core.layer import defines
from cnnstudio.core.network import Network
from cnnstudio.torch_code.module import ModuleCode


def best_device() -> torch.device:
    if torch.cuda.is_available():
        return torch.device("cuda")
    return torch.device("mps" if torch.backends.mps.is_available() else "cpu")


def device_text(device: torch.device) -> str:
    if device.type == "cuda":
        return f"{torch.cuda.get_device_name(device)} (CUDA)"
    return "this Mac's GPU (MPS)" if device.type == "mps" else "the CPU, as it finds no GPU"


@contextmanager
def in_plain_words() -> Iterator[None]:
    """Also a decorator. A failure then ends the run with its last epoch, as any other does."""
    try:
        yield
    except RuntimeError as error:
        cause = str(error).strip().partition("\n")[0].removesuffix(".")
        if "out of memory" in cause or "allocate memory" in cause:
            advice = "PyTorch has run out of memory. Use a smaller batch size."
            raise StudioError(advice) from None
        raise StudioError(f"PyTorch failed: {cause}.") from error


def array_of(tensor: Tensor) -> Array:
    """A copy, which later steps leave alone."""
    return sealed(tensor.detach().to("cpu", copy=True).numpy())


class TorchModule:
    """`tensors` has the weights, by the id of their block and their name in it."""

    def __init__(self, network: Network, threads: int) -> None:
        self._threads = max(min(threads, torch.get_num_threads()), 1)
        self.device, code = best_device(), ModuleCode(network)
        names: dict[str, Any] = {"torch": torch, "nn": nn, "F": nn.functional}
        exec(code.source, names)  # it holds numbers and our own identifiers, but no text of a file
        with torch.random.fork_rng([]):  # the caller's random numbers stay as they were
            self._model: nn.Module = names["Model"]()
        members = code.members
        self._model.load_state_dict(
            {key: torch.from_numpy(np.array(values)) for key, values in members.state.items()}
        )
        state = self._model.to(self.device, torch.float32).eval().state_dict(keep_vars=True)
        self.tensors: dict[tuple[int, str], Tensor] = {
            place: state[key] for key, place in members.places.items()
        }
        self._random: torch.Generator | None = None
        for name, block_id in members.modal.items():
            block, layer = network.block(block_id), self._model.get_submodule(name)
            if block.frozen or not defines(block.layer, "training"):
                continue
            if isinstance(layer, nn.Dropout):
                layer.register_forward_hook(self._drop)
            else:
                layer.register_forward_pre_hook(self._choose_statistics)

    def tensor_of(self, values: Array) -> Tensor:
        return torch.from_numpy(np.array(values, np.float32, order="C")).to(self.device)

    def generator(self, seed: int, stream: int) -> torch.Generator:
        state = np.random.SeedSequence([seed, stream]).generate_state(1)
        return torch.Generator(self.device).manual_seed(int(state[0]))

    def __call__(self, batch: Array, random: torch.Generator | None = None) -> Tensor:
        """With `random`, as in training."""
        if torch.get_num_threads() != self._threads:  # the limit on NumPy's threads reaches these
            torch.set_num_threads(self._threads)
        self._random = random
        output: Tensor = self._model(self.tensor_of(batch))
        return output

    def _drop(self, layer: Any, _: object, x: Tensor) -> Tensor:
        """nn.Dropout itself can only draw from the generator that the whole process shares."""
        if self._random is None:
            return x
        kept = torch.empty_like(x).bernoulli_(1 - layer.p, generator=self._random)
        return x * kept.div_(1 - layer.p or 1)

    def _choose_statistics(self, layer: nn.Module, inputs: tuple[Tensor, ...]) -> None:
        """One value a channel has no spread, so batch norm's stored statistics serve."""
        layer.training = self._random is not None and inputs[0].numel() > inputs[0].shape[1]
