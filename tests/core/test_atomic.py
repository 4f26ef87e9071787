import os

import pytest

from cnnstudio.core.atomic import replacing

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
