"""The review page's secret, and the link that carries it."""

import secrets
import socket
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlencode

from edge_mnn.disk import write_whole
from edge_mnn.records import EdgeMnnError
from edge_mnn.store.paths import Home
from edge_mnn.store.settings import WebSettings

SHORTEST_SECRET = 16
EVERY_ADDRESS = ("0.0.0.0", "::")


def secret_file(home: Home) -> Path:
    return home.root / "web-secret"


def read_secret(home: Home) -> str | None:
    """The secret, or None if the page has never been started."""
    path = secret_file(home)
    try:
        secret = path.read_text(encoding="utf-8", errors="replace").strip()
    except FileNotFoundError:
        return None
    except PermissionError as error:
        raise EdgeMnnError(f"you may not read {path}: join the group that owns it") from error
    if len(secret) < SHORTEST_SECRET:
        raise EdgeMnnError(f"{path} is too short to be a secret: delete it, and `edge-mnn web` makes a new one")
    return secret


def ensure_secret(home: Home) -> str:
    """The secret, made now if there is none. Only its owner and its group can ever read the file."""
    if secret := read_secret(home):
        return secret
    home.create()
    secret = secrets.token_urlsafe(24)
    write_whole(secret_file(home), f"{secret}\n".encode(), mode=0o640)
    return secret


def address_file(home: Home) -> Path:
    """Holds `host:port` while the page runs at another address than the settings give."""
    return home.root / "web-address"


def page_link(home: Home, web: WebSettings) -> str | None:
    """The link that opens the page, or None if the page has never been started."""
    secret = read_secret(home)
    if secret is None:
        return None
    host, port = web.host, str(web.port)
    with suppress(OSError):
        host, _, port = address_file(home).read_text(encoding="utf-8").rpartition(":")
    host = _name_on_the_lan() if host in EVERY_ADDRESS else host
    return f"http://{f'[{host}]' if ':' in host else host}:{port}/?{urlencode({'key': secret})}"


def _name_on_the_lan() -> str:
    """Raspberry Pi OS announces this name by mDNS. Unlike an address from DHCP, it lasts."""
    return socket.gethostname().partition(".")[0] + ".local"
