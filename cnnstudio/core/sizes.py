"""Amounts of memory as people type them."""

import re
from decimal import Decimal

from cnnstudio.core.errors import StudioError

_SIZE = re.compile(r"(\d{1,15}(?:\.\d*)?|\.\d+)\s*(?:([kmg])(i?))?(?:b|bytes?)?", re.IGNORECASE)
_THOUSANDS = re.compile(r"(?<=\d)[,_ ](?=\d{3}(?!\d))")


def parse_size(text: str) -> int:
    """Bytes. A kB is 1000 of them, as `bytes_text` writes it; a KiB is 1024."""
    found = _SIZE.fullmatch(_THOUSANDS.sub("", text.strip()))
    if not found:
        raise StudioError(
            f"{text!r} is not a size. Write it as 64kB (64,000 bytes), 64KiB (65,536), 1.5MB or "
            "a number of bytes."
        )
    amount, prefix, binary = found.groups()
    power = " kmg".index((prefix or " ").lower())
    return int(Decimal(amount) * (1024 if binary else 1000) ** power)
