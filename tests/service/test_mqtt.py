"""MQTT against a real mosquitto, heard through its stock client."""

import json
import re
import signal
import socket
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest
from jinja2 import Template

from edge_mnn.disk import write_whole
from edge_mnn.forms.form import Field
from edge_mnn.records import EdgeMnnError
from edge_mnn.service.journal import Problems
from edge_mnn.service.mqtt import sender
from edge_mnn.service.mqtt.topics import Topics
from edge_mnn.service.outbox import sender as any_sender
from edge_mnn.service.outbox.outbox import Outbox
from edge_mnn.store.correct import correct, discard, rename_fields
from edge_mnn.store.history import History
from edge_mnn.store.paths import Home
from edge_mnn.store.reread import reread
from edge_mnn.store.settings import MqttSettings, Settings
from tests.support.broker import MOSQUITTO
from tests.support.browsing import png, record, written
from tests.support.records import add_pile, readings_of, write_form
from tests.support.servers import self_signed
from tests.support.service import wait_for


@pytest.fixture
def settings(broker):
    return MqttSettings("127.0.0.1", broker.port, device="bench")


@pytest.fixture
def problems():
    return []


class Publisher(Outbox):
    """The outbox with MQTT alone. A bad setting is raised."""

    def configure(self, settings):
        super().configure(Settings(mqtt=settings))
        if fault := self._problems.present().get("MQTT"):
            raise EdgeMnnError(fault)

    def status(self):
        return super().status()["mqtt"]


@pytest.fixture
def publisher(home, problems, monkeypatch):
    """With short pauses."""
    for module, name in [(sender, "POLL_SECONDS"), (sender, "GRACE_SECONDS"), (any_sender, "LONGEST_PAUSE")]:
        monkeypatch.setattr(module, name, 0.03)
    monkeypatch.setattr(any_sender, "STOP_SECONDS", 60)  # so that no sender outlives its stop
    publisher = Publisher(home, Problems(), problems.copy)
    yield publisher
    assert publisher.alive
    publisher.stop()


def problem(publisher, words):
    return wait_for(lambda: words in (publisher.status()["problem"] or ""))


def as_home_assistant_shows(heard, component):
    """The states of the one entity of this kind, by its own discovery message."""
    (entity,) = {payload for topic, payload in heard.messages() if topic.startswith(f"homeassistant/{component}/")}
    entity, states = json.loads(entity), []
    template = Template(entity["value_template"])
    for payload in heard.on(entity["state_topic"]):
        this = {"attributes": json.loads(states[-1]) if states and component == "event" else {}}
        if state := template.render(value_json=json.loads(payload), this=this):
            states.append(state)
    return states


def fired(heard, key="event_type"):
    return [json.loads(event)[key] for event in as_home_assistant_shows(heard, "event")]


def sensors(heard):
    """The discovery message of each sensor that Home Assistant now has, by its name."""
    newest = {topic: payload for topic, payload in heard.messages() if topic.startswith("homeassistant/sensor/")}
    return {config["name"]: config for config in map(json.loads, set(newest.values()) - {"(null)"})}


def home_assistant_says(broker, word):
    subprocess.run(broker.client("mosquitto_pub", "-q", "1", "-t", "homeassistant/status", "-m", word), check=True)


def test_a_guess_after_a_good_reading_is_never_published_as_a_value(broker, home, service, run):
    heard = broker.start().collect()
    home.forms.mkdir()
    (home.forms / "card.toml").write_text("[fields.lot]\nmin_confidence = 0\nlength = 1\n")
    service.start(f'[mqtt]\nhost = "127.0.0.1"\nport = {broker.port}\n')
    write_whole(home.inbox / "card/clear.png", png(written("4")))
    heard.readings(1)
    write_whole(home.inbox / "card/too-long.png", png(written("38")))
    events = heard.readings(2)

    assert [(event["status"], event["value"]) for event in events] == [("ok", "4"), ("unsure", None)]
    assert events == [json.loads(line) for line in run("log", "--json").stdout.splitlines()]
    assert as_home_assistant_shows(heard, "sensor") == ["4", "unknown"]
    shown = list(map(json.loads, as_home_assistant_shows(heard, "event")))
    assert [(event["event_type"], event["value"]) for event in shown] == [("ok", "4"), ("unsure", None)]
    assert "text" not in shown[1]

    service.stop(signal.SIGKILL)
    wait_for(lambda: heard.on("/availability") == ["online", "offline"])


