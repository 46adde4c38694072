"""`edge-mnn serve`"""

import sys

import click

from edge_mnn.cli.options import home_option
from edge_mnn.records import EdgeMnnError
from edge_mnn.store.paths import Home


@click.command("serve")
@home_option
def command(home: Home) -> None:
    """Run the service, which reads the inbox and the camera.

    Ctrl-C stops it, and SIGHUP reloads the settings and the model.

    Example: edge-mnn serve --home ~/digits
    """
    if sys.platform != "linux":
        raise EdgeMnnError("the service runs on Linux only: use `edge-mnn read FOLDER` here")
    from edge_mnn.service.supervisor import serve

    serve(home)
