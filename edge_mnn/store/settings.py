"""config.toml: one dataclass for each section, one field for each key. docs/settings.md explains them."""

import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from edge_mnn.records import EdgeMnnError
from edge_mnn.store.paths import Home
from edge_mnn.text import fault_text
from edge_mnn.toml_tables import from_table, read_toml, setting


@dataclass(frozen=True)
class InboxSettings:
    path: Path | None = None
    keep: bool | None = None  # not set is like false, except that it is no consent to empty a folder
    quiet_seconds: float = setting(10.0, least=0)
    cut_off_seconds: float = setting(60.0, least=0)
    rescan_seconds: float = setting(5.0, least=0.05, most=86400)
    page_seconds: float = setting(120.0, least=0.1, most=86400)


@dataclass(frozen=True)
class ArchiveSettings:
    max_days: float | None = setting(None, least=0.00001)
    max_mb: float | None = setting(None, least=0.001)
    camera_max_mb: float = setting(500.0, least=0.001)
    min_free_mb: float = setting(100.0, least=0)


@dataclass(frozen=True)
class CameraSettings:
    enabled: bool = False
    form: str | None = None
    number: int = setting(0, least=0)
    url: str | None = field(default=None, repr=False)
    device: str | None = None
    replay: Path | None = None
    replay_repeat: int = setting(1, least=1)
    size: tuple[int, int] = setting((1280, 960), least=64, most=8192)
    fps: float = setting(5.0, least=0.1, most=1000)
    rotate: float = setting(0, least=-360, most=360)
    hflip: bool = False
    vflip: bool = False
    controls: dict[str, Any] = field(default_factory=dict)
    rest_seconds: float = setting(1.0, least=0.001)
    every_seconds: float | None = setting(None, least=0.001)
    timeout_seconds: float = setting(10.0, least=0.01)


@dataclass(frozen=True)
class MqttSettings:
    host: str | None = None
    port: int | None = setting(None, least=1, most=65535)
    user: str | None = None
    password: str | None = field(default=None, repr=False)
    tls: bool = False
    ca_file: Path | None = None
    cert_file: Path | None = None
    key_file: Path | None = None
    device: str | None = None
    prefix: str = "edge-mnn"
    discovery: bool = True
    discovery_prefix: str = "homeassistant"


@dataclass(frozen=True)
class WebhookSettings:
    url: str | None = field(default=None, repr=False)
    timeout_seconds: float = setting(10.0, least=0.01, most=3600)


@dataclass(frozen=True)
class WebSettings:
    host: str = "127.0.0.1"
    port: int = setting(8080, least=0, most=65535)


@dataclass(frozen=True)
class Settings:
    inbox: InboxSettings = field(default_factory=InboxSettings)
    archive: ArchiveSettings = field(default_factory=ArchiveSettings)
    camera: CameraSettings = field(default_factory=CameraSettings)
    mqtt: MqttSettings = field(default_factory=MqttSettings)
    webhook: WebhookSettings = field(default_factory=WebhookSettings)
    web: WebSettings = field(default_factory=WebSettings)

    def inbox_folder(self, home: Home) -> Path:
        return self.inbox.path or home.inbox


def load_settings(home: Home) -> Settings:
    """The home's settings. Without a config.toml, the defaults."""
    try:
        settings = from_table(Settings, read_toml(home.config), home.config)
    except FileNotFoundError:
        return Settings()
    except OSError as error:
        raise EdgeMnnError(fault_text(error)) from error
    inbox = Path(os.path.realpath(settings.inbox_folder(home)))
    for own in map(Path.resolve, (home.archive, home.models, home.forms, home.versions)):
        if own.is_relative_to(inbox) or inbox.is_relative_to(own):
            raise EdgeMnnError(f"{home.config}: inbox.path overlaps {own}: choose a folder apart from it")
    return settings
