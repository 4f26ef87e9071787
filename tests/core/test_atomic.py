import os

import pytest

from cnnstudio.core.atomic import replace_all, replacing

posix = pytest.mark.skipif(os.name != "posix", reason="needs links, pipes and modes")


def test_a_failed_write_leaves_the_old_file_and_no_draft(tmp_path):
    path = tmp_path / "mine.cnn"
    path.write_bytes(b"old")
    with pytest.raises(OSError, match=r"mine\.cnn"), replacing(path) as file:
        file.write(b"half")
        raise OSError(28, "No space left on device")
    assert path.read_bytes() == b"old" and list(tmp_path.iterdir()) == [path]


@posix
def test_a_link_and_a_private_mode_survive(tmp_path):
    path, link = tmp_path / "mine.cnn", tmp_path / "link.cnn"
    path.touch(0o600)
    link.symlink_to(path)
    with replacing(link) as file:
        file.write(b"new")
    assert link.is_symlink() and path.read_bytes() == b"new"
    assert path.stat().st_mode & 0o777 == 0o600


def test_a_write_protected_file_is_not_replaced(tmp_path):
    path = tmp_path / "mine.cnn"
    path.write_bytes(b"old")
    path.chmod(0o444)
    with pytest.raises(PermissionError, match="read-only"), replacing(path) as file:
        file.write(b"new")
    assert path.read_bytes() == b"old"


@posix
def test_only_an_ordinary_file_is_replaced(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(OSError, match="ordinary file"), replacing(tmp_path / "pipe"):
        pass
    assert (tmp_path / "pipe").is_fifo()


def writers(*paths):
    return {path: lambda file: file.write(b"new") for path in paths}


@pytest.mark.parametrize("has_header", [True, False])
def test_a_file_that_cannot_take_its_place_puts_the_others_back(tmp_path, has_header):
    source, header = tmp_path / "n.c", tmp_path / "n.h"
    if has_header:
        header.write_bytes(b"old")
    in_the_way = {header: lambda file: source.mkdir()}  # once the source's draft is written
    with pytest.raises(OSError, match=r"n\.c"):
        replace_all(writers(source) | in_the_way)
    left = [path.read_bytes() for path in tmp_path.iterdir() if path != source]
    assert left == [b"old"] * has_header


@pytest.mark.skipif(os.name != "nt", reason="other systems replace a file that is open")
@pytest.mark.parametrize("held", ["n.c", "n.h"])
def test_a_file_that_is_held_open_is_named_and_nothing_changes(tmp_path, held):
    paths = tmp_path / "n.c", tmp_path / "n.h"
    for path in paths:
        path.write_bytes(b"old")
    with (tmp_path / held).open(), pytest.raises(OSError, match=f"another program.*{held}"):
        replace_all(writers(*paths))
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"old"] * 2
