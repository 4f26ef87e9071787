"""Small files and typos that ask for far too much."""

import gzip
import io
import json
import os
import struct
import time
import zipfile
import zlib
from contextlib import redirect_stderr
from pathlib import Path

import numpy as np
import soundfile

from cnnstudio import Network, load, save
from cnnstudio.cli import main
from cnnstudio.formats.document import MANIFEST, document_bytes
from cnnstudio_layers import Conv, Dense, Flatten, GlobalAveragePool, MaxPool
from support.damage import members_of, npy, open_cell, open_document, workbook, zipped

_MEGABYTE = 1 << 20


def _deflated_zeros(megabytes, head=b""):
    """One packed megabyte, repeated."""
    packer = zlib.compressobj(wbits=-15)
    first, part = (
        packer.compress(data) + packer.flush(zlib.Z_FULL_FLUSH) for data in (head, bytes(_MEGABYTE))
    )
    return first + part * megabytes + packer.flush()


def inflating(members, name, stated, head=b""):
    """A zip whose member unpacks to 3 GB, whatever size it states."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for member, data in (members | {name: _deflated_zeros(3000, head)}).items():
            archive.writestr(member, data)
        info = archive.getinfo(name)
        info.compress_type, info.file_size = zipfile.ZIP_DEFLATED, stated
    return buffer.getvalue()


def npy_header(*shape):
    buffer = io.BytesIO()
    header = {"descr": "<f4", "fortran_order": False, "shape": shape}
    np.lib.format.write_array_header_1_0(buffer, header)
    return buffer.getvalue()


def png(side):
    def chunk(data):
        return struct.pack(">I", len(data) - 4) + data + struct.pack(">I", zlib.crc32(data))

    header = b"IHDR" + struct.pack(">2I5B", side, side, 8, 2, 0, 0, 0)
    return b"\x89PNG\r\n\x1a\n" + chunk(header) + chunk(b"IDAT" + zlib.compress(bytes(99)))


def empty_sound(form, at, claim):
    buffer = io.BytesIO()
    soundfile.write(buffer, np.zeros(int(form == "FLAC")), 8000, format=form)
    return buffer.getvalue()[:at] + claim + buffer.getvalue()[at + len(claim) :]


def spikes():
    return members_of(document_bytes(load("spikes")))


def edited(change):
    manifest = json.loads(spikes()[MANIFEST])
    change(manifest["blocks"][0])
    return zipped(spikes() | {MANIFEST: json.dumps(manifest)})


def typed(shape, *layers):
    return lambda: document_bytes(Network(shape, layers))


PHOTO, KERNEL, SHEET = (3, 224, 224), "weights/1-0.npy", "xl/worksheets/sheet1.xml"
Y, BOOK = {"y.npy": npy([0, 1])}, members_of(workbook({"A1": 1}))
FILES = {
    "filters.cnn": lambda: edited(lambda block: block["options"].update(filters=100_000)),
    "shape.cnn": lambda: edited(lambda block: block["weights"][0].update(shape=[10**6] * 2)),
    "weights.cnn": typed(PHOTO, Flatten(), Dense(units=60_000)),
    "maps.cnn": typed(PHOTO, Conv(filters=60_000)),
    "macs.cnn": typed((256, 64, 64), Conv(filters=60_000)),
    "kernel.cnn": typed((1, 28, 28), Conv(kernel=3000, padding="same")),
    "pool.cnn": typed(PHOTO, MaxPool(size=3000, stride=1, padding="same")),
    "manifest.cnn": lambda: inflating(spikes(), MANIFEST, 3000 * _MEGABYTE),
    "inflates.cnn": lambda: inflating(spikes(), KERNEL, 3000 * _MEGABYTE),
    "lies.cnn": lambda: inflating(spikes(), KERNEL, 200),
    "inflates.npz": lambda: inflating(Y, "x.npy", 3000 * _MEGABYTE),
    "lies.npz": lambda: inflating(Y, "x.npy", 136, npy_header(2, 1)),
    "zeros.npz": lambda: inflating(Y, "x.npy", 1900 * _MEGABYTE),
    "header.npz": lambda: zipped(Y | {"x.npy": npy_header(10**6, 10**6)}),
    "inflates.xlsx": lambda: inflating(BOOK, SHEET, 3000 * _MEGABYTE),
    "lies.xlsx": lambda: inflating(BOOK, SHEET, 200),
    "stray.xlsx": lambda: workbook({"A1": 1, "XFD1048576": 2}),
    "repeated.ods": lambda: open_document([(open_cell(1, 90), 10**6)]),
    "stray.ods": lambda: open_document([(open_cell(None), 10**6), (open_cell(2, 16_000), 1)]),
    "parts.csv.gz": lambda: gzip.compress(bytes(_MEGABYTE)) * 3000,
    "inflates.csv.gz": lambda: (
        gzip.compress(b"")[:10] + _deflated_zeros(3000) + struct.pack("<2I", 0, 3000 * _MEGABYTE)
    ),
    "header.npy": lambda: npy_header(10**6, 10**6),
    "huge-images-idx3-ubyte": lambda: struct.pack(">4I", 0x803, 4 * 10**9, 28, 28),
    "hollow-images-idx3-ubyte": lambda: struct.pack(">4I", 0x803, 2 * 10**6, 28, 28),
    "header.wav": lambda: empty_sound("RF64", 20, struct.pack("<3Q", *[10**13] * 3)),
    "header.flac": lambda: empty_sound("FLAC", 21, b"\xff" * 5),
    "header.png": lambda: png(10**6),
    "header.ts": lambda: b"@seriesLength 1000000000000\n@data\n1,2:a\n3,4:b\n",
}


def under_a_memory_cap(name, folder):
    """The command's status, its message, and the processor's seconds."""
    import resource  # which Windows lacks

    os.chdir(folder)
    command = f"run spikes {name}"
    if name == "batch":
        save(Network((1, 28, 28), [Conv(filters=999), GlobalAveragePool(), Dense()]), "wide.cnn")
        command = "train wide.cnn digits -o out.cnn --batch-size 100000"
    else:
        Path(name).write_bytes(FILES[name]())
        command = f"summary {name}" if name.endswith(".cnn") else command
    used = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
    resource.setrlimit(resource.RLIMIT_AS, (used + 300 * _MEGABYTE,) * 2)
    began = time.process_time()
    with redirect_stderr(io.StringIO()) as told:
        status = main(command.split())
    return status, told.getvalue().splitlines()[-1], time.process_time() - began
