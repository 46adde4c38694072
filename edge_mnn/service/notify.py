"""Messages to systemd, as sd_notify(3) describes them. Outside a unit they go nowhere."""

import os
import socket
from contextlib import suppress

from edge_mnn.text import printable


def notify(**states: object) -> bool:
    """For example `notify(READY=1)`. Returns False if systemd was too busy to take it."""
    address = os.environ.get("NOTIFY_SOCKET")
    if not address:
        return True
    message = "\n".join(f"{name}={printable(str(value))}" for name, value in states.items())
    with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as channel:
        channel.settimeout(0.2)
        channel.sendto(message.encode(), "\0" + address[1:] if address.startswith("@") else address)
        return True
    return False


def watchdog_seconds() -> float | None:
    """How long systemd waits for a sign of life, if it watches this process."""
    interval = os.environ.get("WATCHDOG_USEC")
    if not interval or os.environ.get("WATCHDOG_PID", str(os.getpid())) != str(os.getpid()):
        return None
    return int(interval) / 1e6