def test_a_broker_that_starts_late_and_restarts_is_reported_and_misses_nothing(
    broker, home, publisher, settings, caplog
):
    heard = broker.start().collect()
    broker.stop()  # it remembers the collector's session
    publisher.configure(settings)
    ids = [record(home, "1", "ok").id]
    problem(publisher, f"cannot reach the broker 127.0.0.1:{broker.port}")
    wait_for(lambda: publisher.status()["waiting"] == 1)
    broker.start()
    heard.readings(1)

    broker.stop()
    ids += [record(home, "1", "ok").id for _ in range(3)]
    problem(publisher, "cannot reach")
    broker.start()
    assert [event["id"] for event in heard.readings(4)] == ids
    wait_for(lambda: publisher.status()["state"] == "connected")
    assert "readings wait in the history" in caplog.text


@pytest.mark.skipif(not MOSQUITTO, reason="needs mosquitto and mosquitto-clients")
def test_a_fleet_of_services_delivers_every_reading_through_outages():
    check = [sys.executable, "-m", "tests.checks.fleet"]
    output = subprocess.check_output([*check, "--services", "2", "--readings", "24"], timeout=300)
    assert output.startswith(b"24 of 24 readings came in order from 2 devices")


def test_what_a_dying_broker_had_just_confirmed_is_sent_again(broker, home, publisher, settings, monkeypatch):
    monkeypatch.setattr(sender, "SETTLE_SECONDS", 600)
    heard = broker.start().collect()
    publisher.configure(settings)
    record(home, "1", "ok")
    heard.readings(1)
    wait_for(lambda: publisher.status()["waiting"] == 0)
    broker.stop(signal.SIGKILL)
    broker.start("allow_anonymous true\nlog_type all")
    wait_for(lambda: "'edge-mnn/bench/reading'" in broker.log)


def test_a_new_set_up_starts_from_now_and_a_restart_from_where_it_was(broker, home, publisher, settings):
    heard = broker.start().collect()
    record(home, "1", "ok")
    publisher.configure(settings)
    assert wait_for(lambda: heard.last("/value/number")) == {"value": None}
    record(home, "2", "ok")
    heard.readings(1)
    publisher.stop()
    record(home, "3", "ok")
    publisher.configure(settings)
    heard.readings(2)
    publisher.configure(MqttSettings())
    record(home, "4", "ok")
    with pytest.raises(EdgeMnnError):
        publisher.configure(replace(settings, prefix="#"))
    record(home, "5", "ok")
    publisher.configure(settings)
    assert [event["value"] for event in heard.readings(3)] == ["2", "3", "5"]


def test_a_value_follows_only_the_newest_reading_and_each_reading_is_an_event(broker, home, publisher, settings):
    heard = broker.start().collect()
    publisher.configure(settings)
    steps = [
        (lambda: record(home, "007", "ok"), "007"),
        (lambda: record(home, "007", "ok"), "007"),
        (lambda: record(home, "81"), "unknown"),
        (lambda: correct(home, 1, "9"), "unknown"),
        (lambda: correct(home, 3, "31"), "31"),
        (lambda: correct(home, 2, "9"), "31"),
        (lambda: correct(home, 3, ""), "unknown"),
        (lambda: record(home, "1" * 300, "ok"), "unknown"),
    ]
    for count, (step, state) in enumerate(steps, 1):
        step()
        heard.readings(count)
        assert as_home_assistant_shows(heard, "sensor")[-1] == state
    assert fired(heard) == ["ok", "ok", "unsure", *["correction"] * 4, "ok"]

    latecomer = broker.collect()
    assert wait_for(lambda: latecomer.last("/value/number"))["id"] == 8 and not latecomer.readings()


