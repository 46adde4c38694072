"""Whether all is well, and how to fix what is not. It asks the service if one runs, and loads no numpy."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from edge_mnn.records import EdgeMnnError, Status
from edge_mnn.store import paths
from edge_mnn.store.archive import MB, free_bytes, require_room
from edge_mnn.store.camera_choice import choice_problem
from edge_mnn.store.client import NotRunningError, ask
from edge_mnn.store.forms import form_names, load_form
from edge_mnn.store.history import History
from edge_mnn.store.inbox import inbox_problem, list_files
from edge_mnn.store.kept import has_any, was_read
from edge_mnn.store.models import find_model
from edge_mnn.store.paths import Home
from edge_mnn.store.settings import CameraSettings, Settings, load_settings
from edge_mnn.text import fault_text

STALLED_SECONDS = 60
SYSTEM_LIBRARIES = Path("/usr/lib")
DEVICES = Path("/dev")


@dataclass
class Health:
    home: str
    running: bool = False
    pid: int | None = None
    uptime: float | None = None  # seconds
    model: str | None = None
    inbox: str | None = None
    backlog: int = 0  # files in the inbox that are still to be read
    left_count: int = 0  # files that the service leaves where they are
    left: dict[str, str] = field(default_factory=dict)  # the first of those, each with the reason
    free_mb: int | None = None
    counts: dict[str, int] = field(default_factory=lambda: dict.fromkeys(map(str, Status), 0))
    to_review: int = 0
    camera: dict[str, Any] = field(default_factory=lambda: {"state": "off", "problem": None, "frames": 0})
    mqtt: dict[str, Any] = field(default_factory=lambda: {"state": "off", "problem": None, "waiting": 0})
    webhook: dict[str, Any] = field(default_factory=lambda: {"state": "off", "problem": None, "waiting": 0})
    troubles: list[str] = field(default_factory=list)  # the problems, under their name in `status --json`

    def as_dict(self) -> dict[str, Any]:
        return asdict(self)

    @contextmanager
    def noting(self) -> Iterator[None]:
        """Turn a fault into a problem, and go on with the other checks."""
        try:
            yield
        except (EdgeMnnError, OSError) as error:
            self.note(fault_text(error))

    def note(self, problem: str | None) -> None:
        if problem and not any(known.startswith(problem) for known in self.troubles):
            self.troubles.append(problem)


def check_health(home: Home) -> Health:
    health = Health(str(home.root))
    if os.path.lexists(home.root) and not os.access(home.root, os.R_OK | os.X_OK):
        health.note(f"you may not use {home.root}: join its group, or run `sudo scripts/install --user NAME`")
        return health
    settings, service = Settings(), {}
    with health.noting():
        service = _ask_service(home, health)
    with health.noting():
        settings = load_settings(home)
    with health.noting():
        in_use = find_model(home).name
        health.model = health.model or in_use
    for name in form_names(home):
        with health.noting():
            load_form(home, name)
    inbox = Path(service.get("inbox") or settings.inbox_folder(home))
    health.inbox = str(inbox)
    if not service:
        if settings.inbox.path or inbox.exists():  # the service makes the default one
            health.note(inbox_problem(inbox, settings.inbox.keep))
        if settings.camera.enabled:
            health.camera |= {"state": "stopped", "problem": camera_problem(settings.camera)}
        if settings.mqtt.host:
            health.mqtt["state"] = "stopped"
        if settings.webhook.url:
            health.webhook["state"] = "stopped"
    health.note(health.camera["problem"])
    health.note(health.mqtt["problem"])
    health.note(health.webhook["problem"])
    health.note(blas_problem())
    with health.noting():
        _count(home, inbox, service.get("recorded_count", 0), health)
    if home.root.exists():
        with health.noting():
            health.free_mb = free_bytes(home) // MB
            require_room(home, settings.archive)
    return health


def blas_problem() -> str | None:
    """Debian's numpy uses whichever libblas the system has chosen. Those from PyPI bring their own."""
    reference = any(link.resolve().parent.name == "blas" for link in SYSTEM_LIBRARIES.glob("*/libblas.so.3"))
    if reference and _is_from_the_system("numpy"):
        return "numpy uses the reference BLAS, which is many times slower: run `sudo apt install libopenblas0-pthread`"
    return None


def camera_problem(camera: CameraSettings) -> str | None:
    """What can be told without opening the camera. A running service knows more."""
    if problem := choice_problem(camera):
        return problem
    if camera.url or camera.device:
        return None
    if camera.replay:
        return None if camera.replay.is_dir() else f"there is no folder {camera.replay}: fix camera.replay"
    if not find_spec("picamera2"):
        return "no picamera2: run `sudo apt install python3-picamera2`, and make the venv with --system-site-packages"
    if _is_from_the_system("picamera2") and not _is_from_the_system("numpy"):
        return "a numpy from pip hides the system's, which picamera2 needs: run `pip uninstall numpy` in this venv"
    if not any(DEVICES.glob("video*")):
        return "no camera was found: check its cable, and that `rpicam-hello --list-cameras` lists it"
    return device_problem()


def device_problem(*devices: Path) -> str | None:
    """By default of libcamera's. It lists no camera that it may not open, so a wrong group looks like no camera."""
    for device in devices or sorted(DEVICES.glob("media*")):
        if not os.access(device, os.R_OK | os.W_OK):
            return f"this user may not open {device}: add the user to the group video, with `sudo adduser USER video`"
    return None


def _is_from_the_system(package: str) -> bool:
    found = find_spec(package)
    return bool(found and found.origin and Path(found.origin).is_relative_to(SYSTEM_LIBRARIES))


def _ask_service(home: Home, health: Health) -> dict[str, Any]:
    try:
        service = ask(home, "status", timeout=5)
    except NotRunningError:
        health.note(paths.shut_out_note(home))
        start = "sudo systemctl start edge-mnn" if home.root == paths.INSTALLED_HOME else "edge-mnn serve"
        health.note(f"the service is not running: start it with `{start}`")
        return {}
    health.running = True
    for name in ("pid", "uptime", "model", "left", "left_count", "camera", "mqtt"):
        setattr(health, name, service[name])
    health.webhook = service.get("webhook", health.webhook)  # an older service may still be running
    health.troubles += service["troubles"].values()
    if service["stalled_seconds"] > STALLED_SECONDS:
        health.note(f"the inbox has stood still for {service['stalled_seconds']:.0f} s: check its mount, and restart")
    return service


def _count(home: Home, inbox: Path, recorded: int, health: Health) -> None:
    files = list_files(inbox)
    if home.history.exists():
        with History(home) as history:
            health.counts |= history.counts()
            health.to_review = history.count_to_review()
            if has_any(history):
                files = iter([path for path in files if not was_read(history, path)])
    health.backlog = max(0, sum(1 for _ in files) - health.left_count - recorded)
