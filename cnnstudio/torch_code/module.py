"""The class `Model`, whose source the export writes and the PyTorch engine runs."""

from cnnstudio.core.network import Network
from cnnstudio.core.recorder import record
from cnnstudio.torch_code.forward import forward_lines
from cnnstudio.torch_code.members import Members

_MODEL = '''class Model(nn.Module):
    def __init__(self):
        super().__init__()
{members}
    def forward(self, x, logits=False):
        """With `logits`, stop before a last Softmax or Sigmoid, as the loss needs."""
{forward}'''
_FROZEN = '''
    def train(self, mode=True):
        """Frozen blocks work as they do after training: batch norm keeps its statistics."""
        super().train(mode)
        for frozen in [{}]:
            frozen.eval()
        return self
'''


class ModuleCode:
    """`source` needs the names `torch`, `nn` and `F`. `members` has the weights to load into it."""

    def __init__(self, network: Network, logits_block: int | None = None) -> None:
        self.members = members = Members(record(network, "PyTorch"))
        forward = forward_lines(members, network.ids[-1] if logits_block is None else logits_block)
        self.source = _MODEL.format(members=_body(members.lines), forward=_body(forward))
        if resting := [name for name, i in members.modal.items() if network.block(i).frozen]:
            self.source += _FROZEN.format(", ".join(f"self.{name}" for name in resting))


def _body(lines: list[str]) -> str:
    return "".join(f"        {line}\n" for line in lines)
