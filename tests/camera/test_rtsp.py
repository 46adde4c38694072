"""An RTSP camera, played by a real mediamtx on loopback."""

import json
import shutil
import socket
import subprocess
import threading

import numpy as np
import pytest

from tests.support.film import Studio
from tests.support.service import wait_for

cv2 = pytest.importorskip("cv2")
pytestmark = pytest.mark.skipif(not shutil.which("mediamtx"), reason="needs mediamtx")
SIZE, FPS, PACKET = (320, 240), 25, 7 * 188


def free_port(kind):
    with socket.socket(type=kind) as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


class RtspCamera:
    """Sends a clip of the card that it `shows` to the server, over and over."""

    def __init__(self, folder):
        self.folder, self.clip, self.server, self.closing = folder, b"", None, threading.Event()
        self.port, self.feed = free_port(socket.SOCK_STREAM), free_port(socket.SOCK_DGRAM)
        config = {
            **dict.fromkeys(["rtmp", "hls", "webrtc", "srt"], False),
            "rtspAddress": f"127.0.0.1:{self.port}",
            "rtspTransports": ["tcp"],
            "authInternalUsers": [{"user": "pi", "pass": "s3cret#1", "permissions": [{"action": "read"}]}],
            "paths": {"cam": {"source": f"udp+mpegts://127.0.0.1:{self.feed}"}},
        }
        (folder / "mediamtx.yml").write_text(json.dumps(config))
        threading.Thread(target=self.send, daemon=True).start()

    def shows(self, text):
        studio, path = Studio(size=SIZE, noise=0), self.folder / "clip.ts"
        studio.card = studio.write(text)
        writer = cv2.VideoWriter(str(path), cv2.CAP_FFMPEG, cv2.VideoWriter_fourcc(*"mp4v"), FPS, SIZE)
        for frame in [studio.frame()] * 30 * FPS:
            writer.write(np.dstack([frame] * 3))
        writer.release()
        self.clip = path.read_bytes()

    def send(self):
        with socket.socket(type=socket.SOCK_DGRAM) as line:
            place = 0
            while not self.closing.wait(30 * PACKET / (len(self.clip) or 10**6)):
                place = place + PACKET if place + PACKET < len(self.clip) else 0
                line.sendto(self.clip[place : place + PACKET], ("127.0.0.1", self.feed))

    def start(self):
        self.server = subprocess.Popen(["mediamtx", "mediamtx.yml"], cwd=self.folder)

    def stop(self):
        self.server.kill()
        self.server.wait()


@pytest.fixture
def camera(tmp_path):
    camera = RtspCamera(tmp_path)
    camera.shows("58")
    camera.start()
    yield camera
    camera.closing.set()
    camera.stop()


def test_a_stream_with_a_password_is_read_through_a_restart_of_the_camera(camera, service):
    url = f"rtsp://pi:s3cret%231@127.0.0.1:{camera.port}/cam"
    service.start(f'[camera]\nenabled = true\nurl = "{url}"\nrest_seconds = 0.3\ntimeout_seconds = 4')
    assert service.rows(1)[0].text == "58"
    camera.stop()
    assert f"rtsp://127.0.0.1:{camera.port}" in wait_for(lambda: service.status()["camera"]["problem"])
    camera.shows("27")
    camera.start()
    assert [row.text for row in service.rows(2)] == ["58", "27"]
    assert "s3cret" not in service.output