def test_discovery_and_the_problem_sensor_follow_home_assistants_conventions(
    broker, home, publisher, settings, problems
):
    heard = broker.start().collect()
    home.forms.mkdir(exist_ok=True)
    (home.forms / "Prüfung 1.toml").write_text("[fields.number]\n")
    publisher.configure(replace(settings, device="Bench #2/+"))
    record(home, "1", "ok", form="Prüfung 1")
    heard.readings(1)
    configs = {topic: json.loads(payload) for topic, payload in heard.messages() if topic.endswith("/config")}
    assert len({config["unique_id"] for config in configs.values()}) == 3
    for topic, config in configs.items():
        assert re.fullmatch(r"homeassistant/(sensor|binary_sensor|event)/[\w-]+/[\w-]+/config", topic, re.ASCII)
        assert config["device"]["name"] == "Bench #2/+" and heard.on(config["availability_topic"]) == ["online"]

    problems.append("no camera was found")
    wait_for(lambda: as_home_assistant_shows(heard, "binary_sensor") == ["OFF", "ON"])
    assert heard.last("/problem")["problems"] == problems

    (home.forms / "Prüfung 1.toml").unlink()
    home_assistant_says(broker, "online")
    wait_for(lambda: len(heard.on("/availability")) == 2)
    assert [heard.on(topic)[-1] == "(null)" for topic in configs] == ["/sensor/" in topic for topic in configs]
    publisher.stop()
    wait_for(lambda: heard.on("/availability")[-1] == "offline")


def test_a_sensor_lasts_as_long_as_its_field_and_a_cell_has_none(broker, home, publisher, settings):
    heard, table = broker.start().collect(), "[tables.marks]\nrows = 2\ncolumns = 2\n"
    form = write_form(home, f"[fields.a]\n[fields.b]\n{table}")
    publisher.configure(settings)
    with History(home) as history:
        add_pile(history, form, "1 2 3 4 5 6")
        heard.readings(6)
        assert sensors(heard).keys() == {"exam a", "exam b"}
        assert not [topic for topic, _ in heard.messages() if "marks" in topic]

        (home.forms / "exam.toml").write_text("[fields.a\n")
        add_pile(history, form, "7 2 3 4 5 6")
        heard.readings(12)
        assert sensors(heard).keys() == {"exam a", "exam b"} and heard.last("/exam/a")["value"] == "7"

        write_form(home, f"[fields.a]\n{table}")
        wait_for(lambda: heard.on("/value/exam/b")[-1] == "(null)")
        assert sensors(heard).keys() == {"exam a"}

        publisher.stop()
        rename_fields(history, "exam", {"a": "c"})
    write_form(home, f"[fields.c]\n{table}")
    publisher.configure(settings)
    wait_for(lambda: sensors(heard).keys() == {"exam c"})


@pytest.mark.parametrize(
    ("name", "rules", "expected"),
    [
        ("cellar", {"unit": "m3", "increasing": True}, ("m³", "water", "total_increasing")),
        ("Gaszähler", {"unit": "m³", "increasing": True}, ("m³", "gas", "total_increasing")),
        ("vegas", {"unit": "l", "increasing": True}, ("L", "water", "total_increasing")),
        ("house", {"unit": "KWh", "increasing": True}, ("kWh", "energy", "total_increasing")),
        ("net", {"unit": "kWh"}, ("kWh", "energy", "total")),
        ("tank", {"unit": "L"}, ("L", None, "measurement")),
        ("parts", {"unit": "pcs", "increasing": True}, ("pcs", None, "total_increasing")),
        ("lot", {}, (None, None, None)),
    ],
)
def test_a_unit_makes_a_numeric_sensor_of_the_right_class(home, name, rules, expected):
    (message,) = Topics(home, MqttSettings()).field_discovery((name, "total"), Field(**rules))
    config = json.loads(message.payload)
    assert tuple(map(config.get, ["unit_of_measurement", "device_class", "state_class"])) == expected
    states = [Template(config["value_template"]).render(value_json={"value": text}) for text in ("007.5", None, "1 2")]
    assert states == (["7.5", "None", "None"] if rules else ["007.5", "unknown", "1 2"])


def test_home_assistant_gets_each_event_once_through_its_own_restart_and_ours(
    broker, home, publisher, settings, monkeypatch
):
    monkeypatch.setattr(sender, "SETTLE_SECONDS", 600)
    heard = broker.start().collect()
    publisher.configure(settings)
    record(home, "1", "ok")
    heard.readings(1)
    home_assistant_says(broker, "offline")
    wait_for(lambda: publisher._senders["mqtt"]._announced.sent == 0)
    record(home, "2", "ok")
    heard.readings(2)
    assert fired(heard, "value") == ["1"]
    home_assistant_says(broker, "online")
    wait_for(lambda: len(heard.on("/bench/event")) == 3)
    publisher.stop()
    record(home, "3", "ok")
    publisher.configure(settings)
    heard.readings(3)
    assert fired(heard, "value") == ["1", "2", "3"]

    late = broker.collect()  # as after a power cut, when nobody heard it go
    wait_for(lambda: late.on("/availability") and late.on("/reading/config"))
    home_assistant_says(broker, "online")
    assert wait_for(lambda: fired(late, "value")) == ["3"]
    assert fired(heard, "value") == ["1", "2", "3"]


