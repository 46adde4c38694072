"""The camera's child and its supervisor, on a stand-in for picamera2 that fails on request."""

import json
import logging
import os
import sys
from pathlib import Path
from runpy import run_path
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image

from edge_mnn.camera import sources
from edge_mnn.records import EdgeMnnError
from edge_mnn.service.camera import supervisor
from edge_mnn.store import health
from edge_mnn.store.settings import CameraSettings, Settings
from tests.support.film import Studio
from tests.support.records import texts
from tests.support.service import picture, wait_for

FAKE = Path(__file__).parents[1] / "support/fake_camera"
QUICK = {"enabled": True, "fps": 50, "rest_seconds": 0.05, "timeout_seconds": 60}


class Camera:
    def __init__(self, folder):
        self.folder, studio = folder, Studio(size=(320, 240))
        studio.card = studio.write("58")
        self.scene = studio.frame()
        Image.fromarray(self.scene).save(folder / "scene.png")
        (folder / "calls").touch()
        self.plan("works")

    def plan(self, words):
        (self.folder / "plan").write_text(words)

    def calls(self, name):
        calls = map(json.loads, (self.folder / "calls").read_text().splitlines())
        return [call for call in calls if call["call"] == name]


@pytest.fixture
def camera(tmp_path, monkeypatch):
    monkeypatch.setenv("FAKE_CAMERA", str(tmp_path))
    monkeypatch.setenv("PYTHONPATH", str(FAKE))
    monkeypatch.setitem(sys.modules, "picamera2", SimpleNamespace(**run_path(str(FAKE / "picamera2.py"))))
    return Camera(tmp_path)


@pytest.fixture
def start(home, monkeypatch):
    monkeypatch.setattr(supervisor, "FIRST_PAUSE", 0.1)
    kept = supervisor.CameraSupervisor(home, lambda: None)
    yield lambda **keys: kept.configure(Settings(camera=CameraSettings(**QUICK | keys))) or kept
    kept.stop()


def errors(caplog):
    return [record.getMessage() for record in caplog.records if record.levelno == logging.ERROR]


def test_a_busy_camera_is_one_message_and_is_retried_with_growing_pauses(camera, start, home, caplog, monkeypatch):
    camera.plan("busy busy busy works")
    pauses = []

    class NotedBackOff(supervisor.BackOff):
        def next_pause(self):
            pauses.append(super().next_pause())
            return pauses[-1]

    monkeypatch.setattr(supervisor, "BackOff", NotedBackOff)
    monkeypatch.setattr(supervisor, "RELEASE_SECONDS", 60)
    kept = start()
    assert wait_for(lambda: texts(home)) == ["58"]
    (message,) = errors(caplog)
    assert "another program may hold it" in message
    assert pauses == [0.1, 0.2, 0.4]
    wait_for(lambda: kept.status()["state"] == "running")
    kept.stop()
    assert len(camera.calls("close")) == 1


@pytest.mark.parametrize(
    ("faults", "seconds", "causes"),
    [
        ("times-out unplugged crashes", 60, ["gave no frame for 60 s", "No such device", "process died"]),
        ("hangs", 0.5, ["hangs"]),  # apart, since on a busy machine so short a deadline takes any fault for a hang
    ],
)
def test_a_camera_that_fails_in_any_way_is_reported_and_reopened(camera, start, home, caplog, faults, seconds, causes):
    camera.plan(f"{faults} works")
    start(timeout_seconds=seconds)
    assert wait_for(lambda: texts(home), 120) == ["58"]
    assert [cause for cause in causes if cause in "\n".join(errors(caplog))] == causes
    assert not any(Path(f"/proc/{call['pid']}").exists() for call in camera.calls("open")[:-1])


def test_the_service_reads_its_inbox_and_stops_while_the_camera_hangs(camera, service):
    camera.plan("hangs")
    service.start("[camera]\nenabled = true\nfps = 50\ntimeout_seconds = 500")
    wait_for(lambda: camera.calls("hang"))
    service.drop("note.png", picture("7"))
    assert service.rows(1)[0].text == "7"
    assert service.stop() == 0
    wait_for(lambda: not Path(f"/proc/{camera.calls('open')[0]['pid']}/task").exists())


def test_the_camera_needs_nothing_from_a_login(camera, start, home, monkeypatch):
    for name in set(os.environ) - {"FAKE_CAMERA", "PYTHONPATH"}:
        monkeypatch.delenv(name)
    kept = start()
    assert wait_for(lambda: texts(home)) == ["58"]
    kept.configure(Settings(camera=CameraSettings(**QUICK)))
    kept.answer({"command": "frame"})
    assert len(camera.calls("open")) == 1, "the same settings leave the camera open"


