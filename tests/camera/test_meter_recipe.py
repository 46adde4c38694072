"""docs/meters.md's recipe and docs/mqtt.md's automation, as written, with our own camera and broker."""

import functools
import itertools
import json
import re
import textwrap
from pathlib import Path

from jinja2 import Environment

from tests.support.panel import Panel
from tests.support.pictures import encoded
from tests.support.servers import Server
from tests.support.service import wait_for

DOCS = Path(__file__).parents[2] / "docs"


def test_a_water_meter_reaches_the_energy_dashboard(broker, home, service):
    jpeg_of = functools.cache(lambda text: encoded(Panel().picture(text), "JPEG", quality=90))
    shown, heard = "02358.27", broker.start().collect()
    with Server(lambda request: request.answer(200, jpeg_of(shown))) as camera:
        page = (DOCS / "meters.md").read_text().replace("cam.local", camera.host)
        page = page.replace('"broker.local"', f'"127.0.0.1"\nport = {broker.port}')
        page = page.replace("fps = 1", "fps = 20\nrest_seconds = 0.1")
        page = page.replace("point = 2 ", "min_confidence = 0\npoint = 2 ")
        home.forms.mkdir()
        for name, text in re.findall(r"```toml\n +# (\S+)\n(.*?)```", page, re.DOTALL):
            (home.root / name).write_text(textwrap.dedent(text))
        service.start()
        for count, next_value in enumerate(["02358.28", "82358.28", "02358.29", "02358.29"], 1):
            heard.readings(count)
            shown = next_value
        wait_for(lambda: heard.last("/value/water/total")["id"] == 4)

    sensor = json.loads(next(text for topic, text in heard.messages() if "/sensor/" in topic))
    assert f"sensor.{sensor['device']['name']} {sensor['name']}".replace(" ", "_") in page
    kind = [sensor[key] for key in ("device_class", "state_class", "unit_of_measurement")]
    assert kind == ["water", "total_increasing", "m³"]
    template = Environment().from_string(sensor["value_template"])
    states = [template.render(value_json=json.loads(text)) for text in heard.on(sensor["state_topic"])]
    assert states == ["2358.27", "2358.28", "None", "2358.29"]


def test_the_automation_fires_for_each_good_reading_and_for_nothing_else():
    (condition,) = re.findall(r"conditions: >-\n(.*?)\nactions", (DOCS / "mqtt.md").read_text(), re.DOTALL)

    def event(id, kind="ok", time="10:00:00.000"):
        return {"state": time, "attributes": {"id": id, "event_type": kind}}

    def fires(old, new):
        return (
            Environment().from_string(condition).render(trigger={"from_state": old, "to_state": new}).strip() == "True"
        )

    away, new = {"state": "unavailable", "attributes": {}}, {"state": "unknown", "attributes": {"event_type": None}}
    states = [None, away, new, event(1), event(2), event(3, "unsure"), event(4), away, event(4), event(5), None]
    states += [event(5), event(6, "reread"), event(7)]
    fired = [now["attributes"]["id"] for old, now in itertools.pairwise(states) if fires(old, now)]
    assert fired == [1, 2, 4, 5, 7]
