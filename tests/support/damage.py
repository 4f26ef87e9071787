"""Small files of every kind that the app reads, and seeded ways to damage them."""

import gzip
import io
import json
import random
import re
import signal
import struct
import tempfile
import warnings
import zipfile
from collections import Counter
from functools import cache
from pathlib import Path

import numpy as np

from cnnstudio import Network, Project, StudioError, load, read_dataset, read_input
from cnnstudio.formats.document import MANIFEST, document_bytes, read_document
from cnnstudio.registry.catalogue import catalogue
from support.keras_files import functional, layer, write_h5, write_zip

TESTS = Path(__file__).parents[1]
VERSIONS = TESTS / "formats" / "fixtures"
MODELS = (".h5", ".keras", ".tflite")
# These have no checksum, so damage may give other numbers.
UNCHECKED = (".h5", ".tflite", ".xls", ".mat")
DESCRIPTIONS = (MANIFEST, "project.json", "config.json")
X = np.random.default_rng(0).normal(size=(12, 6)).round(3).astype(np.float32)
Y = np.arange(12) % 2
PIXELS = np.random.default_rng(0).integers(0, 256, (12, 8, 8), np.uint8)
ODD_VALUES = [None, True, -1, 0, 1, 2, 3, 7, 3000, 65536, 10**30, -(10**30), 0.5, 1e308, -1e308]
ODD_VALUES += [
    float("nan"),
    "",
    "same",
    "\ud800",
    "../x",
    [],
    [[]],
    [0],
    [1, 2, 3, 4],
    [-1, -1],
    {},
]
ODD_TEXT = [b",", b";", b":", b"\n", b"\r", b'"', b" ", b"\t", b"-", b".", b"e999", b"nan", b"?"]
ODD_TEXT += [b"\0", b"#", b"@data\n", b"\xff", b"\xef\xbb\xbf", b"9" * 50, b"\xff" * 4]


def zipped(members, compression=zipfile.ZIP_DEFLATED):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", compression) as archive:
        for name, data in members.items():
            archive.writestr(zipfile.ZipInfo(name), data, compression)
    return buffer.getvalue()


def members_of(data):
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def npy(values):
    buffer = io.BytesIO()
    np.save(buffer, values)
    return buffer.getvalue()


def idx(values):
    return (
        struct.pack(f">{values.ndim + 1}I", 0x800 + values.ndim, *values.shape) + values.tobytes()
    )


def workbook(cells):
    """Of numbers by place, such as {"A1": 2}."""
    kind = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
    rows = "".join(
        f'<row r="{place.lstrip("ABCDEFGX")}"><c r="{place}"><v>{value}</v></c></row>'
        for place, value in cells.items()
    )
    link = '<Relationships><Relationship Id="rId1" Type="{}/{}" Target="{}"/></Relationships>'
    return zipped(
        {
            "_rels/.rels": link.format(kind, "officeDocument", "xl/workbook.xml"),
            "xl/workbook.xml": f'<workbook xmlns:r="{kind}"><sheets>'
            '<sheet name="a" sheetId="1" r:id="rId1"/></sheets></workbook>',
            "xl/_rels/workbook.xml.rels": link.format(kind, "worksheet", "worksheets/sheet1.xml"),
            "xl/worksheets/sheet1.xml": f"<worksheet><sheetData>{rows}</sheetData></worksheet>",
        }
    )


def open_document(rows):
    """Of each row's cells as XML, and how often the row is repeated."""
    spaces = " ".join(
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
        for name in ("office", "table", "manifest")
    )
    body = "".join(
        f'<table:table-row table:number-rows-repeated="{count}">{cells}</table:table-row>'
        for cells, count in rows
    )
    return zipped(
        {
            "mimetype": "application/vnd.oasis.opendocument.spreadsheet",
            "META-INF/manifest.xml": f"<manifest:manifest {spaces}/>",
            "content.xml": f"<office:document-content {spaces}><office:body><office:spreadsheet>"
            f'<table:table table:name="a">{body}</table:table>'
            "</office:spreadsheet></office:body></office:document-content>",
        }
    )


def open_cell(value, count=1):
    filled = "" if value is None else f'office:value-type="float" office:value="{value}"'
    return f'<table:table-cell table:number-columns-repeated="{count}" {filled}/>'


def written(write, name):
    with tempfile.TemporaryDirectory() as folder:
        write(path := Path(folder) / name)
        return path.read_bytes()


