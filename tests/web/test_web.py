"""The review page without a browser: its guards, lists, pictures, downloads and metrics."""

import csv
import io
import json
import os
import re
import signal
import stat
import subprocess
import sys
from datetime import date, timedelta
from html import escape
from pathlib import Path
from urllib.request import urlopen

import numpy as np
import openpyxl
import pytest
from PIL import Image
from prometheus_client.parser import text_string_to_metric_families

from edge_mnn import load_model, read, to_inputs
from edge_mnn.forms.form import Field, Form
from edge_mnn.nn.book import NeuralNetwork
from edge_mnn.records import Place, Reading, Status
from edge_mnn.store.access import ensure_secret, page_link, read_secret, secret_file
from edge_mnn.store.entries import Arrival
from edge_mnn.store.history import History
from edge_mnn.store.models import find_model, new_model_path, use_model
from edge_mnn.store.settings import WebSettings
from edge_mnn.training.learn_home import LearningResult
from edge_mnn.training.trial import Change, Tally, Trial
from edge_mnn.web import commands, renderer
from edge_mnn.web.app import create_app
from edge_mnn.web.wording import sentence
from tests.support.browsing import png, record, running_page, sheet, written
from tests.support.service import wait_for

AS_BROWSER = {"Accept": "text/html"}


def every_request(app):
    """Each method of each guarded route, with a body that would change something."""
    for rule in app.url_map.iter_rules():
        if rule.endpoint in ("static", "login"):
            continue
        for view in ["close", "inputs", "page"] if "view" in rule.arguments else [None]:
            path = rule.build({"id": 1, "view": view}, append_unknown=False)[1]
            for method in rule.methods:
                body = {"form": "exam", "text": "5", "name": "default", "keep": "", "file": (io.BytesIO(b"x"), "a.png")}
                yield {"path": path, "method": method, "data": body if method == "POST" else None}


def files_of(home):
    return {path: path.read_bytes() for path in home.root.rglob("*") if path.is_file()}


def listed(client, **query):
    return list(map(int, re.findall(r'class="row" href="/readings/(\d+)"', client.get("/", query_string=query).text)))


def picture_at(client, path):
    return Image.open(io.BytesIO(client.get(path).data))


def upload(client, content, name="note.png", **form):
    return client.post("/try", data={"file": (io.BytesIO(content), name), **form})


@pytest.mark.parametrize(
    "claim",
    [{}, {"query_string": {"key": ""}}, {"query_string": {"key": "wröng"}}, {"headers": {"Authorization": "Bearer "}}],
)
def test_without_the_secret_no_route_shows_or_changes_anything(app, home, claim):
    record(home, "8675309", source="payroll.png")
    before, requests = files_of(home), list(every_request(app))
    assert len(requests) > 50
    for request in requests:
        response = app.test_client().open(**request, **claim)
        assert response.status_code == 401, request
        assert not re.search("8675309|payroll|name=.token", response.text) and "Set-Cookie" not in response.headers
    assert files_of(home) == before


def test_another_site_cannot_use_the_browsers_cookie_to_change_anything(app, home):
    record(home, "12")
    browser = app.test_client()
    browser.get("/", query_string={"key": read_secret(home)})
    before = files_of(home)
    posts = [request for request in every_request(app) if request["method"] == "POST"]
    assert {browser.open(**request).status_code for request in posts} == {403}
    assert files_of(home) == before

    token = re.search(r'name="token" value="(\w+)"', browser.get("/review").text)[1]
    assert app.test_client().post("/readings/1/correction", data={"text": "13", "token": token}).status_code == 401
    assert browser.post("/readings/1/correction", data={"text": "13", "token": token}).status_code == 303


def test_the_link_leaves_a_cookie_and_takes_the_secret_out_of_the_address(app, home):
    browser, secret = app.test_client(), read_secret(home)
    response = browser.get(f"/review?form=exam&key={secret}", headers=AS_BROWSER)
    assert response.location == "/review?form=exam"
    cookie = response.headers["Set-Cookie"]
    assert "HttpOnly" in cookie and "SameSite=Lax" in cookie and secret not in cookie
    page = browser.get("/health")
    assert page.status_code == 200 and secret not in page.text
    assert "frame-ancestors 'none'" in page.headers["Content-Security-Policy"]

    browser.post("/logout", data={"token": re.search(r'name="token" value="(\w+)"', page.text)[1]})
    assert browser.get("/").status_code == 401


