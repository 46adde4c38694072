"""`edge-mnn capture`, the replay camera and the example scripts."""

import json
import os
import signal
import subprocess
import sys
from base64 import b64decode
from pathlib import Path
from runpy import run_path

import numpy as np
import pytest
from gpiozero import Device
from gpiozero.pins.mock import MockFactory
from PIL import Image

from edge_mnn import read
from edge_mnn.camera.sources import open_source
from edge_mnn.records import EdgeMnnError
from edge_mnn.store.client import ask
from edge_mnn.store.settings import CameraSettings
from tests.support.film import Studio, save
from tests.support.records import texts
from tests.support.service import COMMAND, wait_for

EXAMPLES = Path(__file__).parents[2] / "scripts/examples"
CONFIG = "[camera]\nreplay = 'frames'\nfps = 50\nrest_seconds = 0.1\n"


@pytest.fixture
def studio(home, monkeypatch):
    """The replay camera shows the card 58, and `edge-mnn` is on the PATH."""
    studio = Studio(size=(400, 300))
    studio.card = studio.write("58")
    save(studio.still(1), home.root / "frames")
    home.config.write_text(CONFIG)
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    return studio


def test_capture_without_a_service_logs_a_row_that_the_service_does_not_repeat(studio, run, service, home):
    row = json.loads(run("capture", "--json").stdout)
    assert (row["id"], row["source"], row["value"]) == (1, "camera", "58")
    assert read(row["picture"])[0].text == "58"
    service.start(CONFIG + "enabled = true")
    wait_for(lambda: service.status()["camera"]["frames"] > 10)
    assert texts(home) == ["58"]


def test_capture_shares_the_services_camera(studio, run, service, home, tmp_path):
    service.start(CONFIG + "enabled = true")
    first = run("capture", "--json")  # while the camera is still opening
    repeated = run("capture", "--json")
    assert json.loads(first.stdout)["id"] == json.loads(repeated.stdout)["id"] == 1
    assert "--again" in repeated.stderr
    assert "58" in run("capture", "--again").stdout
    assert run("capture", "--output", tmp_path / "aim.png").exit_code == 0
    assert Image.open(tmp_path / "aim.png").format == "PNG"
    assert read(b64decode(ask(home, "frame")["jpeg"]))[0].text == "58"
    save([*studio.take(), *studio.put(studio.write("7")), *studio.still()], home.root / "frames")
    assert [row.text for row in service.rows(3)] == ["58", "58", "7"]
    wait_for(lambda: '#3 camera: ok "7"' in service.output)


def test_capture_without_a_camera_is_one_line(home, run):
    home.config.write_text(CONFIG)
    result = run("capture")
    assert (result.exit_code, result.stderr.count("\n")) == (1, 1)
    assert "camera.replay" in result.stderr
    assert run("capture", "--output", "aim.txt").exit_code == 2


def test_a_time_lapse_of_pictures_overwrites_none(studio, home, tmp_path):
    (tmp_path / "day-00001.jpg").write_text("yesterday")
    with subprocess.Popen([*COMMAND, "capture", "--every", "0.05", "--output", tmp_path / "day.jpg"]) as process:
        try:
            wait_for((tmp_path / "day-00003.jpg").exists)
        finally:
            process.terminate()
    assert (tmp_path / "day-00001.jpg").read_text() == "yesterday"
    assert texts(home) == []


def test_the_one_shot_example_prints_the_number(studio):
    assert subprocess.check_output([EXAMPLES / "one-shot"], text=True) == "58\n"


def test_the_time_lapse_example_goes_on_until_ctrl_c(studio, home, tmp_path):
    file = tmp_path / "meter.jsonl"
    with subprocess.Popen(
        [EXAMPLES / "time-lapse", "0.05", file], preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
    ) as process:
        try:
            wait_for(lambda: file.exists() and file.read_text().count("\n") >= 3)
        finally:
            process.send_signal(signal.SIGINT)
    assert process.returncode == 0
    assert {json.loads(line)["value"] for line in file.read_text().splitlines()} == {"58"}


def test_the_button_example_captures_on_a_press_and_lights_the_led(studio, home, monkeypatch):
    pins = MockFactory()
    monkeypatch.setattr(Device, "pin_factory", pins)
    example = run_path(str(EXAMPLES / "button"))
    assert (pins.pin(27).state, texts(home)) == (False, [])
    pins.pin(17).drive_low()
    assert (pins.pin(27).state, texts(home)) == (True, ["58"])
    example["button"].close()


def test_the_replay_camera_plays_in_natural_order_and_takes_up_new_frames(tmp_path):
    def add(name, grey):
        Image.new("L", (80, 60), grey).save(tmp_path / name, "PNG")

    source = open_source(CameraSettings(replay=tmp_path, replay_repeat=2))
    with pytest.raises(EdgeMnnError, match="holds no pictures"):
        source.frame()
    for name, grey in {"10.png": 10, "2.png": 2, "._1.png": 99}.items():
        add(name, grey)
    (tmp_path / "3.png").write_text("not a picture")
    assert [np.max(source.frame().pixels) for _ in range(6)] == [2, 2, 10, 10, 10, 10]
    add("11.png", 11)
    assert np.max(source.frame().pixels) == 11
