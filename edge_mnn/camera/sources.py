"""Where frames come from. Only the chosen source's libraries are loaded."""

from edge_mnn.camera.frames import Source
from edge_mnn.records import EdgeMnnError
from edge_mnn.store.address import HTTP
from edge_mnn.store.camera_choice import camera_address, choice_problem
from edge_mnn.store.settings import CameraSettings


def open_source(settings: CameraSettings) -> Source:
    if problem := choice_problem(settings):
        raise EdgeMnnError(problem)
    if settings.replay:
        from edge_mnn.camera.replay import Replay

        return Replay(settings.replay, settings)
    if settings.url is None and settings.device is None:
        from edge_mnn.camera.pi_camera import PiCamera

        return PiCamera(settings)
    if settings.url and (address := camera_address(settings.url)).parts.scheme in HTTP:
        from edge_mnn.camera.http_camera import HttpCamera

        return HttpCamera(address, settings)
    from edge_mnn.camera.video_camera import VideoCamera

    return VideoCamera(settings)
