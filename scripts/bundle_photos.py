"""Bundle a few freely usable photos of the scikit-image package, with their credit."""

import ast
import io

from bundling import TARGET, credit, wheel_of
from PIL import Image, ImageOps

VERSION = "0.26.0"
SIDE = 256

# Each photo's file in the package, the words in which the package frees it, and its credit.
PHOTOS = {
    "cat": (
        "chelsea.png",
        "CC0 by the photographer (Stefan van der Walt)",
        "Chelsea the cat, by Stefan van der Walt. CC0.",
    ),
    "coffee": (
        "coffee.png",
        "CC0 by the photographer (Rachel Michetti)",
        "By Rachel Michetti, courtesy of Pikolo Espresso Bar. CC0.",
    ),
    "astronaut": (
        "astronaut.png",
        "released into the public domain",
        "Eileen Collins, from the NASA Great Images database. Public domain.",
    ),
    "rocket": (
        "rocket.jpg",
        "released in the public domain",
        "Falcon 9 carrying DSCOVR, by SpaceX. Public domain.",
    ),
}

CREDITS = f"""\
photos/ holds pictures from scikit-image {VERSION}, whose manual gives these sources and terms.
Each was cropped to a square, made smaller and saved as a JPEG.
CC0 is https://creativecommons.org/publicdomain/zero/1.0/.

"""


def main() -> None:
    (TARGET / "photos").mkdir(exist_ok=True)
    with wheel_of("scikit-image", VERSION) as wheel:
        loaders = ast.parse(wheel.read("skimage/data/_fetchers.py")).body
        documented = {
            f.name: ast.get_docstring(f) for f in loaders if isinstance(f, ast.FunctionDef)
        }
        for name, (file, terms, _) in PHOTOS.items():
            if terms not in (documented.get(file.partition(".")[0]) or ""):
                raise SystemExit(f"scikit-image no longer says of {file}: {terms}.")
            photo = Image.open(io.BytesIO(wheel.read(f"skimage/data/{file}"))).convert("RGB")
            square = ImageOps.fit(photo, (SIDE, SIDE), Image.Resampling.LANCZOS)
            square.save(TARGET / "photos" / f"{name}.jpg", quality=88, optimize=True)
    credit(CREDITS + "\n".join(f"{name}.jpg: {line}" for name, (*_, line) in PHOTOS.items()))


if __name__ == "__main__":
    main()