def test_a_reread_and_a_discard_are_events_of_their_own_kind(broker, home, publisher, settings):
    heard, form = broker.start().collect(), write_form(home, "[fields.a]")
    publisher.configure(settings)
    with History(home) as history:
        (first,) = add_pile(history, form, "1")
        reread(history, first.arrival, form, lambda path, form: readings_of(form, "7"))
        heard.readings(2)
        assert heard.last("/exam/a")["value"] == "7"
        discard(home, [first.id])
    heard.readings(3)
    assert fired(heard) == ["ok", "reread", "discard"]
    assert heard.last("/exam/a")["value"] is None


def test_names_that_look_alike_get_topics_of_their_own(home, tmp_path):
    topics = Topics(home, MqttSettings())
    assert topics.base == Topics(home, MqttSettings()).base != Topics(Home(tmp_path), MqttSettings()).base
    keys = [("a b", "c"), ("a_b", "c"), ("a", "b/c"), ("a", "b_c"), (None, "a"), ("学", "#"), ("生", "#")]
    assert len({topics.value(key, None).topic for key in keys}) == len(keys)
    assert len({topics.field_discovery(key, Field())[0].topic for key in keys}) == len(keys)


def test_tls_and_a_password_are_checked_and_a_forbidden_reading_waits(broker, home, publisher, settings, tmp_path):
    (certificate, key), users, rights = self_signed(tmp_path), tmp_path / "users", tmp_path / "rights"
    users.write_text("pi:pässword\nguest:pässword\n", encoding="utf-8")
    subprocess.run(["mosquitto_passwd", "-U", users], check=True, capture_output=True)
    rights.write_text("user pi\ntopic readwrite edge-mnn/#\n")
    broker.start(f"certfile {certificate}\nkeyfile {key}\npassword_file {users}\nacl_file {rights}")
    heard = broker.collect("--cafile", certificate, "-u", "pi", "-P", "pässword", topic="edge-mnn/#")

    right = replace(settings, user="pi", password="pässword", ca_file=certificate)
    publisher.configure(replace(right, ca_file=None, tls=True))
    record(home, "1", "ok")
    problem(publisher, "is not trusted")
    publisher.configure(replace(right, password="guess"))
    problem(publisher, "check mqtt.user and mqtt.password")
    publisher.configure(replace(right, user="guest"))
    problem(publisher, "refuses edge-mnn/bench/reading")
    assert not heard.readings()
    publisher.configure(right)  # this user may not write the discovery topics, which must not hold up the readings
    assert heard.readings(1)[0]["value"] == "1"


def test_a_broker_without_mqtt_5_is_asked_again_in_3_1_1(publisher, settings):
    with socket.create_server(("127.0.0.1", 0)) as old_broker:
        old_broker.settimeout(60)
        publisher.configure(replace(settings, port=old_broker.getsockname()[1]))
        versions = []
        for _ in range(2):
            with old_broker.accept()[0] as line:
                versions.append(line.recv(4096).partition(b"MQTT")[2][0])
                line.sendall(bytes([0x20, 2, 0, 1]))  # CONNACK: unacceptable protocol version
    assert versions == [5, 4]


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"host": "mqtt://127.0.0.1"}, "mqtt.host must be"),
        ({"host": "127.0.0.1:1883"}, "mqtt.host must be"),
        ({"host": ""}, "mqtt.host must be"),
        ({"prefix": "a/+"}, "mqtt.prefix must be"),
        ({"password": "x"}, "needs mqtt.user"),
        ({"ca_file": Path("absent.pem")}, "cannot load mqtt.ca_file"),
    ],
)
def test_a_bad_setting_is_named_and_the_old_ones_stay(publisher, settings, change, words):
    publisher.configure(settings)
    with pytest.raises(EdgeMnnError, match=words):
        publisher.configure(replace(settings, **change))
    assert publisher.status()["topic"] == "edge-mnn/bench"