def test_a_cookie_that_was_signed_out_is_dead_even_after_a_restart_and_others_live_on(app, home):
    def status(app, cookie):
        return app.test_client(use_cookies=False).get("/", headers={"Cookie": cookie}).status_code

    browsers = app.test_client(), app.test_client()
    cookies = [each.get(f"/?key={read_secret(home)}").headers["Set-Cookie"].partition(";")[0] for each in browsers]
    assert [status(app, cookie) for cookie in cookies] == [200, 200]
    browsers[0].post(
        "/logout", data={"token": re.search(r'name="token" value="(\w+)"', browsers[0].get("/health").text)[1]}
    )
    for running in (app, create_app(home)):
        assert [status(running, cookie) for cookie in cookies] == [401, 200]
    assert status(app, cookies[0].replace("=", "=0")) == 401


@pytest.mark.parametrize("target", ["//example.org", "/\\example.org", "https://example.org", "/\t/example.org"])
def test_signing_in_leads_to_no_other_site(app, home, target):
    assert app.test_client().post("/login", data={"key": read_secret(home), "target": target}).location == "/"


def test_signing_in_takes_the_secret_or_the_whole_link(app, home):
    for typed, status in [(read_secret(home), 200), (f" {page_link(home, WebSettings())}\n", 200), ("guess", 401)]:
        assert app.test_client().post("/login", data={"key": typed}, follow_redirects=True).status_code == status


def test_the_secret_is_made_once_and_kept_from_other_users(home):
    assert page_link(home, WebSettings()) is None
    old_mask = os.umask(0)
    try:
        secret = ensure_secret(home)
    finally:
        os.umask(old_mask)
    assert stat.S_IMODE(secret_file(home).stat().st_mode) == 0o640
    assert len(secret) >= 32 and ensure_secret(home) == secret
    assert page_link(home, WebSettings("::1", 81)) == f"http://[::1]:81/?key={secret}"
    assert re.fullmatch(rf"http://[^./]+\.local:8080/\?key={secret}", page_link(home, WebSettings("0.0.0.0")))


def test_an_emptied_secret_file_does_not_open_the_page(home, run):
    secret_file(home).write_text("\n")
    result = run("web", "--port", "0")
    assert result.exit_code == 1 and "delete it" in result.stderr


def test_the_command_serves_on_loopback_without_numpy_and_status_prints_its_link(home, run):
    record(home, "42")
    with running_page(home) as site:
        assert site.address.startswith("http://127.0.0.1:") and read_secret(home) not in site.announcement
        assert site.link in run("status").stdout
        for path in ["/", "/review", "/try", "/setup", "/setup/form", "/health", "/readings/1", "/readings/1/close"]:
            assert urlopen(site.link.replace("/?", f"{path}?")).status == 200
        assert "numpy" not in Path(f"/proc/{site.pid}/maps").read_text()
        second = run("web", "--port", site.address.rpartition(":")[2])
        assert second.exit_code == 1 and "may be running already" in second.stderr
    assert site.returncode == 0


def test_file_names_stay_text(client, home):
    name = '<img src=x onerror="alert(1)">\r\nSet-Cookie: a=é.html'
    record(home, "1", source=name, form="<b>form", picture=b"<script>alert(1)</script>")
    for path in ["/", "/review", "/readings/1", "/?q=%22%3E%3Cimg+src%3Dx", "/review?form=%22%3E%3Cimg+src%3Dx"]:
        assert not re.search("<img src=x|<b>form", client.get(path).text)
    assert escape("<img src=x") in client.get("/").text
    download = client.get("/readings/1/original")
    assert download.data == b"<script>alert(1)</script>" and "Set-Cookie" not in download.headers
    assert download.mimetype == "application/octet-stream"
    assert download.headers["Content-Disposition"].startswith("attachment")


def test_a_picture_that_became_a_link_is_not_followed(client, home):
    picture = Path(record(home, "1").picture)
    picture.unlink()
    picture.symlink_to(secret_file(home))
    assert "no longer kept" in client.get("/readings/1/original").text
    assert "No picture" in client.get("/readings/1/page").text


def test_filters_and_search_choose_the_rows_and_the_downloads(client, home):
    record(home, "007", "ok", "monday.png")
    record(home, "12", "unsure", "tuesday.png", form="exam")
    record(home, "", "failed", "wednesday.png")
    client.post("/readings/2/correction", data={"text": "17,5"})
    today = date.today()
    assert listed(client) == listed(client, since=today - timedelta(1), until=today) == [3, 2, 1]
    assert listed(client, since=today + timedelta(1)) == listed(client, until=today - timedelta(2)) == []
    assert listed(client, status="ok") == listed(client, q="MONDAY") == listed(client, q="007") == [1]
    assert listed(client, form="exam") == listed(client, status="corrected") == listed(client, q="17,5") == [2]
    assert "1 in <bdi>exam</bdi>" in client.get("/?form=exam").text and "3 in all" in client.get("/").text
    assert listed(client, form="exam", status="ok") == listed(client, q='"*(') == []

    rows = csv.DictReader(io.StringIO(client.get("/readings.csv?form=exam").text))
    assert [(row["text"], row["value"]) for row in rows] == [("12", "17.5")]
    cells = list(openpyxl.load_workbook(io.BytesIO(client.get("/readings.xlsx?status=ok").data)).active.values)
    assert len(cells) == 2 and "007" in cells[1]


