import os

import pytest

from quadlearn.atomic import atomic_write, check_writable


@pytest.mark.parametrize("failure", [KeyboardInterrupt, OSError])
def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path, failure):
    path = tmp_path / "out"
    path.write_bytes(b"old")

    def write_half():
        with atomic_write(path) as stream:
            stream.write(b"half")
            raise failure

    with pytest.raises(failure):
        write_half()
    assert path.read_bytes() == b"old"
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.skipif(os.name != "posix", reason="links and modes")
def test_a_link_and_the_permissions_survive(tmp_path):
    real, link = tmp_path / "real", tmp_path / "link"
    real.write_bytes(b"old")
    real.chmod(0o600)
    link.symlink_to(real)
    with atomic_write(link) as stream:
        stream.write(b"new")
    assert (link.is_symlink(), real.read_bytes()) == (True, b"new")
    assert real.stat().st_mode & 0o777 == 0o600


def test_hopeless_outputs_are_refused_before_any_work(tmp_path):
    (tmp_path / "data").write_text("x")
    with pytest.raises(FileNotFoundError, match="folder does not exist"):
        check_writable(tmp_path / "no" / "out")
    with pytest.raises(IsADirectoryError):
        check_writable(tmp_path)
    with pytest.raises(ValueError, match="also an input"):
        check_writable(tmp_path / "data", inputs=(tmp_path / "." / "data",))
