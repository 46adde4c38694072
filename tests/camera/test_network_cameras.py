"""Cameras behind HTTP, RTSP and Video4Linux."""

import hashlib
import io
import time
from pathlib import Path
from types import SimpleNamespace
from urllib.request import parse_http_list, parse_keqv_list

import numpy as np
import pytest
from PIL import Image

from edge_mnn.camera import http_camera, streams
from edge_mnn.camera.sources import open_source
from edge_mnn.records import EdgeMnnError
from edge_mnn.store.settings import CameraSettings
from tests.support import usage
from tests.support.servers import Server
from tests.support.service import picture, wait_for


def jpeg(grey, size=(160, 120)):
    content = io.BytesIO()
    Image.new("RGB", size, (grey,) * 3).save(content, "JPEG")
    return content.getvalue()


@pytest.fixture
def connect(monkeypatch):
    monkeypatch.setattr(streams, "RETRY_SECONDS", 0.01)
    opened = []
    yield lambda **keys: opened.append(open_source(CameraSettings(**keys))) or opened[-1]
    for source in opened:
        source.close()


def grey(source):
    return round(source.frame().pixels.mean())


def test_each_frame_is_one_request_and_a_large_picture_is_reduced(connect):
    greys = [10, 20, 30]
    with Server(lambda request: request.answer(200, jpeg(greys.pop(0), (2560, 1440)))) as server:
        camera = connect(url=f"http://{server.host}/capture")
        assert [grey(camera), grey(camera)] == [10, 20]
        frame = camera.frame()
        assert (frame.pixels.shape, frame.colours().shape) == ((720, 1280), (720, 1280, 3))


def test_a_camera_that_has_worked_rides_out_short_faults(connect):
    with Server(lambda request: request.answer(200, jpeg(50))) as server:
        server.faults = [None, "drop", 500, "garbage", None, 302, 303, 307, 404, None]
        camera = connect(url=f"http://{server.host}/capture")
        assert [grey(camera) for _ in range(6)] == [50] * 6
        assert not server.faults


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        ("stall", "0.3 s"),
        ("drip", "0.3 s"),
        ("drop", "broke off"),
        ("garbage", "broke off"),
        (500, "answers 500 Internal Server Error"),
        (401, "check the user and password in camera.url"),
        (lambda request: request.answer(302, Location=request.path), "answers 302"),
        (lambda request: request.answer(302, Location="file:///s3cret"), "no usable address"),
        (lambda request: request.answer(200, b"<html>"), "sends no picture"),
        (lambda request: request.answer(200, b""), "sends no picture"),
        (lambda request: request.answer(200, picture("7", "PDF")), "sends no picture"),
        (lambda request: request.answer(200, jpeg(50)[:700]), "cannot be used"),
        (lambda request: request.answer(200, jpeg(50), Content_Length=9999), "broke off"),
        (lambda request: request.answer(200, Content_Length=10**12), "over 20 MB"),
        (lambda request: request.answer(200, bytes(10**5), Content_Length=None), "over 20 MB"),
    ],
)
def test_each_fault_is_one_line_without_the_password(connect, fault, words, monkeypatch):
    monkeypatch.setattr(http_camera, "MOST_BYTES", 50_000)
    with Server(fault if callable(fault) else lambda request: request.fail(fault)) as server:
        timeout = 0.3 if "0.3" in words else 30
        with pytest.raises(EdgeMnnError, match=words) as raised:
            connect(url=f"http://pi:s3cret@{server.host}/s3cret?pwd=s3cret", timeout_seconds=timeout).frame()
    assert server.host in str(raised.value) and "s3cret" not in str(raised.value)


def test_a_camera_that_wants_digest_gets_it(connect):
    def md5(*parts):
        return hashlib.md5(":".join(parts).encode()).hexdigest()

    def serve(request):
        scheme, _, terms = request.headers["Authorization"].partition(" ")
        if scheme == "Digest":
            said = parse_keqv_list(parse_http_list(terms))
            middle = "n0nce", said["nc"], said["cnonce"], "auth"
            if said["response"] == md5(md5("admin", "cam", "p@ss"), *middle, md5("GET", request.path)):
                return request.answer(200, jpeg(50))
        return request.answer(401, WWW_Authenticate='Digest realm="cam", qop="auth", nonce="n0nce"')

    with Server(serve) as server:
        assert grey(connect(url=f"http://admin:p%40ss@{server.host}/snap?channel=1")) == 50