def test_older_leads_through_every_reading_once(client, home):
    with History(home) as history:
        history.add(Arrival([Reading("pile.pdf", page, status=Status.EMPTY) for page in range(1, 46)]))
    seen, query = [], {}
    while query is not None:
        seen += listed(client, **query)
        older = re.search(r"before=(\d+)\">Older", client.get("/", query_string=query).text)
        query = older and {"before": older[1]}
    assert seen == list(range(45, 0, -1))


@pytest.mark.parametrize(
    ("path", "status", "words"),
    [
        ("/?since=soon", 400, "is no time"),
        ("/?until=9999-12-31", 400, "is no time"),
        ("/?status=fine", 400, "must be one of"),
        (f"/?before={10**30}", 200, "No readings yet"),
        (f"/readings/{10**30}", 404, "no reading"),
        ("/review?id=7", 404, "no reading 7"),
        ("/nowhere", 404, "no such page"),
        ("/pile?form=gone", 400, "no form “gone”"),
        ("/setup/picture", 400, "o service is running"),
    ],
)
def test_a_wrong_address_gets_one_plain_line(client, path, status, words):
    for headers in ({}, AS_BROWSER):
        response = client.get(path, headers=headers)
        assert (response.status_code, words in response.text) == (status, True)


def test_health_tells_of_a_damaged_history(client, home):
    home.history.write_bytes(b"not a database" * 100)
    assert "restore it from a backup" in client.get("/health").text
    assert "restore it from a backup" in client.get("/", headers=AS_BROWSER).text


def test_the_pictures_show_the_boxes_and_the_inputs_of_the_page_that_was_read(client, home):
    path, form = home.root / "pile.tiff", Form("exam", (Field(region=(0.5, 0, 1, 0.4)),), rotate=90)
    first, second = (sheet(text).rotate(90, expand=True) for text in ("111", "4"))
    first.save(path, save_all=True, append_images=[second])
    with History(home) as history:
        entry = history.add(Arrival(read(path, form=form), path, form=form))[1]

    inputs = np.asarray(picture_at(client, "/readings/2/inputs").convert("L")).ravel()
    assert np.corrcoef(inputs, to_inputs(written("4")))[0, 1] > 0.7
    assert picture_at(client, "/readings/2/page").size == (900, 600)
    assert '<rect x="50.0%" y="0.0%" width="50.0%" height="40.0%"/>' in client.get(f"/readings/{entry.id}").text
    close = np.asarray(picture_at(client, "/readings/2/close"), int)
    rows, columns = np.nonzero(close[..., 2] - close[..., 0] > 100)  # the blue box
    is_ink = close.max(axis=2) < 100
    assert is_ink[rows.min() : rows.max(), columns.min() : columns.max()].sum() == is_ink.sum() > 0
    assert picture_at(client, "/readings/2/close").width > picture_at(client, "/readings/2/close").height


def test_a_sheet_that_came_in_on_its_side_is_shown_upright_with_its_field_in_place(client, home):
    path, place = home.root / "side.png", Place((0.0, 0.0, 0.4, 0.5), turn=90)
    sheet("4").rotate(90, expand=True).save(path)
    with History(home) as history:
        history.add(Arrival([Reading("side.png", text="4", status=Status.OK, place=place)], path))
    assert np.abs(np.asarray(picture_at(client, "/readings/1/page"), int) - np.asarray(sheet("4"))).mean() < 1
    assert '<rect x="50.0%" y="0.0%" width="50.0%" height="40.0%"/>' in client.get("/readings/1").text


def test_a_hung_renderer_costs_one_picture_and_an_idle_one_ends(app, client, home, monkeypatch):
    record(home, "3")
    handle = app.extensions["site"].renderer
    assert client.get("/readings/1/page").mimetype == "image/jpeg"
    handle._child.process.send_signal(signal.SIGSTOP)
    with monkeypatch.context() as patch:
        patch.setattr(renderer, "JOB_SECONDS", 0.1)
        assert "No picture" in client.get("/readings/1/page").text
    monkeypatch.setattr(renderer, "IDLE_SECONDS", 0.1)
    assert client.get("/readings/1/page").mimetype == "image/jpeg"
    wait_for(lambda: handle._child is None)


