"""Shape checks that several layers share, each with its one-click fix."""

import math

from cnnstudio import Fix, Layer, Shape, ShapeError, Window, shape_text

_PER_AXIS_OPTIONS = ("kernel", "size", "stride", "dilation", "padding", "factor")


def require_map(layer: Layer, shape: Shape) -> None:
    """The input has positions, and the layer's per-axis options are for as many axes."""
    rank = len(shape) - 1
    if rank == 0:
        raise ShapeError(
            f"{type(layer).__name__} needs a signal or an image, but gets a flat list of "
            f"{shape[0]} numbers. Move it before the block that flattens."
        )
    misfits = {
        name: value
        for name, value in vars(layer).items()
        if type(value) is tuple and name in _PER_AXIS_OPTIONS and len(value) != rank
    }
    if misfits:
        refitted = {name: value[-1:] * rank for name, value in misfits.items() if value}
        fix = Fix(f"Set it for {rank}D", replace=layer.with_options(**refitted))
        name, value = next(iter(misfits.items()))
        raise ShapeError(
            f"The {name} is set for {len(value)}D, but the input is {rank}D.",
            fix if refitted else None,
        )


def require_groups(layer: Layer, groups: int, shape: Shape, filters: int = 0) -> None:
    """The groups divide the channels, and the filters if the layer has some."""
    if (fitting := math.gcd(groups, shape[0], filters)) != groups:
        both = f"both the {shape[0]} input channel(s) and the {filters} filter(s)"
        raise ShapeError(
            f"{groups} groups must divide {both if filters else f'the {shape[0]} channel(s)'}.",
            Fix(f"Set groups to {fitting}", replace=layer.with_options(groups=fitting)),
        )


def slide(layer: Layer, window: Window, shape: Shape, option: str) -> Shape:
    """The output's space. Where the window is too large, offers to shrink `option`."""
    space = shape[1:]
    try:
        return window.output(space)
    except ShapeError as error:
        room = zip(window.size, window.padded(space), window.dilation, strict=True)
        size = tuple(min(k, (n - 1) // d + 1) for k, n, d in room)
        smaller = layer.with_options(**{option: size[0] if len(set(size)) == 1 else size})
        fix = Fix(f"Shrink the {option} to {shape_text(size)}", replace=smaller)
        raise ShapeError(str(error), fix) from None
