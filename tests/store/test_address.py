import pytest

from edge_mnn.records import EdgeMnnError
from edge_mnn.store.address import Address
from edge_mnn.store.camera_choice import camera_address, choice_problem
from edge_mnn.store.settings import CameraSettings


@pytest.mark.parametrize(
    ("url", "shown", "login"),
    [
        ("rtsp://admin:s3cret@cam.local:554/h264", "rtsp://cam.local:554", ("admin", "s3cret")),
        ("HTTP://admin:s3@cret%2F@cam.local", "http://cam.local", ("admin", "s3@cret/")),
        (" http://[::1]:81/snap.cgi?user=admin&pwd=s3cret\n", "http://[::1]:81", None),
        ("rtsp://cam.local/user=admin&password=s3cret&channel=1", "rtsp://cam.local", None),
    ],
)
def test_only_the_host_is_shown(url, shown, login):
    address = camera_address(url)
    assert (str(address), address.login) == (shown, login)
    assert "s3" not in repr(address) + repr(CameraSettings(url=url))


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        *[({"url": f"rtsp://admin:s3{sign}cret@cam.local/"}, "%2F") for sign in "/?#["],
        ({"url": "http://admin:123/s3cret@cam.local/"}, "%2F"),
        ({"url": "http://admin:s3cret"}, "must be http://"),
        ({"url": "admin:s3cret@cam.local"}, "camera.url"),
        ({"url": "file:///s3cret"}, "must be http://"),
        ({"url": "http://cam local/s3cret"}, "must be http://"),
        ({"url": ""}, "must be http://"),
        ({"device": "rtsp://admin:s3cret@cam.local"}, "put that in camera.url"),
        ({"url": "http://cam.local/s3cret", "device": "/dev/video0"}, "keep one"),
        ({"device": "/dev/video0", "controls": {"LensPosition": 4}}, "needs picamera2"),
    ],
)
def test_a_bad_choice_of_camera_is_named_but_not_quoted(keys, words):
    problem = choice_problem(CameraSettings(**keys))
    assert words in problem and "s3" not in problem


def test_the_login_follows_a_redirect_only_on_its_own_host():
    address = Address.parse("https://pi:pw@cam.local/a b/ü", "camera.url")
    assert address.target == "/a%20b/%C3%BC"
    places = ["../c", "https://cam.local:8443/", "https://other.local/", "http://cam.local/"]
    assert [bool(address.redirected(place).login) for place in places] == [True, True, False, False]
    with pytest.raises(EdgeMnnError, match="no usable address"):
        address.redirected("file:///etc/hostname")
