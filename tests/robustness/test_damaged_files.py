"""A damaged file gives a clear error or the right result."""

import os

import numpy as np
import pytest

from cnnstudio import StudioError, load, read_dataset
from support.children import in_child
from support.damage import X, Y, fuzz, originals, read
from support.keras_files import functional, layer, write_h5

CASES = 1600 if os.environ.get("CNNSTUDIO_THOROUGH") else 40
SLOW = {"a.mat": 12}  # each of its cases starts a Python


@pytest.mark.skipif(os.name != "posix", reason="needs timers")
@pytest.mark.parametrize("name", originals())
def test_damage_gives_a_clear_error_or_the_right_result(tmp_path, name):
    outcomes, failures = in_child(fuzz, name, tmp_path, range(CASES // SLOW.get(name, 1)))
    print(f"\n{name}: {dict(outcomes)}")
    assert not failures, "\n".join([f"{len(failures)} failed", *failures[:12]])
    assert outcomes["refused"]


@pytest.mark.parametrize("name", ["a.xls", "a.ods"])
def test_a_whole_workbook_gives_the_numbers_that_were_written(tmp_path, name):
    (path := tmp_path / name).write_bytes(originals()[name])
    values, labels = zip(*read(path), strict=True)
    np.testing.assert_allclose(np.squeeze(values), X, atol=1e-6)
    assert [int(label[-1]) for label in labels] == Y.tolist()


def test_an_xls_file_whose_sectors_run_in_a_circle_is_refused(tmp_path):
    data = bytearray(originals()["a.xls"])
    table, directory = (int.from_bytes(data[at : at + 4], "little") for at in (76, 48))
    entry = 512 * (table + 1) + 4 * directory
    data[entry : entry + 4] = data[48:52]
    (path := tmp_path / "a.xls").write_bytes(data)
    with pytest.raises(StudioError, match="damaged"):
        read_dataset(path)


def test_a_keras_layer_whose_input_is_a_mere_name_is_refused(tmp_path):
    last = layer("ReLU", "a") | {"inbound_nodes": [["image"]]}
    with pytest.raises(StudioError, match="damaged"):
        load(write_h5(tmp_path / "a.h5", functional([4], last)))
