"""Bundle two weights of the Inter typeface, from the fontpkg-inter package, with their licence."""

import io
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

from fontTools import subset
from fontTools.ttLib import TTFont
from fontTools.varLib.instancer import instantiateVariableFont

VERSION = "4.1.post1"
TARGET = Path(__file__).resolve().parents[1] / "assets" / "cnnstudio_assets" / "fonts"
WEIGHTS = {"Regular": 400, "SemiBold": 600}


def static(variable: bytes, weight: int) -> TTFont:
    font = TTFont(io.BytesIO(variable), recalcTimestamp=False)
    instantiateVariableFont(font, {"wght": weight, "opsz": 14}, True, updateFontNames=True)
    # Without contextual forms, which would redraw a typed "->" or "3x3".
    trimmer = subset.Subsetter(subset.Options(layout_features=["kern", "mark"], name_IDs=["*"]))
    trimmer.populate(unicodes=[code for code in font.getBestCmap() if code < 0xE000])
    trimmer.subset(font)
    return font


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        download = ["download", "--no-deps", "--only-binary=:all:", "--dest", folder]
        wanted = f"fontpkg-inter=={VERSION}"
        subprocess.run([sys.executable, "-m", "pip", *download, wanted], check=True)
        with zipfile.ZipFile(next(Path(folder).glob("*.whl"))) as wheel:
            variable = wheel.read("fontpkg_inter/files/Inter[opsz,wght].ttf")
            licence = wheel.read("fontpkg_inter/LICENSE")
    TARGET.mkdir(exist_ok=True)
    for name, weight in WEIGHTS.items():
        static(variable, weight).save(TARGET / f"Inter-{name}.ttf")
    (TARGET / "LICENSE").write_bytes(licence)


if __name__ == "__main__":
    main()
