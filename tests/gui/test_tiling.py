import numpy as np
import pytest
from PySide6.QtCore import QRectF

from cnnstudio.gui import theme
from cnnstudio.gui.drawing.text import number, parse_number
from cnnstudio.gui.drawing.tiling import Tiling, thinned, tile_of


@pytest.mark.parametrize("seed", range(30))
def test_each_cell_is_found_where_it_is_drawn(seed):
    rng = np.random.default_rng(seed)
    shape = tuple(rng.integers(1, 9, rng.integers(1, 4)).tolist())
    if seed % 2:
        tiling = Tiling.within(shape, QRectF(5, 7, 90, 300))
        assert QRectF(4.99, 6.99, 90.02, 300.02).contains(tiling.rect)
    else:
        size, across = tuple(rng.uniform(8, 30, 2)), int(rng.integers(1, 4))
        tiling = Tiling.in_rows(shape, tile_of(shape), shape[0], across, size, 33.3)
    numbers = np.arange(1, np.prod(shape) + 1, dtype=np.uint32).reshape(shape)
    area, image = tiling.arrange(tiling.pick(numbers))
    for cell in np.ndindex(shape):
        middle = tiling.cell_rect(cell).center()
        assert tiling.cell_at(middle) == cell
        local = middle - area.topLeft()
        place = local.y() / area.height() * len(image), local.x() / area.width() * image.shape[1]
        assert image[int(place[0]), int(place[1])] == numbers[cell]


def test_a_long_signal_keeps_its_spikes_when_thinned():
    signal = np.zeros((1, 1, 10_000), np.float32)
    signal[0, 0, [17, 9_001]] = 3, -5
    assert set(thinned(signal, (1, 128)).ravel()) == {0, 3, -5}


@pytest.mark.parametrize("colours", [theme.LIGHT, theme.DARK])
def test_a_number_can_be_read_on_every_colour(colours):
    def luminance(colour):
        planes = np.array(colour.getRgbF()[:3])
        linear = np.where(planes <= 0.04045, planes / 12.92, ((planes + 0.055) / 1.055) ** 2.4)
        return linear @ [0.2126, 0.7152, 0.0722] + 0.05

    for pixel in colours.colours(np.linspace(-1, 1, 255, dtype=np.float32), 1).tolist():
        pair = luminance(theme.colour_of(pixel)), luminance(theme.ink_on(pixel))
        assert max(pair) / min(pair) > 4.2


def test_short_numbers_keep_their_sign_and_size():
    values = np.random.default_rng(0).normal(size=300) * np.logspace(-9, 9, 300)
    for value in values.tolist():
        assert len(number(value)) <= 6
        assert parse_number(number(value)) == pytest.approx(value, rel=0.51)
