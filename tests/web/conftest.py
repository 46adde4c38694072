"""The page as an application, and in a real browser."""

import shutil

import pytest
from playwright.sync_api import expect

from edge_mnn.store.access import read_secret
from edge_mnn.web.app import create_app
from tests.support.browsing import DESKTOP, chromium, running_page

PATIENCE_MS = 60_000
expect.set_options(timeout=PATIENCE_MS)


@pytest.fixture
def app(home):
    app = create_app(home)
    app.testing = True
    yield app
    app.extensions["site"].close()


@pytest.fixture
def client(app, home):
    """A program that knows the secret."""
    client = app.test_client()
    client.environ_base["HTTP_AUTHORIZATION"] = f"Bearer {read_secret(home)}"
    return client


@pytest.fixture(scope="package")
def browser():
    if not shutil.which("chromium"):
        pytest.skip("needs chromium on the PATH")
    with chromium() as browser:
        yield browser


@pytest.fixture
def visit(browser, home):
    """Opens a page by the secret link. A script's error, or a request to another host, fails the test."""
    faults = []

    def open_page(path, device=DESKTOP, signed_in=True):
        page = browser.new_page(base_url=site.address, **device)
        page.set_default_timeout(PATIENCE_MS)
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda message: "Content Security" in message.text and faults.append(message.text))
        page.on("request", lambda sent: site.address in sent.url or faults.append(sent.url))
        page.goto(path + f"{'&' if '?' in path else '?'}key={read_secret(home)}" * signed_in)
        return page

    with running_page(home) as site:
        yield open_page
        for context in browser.contexts:
            context.close()
    assert not faults
