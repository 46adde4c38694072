"""The libraries that only an extra installs: loading one, or saying how to get it here. Standard library only."""

import sys
from importlib import import_module
from pathlib import Path
from types import ModuleType

from edge_mnn.records import EdgeMnnError

# As in setup.cfg. The advice names the libraries, since an installed wheel cannot say where it came from.
REQUIREMENTS = {
    "heic": ["pillow-heif>=0.9.3"],
    "mqtt": ["paho-mqtt>=2"],
    "onnx": ["onnxruntime>=1.24.1"],
    "pdf": ["pypdfium2>=4.30"],
    "plot": ["matplotlib>=3.6"],
    "sheets": ["opencv-python-headless>=4.6.0.66"],
    "web": ["Flask>=2.3.3", "waitress>=2.1.2"],
    "xlsx": ["XlsxWriter>=3.0.2"],
}
INSTALLED_VERSIONS = Path("/opt/edge-mnn")


def optional_module(name: str, extra: str, purpose: str) -> ModuleType:
    try:
        return import_module(name)
    except ImportError as error:
        raise EdgeMnnError(f"{purpose} needs the extra `{extra}` ({error}): {_advice(extra)}") from error


def _advice(extra: str) -> str:
    import shlex
    import sysconfig
    from importlib.metadata import version

    if extra == "onnx" and sys.maxsize < 2**32:
        return "onnxruntime has no 32-bit build, so use a 64-bit system"
    if Path(sys.prefix).is_relative_to(INSTALLED_VERSIONS):
        return "run `sudo scripts/install` in the checkout again"  # an upgrade would drop what pip added
    # Left free, pip may bring another numpy or Pillow, which breaks the system's picamera2.
    kept = [f"{name}=={version(name)}" for name in ("numpy", "Pillow")]
    install = shlex.join(["-m", "pip", "install", "--prefer-binary", *REQUIREMENTS[extra], *kept])
    python = shlex.quote(sys.executable)
    if sys.prefix == sys.base_prefix and Path(sysconfig.get_path("stdlib"), "EXTERNALLY-MANAGED").exists():  # PEP 668
        return (
            f"run `{python} -m venv --system-site-packages ~/edge-mnn-venv && ~/edge-mnn-venv/bin/python {install}`, "
            "and from then on `~/edge-mnn-venv/bin/python -m edge_mnn`"
        )
    return f"run `{python} {install}`"
