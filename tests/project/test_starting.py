import numpy as np
import pytest

from cnnstudio import StudioError, load, read_dataset, starting_network
from cnnstudio.formats.c import footprint
from cnnstudio.project.starting import start_within
from support.sets import Command, beeps, picture_folders, spots


@pytest.mark.parametrize(
    ("name", "reading"), [("digits", {}), ("spikes", {}), ("digits", {"target": "input"})]
)
def test_a_starting_network_shrinks_to_fit_either_budget(name, reading):
    data = read_dataset(name, **reading)
    usual = starting_network(data)
    flash, ram = footprint(usual).weight_bytes, footprint(usual).ram_bytes
    assert (
        starting_network(data, flash=str(flash + footprint(usual).code_bytes), ram=str(ram))
        == usual
    )
    assert footprint(starting_network(data, flash=str(flash // 3))).weight_bytes <= flash // 3
    assert footprint(starting_network(data, ram=str(ram * 2 // 3))).ram_bytes <= ram * 2 // 3


def test_photos_are_made_smaller_and_stay_so_through_the_command(tmp_path, capsys):
    folder = picture_folders(tmp_path / "photos", *spots(12, 64, colour=True))
    command, out = Command(capsys), tmp_path / "small.cnn"
    assert (
        command.status("train", "starter", folder, "-o", out, "--epochs", 1, "--ram", "24KiB") == 0
    )
    assert "within the budget" in command.err and footprint(load(out)).ram_bytes <= 24 * 1024
    assert command.status("summary", out) == 0 and "fits in the budget of 24,576" in command.out
    assert command.status("train", out, folder, "-o", out, "--ram", "9kB") == 2


def test_what_fits_only_as_int8_says_so():
    network, notes = start_within(read_dataset("digits"), None, "", "4 kB")
    assert footprint(network, int8=True).ram_bytes <= 4000 and "as int8" in " ".join(notes)


def test_a_budget_that_nothing_fits_is_refused_with_the_least_need(tmp_path):
    data = read_dataset(beeps(tmp_path, {"a": (400, 900), "b": (900, 400)}, rate=16000))
    assert starting_network(data, ram="18 kB").input.sample_rate == 8000
    with pytest.raises(
        StudioError, match=r"fits in 5.* of RAM. Even as int8, the smallest needs 1"
    ):
        starting_network(data, ram="5 kB")


def test_a_table_fits_too():
    data = read_dataset((np.random.default_rng(0).normal(size=(40, 9)), np.arange(40) % 2))
    assert footprint(starting_network(data, flash="600")).weight_bytes <= 600
