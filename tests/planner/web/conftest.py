"""One Chromium and one server for all the browser tests. Each test has a campaign of its own."""

import shutil
import socket
import tempfile
import threading
from functools import cache
from types import SimpleNamespace

import pytest
import uvicorn
from fastapi import Response
from fastapi.testclient import TestClient
from playwright.sync_api import expect, sync_playwright

from planner import Campaign
from planner.web.app import create_app
from planner.web.service import Service

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
NO_BACKGROUND_NETWORK = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-gpu",
    "--disable-quic",
    "--disable-sync",
    "--no-first-run",
]
PATIENCE_MS = 60_000
ASK_OFTEN = """{
  const later = setTimeout;
  window.setTimeout = (work, ms, ...rest) => later(work, ms === 2000 ? 400 : ms, ...rest);
}"""
"""An open page asks for changes every 2 s, which the tests need not wait for."""


@cache
def _app():
    """Putting the routes together takes longer than many a test, so the tests share one app."""
    with tempfile.TemporaryDirectory() as folder:
        return create_app(Campaign.create(folder, "blank"))


def app_for(campaign):
    _app().state.service = Service(campaign)
    return _app()


@pytest.fixture
def client(campaign, rough_shares):
    """Calls the app in this process, with no socket."""
    with TestClient(app_for(campaign), base_url="http://127.0.0.1:8000") as client:
        yield client


@pytest.fixture(scope="module")
def browser():
    if not CHROMIUM:
        pytest.skip("needs chromium on the PATH")
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=NO_BACKGROUND_NETWORK)


@pytest.fixture(scope="module")
def server(browser):
    """Serves whichever ``app`` it is given, on loopback."""
    served = SimpleNamespace()

    async def current(scope, receive, send):
        is_idle = scope["path"] in ("/idle", "/favicon.ico")
        await (Response(media_type="text/html") if is_idle else served.app)(scope, receive, send)

    with socket.socket(proto=socket.IPPROTO_TCP) as bound:
        bound.bind(("127.0.0.1", 0))
        bound.listen()
        served.address = f"http://127.0.0.1:{bound.getsockname()[1]}"
        running = uvicorn.Server(uvicorn.Config(current, lifespan="off", log_level="warning"))
        thread = threading.Thread(target=running.run, args=([bound],))
        thread.start()
        yield served
        running.should_exit = True
        thread.join()


@pytest.fixture
def lab(server, tmp_path, rough_shares, monkeypatch):
    """Makes and serves a campaign. Each of ``edits`` replaces a piece of its settings."""
    monkeypatch.setattr("planner.analysis.slices.POINTS", 12)

    def make(template="austempering", *edits):
        campaign = Campaign.create(tmp_path / template, template)
        settings = campaign.folder / "campaign.toml"
        text = settings.read_text("utf-8")
        for old, new in [("quiet_seconds = 10", "quiet_seconds = 0"), *edits]:
            assert old in text
            text = text.replace(old, new, 1)
        settings.write_text(text, "utf-8")
        server.app = app_for(campaign)
        return Campaign(campaign.folder)

    return make


@pytest.fixture(scope="module")
def tab(browser, server):
    """One tab for all the tests of a module, since opening one costs half a second."""
    context = browser.new_context(base_url=server.address)
    context.set_default_timeout(PATIENCE_MS)
    context.add_init_script(ASK_OFTEN)
    faults, own = [], ("http://127.0.0.1:", "data:", "blob:", "file:")
    context.on("weberror", lambda fault: faults.append(fault.error))
    context.on("console", lambda line: "Content Security" in line.text and faults.append(line))
    context.on("request", lambda sent: sent.url.startswith(own) or faults.append(sent.url))
    context.on("response", lambda answer: answer.status < 500 or faults.append(answer.url))
    context.on("dialog", lambda question: question.accept())
    return context.new_page(), faults


@pytest.fixture
def page(tab):
    """A script error, a failure of the service or a request to another host fails the test."""
    page, faults = tab
    faults.clear()
    page.set_viewport_size({"width": 1000, "height": 900})
    yield page
    page.context.set_offline(False)
    page.goto("/idle")  # It leaves the test's page, and keeps the tab's process.
    page.context.unroute_all()
    assert not faults