def models():
    from support.tflite_files import quantised_classifier

    model = functional(
        [8, 8, 1],
        layer(
            "Conv2D", "a", "image", filters=2, kernel_size=[3, 3], strides=[1, 1], padding="same"
        ),
        layer("MaxPooling2D", "b", "a", pool_size=[2, 2], strides=[2, 2], padding="valid"),
        layer("GlobalAveragePooling2D", "c", "b"),
        layer("Dense", "d", "c", units=3, activation="softmax"),
    )
    conv, dense = (X[:3].reshape(3, 3, 1, 2), X[3, :2]), (X[4].reshape(2, 3), X[5, :3])
    by_name = {n: {"kernel": w[0], "bias": w[1]} for n, w in (("a", conv), ("d", dense))}
    by_class = {
        f"layers/{name}/vars/{i}": values
        for name, weights in (("conv2d", conv), ("dense", dense))
        for i, values in enumerate(weights)
    }
    return {
        "a.h5": written(lambda path: write_h5(path, model, by_name), "a.h5"),
        "a.keras": written(lambda path: write_zip(path, model, by_class), "a.keras"),
        "a.tflite": bytes(quantised_classifier().to_bytes()),
    }


@cache
def originals():
    from scipy.io import savemat

    def lines(form, separator):
        rows = zip(X, Y, strict=True)
        return "".join(form.format(separator.join(map(str, x)), y) for x, y in rows).encode()

    table = b"a,b,c,d,e,f,label\n" + lines("{},k{}\n", ",")
    header = b"@problemName a\n@equalLength true\n@seriesLength 6\n@classLabel true k0 k1\n@data\n"
    rows = np.column_stack([Y, X])
    cells = {f"{'ABCDEFG'[c]}{r + 1}": value for (r, c), value in np.ndenumerate(rows)}
    return {
        "a.cnn": document_bytes(load("spikes")),
        "every-block.cnn": (VERSIONS / "version-1.cnn").read_bytes(),
        "project.cnn": (VERSIONS / "version-2.cnn").read_bytes(),
        "a.csv": table,
        "german.csv": table.replace(b",", b";").replace(b".", b","),
        "a.csv.gz": gzip.compress(table, mtime=0),
        "a_TRAIN.tsv": lines("{1}\t{0}\n", "\t"),
        "a_TRAIN.txt": lines("  {1}.0000000e+00  {0}\n", "  "),
        "a.ts": header + lines("{0}:{0}:k{1}\n", ","),
        "a.xlsx": workbook(cells),
        "a-images-idx3-ubyte": idx(PIXELS),
        "a-images-idx3-ubyte.gz": gzip.compress(idx(PIXELS), mtime=0),
        "a.npz": zipped({"x.npy": npy(X), "y.npy": npy(Y)}),
        "a.npy": npy(X),
        "a.xls": (TESTS / "robustness" / "fixtures" / "table.xls").read_bytes(),
        "a.ods": open_document(("".join(map(open_cell, row)), 1) for row in rows),
        "a.mat": written(lambda path: savemat(path, {"x": X, "y": Y}), "a.mat"),
        "a.zip": zipped({f"k{Y[i]}/{i}.npy": npy(x) for i, x in enumerate(X)}),
        **models(),
    }


def damaged(data, rng, reach=None):
    """One flip, cut, gap, insertion, repeat or run of zeros, within the first `reach` bytes."""
    at, span = rng.randrange(min(reach or len(data), len(data))), rng.choice([1, 1, 2, 4, 16])
    head, rest = data[:at], data[at:]
    flipped = bytes([rest[0] ^ 1 << rng.randrange(8)]) + rest[1:]
    odd = rng.choice(ODD_TEXT)
    tails = [flipped, flipped, b"", rest[span:], odd + rest, odd + rest[len(odd) :]]
    return head + rng.choice([*tails, rest[:span] + rest, bytes(span) + rest[span:]])


def edited_description(members, rng):
    name = rng.choice([each for each in DESCRIPTIONS if each in members])
    entry = description = json.loads(members[name])
    likely = [*["blocks"] * 12, "inputs", "inputs", *["runs", "config"] * 6]
    key = rng.choice([*description, *(each for each in likely if each in description)])
    while isinstance(entry[key], dict | list) and entry[key] and rng.random() < 0.93:
        entry = entry[key]
        keys = [*entry, *["options"] * 8 * ("options" in entry)] if type(entry) is dict else None
        key = rng.choice(keys or range(len(entry)))
    if rng.random() < 0.15:
        del entry[key]
    else:
        entry[key] = rng.choice(ODD_VALUES)
    return zipped(members | {name: json.dumps(description)}, zipfile.ZIP_STORED)