@pytest.mark.parametrize(
    ("fault", "fix"),
    [
        ("raise ValueError('numpy.dtype size changed, may indicate binary incompatibility')", "pip uninstall numpy"),
        ("raise ImportError('numpy.core.multiarray failed to import')", "pip uninstall numpy"),
        ("import libcamera_that_the_venv_hides", "apt install python3-picamera2.*--system-site-packages"),
    ],
)
def test_a_picamera2_that_cannot_be_imported_is_explained(fault, fix, tmp_path, monkeypatch):
    (tmp_path / "picamera2.py").write_text(fault)
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(EdgeMnnError, match=fix):
        sources.open_source(CameraSettings())


def test_status_names_a_numpy_clash_while_the_inbox_goes_on(service, run, tmp_path):
    (tmp_path / "picamera2.py").write_text("raise ValueError('numpy.dtype size changed')")
    service.start("[camera]\nenabled = true", env={"PYTHONPATH": str(tmp_path)})
    wait_for(lambda: service.status()["camera"]["problem"])
    service.drop("note.png", picture("7"))
    assert service.rows(1)[0].text == "7"
    status = run("status")
    assert status.exit_code == 1
    assert "pip uninstall numpy" in status.output


@pytest.mark.parametrize("fault", ["missing", "missing-in-0.3.31"])
def test_a_missing_camera_is_told_from_a_wrong_group(camera, fault, tmp_path, monkeypatch):
    camera.plan(fault)
    monkeypatch.setattr(health, "DEVICES", tmp_path)
    (tmp_path / "media0").touch()
    with pytest.raises(EdgeMnnError, match="no camera number 1 was found"):
        sources.open_source(CameraSettings(number=1))
    monkeypatch.setattr(os, "access", lambda *_: False)  # root may open anything
    with pytest.raises(EdgeMnnError, match="group video"):
        sources.open_source(CameraSettings())


@pytest.mark.parametrize("layout", ["YUV420", "NV12", "YUYV", "UYVY", "RGB888", "MJPEG"])
def test_every_layout_gives_the_grey_picture_without_padding(camera, layout):
    camera.plan(layout)
    pixels = sources.open_source(CameraSettings()).frame().pixels
    np.testing.assert_allclose(pixels.astype(int), camera.scene, atol=2 * (layout == "MJPEG"))


@pytest.mark.parametrize(
    ("keys", "size", "mode"),
    [
        ({"size": (640, 480)}, [640, 360], [2304, 1296]),
        ({"size": (4000, 3000)}, [4000, 2250], [4608, 2592]),
        ({"size": (640, 480), "controls": {"ScalerCrop": [0, 0, 800, 600]}}, [640, 480], [2304, 1296]),
    ],
)
def test_any_size_sees_the_whole_field(camera, keys, size, mode):
    sources.open_source(CameraSettings(**keys))
    (call,) = camera.calls("configure")
    assert (call["main"]["size"], call["sensor"]["output_size"]) == (size, mode)


@pytest.mark.parametrize(
    ("keys", "controls"),
    [
        ({"fps": 10}, {"FrameDurationLimits": [100_000] * 2, "AfMode": 2}),
        ({"fps": 0.1}, {"FrameDurationLimits": [200_000] * 2}),
        ({"controls": {"LensPosition": 5}}, {"LensPosition": 5, "AfMode": None}),
        ({"controls": {"ExposureTime": 3 * 10**6}}, {"FrameDurationLimits": [3 * 10**6] * 2}),
        ({"controls": {"ScalerCrops": [[1, 2, 300, 400]]}}, {"ScalerCrops": [[1, 2, 300, 400]]}),
        ({"controls": {"ScalerCrops": [1, 2, 300, 400]}}, {"ScalerCrops": [[1, 2, 300, 400]]}),
        ({"controls": {"ScalerCrop": [1, 2, 300, 400]}}, {"ScalerCrops": [[1, 2, 300, 400]]}),
        ({"controls": {"AfWindows": [1, 2, 3, 4]}}, {"AfWindows": [[1, 2, 3, 4]], "AfMetering": 1}),
    ],
)
def test_the_camera_starts_with_the_controls_and_gives_its_first_frame_in_time(camera, keys, controls):
    camera.plan("starts-slowly")
    sources.open_source(CameraSettings(**keys)).frame()
    (call,) = camera.calls("start")
    assert {name: call["controls"].get(name) for name in controls} == controls


@pytest.mark.parametrize("value", [[1, 2, 3], [0.1, 0.1, 0.5, 0.5], "all", [], [[1, 2, 3, 4], 5]])
def test_what_is_no_rectangle_is_refused(camera, value):
    with pytest.raises(EdgeMnnError, match=r"ScalerCrops takes \[left, top, width, height\]"):
        sources.open_source(CameraSettings(controls={"ScalerCrops": value}))


def test_a_frame_says_whether_the_lens_was_moving(camera):
    camera.plan("focuses")
    source = sources.open_source(CameraSettings())
    assert [source.frame().focusing for _ in range(3)] == [True, True, False]


def test_a_wrong_control_names_the_nearest_and_releases_the_camera(camera):
    with pytest.raises(EdgeMnnError, match="no control 'exposure'; did you mean 'ExposureTime'"):
        sources.open_source(CameraSettings(controls={"exposure": 100}))
    assert camera.calls("close")
