"""How files become samples."""

from cnnstudio.core.options import Options


class Reading(Options):
    label: str | None = None
