"""How the command and the page reach a running service: one line of JSON each way, over its Unix socket."""

import json
import os
import socket
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from edge_mnn.records import EdgeMnnError
from edge_mnn.store.paths import Home

MAX_ADDRESS = 100  # bytes; the kernel allows a socket's path little more


class NotRunningError(EdgeMnnError):
    """No service runs on this home."""


def ask(home: Home, command: str, timeout: float = 10.0, **arguments: Any) -> dict[str, Any]:
    """Send a command and return the answer. What the service refuses is raised as an EdgeMnnError."""
    not_running = NotRunningError(f"no service is running on {home.root}: start it with `edge-mnn serve`")
    try:
        if not home.socket.exists():
            raise not_running
        with socket.socket(socket.AF_UNIX) as connection, socket_address(home) as address:
            connection.settimeout(timeout)
            connection.connect(address)
            connection.sendall(json.dumps({"command": command, **arguments}).encode() + b"\n")
            with connection.makefile("rb") as stream:
                line = stream.readline()
    except (FileNotFoundError, ConnectionError) as error:
        raise not_running from error
    except PermissionError as error:
        raise EdgeMnnError(f"you may not use {home.socket}: join the group that owns it") from error
    except (TimeoutError, BlockingIOError) as error:
        raise EdgeMnnError(f"the service did not answer within {timeout:g} s: restart it") from error
    if not line.endswith(b"\n"):
        raise not_running
    answer = json.loads(line)
    if "error" in answer:
        raise EdgeMnnError(answer["error"])
    return answer


def reload_service(home: Home) -> None:
    """Have the service, if one is running, take up the settings and the model in use."""
    with suppress(NotRunningError):
        ask(home, "reload", timeout=60)


def wake_service(home: Home) -> None:
    """Have the service log and publish new rows at once. One that does not hear this finds them later."""
    with suppress(EdgeMnnError):
        ask(home, "wake", timeout=1)


@contextmanager
def socket_address(home: Home) -> Iterator[str]:
    """A path to the home's socket that is short enough to bind or connect to."""
    if len(os.fsencode(home.socket)) <= MAX_ADDRESS:
        yield str(home.socket)
        return
    folder = os.open(home.root, os.O_RDONLY)
    try:
        yield f"/proc/self/fd/{folder}/{home.socket.name}"
    finally:
        os.close(folder)
