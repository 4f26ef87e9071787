"""The check that a template builds what it is asked for."""

import numpy as np

from cnnstudio.core.arrays import shape_text
from cnnstudio.core.errors import ShapeError, StudioError
from cnnstudio.core.group_template import GroupTemplate, built_group
from cnnstudio.core.input_spec import InputSpec
from cnnstudio.core.template import Brief, Template, built

_SHAPES = ((1, 28, 28), (3, 64, 48), (1, 5, 5), (1, 16), (6, 100), (1, 8000), (4,))
_INNER_SHAPES = ((16, 14, 14), (7, 3, 3), (32, 50))  # as they arrive within a network


def check_template(template: Template | GroupTemplate | type[Template | GroupTemplate]) -> None:
    """Raise AssertionError if it fails on signals, pictures or vectors that it says it suits."""
    __tracebackhide__ = True
    made = template() if isinstance(template, type) else template
    if isinstance(made, GroupTemplate):
        _check_group(made)
    else:
        _check_network(made)


def _check_group(made: GroupTemplate) -> None:
    __tracebackhide__ = True
    refusals, shapes = [], (*_SHAPES, *_INNER_SHAPES)
    for shape in shapes:
        try:
            built_group(made, shape)(np.ones(shape, np.float32))
        except ShapeError as error:
            refusals.append(error)
        except Exception as error:
            raise AssertionError(f"{error} [for {shape_text(shape)}]") from error
    if len(refusals) == len(shapes):
        raise AssertionError(f"It refuses every shape that was tried: {refusals[0]}")


def _check_network(made: Template) -> None:
    __tracebackhide__ = True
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
