import os
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

from tests.support.digit_sets import drawn, write_csv
from tests.support.pictures import written

EXAMPLE = Path(__file__).parents[2] / "scripts/examples/train_with_pytorch.py"
DESKTOP_PYTHON = os.environ.get("EDGE_MNN_TORCH_PYTHON") or (find_spec("torch") and sys.executable)


@pytest.mark.skipif(not DESKTOP_PYTHON, reason="needs PyTorch: see the stage `pytorch` of .ci/run")
def test_a_network_from_the_example_is_imported_and_reads(run, tmp_path, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")  # on a busy machine its threads spend minutes waiting for each other
    model = tmp_path / "digits.onnx"
    subprocess.run([DESKTOP_PYTHON, EXAMPLE, write_csv(tmp_path / "train.csv", drawn(2000)), model], check=True)
    imported = run("import", model, "--name", "desktop", "--use")
    assert float(imported.stdout.split()[1].rstrip("%:")) > 90
    written("42").save(tmp_path / "note.png")
    assert '"text": "42"' in (reading := run("read", tmp_path / "note.png", "--json").stdout)
    assert '"model": "desktop-' in reading
