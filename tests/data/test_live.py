import json

import numpy as np
import pytest
from PIL import Image

from cnnstudio import StudioError, read_dataset
from cnnstudio.cli import main
from cnnstudio.core.input_spec import InputSpec
from cnnstudio.data.images import picture_of, read_picture
from cnnstudio.data.live.lines import Lines
from cnnstudio.data.live.stream import Stream
from cnnstudio.data.live.takes import Take, advice_on, class_folder, takes_in
from cnnstudio.data.sample import Sample
from cnnstudio.data.sets import split


@pytest.mark.parametrize(
    ("line", "names"),
    [
        ("1,-2.5,3e2", ("ch1", "ch2", "ch3")),
        ("1 -2.5  300 ", ("ch1", "ch2", "ch3")),
        ("1\t-2.50\t300\t", ("ch1", "ch2", "ch3")),
        ("x:1,y:-2.5,z:300", ("x", "y", "z")),
        ("Accel X: 1, Accel Y: -2.5 t=300", ("Accel X", "Accel Y", "t")),
    ],
)
@pytest.mark.parametrize("size", [1, 7, 1000])
def test_lines_are_read_however_the_bytes_are_cut(line, names, size):
    data = f"5,6,7\r\nHello\r\n{line}\r\n".encode() + b"\xff\x00\n1,nan,2\n9\n"
    data += f"{line}\n".encode() * 4 + b"1,2"
    lines = Lines()
    pieces = [lines.read(data[at : at + size]) for at in range(0, len(data), size)]
    values = np.concatenate([piece for piece in pieces if piece.size], 1)
    assert lines.names == names
    assert values.T.tolist() == [[1, -2.5, 300]] * 4


def test_a_board_that_prints_other_columns_is_followed():
    lines = Lines()
    assert lines.read(b"\n1\n2\n3\n4,4\n5\n").tolist() == [[1, 2, 3, 5]]
    assert lines.read(b"1,2\n" * 3).tolist() == [[1] * 3, [2] * 3]


def test_a_line_is_a_sample_for_a_flat_input_and_a_missing_column_is_named():
    piece = Sample("port", np.float32([[1, 2], [3, 4]]), channel_names=("a", "b"))
    flat = InputSpec(shape=(2,), channel_names=("b", "a"))
    assert Stream().frame(piece, flat).values.tolist() == [4, 2]
    with pytest.raises(StudioError, match="port sends a, b, but no c"):
        Stream().frame(piece, InputSpec(shape=(2, 8), channel_names=("a", "c")))


@pytest.mark.parametrize("enough", [1024, 16])
def test_a_frame_is_the_picture_that_its_file_would_be(tmp_path, enough):
    pixels = np.random.default_rng(0).integers(0, 256, (50, 71, 3), np.uint8)
    Image.fromarray(pixels).save(tmp_path / "a.png")
    frame, read = picture_of(pixels, "a", enough), read_picture(tmp_path / "a.png", "a", enough)
    assert np.array_equal(frame.values, read.values) and frame.full_size == read.full_size


def pieces(kind, rng):
    if kind == "pictures":
        return [Sample("", rng.random((3, 20, 30), np.float32), "picture") for _ in range(5)]
    if kind == "sound":
        values = rng.integers(-999, 999, (8, 1, 2000), np.int16)
        return [Sample("", each, rate=8000.0, is_sound=True) for each in values]
    return [
        Sample("", each, channel_names=("x", "y")) for each in rng.random((8, 2, 8), np.float32)
    ]


@pytest.mark.parametrize(
    ("kind", "shape"), [("pictures", [3, 20, 30]), ("sound", [1, 8000]), ("lines", [2, 32])]
)
def test_takes_are_groups_wherever_the_folder_is_opened(tmp_path, capsys, kind, shape):
    rng = np.random.default_rng(0)
    for name in ("up", "Grüße 1", "UP", "Grüße 1 "):
        assert advice_on(takes_in(tmp_path))
        take = Take(tmp_path, name, InputSpec(shape=(2, 32)))
        for time, piece in enumerate(pieces(kind, rng)):
            take.add(piece, time)
        assert take.count == 5
    assert not advice_on(takes_in(tmp_path))
    data = read_dataset(tmp_path)
    parts = split(data, 0.1, 0)
    held, trained = (
        {data.names[i].partition("_")[0] for i in part}
        for part in (parts.validation, parts.training)
    )
    assert len(held) == len(trained) == 2 and not held & trained
    assert read_dataset(tmp_path, group="none").groups is None
    main(["data", str(tmp_path), "--json"])
    told = json.loads(capsys.readouterr().out)
    assert (told["samples"], told["shape"], told["classes"]) == (20, shape, ["Grüße 1", "up"])


@pytest.mark.parametrize("name", ["", " ", "..", "../up", "a\\b", ".hidden", "NUL", "a.", "x" * 99])
def test_a_name_that_no_folder_can_have_is_refused(tmp_path, name):
    with pytest.raises(StudioError):
        class_folder(tmp_path, name)
