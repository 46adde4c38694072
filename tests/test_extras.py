"""The advice for a missing extra, and what setup.cfg says of the libraries."""

import configparser
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from edge_mnn.extras import REQUIREMENTS, optional_module
from edge_mnn.records import EdgeMnnError

SETUP = configparser.ConfigParser()
SETUP.read(Path(__file__).parents[1] / "setup.cfg")
EXTRAS = {name: lines.strip().splitlines() for name, lines in SETUP["options.extras_require"].items()}


def advice(extra="pdf"):
    with pytest.raises(EdgeMnnError, match=f"needs the extra `{extra}`") as error:
        optional_module("not_installed", extra, "this")
    return str(error.value)


def test_the_advice_names_what_setup_cfg_does():
    stated = {name: [line.split(";")[0] for line in lines] for name, lines in EXTRAS.items()}
    assert stated == REQUIREMENTS | {"all": stated["all"], "dev": stated["dev"]}


def test_every_library_has_a_floor_for_ci_to_install():
    lines = SETUP["options"]["install_requires"].splitlines() + EXTRAS["all"]
    assert all(">=" in line for line in lines if line)


def test_in_a_venv_its_own_pip_installs_the_library_and_keeps_numpy(monkeypatch):
    monkeypatch.setattr(sys, "executable", "/my venv/bin/python")
    monkeypatch.setattr(sys, "prefix", "/my venv")
    command = shlex.split(re.search("run `(.*)`", advice())[1])
    assert command[:4] == ["/my venv/bin/python", "-m", "pip", "install"]
    assert {"pypdfium2>=4.30", f"numpy=={np.__version__}"} <= set(command)


def test_an_installed_service_is_installed_again(monkeypatch):
    monkeypatch.setattr(sys, "prefix", "/opt/edge-mnn/current")
    assert "`sudo scripts/install`" in advice()


def test_a_system_that_refuses_pip_gets_a_venv(monkeypatch, tmp_path):
    (tmp_path / "EXTERNALLY-MANAGED").touch()
    monkeypatch.setattr(sys, "prefix", sys.base_prefix)
    monkeypatch.setattr("sysconfig.get_path", lambda name: str(tmp_path))
    assert "-m venv --system-site-packages" in advice()


def test_a_32_bit_system_is_not_sent_for_onnxruntime(monkeypatch):
    monkeypatch.setattr(sys, "maxsize", 2**31 - 1)
    assert "64-bit" in advice("onnx")


def test_onnxruntime_is_imported_with_its_telemetry_off():
    program = """
import os, sys
from edge_mnn.nn.onnx import Feed, OnnxNetwork
def at_import(event, arguments):
    if event == "import" and arguments[0].startswith("onnxruntime"):
        print(os.environ.get("ORT_DISABLE_TELEMETRY"), flush=True)
        os._exit(0)
sys.addaudithook(at_import)
OnnxNetwork(b"", {}, Feed())
"""
    environment = {name: value for name, value in os.environ.items() if name != "ORT_DISABLE_TELEMETRY"}
    assert subprocess.check_output([sys.executable, "-c", program], env=environment) == b"1\n"
