"""What a column's card says."""

from dataclasses import dataclass
from functools import cached_property

from cnnstudio.core.arrays import compact, shape_text
from cnnstudio.core.block import INPUT
from cnnstudio.core.captions import caption_of, group_caption
from cnnstudio.core.groups import Group
from cnnstudio.core.network import Network
from cnnstudio.gui.drawing.text import text_width
from cnnstudio.insight.ablation import unmuted

NAME_SIZE, SHAPE_SIZE, SMALL_SIZE = 12.5, 11.5, 10.5
FOLD_BUTTON = 15

_NARROWEST, _WIDEST = 42, 132


@dataclass(frozen=True)
class Card:
    name: str
    category: str
    caption: str
    shape: str
    parameters: str
    is_group: bool = False
    has_note: bool = False

    @classmethod
    def of(cls, network: Network, ids: tuple[int, ...], group: Group | None) -> "Card":
        """For one block, or for a folded group."""
        last, shape = ids[-1], network.steps[ids[-1]].shape
        learning = [i for i in ids if network.steps[i].parameters]
        count = sum(network.steps[i].parameters for i in learning)
        unit = "frozen" if all(network.block(i).frozen for i in learning) else "params"
        parameters = f"{f'{count:,}' if count < 100_000 else compact(count)} {unit}"
        return cls(
            group.name if group else network.name_of(last),
            "Input" if last == INPUT else network.block((learning or ids)[0]).layer.category,
            group_caption(network, group)
            if group
            else caption_of(network, last) or _kind(network, last),
            shape_text(shape) if shape else "?",
            parameters if count else "",
            group is not None,
            any(map(network.note_of, ids)),
        )

    @cached_property
    def widths(self) -> tuple[float, float]:
        """The least that it can be read in, and enough for all that it says."""
        lines = (
            text_width(self.name, NAME_SIZE, True) + FOLD_BUTTON * self.is_group,
            text_width(self.shape, SHAPE_SIZE),
            text_width(self.parameters, SMALL_SIZE),
            text_width(self.caption.partition(", ")[0], SMALL_SIZE),
        )
        least = min(max(0.9 * max(lines) + 6, _NARROWEST), _WIDEST)
        whole = max(*lines, text_width(self.caption, SMALL_SIZE)) + 14
        return least, min(max(whole, 66), _WIDEST + 40)

    def caption_within(self, width: float) -> str:
        parts = self.caption.split(", ")
        while len(parts) > 1 and 0.85 * text_width(", ".join(parts), SMALL_SIZE) > width:
            parts.pop()
        is_cut = len(parts) <= self.caption.count(", ")
        return ", ".join(parts) + "…" * is_cut


def _kind(network: Network, block_id: int) -> str:
    """What a block is, where a name such as layer1.act2 does not say."""
    kind = "" if block_id == INPUT else type(unmuted(network.block(block_id).layer)[0]).__name__
    return "" if kind.casefold() in network.name_of(block_id).casefold() else kind
