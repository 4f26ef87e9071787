"""What the status line says of the card or the cell under the pointer."""

from cnnstudio.core.arrays import cell_name
from cnnstudio.core.axis import place_on
from cnnstudio.core.block import INPUT
from cnnstudio.core.network import Network
from cnnstudio.gui.canvas.diagram import Diagram
from cnnstudio.gui.canvas.header import Part
from cnnstudio.gui.drawing.answer import Answer
from cnnstudio.gui.drawing.figures import Picture
from cnnstudio.gui.drawing.tiling import is_within
from cnnstudio.gui.focus import Focus, Place
from cnnstudio.insight.field import field_text


def part_text(network: Network, part: Part) -> str:
    name = part.group.name if part.group else network.name_of(part.ids[-1])
    if part.kind == "port":
        return "Drag onto a later block to wire an arc, or into a gap to add there."
    if part.kind == "fold":
        return f"Fold or unfold {name}."
    if part.ids == (INPUT,):
        return "Input: click for its size and preparation, or double-click for its numbers."
    return f"{name}: click to choose it for Options, double-click for a close-up, or drag it."


def place_text(diagram: Diagram, focus: Focus, place: Place) -> str:
    """The cell's number, named for what it is, and how much of the input it sees."""
    figure, cell = diagram.figure(place.block), place.cell
    if figure is None or not is_within(cell, figure.values.shape):
        return ""
    is_colour = isinstance(figure, Picture) and len(figure.values) == 3
    values = figure.values[:, cell[1], cell[2]] if is_colour else [figure.values[cell]]
    found = diagram.showing.gradients
    is_gradient = found and place.block in found.outputs and place.block != INPUT
    is_gradient = is_gradient and not isinstance(figure, Answer)
    where = f"{diagram.network.name_of(place.block)}, {cell_name(cell).split(', ', is_colour)[-1]}"
    where += place_on(diagram.network.steps[place.block].axes, cell)
    numbers = ", ".join(f"{value:.5g}" for value in values).replace("-", "−")
    text = f"{where}: {'gradient' if is_gradient else 'value'} {numbers}."
    if figure.grid:
        integers = ", ".join(figure.written(float(value)) for value in values)
        text = f"{where}: integer {integers}, for {numbers}."
    if place.block == INPUT:
        return text
    mask = focus.field.get(INPUT) if focus.place == place else None
    if mask is not None and mask.shape == diagram.network.input.shape:
        text += f" It sees {field_text(diagram.network, mask)}."
    return f"{text} Double-click for a close-up."