@pytest.mark.parametrize(
    ("declared", "part", "chunked"),
    [
        ("frame", b"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: SIZE\r\n\r\nJPEG\r\n", False),
        ("1234", b"\r\n--1234\r\nContent-Type: image/jpeg\r\ncontent-length:  SIZE\r\n\r\nJPEG", True),
        ('"--my boundary"', b"--my boundary\nContent-Type: image/jpeg\n\nJPEG\n", False),
        ("frame", b"--frame\r\nContent-Type: image/jpeg\r\n\r\nJPEG\r\n\r\n", True),
    ],
)
def test_a_stream_gives_its_newest_frame_and_is_opened_again_when_it_ends(connect, declared, part, chunked):
    scene, taken = SimpleNamespace(grey=10, connections=0), []

    def serve(request):
        scene.connections += 1
        mine, kind = scene.connections, f"multipart/x-mixed-replace; boundary={declared}"
        request.answer(200, Content_Type=kind, Content_Length=None, Transfer_Encoding="chunked" if chunked else None)
        while not (mine == 1 and scene.grey == 30) and not request.server.closing.wait(0.002):
            content = jpeg(scene.grey)
            sent = part.replace(b"SIZE", b"%d" % len(content)).replace(b"JPEG", content)
            request.wfile.write(b"%x\r\n%b\r\n" % (len(sent), sent) if chunked else sent)

    with Server(serve) as server:
        camera = connect(url=f"http://{server.host}/stream")
        parts = camera._parts
        camera._parts = lambda stream: (taken.append(content) or content for content in parts(stream))
        assert grey(camera) == 10
        wait_for(lambda: len(taken) > 20)  # with nobody asking
        scene.grey = 20
        wait_for(lambda: taken[-1].startswith(jpeg(20)))
        assert (grey(camera), scene.connections) == (20, 1)
        scene.grey = 30
        wait_for(lambda: grey(camera) == 30)


def test_a_device_is_asked_for_the_size_and_opened_again_after_a_lost_frame(connect, monkeypatch):
    cv2, asked, grabs = pytest.importorskip("cv2"), {}, [True, False]

    class Capture:
        def __init__(self, device, backend):
            assert (device, backend) == ("/dev/v4l/by-id/mine", cv2.CAP_V4L2)
            self.set, self.isOpened, self.release = asked.__setitem__, lambda: True, lambda: None

        def grab(self):
            time.sleep(0.005)
            return grabs.pop(0) if grabs else True

        def retrieve(self):
            return True, np.full((48, 64, 3), (0, 0, 255), np.uint8)

    monkeypatch.setattr(cv2, "VideoCapture", Capture)
    camera = connect(device="/dev/v4l/by-id/mine", size=(640, 480))
    assert [grey(camera), grey(camera)] == [76, 76] and not grabs
    assert camera.frame().colours()[0, 0].tolist() == [255, 0, 0]
    assert (asked[cv2.CAP_PROP_FRAME_WIDTH], asked[cv2.CAP_PROP_FRAME_HEIGHT]) == (640, 480)


def test_what_is_no_video_device_is_named(connect, tmp_path):
    pytest.importorskip("cv2")
    with pytest.raises(EdgeMnnError, match=r"there is no .*video9"):
        connect(device=str(tmp_path / "video9")).frame()
    (tmp_path / "video9").touch()
    with pytest.raises(EdgeMnnError, match="gives no video"):
        connect(device=str(tmp_path / "video9")).frame()


@pytest.mark.parametrize("scheme", ["http", "rtsp"])
def test_the_service_recovers_and_shows_the_password_nowhere(service, run, scheme):
    pytest.importorskip("cv2")
    with Server(lambda request: request.answer(200, picture("58", "JPEG"))) as server:
        server.faults = [500] * 10_000
        url = f"{scheme}://pi:s3cret@{server.host}/s3cret"
        keys = "enabled = true\nfps = 20\nrest_seconds = 0.1"
        service.start(f'[camera]\n{keys}\nurl = "{url}"', env={"OPENCV_LOG_LEVEL": "DEBUG"})
        assert server.host in wait_for(lambda: service.status()["camera"]["problem"])
        shown = [run("status").output, run("status", "--json").output]
        if scheme == "http":
            server.faults = []
            assert service.rows(1)[0].text == "58"
            children = usage.family(service.process.pid)[1:]
            shown += [Path(f"/proc/{pid}/{file}").read_text() for pid in children for file in ("cmdline", "environ")]
            assert any("camera.child" in text for text in shown)
    assert "s3cret" not in "".join(shown) + service.output