def read(path):
    if path.suffix == ".cnn":
        project = Project.open(path)
        project.save(path.with_name("again.cnn"), overwrite=True)
        Project.open(path.with_name("again.cnn"))
        return project.network
    if path.suffix in MODELS:
        return load(path)
    if path.suffix == ".npy":
        return read_input(path, Network((1, 6))).tolist()
    data = read_dataset(path)
    return [(data.sample(i).values.tolist(), data.label_text(i)) for i in range(len(data))]


def check_computes(network):
    if sum(step.values for step in network.steps.values()) < 10**6:
        faults = network.trace(np.ones(network.input.shape)).faults
        assert not any(fault.details for fault in faults.values()), faults


def check_network(network, original):
    """It computes or says why not, keeps the saved weights, and saves again."""
    check_computes(network)
    saved = {values.tobytes() for block in original.blocks for values in block.weights.values()}
    assert all(v.tobytes() in saved for block in network.blocks for v in block.weights.values())
    again = read_document(io.BytesIO(document_bytes(network)), "again", catalogue().layers)
    assert again.ids == network.ids


def check_text(found, expected, data, original):
    """Text has no checksum, so a damaged row may differ. Every other row must be as it was."""
    lines = original.splitlines()[-len(expected) :]
    whole = set(re.split(rb"\r|\n", data))
    for line, sample in zip(lines, expected, strict=True):
        assert line not in whole or sample in found, (line, found)


def check_case(path, original, expected, rng):
    kind = "exact"
    if original.startswith(b"PK") and rng.random() < 0.6:
        kind, members = "repacked", members_of(original)
        if members.keys() & DESCRIPTIONS and rng.random() < (0.85 if MANIFEST in members else 0.5):
            data = edited_description(members, rng)
        else:
            name = rng.choice(list(members))
            reach = 128 if name.endswith(".npy") and path.suffix == ".cnn" else None
            data = zipped(members | {name: damaged(members[name], rng, reach)})
    elif original.startswith((b"PK", b"\x1f\x8b")):
        data = damaged(original, rng)
    elif path.suffix in UNCHECKED:
        kind, data = "unchecked", damaged(original, rng)
    elif path.suffix in (".npy", ""):
        # Only the header can be checked: nothing tells a changed value from a true one.
        data = damaged(original, rng, 100 if path.suffix else 12)
        is_signed = data == original[:2] + b"\x09" + original[3:]  # a true IDX file of int8
        kind = "repacked" if is_signed or data[-X.nbytes :] != original[-X.nbytes :] else kind
    else:
        kind, data = "text", damaged(original, rng)
    path.write_bytes(data)
    try:
        found = read(path)
    except StudioError as error:
        assert path.name in str(error) and "\n" not in str(error), error
        return "refused"
    if found == expected:
        return "same"
    if path.suffix == ".zip" and read_dataset(path).skipped and all(x in expected for x in found):
        return "some skipped"
    assert kind != "exact", "other numbers"
    if kind == "text":
        check_text(found, expected, data, original)
    elif path.suffix == ".cnn":
        check_network(found, expected)
    elif path.suffix in MODELS:
        check_computes(found)
    return "as edited"


def fuzz(name, folder, seeds):
    """The count of each outcome, and the cases that failed."""

    def hang(*_):
        raise AssertionError("it hangs")

    signal.signal(signal.SIGVTALRM, hang)
    warnings.simplefilter("error")
    (folder / "a-labels-idx1-ubyte").write_bytes(idx(Y.astype(np.uint8)))
    path, original = folder / name, originals()[name]
    path.write_bytes(original)
    expected, outcomes, failures = read(path), Counter(), []
    for seed in seeds:
        signal.setitimer(signal.ITIMER_VIRTUAL, 20)
        try:
            outcomes[check_case(path, original, expected, random.Random(f"{name} {seed}"))] += 1
        except BaseException as error:
            failures.append(f"seed {seed}: {error!r:.300}")
    signal.setitimer(signal.ITIMER_VIRTUAL, 0)
    return outcomes, failures
