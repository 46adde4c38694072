from edge_mnn.disk import write_whole


def test_a_file_that_is_written_again_stays_as_private_as_it_was(tmp_path):
    (path := tmp_path / "config.toml").touch(0o600)
    write_whole(path, b"password")
    assert (path.read_bytes(), path.stat().st_mode & 0o777, list(tmp_path.iterdir())) == (b"password", 0o600, [path])