def test_an_upload_is_read_and_stored_only_on_request(client, home):
    content = png(written("305"))
    assert '<span class="number">305</span>' in upload(client, content).text
    assert "not a picture" in upload(client, b"dear diary", keep="").text
    assert "There is no form" in upload(client, content, form="../models", keep="").text
    assert "choose a file" in client.post("/try").text
    assert not home.inbox.exists()

    upload(client, content, "../../.hidden name.part", keep="")
    (kept,) = home.inbox.iterdir()
    assert kept.name == "hidden name_part.png" and kept.read_bytes() == content

    home.config.write_text('[inbox]\npath = "absent"\n')
    assert "is missing" in upload(client, content, keep="").text and not (home.root / "absent").exists()


def test_an_upload_past_the_limit_is_refused(client):
    response = client.post("/try", data={"a": "b"}, environ_overrides={"CONTENT_LENGTH": str(65 * 2**20)})
    assert response.status_code == 413 and "over 64 MB" in response.text


def test_models_can_be_rolled_back_and_put_in_use(client, home):
    network = NeuralNetwork(784, 5, 10, 0.1)
    network.save(new_model_path(home, network.name))
    use_model(home, network.name)
    assert network.name in client.get("/health").text
    client.post("/models/rollback", data={"from": "another"})
    assert find_model(home).name == network.name
    client.post("/models/rollback")
    assert find_model(home).name == load_model().name
    assert "No model was in use before" in client.post("/models/rollback").text
    client.post("/models/use", data={"name": network.name})
    assert find_model(home).name == network.name


def test_learning_shows_before_and_after(app, client, monkeypatch):
    changes = [Change(Tally(count, count - 9, 0, 2), Tally(count, count - 1, 0, 0)) for count in (50, 400, 120)]
    result = LearningResult(
        Trial(50, [], ["reading 7"], *changes), "default-1", "learned-2", "learned-2 is now in use."
    )
    monkeypatch.setattr(commands, "PROGRAM", [sys.executable, "-c", f"print({json.dumps(result.as_dict())!r})"])
    client.post("/learn")
    wait_for(lambda: not app.extensions["site"].learn.run.running)
    shown = " ".join(re.sub("<[^>]+>", " ", client.get("/review").text).split())
    assert "learned-2 is now in use." in shown and "These answers look wrong: 1 reading 7" in shown
    assert "corrections read right, of 50 41 49" in shown and "digits wrong but ok, of 400 2 0" in shown


def test_learning_shows_its_progress_and_a_fault_goes_with_its_cause(app, client, home, monkeypatch, tmp_path):
    gate = tmp_path / "gate"
    os.mkfifo(gate)
    script = f"import sys; print('Learning: 40%', file=sys.stderr); open({str(gate)!r}); sys.exit('Error: too few')"
    monkeypatch.setattr(commands, "PROGRAM", [sys.executable, "-c", script])
    client.post("/learn")
    wait_for(lambda: "<span>40%</span>" in client.get("/review").text)
    gate.write_text("")
    wait_for(lambda: "Too few" in client.get("/review").text)
    client.post(f"/readings/{record(home, '1').id}/correction", data={"text": "1"})
    assert "Too few" not in client.get("/review").text


def test_no_number_and_no_answer_differ_in_the_csv(client, home):
    record(home, "1"), record(home, "1")
    client.post("/readings/1/correction", data={"text": ""})
    assert [row["corrected"] for row in csv.DictReader(io.StringIO(client.get("/readings.csv").text))] == [
        "true",
        "false",
    ]


def test_a_path_at_the_start_of_a_message_keeps_its_case():
    messages = ["forms/a.toml is gone", "class.csv is empty", "learned-2 is in use", "it is gone"]
    assert list(map(sentence, messages)) == [*messages[:3], "It is gone"]


def test_metrics_parse_with_prometheus_own_parser(client, home, service):
    def samples():
        families = text_string_to_metric_families(client.get("/metrics").text)
        return {(s.name, s.labels.get("status")): s.value for family in families for s in family.samples}

    for status in ("ok", "ok", "unsure"):
        record(home, "1", status)
    client.post("/readings/1/discard")
    stopped = samples()
    assert stopped["edge_mnn_readings_total", "ok"] == 2 and stopped["edge_mnn_readings_total", "failed"] == 0
    assert stopped["edge_mnn_to_review", None] == 1 and stopped["edge_mnn_up", None] == 0
    service.start()
    assert samples()["edge_mnn_up", None] == 1


def test_the_check_of_page_times_runs_on_a_small_history():
    check = [sys.executable, "-m", "tests.checks.pages"]
    output = subprocess.check_output([*check, "--readings", "300", "--limit-ms", "60000", "--json"])
    assert {"/", "/review", "/health"} < json.loads(output).keys()
