"""The Input block's shape, and how samples are prepared for it."""

from typing import Annotated, Any, Literal

from PySide6.QtWidgets import QWidget

from cnnstudio.core.input_spec import InputSpec
from cnnstudio.core.options import Options, Range
from cnnstudio.gui.form import OptionsForm
from cnnstudio.gui.session import Session
from cnnstudio.gui.widgets import FAINT, STRETCH, button, column, label, show_text

_KINDS = {3: "image (2D)", 2: "signal (1D)", 1: "flat list"}
_SIZES = {3: ("channels", "height", "width"), 2: ("channels", "length"), 1: ("length",)}
_FIRST_SHAPES = {"image (2D)": (1, 28, 28), "signal (1D)": (1, 64), "flat list": (16,)}
_FOR_IMAGES = ("invert", "black", "white", "centre", "arrays")
_FOR_SIGNALS = ("sample_rate", "channel_names")
_FOR_CROPS = ("crop", "resampling")
_FOR_ROWS = ("axes", "columns")  # shown once a table has settled them
_WORDS = {
    "fit": "other sizes",
    "fit=fit": "scale to fit",
    "fit=crop": "crop to fill",
    "fit=own": "keep each size",
    "crop": "share kept",
    "invert=auto": "if it is light",
    "centre": "centre ink",
    "black": "black is",
    "white": "white is",
    "arrays": "arrays hold",
    "arrays=auto": "not known yet",
    "sample_rate=auto": "not known",
}
_OTHER_SCALES = "If the answers are wrong, try 255 for white, or −1 for black."
_IMAGENET = {
    "fit": "crop",
    "invert": "no",
    "black": 0.0,
    "white": 1.0,
    "mean": (0.485, 0.456, 0.406),
    "deviation": (0.229, 0.224, 0.225),
}


class _Shape(Options):
    kind: Literal["image (2D)", "signal (1D)", "flat list"] = "image (2D)"
    channels: Annotated[int, Range(1, slider=(1, 8)), "1 for grey, 3 for colour."] = 1
    height: Annotated[int, Range(1, slider=(4, 128))] = 1
    width: Annotated[int, Range(1, slider=(4, 128))] = 1
    length: Annotated[int, Range(1, slider=(4, 512))] = 1


class InputPage(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self.session = session
        self.shape = OptionsForm(_Shape)
        self.preparation = OptionsForm(InputSpec, hidden=["shape"], words=_WORDS)
        about = label("What the network takes. Every count follows its size.", FAINT, wrap=True)
        heading = label("Preparation", bold=True)
        self.imagenet = button(
            "Scale as for ImageNet",
            self._scale_for_imagenet,
            "What most published photo models expect",
        )
        self.unstated = label(wrap=True)
        parts = heading, self.unstated, self.preparation, self.imagenet
        self.setLayout(column(about, self.shape, *parts, STRETCH))
        self.shape.edited.connect(self._reshape)
        self.preparation.edited.connect(self._prepare)
        for form in (self.shape, self.preparation):
            form.sliding.connect(session.set_gesture)

    def refresh(self) -> None:
        spec = self.session.network.input
        rank = len(spec.shape)
        sizes = dict(zip(_SIZES[rank], spec.shape, strict=True))
        self.shape.show_values(_Shape.from_options({"kind": _KINDS[rank], **sizes}))
        self.shape.show_only(["kind", *sizes])
        self.preparation.show_values(spec)
        self.imagenet.setVisible(
            rank == 3 and spec.shape[0] == 3 and spec.mean != _IMAGENET["mean"]
        )
        hidden = {*(_FOR_SIGNALS if rank == 3 else _FOR_IMAGES)}
        hidden |= {name for name in _FOR_ROWS if not getattr(spec, name)}
        hidden |= {name for name in _FOR_CROPS if rank != 3 or spec.fit != "crop"}
        self.preparation.show_only(spec.options.keys() - hidden)
        note = self.session.project.scaling_note
        show_text(self.unstated, note and f"{note} {_OTHER_SCALES}")

    def _reshape(self, name: str, value: Any) -> None:
        spec = self.session.project.history.base.network.input
        sizes = dict(zip(_SIZES[len(spec.shape)], spec.shape, strict=True))
        if name != "kind":
            shape = tuple((sizes | {name: value}).values())
        else:
            shape = spec.shape if value == _KINDS[len(spec.shape)] else _FIRST_SHAPES[value]
        self.session.edit("input shape", lambda network: network.with_input(shape=shape))

    def _scale_for_imagenet(self) -> None:
        self.session.edit("scaling", lambda network: network.with_input(**_IMAGENET))

    def _prepare(self, name: str, value: Any) -> None:
        self.session.edit(name, lambda network: network.with_input(**{name: value}))
