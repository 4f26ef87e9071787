"""Taking a network out, in the form that a file's name asks for."""

import os
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import IO

from cnnstudio.core.atomic import replace_all
from cnnstudio.core.errors import StudioError, explain
from cnnstudio.core.network import Network
from cnnstudio.core.precision import STALE, is_stale, precision_note
from cnnstudio.formats.document import write_document
from cnnstudio.formats.forms import FORMS, INT8_FORMS, OPSETS

# Near the start of every side file. A file without it is someone's own, and is never replaced.
MARK = "Written by CNN Studio"

Writer = Callable[[IO[bytes]], object]


class StaleCalibration(StudioError):
    """Floats would be written where int8 is expected."""


def export(
    network: Network, path: str | os.PathLike[str], *, opset: int | None = None
) -> list[Path]:
    """Write a .cnn, .onnx, .py or .c file, or an Arduino library as .zip, and return the files.

    NAME.py comes with NAME.weights.npz, and NAME.c with NAME.h. All are written, or none.
    """
    if opset is not None and Path(path).suffix.lower() != ".onnx":
        raise StudioError(f"Only an ONNX file has an opset, and {Path(path).name} is none.")
    if opset is not None and opset not in OPSETS:
        raise StudioError(f"The opset must be from {OPSETS[0]} to {OPSETS[-1]}, not {opset!r}.")
    refuse_stale(network, Path(path))
    writers = _writers(network, Path(path), int(opset or OPSETS[-1]))
    for side in list(writers)[1:]:
        _refuse_foreign(side)
    try:
        replace_all(writers)
    except OSError as error:
        raise StudioError(explain(error)) from error
    return list(writers)


def refuse_stale(network: Network, path: Path) -> None:
    if is_stale(network) and path.suffix.lower() in INT8_FORMS:
        network.check()
        raise StaleCalibration(f"{STALE} Quantise it again, or export `network.as_float()`.")


def export_note(network: Network, path: Path) -> str:
    """Whether what was written is int8. Empty for a network that was never quantised."""
    if network.int8 and path.suffix.lower() == ".py":
        return "PyTorch gets the float weights."
    return precision_note(network)


def text_writer(parts: Iterable[str]) -> Writer:
    return lambda file: file.writelines(part.encode() for part in parts)


def _writers(network: Network, path: Path, opset: int) -> dict[Path, Writer]:
    match path.suffix.lower():
        case ".cnn":
            return {path: lambda file: write_document(network, file)}
        case ".onnx":
            from cnnstudio.formats.onnx_out import to_onnx

            return {path: lambda file: file.write(to_onnx(network, opset).SerializeToString())}
        case ".py":
            from cnnstudio.formats.pytorch import Script

            side = path.with_suffix(".weights.npz")
            script = Script(network.as_float(), path.stem)
            return {
                path: text_writer([script.text(side.name, MARK)]),
                side: lambda file: script.write_weights(file, MARK),
            }
        case ".c":
            from cnnstudio.formats.c.files import Files

            side = path.with_suffix(".h")
            files = Files(network, side.name, MARK)
            return {path: text_writer(files.source()), side: text_writer([files.header()])}
        case ".zip":
            from cnnstudio.formats.arduino import Library

            return {path: Library(network, path.stem, MARK).write}
    *some, last = FORMS
    raise StudioError(f"The name {path.name!r} must end in {', '.join(some)} or {last}.")


def _refuse_foreign(side: Path) -> None:
    if side.is_file():
        with side.open("rb") as file:
            if MARK.encode() not in file.read(200):
                raise StudioError(
                    f"The export would replace {side}, which CNN Studio did not write. "
                    "Move that file, or choose another name."
                )
