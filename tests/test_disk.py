import pytest

from edge_mnn.disk import write_whole, writing_whole


def test_a_file_that_is_written_again_stays_as_private_as_it_was(tmp_path):
    (path := tmp_path / "config.toml").touch(0o600)
    write_whole(path, b"password")
    assert (path.read_bytes(), path.stat().st_mode & 0o777, list(tmp_path.iterdir())) == (b"password", 0o600, [path])


def test_a_fault_names_the_file_that_it_is_about_and_leaves_nothing(tmp_path):
    with pytest.raises(FileNotFoundError, match=r"absent/out\.pdf"):
        write_whole(tmp_path / "absent/out.pdf", b"")
    with pytest.raises(FileNotFoundError, match=r"scan\.png"), writing_whole(tmp_path / "out.pdf") as file:
        file.write((tmp_path / "scan.png").read_bytes())
    assert not any(tmp_path.iterdir())
