"""Child processes that never outlive the supervisor."""

import os
import signal
import socket
import subprocess
import sys

from edge_mnn.service.system import libc

PR_SET_PDEATHSIG = 1


def start_child(module: str, *arguments: str) -> tuple[subprocess.Popen[bytes], socket.socket]:
    """Run a module that calls `join_parent`, and return it with our end of a socket to it.

    The child is killed when the thread that started it ends.
    """
    ours, theirs = socket.socketpair()
    with theirs:
        process = subprocess.Popen(
            [sys.executable, "-P", "-m", module, *arguments],  # -P: no imports from the working folder
            stdin=theirs.fileno(),
            env={"OPENBLAS_NUM_THREADS": "1"}
            | {name: os.environ[name] for name in os.environ.keys() - {"NOTIFY_SOCKET"}},
            process_group=0,  # Ctrl-C is for the supervisor, which stops its children in good order
        )
    return process, ours


def join_parent() -> socket.socket:
    """In a child: ask to be killed with the parent, even if it hangs, and return the socket to the parent."""
    libc.prctl(PR_SET_PDEATHSIG, signal.SIGKILL)
    signal.signal(signal.SIGTTOU, signal.SIG_IGN)  # outside the terminal's process group, a message must not stop it
    return socket.socket(fileno=sys.stdin.fileno())
