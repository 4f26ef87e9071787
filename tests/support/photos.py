"""Made-up phone photos of handwritten digits."""

import io

import numpy as np
from PIL import Image, ImageDraw, ImageFilter, ImageFont

from cnnstudio.data.images import read_picture

SIDE = 280
SCENES = [
    "plain",
    "shadow",
    "pencil",
    "small",
    "ruled",
    "squared",
    "specks",
    "table",
    "chalk",
    "all",
]
# Each digit's strokes as points "xy" on a grid of ten by ten.
STROKES = [
    "40 21 14 17 39 59 77 74 61 40",
    "50 49",
    "12 31 50 71 73 46 19 89",
    "11 40 71 63 34 65 77 59 29 18",
    "30 15 85, 61 69",
    "20 24 54 76 68 49 18, 20 80",
    "60 32 15 18 39 68 76 55 26",
    "10 80 54 39",
    "40 21 23 66 68 49 28 26 63 61 40",
    "72 50 21 13 35 64 72 69",
]


def from_mnist(pixels, thinning=0):
    image = Image.fromarray(pixels).resize((SIDE, SIDE), Image.Resampling.BICUBIC)
    return image.point(lambda v: 255 * (v > 110 + thinning))


def from_strokes(digit, rng, width=5):
    image = Image.new("L", (SIDE, SIDE))
    for stroke in STROKES[digit].split(","):
        points = np.array([[int(x), int(y)] for x, y in stroke.split()]) * (17, 22) + (60, 40)
        points = points + rng.normal(0, 3, points.shape)
        ImageDraw.Draw(image).line(points.ravel().tolist(), 255, width, "curve")
    return image.rotate(rng.uniform(-10, 6), Image.Resampling.BILINEAR)


def from_font(digit, path=None):
    font = ImageFont.truetype(path, 240) if path else ImageFont.load_default(240)
    image = Image.new("L", (SIDE, SIDE))
    ImageDraw.Draw(image).text((SIDE / 2, SIDE / 2), str(digit), 255, font, "mm")
    return image


def photo(mark, scene, rng):
    """A white-on-black mark, or None, as ink in a JPEG about 1024 pixels long."""

    def has(name):
        return scene == name or (scene == "all" and name != "chalk" and rng.random() < 0.5)

    width, height = [(1024, 768), (768, 1024), (1024, 576), (900, 900)][rng.integers(4)]
    side = int(
        min(width, height) * (rng.uniform(0.15, 0.25) if has("small") else rng.uniform(0.4, 0.85))
    )
    ink, marks = Image.new("L", (width, height)), Image.new("L", (width, height))
    if mark is not None:
        corner = [int(rng.uniform(0.06 * n, 0.94 * n - side)) for n in (width, height)]
        ink.paste(mark.resize((side, side), Image.Resampling.LANCZOS), corner)
    pen = ImageDraw.Draw(marks)
    if has("ruled") or scene == "squared":
        slope, gap, shade = rng.uniform(-0.1, 0.1), rng.integers(50, 120), rng.integers(40, 90)
        for at in range(-200, 1200, gap):
            pen.line((0, at, width, at + (slope + at / 40000) * width), int(shade), 2)
            if scene == "squared":
                pen.line((at, 0, at - slope * height, height), int(shade), 2)
    if has("specks"):
        for spot in rng.random((12, 2)) * (width, height):
            pen.circle(tuple(spot), rng.uniform(1, 3), 200)
    y, x = np.ogrid[-1 : 1 : height * 1j, -1 : 1 : width * 1j]
    y, x = y.astype(np.float32), x.astype(np.float32)
    cover = np.asarray(ink, np.float32) / 255
    paper = [(0.9, 0.9, 0.88), (0.6, 0.6, 0.62), (0.9, 0.82, 0.5)][rng.integers(3)]
    colour = [(0.1, 0.1, 0.1), (0.12, 0.15, 0.5), (0.6, 0.1, 0.1)][rng.integers(3)]
    if has("pencil"):
        cover *= rng.uniform(0.25, 0.55, cover.shape).astype(np.float32)
        colour = (0.1, 0.1, 0.1)
    if has("chalk"):
        cover *= rng.uniform(0.4, 1, cover.shape).astype(np.float32)
        paper, colour = (0.12, 0.25, 0.18), (0.9, 0.9, 0.9)
    light = (1 - 0.1 * (x**2 + y**2)) * (0.85 + rng.uniform(-0.15, 0.15) * x)
    light = light * (1 - np.asarray(marks, np.float32) / 255)
    if has("shadow"):
        edge = rng.normal() * x + rng.normal() * y + rng.uniform(-0.5, 0.5)
        light *= 0.78 + 0.22 * np.tanh(edge * rng.uniform(4, 40))
    if has("table"):
        along, out = (x, y) if rng.random() < 0.5 else (y, x)
        light *= np.where(
            out * rng.choice([-1, 1]) + rng.uniform(-0.08, 0.08) * along > 0.92, 0.2, 1
        )
    noise = 0.02 * rng.standard_normal(light.shape, np.float32)
    planes = [(p + (c - p) * cover) * light + noise for p, c in zip(paper, colour, strict=True)]
    image = Image.fromarray((np.clip(np.dstack(planes), 0, 1) * 255).astype(np.uint8))
    file = io.BytesIO()
    image.filter(ImageFilter.BoxBlur(0.5)).save(file, "JPEG", quality=75)
    return read_picture(file, "photo")
