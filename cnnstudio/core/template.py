"""A recipe for a network, which a plugin offers beside its layers."""

from dataclasses import dataclass
from typing import ClassVar, Literal, get_args

from cnnstudio.core.arrays import Shape, shape_text
from cnnstudio.core.errors import PLUGIN_FAILURES, StudioError, explain
from cnnstudio.core.input_spec import InputSpec
from cnnstudio.core.network import Network
from cnnstudio.core.options import Options
from cnnstudio.core.task import Kind, Link

Role = Literal["starter", "baseline"]


@dataclass(frozen=True)
class Brief:
    """What a template is asked to build a network for."""

    input: InputSpec
    outputs: int
    task: Kind = "classes"
    link: Link = "softmax"  # what should turn the scores into probabilities
    is_sound: bool = False
    shape: Shape = ()  # of the output, if it is maps; `outputs` is then their channels
    is_copy: bool = False  # the target is just the input, so a skip arc would have nothing to learn
    width: float = 1  # the share of its usual channels, which is less where a budget is tight

    def narrowed(self, channels: int) -> int:
        """The share `width` of this many channels, and at least one."""
        return max(1, round(channels * self.width))


class Template(Options):
    """Builds an untrained network. Its fields are its options, as a layer's are."""

    name: ClassVar[str] = ""
    role: ClassVar[Role] = "starter"

    def __init_subclass__(cls, name: str = "", role: Role | None = None) -> None:
        if role not in (None, *get_args(Role)):
            raise TypeError(f"A template's role is one of {get_args(Role)}, not {role!r}.")
        cls.name, cls.role = name or cls.__name__, role or cls.role
        super().__init_subclass__()

    def suits(self, brief: Brief, /) -> bool:
        """Whether it is offered for this brief."""
        return not brief.shape

    def build(self, brief: Brief, /) -> Network:
        """An untrained network that takes `brief.input` and gives `brief.outputs` numbers."""
        raise NotImplementedError(f"{type(self).__name__} has no build method.")


def is_offered(template: Template, brief: Brief) -> bool:
    try:
        return bool(template.suits(brief))
    except PLUGIN_FAILURES:
        return False  # one plugin's fault must not hide the others' templates


def built(template: Template, brief: Brief) -> Network:
    """The template's network, held to the brief."""
    try:
        network = template.build(brief)
        if not isinstance(network, Network):
            raise StudioError("Its build method must return a Network.")
        network.check()
        if network.output_shape != (shape := brief.shape or (brief.outputs,)):
            raise StudioError(f"Its network does not give {shape_text(shape)} output(s).")
    except PLUGIN_FAILURES as error:
        raise StudioError(f"The template {template.name} failed. {explain(error)}") from error
    return network.with_task(brief.task)
