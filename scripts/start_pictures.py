"""Draw the start page's pictures: each network's input beside some of its real maps."""

import math
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from cnnstudio import Array, Network, load
from cnnstudio.data.bundled import samples_for
from cnnstudio.data.perturb import noisy
from cnnstudio.data.prepare import prepare
from cnnstudio.gui.start_page import PICTURE
from cnnstudio.gui.theme import DARK, LIGHT, SERIES, Theme

ASSETS = Path(__file__).resolve().parents[1] / "assets" / "cnnstudio_assets"
FINE = 3  # drawn this many times too large, which smooths the lines
WIDTH, HEIGHT = FINE * PICTURE.width(), FINE * PICTURE.height()
SIDE, GAP = FINE * 194, FINE * 5

# Which of its samples each network is given, the place of the block shown, and how many maps.
SHOWN = {
    "mobilenet": (1, 1, 9),
    "resnet18": (0, 3, 9),
    "blackboard": (0, 1, 1),
    "edges": (2, 1, 4),
    "spikes": (1, 1, 2),
    "moved-spikes": (2, 1, 2),
    "stacking": (0, -1, 1),
    "pooling": (0, 1, 1),
    "tiny-digits": (3, 1, 4),
    "lenet": (7, 1, 4),
    "classic": (5, 4, 9),
    "tiny-resnet": (8, -4, 16),
    "denoiser": (2, -1, 1),
    "keywords": (7, 1, 1),
    "fcn": (0, 3, 2),
}


def picture(name: str, network: Network, theme: Theme) -> Image.Image:
    which, place, count = SHOWN[name]
    x = prepare(samples_for(network)[which], network.input)
    if name == "denoiser":
        x = noisy(x[None], 0.3, np.random.default_rng(0))[0]
    maps = network.trace(x).outputs[network.ids[place]][0]
    maps = maps[np.sort(np.argsort(-maps.reshape(len(maps), -1).std(1))[:count])]
    page = Image.new("RGB", (WIDTH, HEIGHT), theme.canvas.name())
    if x.ndim == 2 and maps.ndim == 3:  # a sound above its spectrogram
        draw_signal(page, x[0], 0, 3, theme)
        below = tile(maps[0], WIDTH, theme).resize(
            (WIDTH, HEIGHT - HEIGHT // 3), Image.Resampling.NEAREST
        )
        page.paste(below, (0, HEIGHT // 3))
    elif x.ndim == 2:
        for row, values in enumerate([x[0], *maps]):
            draw_signal(page, values, row, 1 + len(maps), theme)
    else:
        top, across = (HEIGHT - SIDE) // 2, math.isqrt(len(maps))
        is_picture = name != "blackboard"
        page.paste(photo(x, SIDE) if is_picture else tile(x[0], SIDE, theme), (0, top))
        step = (SIDE + GAP) // across
        for i, values in enumerate(maps):
            is_output = name == "denoiser"
            shown = photo(values[None], SIDE) if is_output else tile(values, step - GAP, theme)
            page.paste(shown, (WIDTH - SIDE + i % across * step, top + i // across * step))
    return page.reduce(FINE)


def photo(values: Array, side: int) -> Image.Image:
    pixels = np.rint(values.clip(0, 1) * 255).astype(np.uint8)
    image = Image.fromarray(pixels[0] if len(pixels) == 1 else pixels.transpose(1, 2, 0))
    return image.resize((side, side), Image.Resampling.NEAREST)


def tile(values: Array, side: int, theme: Theme) -> Image.Image:
    """A map with its own contrast, and with its numbers if there are few."""
    is_small = len(values) <= 4
    limit = np.abs(values).max() * 1.6 if is_small else np.percentile(np.abs(values), 99)
    pixels = theme.colours(values, float(limit) or 1)[..., None].view(np.uint8)
    image = Image.fromarray(pixels[..., :3].copy()).resize((side, side), Image.Resampling.NEAREST)
    pen, cell = ImageDraw.Draw(image), side / len(values)
    if is_small and values.size > 1 and np.array_equal(values, np.rint(values)):
        font = ImageFont.truetype(ASSETS / "fonts" / "Inter-SemiBold.ttf", 30 * FINE)
        for (row, column), value in np.ndenumerate(values):
            middle = (column + 0.5) * cell, (row + 0.5) * cell
            pen.text(middle, f"{value:g}".replace("-", "−"), theme.ink.name(), font, "mm")
    pen.rectangle((0, 0, side - 1, side - 1), outline=theme.line.name(), width=2 * FINE)
    return image


def draw_signal(page: Image.Image, values: Array, row: int, rows: int, theme: Theme) -> None:
    """Bars if it is short, and otherwise a line."""
    pen, room = ImageDraw.Draw(page), HEIGHT / rows
    colour = (theme.ink.name(), theme.accent.name(), SERIES[1])[row]
    low, high = min(values.min(), 0), max(values.max(), 0)
    heights = room * (row + 0.9 - 0.8 * (np.append(values, 0) - low) / (high - low or 1))
    *tops, zero = heights.tolist()
    cell = WIDTH / len(values)
    pen.line((0, zero, WIDTH, zero), theme.edge.name(), FINE)
    if len(values) > 32:
        points = [((i + 0.5) * cell, y) for i, y in enumerate(tops)]
        pen.line(points, colour, (3 if cell >= 1 else 1) * FINE, "curve")
        return
    for i, y in enumerate(tops):
        pen.rectangle(((i + 0.14) * cell, min(y, zero), (i + 0.86) * cell, max(y, zero)), colour)


def main() -> None:
    (ASSETS / "start").mkdir(exist_ok=True)
    for name in SHOWN:
        network = load(name)
        for look, theme in (("light", LIGHT), ("dark", DARK)):
            few = picture(name, network, theme).quantize(256, Image.Quantize.MAXCOVERAGE)
            few.save(ASSETS / "start" / f"{name}-{look}.png", optimize=True)


if __name__ == "__main__":
    main()
