"""The check that a template builds what it is asked for."""

from cnnstudio.core.arrays import shape_text
from cnnstudio.core.errors import StudioError
from cnnstudio.core.input_spec import InputSpec
from cnnstudio.core.template import Brief, Template, built

_SHAPES = ((1, 28, 28), (3, 64, 48), (1, 5, 5), (1, 16), (6, 100), (1, 8000), (4,))


def check_template(template: Template | type[Template]) -> None:
    """Raise AssertionError if it fails on signals, pictures or vectors that it says it suits."""
    __tracebackhide__ = True
    made = template() if isinstance(template, type) else template
    for shape in _SHAPES:
        spec = InputSpec(shape=shape)
        is_sound = shape == (1, 8000)
        for brief in (Brief(spec, 3, is_sound=is_sound), Brief(spec, 2, "numbers", "", is_sound)):
            try:
                if made.suits(brief) and built(made, brief).task.link not in (brief.link, ""):
                    raise StudioError("Its network must not end in probabilities of another kind.")
            except Exception as error:
                place = f"[{brief.outputs} {brief.task} from {shape_text(shape)}]"
                raise AssertionError(f"{error} {place}") from error
