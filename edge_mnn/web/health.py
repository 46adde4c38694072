"""Health, the models, and the same figures for Prometheus."""

from collections.abc import Mapping

from flask import Blueprint, Response, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from edge_mnn import __version__
from edge_mnn.store.archive import MB
from edge_mnn.store.health import Health, check_health
from edge_mnn.store.models import list_models
from edge_mnn.store.switch import switch_back, switch_model
from edge_mnn.web.context import history, site

routes = Blueprint("health", __name__)


@routes.get("/health")
def page() -> str:
    health, models = check_health(site().home), []
    with health.noting():
        models = list_models(site().home)
    return render_template("health.html", health=health, models=models[::-1])


@routes.post("/models/use")
def use() -> ResponseReturnValue:
    switch_model(site().home, request.form["name"])
    return redirect(url_for(".page"), 303)


@routes.post("/models/rollback")
def rollback() -> ResponseReturnValue:
    """Only from the model that the page showed, so that a request that comes twice goes back once."""
    home = site().home
    with site().changing:
        in_use = next((model.name for model in list_models(home) if model.in_use), "")
        if request.form.get("from", in_use) == in_use:
            switch_back(home)
    return redirect(url_for(".page"), 303)


@routes.get("/metrics")
def metrics() -> Response:
    health = check_health(site().home)
    with health.noting():
        health.counts |= history().counts(ever=True)  # a counter must not fall when a sheet is discarded
    return Response(as_metrics(health), content_type="text/plain; version=0.0.4; charset=utf-8")


def as_metrics(health: Health) -> str:
    """Prometheus's text format. A figure that is not known, or is of a part that is off, is left out."""
    camera, mqtt, webhook = health.camera, health.mqtt, health.webhook
    gauges = {
        "up": ("Whether the service is running.", health.running),
        "uptime_seconds": ("How long the service has been running.", health.uptime),
        "troubles": ("The problems that `edge-mnn status` lists.", len(health.troubles)),
        "to_review": ("Readings that wait for a person.", health.to_review),
        "backlog_files": ("Files in the inbox that are still to be read.", health.backlog),
        "left_files": ("Files that the service leaves in the inbox.", health.left_count),
        "disk_free_bytes": ("Room on the home's disk.", health.free_mb and health.free_mb * MB),
    }
    if camera["state"] != "off":
        gauges["camera_up"] = "Whether the camera gives frames.", camera["state"] == "running"
    if mqtt["state"] != "off":
        gauges["mqtt_connected"] = "Whether the broker takes our messages.", mqtt["state"] == "connected"
        gauges["mqtt_waiting"] = "Events that the broker has yet to get.", mqtt["waiting"]
    if webhook["state"] != "off":
        gauges["webhook_up"] = "Whether the webhook takes our events.", webhook["state"] in ("ready", "connected")
        gauges["webhook_waiting"] = "Events that the webhook has yet to get.", webhook["waiting"]
    versions = f'{{version="{__version__}",model="{_label(health.model or "")}"}}'
    readings = {f'{{status="{status}"}}': count for status, count in health.counts.items()}
    families = [
        _family("info", "gauge", "The version, and the model in use.", {versions: 1}),
        _family("readings_total", "counter", "Readings that were ever recorded.", readings),
        *(_family(name, "gauge", text, {"": value}) for name, (text, value) in gauges.items() if value is not None),
    ]
    return "".join(families)


def _family(name: str, kind: str, text: str, samples: Mapping[str, float]) -> str:
    lines = [f"# HELP edge_mnn_{name} {text}", f"# TYPE edge_mnn_{name} {kind}"]
    lines += [f"edge_mnn_{name}{labels} {value:.15g}" for labels, value in samples.items()]
    return "\n".join(lines) + "\n"


def _label(text: str) -> str:
    return text.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n")
