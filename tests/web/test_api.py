"""The HTTP interface, as docs/http.md describes it."""

import http.client
import io
import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.request import Request, urlopen

import pytest

from edge_mnn import read
from edge_mnn.store.access import read_secret
from tests.support.browsing import record, running_page, values, write_form
from tests.support.service import picture


def ids(client, query):
    return [reading["id"] for reading in client.get(f"/api/readings?{query}").json["readings"]]


def test_a_file_reads_as_in_the_library_whether_it_is_the_body_or_multipart(client, home):
    wanted = [reading.as_dict() | {"source": "a.pdf"} for reading in read(picture("305", "PDF", 2))]
    as_curl_sends_it = {"data": picture("305", "PDF", 2), "content_type": "application/x-www-form-urlencoded"}
    assert client.post("/api/read?name=a.pdf", **as_curl_sends_it).json == {"readings": wanted}
    multipart = {"any": (io.BytesIO(picture("305", "PDF", 2)), "a.pdf")}
    assert client.post("/api/read", data=multipart).json == {"readings": wanted}
    assert [reading["text"] for reading in wanted] == ["305", "305"] and values(home) == []


def test_a_kept_file_is_archived_and_can_be_corrected_within_its_rules(client, home):
    write_form(home, "exam", "[fields.mark]\nmax = 20\n")
    (kept,) = client.post("/api/read?form=exam&keep=true&name=../../a.png", data=picture("305")).json["readings"]
    assert (kept["id"], kept["field"], kept["status"]) == (1, "mark", "unsure")
    assert Path(kept["picture"]).parent.parent == home.archive and Path(kept["picture"]).read_bytes() == picture("305")
    assert client.get("/api/readings").json == {"readings": [kept]}

    refusal = client.post("/api/readings/1/correction", json={"text": "77"})
    assert refusal.status_code == 409 and "maximum of 20" in refusal.json["error"]
    assert client.post("/api/readings/1/correction", json={"text": "77", "force": True}).json["value"] == "77"
    answer = client.post("/api/readings/1/correction", data='{"text": "7,5"}').json
    assert answer == kept | {"correction": "7.5", "value": "7.5"}


def test_readings_come_oldest_first_by_the_filters_of_log(client, home):
    for text, status, form in [("11", "ok", None), ("22", "unsure", "exam"), ("", "failed", None), ("44", "ok", None)]:
        record(home, text, status, form=form)
    client.post("/readings/4/discard")
    assert ids(client, "") == ids(client, "since=1h&until=today") == [1, 2, 3] and ids(client, "all=true")[-1] == 4
    assert (
        ids(client, "after=1&limit=1")
        == ids(client, "form=exam")
        == ids(client, "search=22")
        == ids(client, "review=true&limit=1")
        == [2]
    )
    assert ids(client, "status=ok&status=failed") == ids(client, "status=ok,failed") == [1, 3]
    assert ids(client, "after=3") == ids(client, "until=yesterday") == ids(client, "limit=0") == []


@pytest.mark.parametrize(
    ("method", "path", "body", "status", "words"),
    [
        ("POST", "read", b"", 400, "empty"),
        ("POST", "read?keep=true", b"dear diary", 400, "not a picture"),
        ("POST", "read?keep=maybe", b"x", 400, "true or false"),
        ("POST", "read?from=exam", b"x", 400, "did you mean 'form'"),
        ("POST", "read?form=../config", b"x", 400, "there is no form"),
        ("GET", "read", None, 405, "does not take GET"),
        ("GET", "readings?after=-1", None, 400, "whole number"),
        ("GET", "readings?limit=10001", None, 400, "to 10000"),
        ("GET", "readings?status=fine", None, 400, "one of"),
        ("GET", "readings?since=soon", None, 400, "is no time"),
        ("GET", "nothing", None, 404, "no such"),
        ("POST", "readings/9/correction", b'{"text": "1"}', 404, "no reading 9"),
        ("POST", "readings/1/correction", b'{"text": 7}', 400, "in quotes"),
        ("POST", "readings/1/correction", b"[" * 50_000, 400, "send JSON"),
        ("POST", "readings/1/correction", b'{"text": "seven"}', 400, "not a number"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_an_error_is_json_and_stores_nothing(client, home, method, path, body, status, words):
    record(home, "1")
    response = client.open(f"/api/{path}", method=method, data=body)
    assert (response.status_code, words in response.json["error"]) == (status, True)
    assert values(home) == [None]


def test_eight_clients_get_their_own_answers_and_the_limits_hold(home):
    def ask(number):
        request = Request(f"{site.address}/api/read?name={number}", picture("7" * (1 + number % 4)), secret)
        (reading,) = json.load(urlopen(request))["readings"]
        return reading["source"], reading["text"]

    with running_page(home) as site, ThreadPoolExecutor(8) as clients:
        secret = {"Authorization": f"Bearer {read_secret(home)}"}
        assert list(clients.map(ask, range(32))) == [(str(n), "7" * (1 + n % 4)) for n in range(32)]
        for headers, status, words in [({}, 401, "Bearer"), (secret | {"Content-Length": str(10**9)}, 413, "64 MB")]:
            connection = http.client.HTTPConnection(site.address.removeprefix("http://"))
            connection.request("POST", "/api/read", headers=headers)
            response = connection.getresponse()
            assert (response.status, words in json.load(response)["error"]) == (status, True)
            connection.close()
