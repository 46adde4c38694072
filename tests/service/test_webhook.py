"""The webhook, against servers on loopback."""

import json
import socket
import ssl
from base64 import b64encode

import pytest

from edge_mnn.service.journal import Problems
from edge_mnn.service.outbox import sender
from edge_mnn.service.outbox.outbox import Outbox
from edge_mnn.store import http_client
from edge_mnn.store.history import History
from edge_mnn.store.settings import Settings, WebhookSettings
from tests.checks import webhook as check
from tests.support.records import add
from tests.support.servers import Receiver, Server, self_signed
from tests.support.service import picture, wait_for


class Hook:
    def __init__(self, home):
        self.home, self.problems = home, Problems()
        self.outbox = Outbox(home, self.problems, list)

    def set(self, url, **keys):
        self.outbox.configure(Settings(webhook=WebhookSettings(url, **keys)))

    def add(self, text="7"):
        with History(self.home) as history:
            add(history, text)
        self.outbox.wake()

    def status(self):
        return self.outbox.status()["webhook"]

    def problem(self):
        return wait_for(lambda: self.status()["problem"])


@pytest.fixture
def hook(home, monkeypatch):
    monkeypatch.setattr(sender, "LONGEST_PAUSE", 0.02)
    hook = Hook(home)
    yield hook
    assert hook.outbox.alive
    hook.outbox.stop()


@pytest.fixture
def receiver():
    with Receiver() as receiver:
        yield receiver


def test_the_service_posts_what_log_shows_and_status_tells_of_an_outage(service, receiver, run):
    receiver.faults = [500] * 10_000
    service.start(f'[webhook]\nurl = "http://pi:s3cret%2F@{receiver.host}/hook/s3cret?token=s3cret"')
    service.drop("note.png", picture("58"))
    wait_for(lambda: service.status()["webhook"]["problem"])
    status = run("status")
    assert status.exit_code == 1
    assert "webhook  trouble, 1 to send" in status.stdout
    assert f"http://{receiver.host} answers 500" in status.stdout
    assert "s3cret" not in status.output + run("status", "--json").output + service.output

    receiver.faults = []
    wait_for(lambda: service.status()["webhook"]["state"] == "connected")
    assert receiver.events == [json.loads(run("log", "--json").stdout)]
    assert run("correct", 1, "59").exit_code == 0
    wait_for(lambda: len(receiver.events) == 2)
    assert (receiver.events[1]["corrects"], receiver.events[1]["value"]) == (1, "59")
    _, path, headers = receiver.requests[0]
    assert (path, headers["Content-Type"]) == ("/hook/s3cret?token=s3cret", "application/json")
    assert headers["Authorization"] == "Basic " + b64encode(b"pi:s3cret/").decode()


def test_a_backlog_outlives_faults_and_kills(capsys):
    check.main(["--events", "300"], standalone_mode=False)
    assert capsys.readouterr().out.startswith("300 events came in order")


def test_no_fault_of_the_server_loses_an_event_or_shows_the_address(hook, receiver, caplog):
    receiver.faults = [each for fault in check.FAULTS for each in (fault, None)]
    hook.set(f"http://{receiver.host}/s3cret", timeout_seconds=0.3)
    for _ in range(30):
        hook.add()
    wait_for(lambda: len(receiver.ids()) == 30)
    assert receiver.ids() == list(range(1, 31))
    assert {method for method, *_ in receiver.requests} == {"POST"}
    assert "did not answer within 0.3 s" in caplog.text and "s3cret" not in caplog.text


def test_a_new_set_up_starts_from_now_and_a_restart_or_a_slip_from_where_it_was(hook, receiver, monkeypatch):
    monkeypatch.setattr(sender, "STOP_SECONDS", 60)  # so that no sender outlives its stop
    url = f"http://{receiver.host}"
    hook.add("1")
    hook.set(url)
    hook.add("2")
    wait_for(lambda: hook.status()["state"] == "connected")
    hook.outbox.stop()
    hook.add("3")
    hook.set(url + "/other")
    wait_for(lambda: hook.status()["state"] == "connected")
    hook.set(None)
    hook.add("4")
    hook.set(receiver.host)
    assert "webhook.url must be http://" in hook.problems.present()["webhook"]
    hook.add("5")
    hook.set(url)
    wait_for(lambda: hook.status()["state"] == "connected")
    assert [event["value"] for event in receiver.events] == ["2", "3", "5"]
    assert not hook.problems.present()


def test_a_redirect_to_a_login_page_or_another_host_delivers_nothing(hook, receiver):
    with Server(lambda request: request.answer(200, b"<html><form>Password:")) as portal:
        portal.faults = [302] * 10_000
        hook.set(f"http://{portal.host}/hook")
        hook.add()
        assert "redirects to a web page" in hook.problem()
    elsewhere = f"http://localhost:{receiver.server_port}"
    with Server(lambda request: request.answer(307, Location=f"{elsewhere}/hook")) as other:
        hook.set(f"http://pi:s3cret@{other.host}/hook")
        assert f"redirects to {elsewhere}: " in hook.problem()
    assert hook.status()["waiting"] == 1 and not receiver.requests


def test_a_server_that_is_down_is_named_and_a_stalled_one_does_not_hold_up_a_stop(hook, receiver):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        hook.set(f"http://127.0.0.1:{closed.getsockname()[1]}")
        hook.add()
        assert "Connection refused" in hook.problem()
    receiver.faults = ["stall"]
    hook.set(f"http://{receiver.host}", timeout_seconds=600)
    wait_for(lambda: not receiver.faults)
    thread = hook.outbox._senders["webhook"]
    hook.outbox.stop()
    wait_for(lambda: not thread.is_alive())


def test_a_certificate_is_checked(hook, tmp_path, monkeypatch):
    certificate, key = self_signed(tmp_path)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)
    with Receiver(tls) as receiver:
        hook.set(f"https://{receiver.host}")
        hook.add()
        assert "is not trusted" in hook.problem()
        monkeypatch.setattr(http_client, "_tls_context", lambda: ssl.create_default_context(cafile=certificate))
        assert wait_for(receiver.ids) == [1]
