"""How the maps are looked at, apart from the network and its input."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

from cnnstudio.core.arrays import Array
from cnnstudio.core.groups import GroupPath
from cnnstudio.gui.canvas.gauges import Gauge
from cnnstudio.gui.drawing.marks import Marks
from cnnstudio.learn.one_sample import Gradients


@dataclass(frozen=True)
class Links:
    """What feeds a map or a unit: for each block that it reads, a strength by channel."""

    block: int
    cell: tuple[int, ...]
    strengths: Mapping[int, Array]


@dataclass
class Showing:
    """An exported figure copies the window's settings."""

    folded: Collection[GroupPath] = ()
    marks: Mapping[int, Marks] = field(default_factory=dict)
    links: Links | None = None
    is_backward: bool = False
    gradients: Gradients | None = None  # shown in place of the outputs, if it is backward
    gauges: Mapping[int, Gauge] = field(default_factory=dict)
    shares_scale: bool = False
    integers: bool = False  # of an int8 network, in place of the values that they stand for
    is_blank: bool = False  # nothing has been drawn yet, so there is no answer
