"""Whether the settings name one camera, in a way that can be used."""

from edge_mnn.records import EdgeMnnError
from edge_mnn.store.address import HTTP, Address
from edge_mnn.store.settings import CameraSettings


def camera_address(url: str) -> Address:
    return Address.parse(url, "camera.url", (*HTTP, "rtsp", "rtsps"))


def choice_problem(camera: CameraSettings) -> str | None:
    places = {"url": camera.url, "device": camera.device, "replay": camera.replay}
    given = [key for key, place in places.items() if place is not None]
    if len(given) > 1:
        return f"camera.{given[0]} and camera.{given[1]} each name a camera: keep one"
    if given and given != ["url"] and ":/" in str(places[given[0]]):  # other messages would show its password
        return f"camera.{given[0]} holds an address: put that in camera.url"
    if camera.controls and (camera.url or camera.device):
        return f"camera.controls needs picamera2, not camera.{given[0]}: remove them, and set the camera itself"
    try:
        if camera.url is not None:
            camera_address(camera.url)
    except EdgeMnnError as error:
        return str(error)
    return None
