"""One server and one Chromium for all these tests. It has the shipped melody model and a tiny random lyric model."""

import logging
import shutil
import socket
import threading
from types import SimpleNamespace

import httpx
import pytest
import uvicorn
from lyrics.conftest import _fewer_words, encoder, make_model, tiny_gpt2, writer  # noqa: F401
from playwright.sync_api import expect, sync_playwright
from studio.tab import Tab

from mmsong import MelodyWriter
from mmsong.audio import rendering
from mmsong.studio.app import create_app
from mmsong.studio.writing import Writers

PATIENCE = 120_000  # Milliseconds. A busy machine may take long to load a dictionary.
expect.set_options(timeout=PATIENCE)


class Server:
    """The studio on a thread. It can be stopped, and started again on the same port."""

    def __init__(self, writers):
        self.writers, self.port = writers, 0

    def start(self):
        listener = socket.create_server(("127.0.0.1", self.port))
        self.port = listener.getsockname()[1]
        self.address = f"http://127.0.0.1:{self.port}"
        self.server = uvicorn.Server(uvicorn.Config(create_app(self.writers), log_config=None, ws="none"))
        self.thread = threading.Thread(target=self.server.run, args=([listener],), daemon=True)
        self.thread.start()

    def stop(self):
        self.server.should_exit = True
        self.thread.join()


@pytest.fixture(scope="package")
def writers(writer):  # noqa: F811
    return Writers(MelodyWriter.from_pretrained(), writer)


@pytest.fixture(scope="package")
def server(writers):
    server = Server(writers)
    server.start()
    yield server
    server.stop()


@pytest.fixture(autouse=True)
def _notices_and_no_voice(caplog, monkeypatch):
    caplog.set_level(logging.INFO, "mmsong")
    monkeypatch.setattr(rendering, "_speaker", lambda song, asked: None)


@pytest.fixture
def client(server):
    with httpx.Client(base_url=server.address, timeout=600, trust_env=False) as client:
        yield client


@pytest.fixture
def gate(writers, monkeypatch):
    """Holds the melody writer after each line until `gate.open` is set. `gate.lines` counts the lines."""
    gate, takes = SimpleNamespace(open=threading.Event(), lines=0), writers.melody.takes

    def held(*arguments, progress, **keywords):
        def report(done, total):
            gate.lines = done
            progress(done, total)
            gate.open.wait(PATIENCE / 1000)

        return takes(*arguments, progress=report, **keywords)

    monkeypatch.setattr(writers.melody, "takes", held)
    yield gate
    gate.open.set()


@pytest.fixture(scope="package")
def browser():
    if not (path := shutil.which("chromium")):
        pytest.skip("chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=["--disable-gpu"])


@pytest.fixture
def tab(browser, server):
    """A tab with empty storage. A script error, a breach of the content policy, or a request elsewhere is a failure."""
    faults = []
    with browser.new_context(viewport={"width": 1280, "height": 860}) as context:
        context.set_default_timeout(PATIENCE)
        context.on("weberror", lambda error: faults.append(error.error))
        context.on("console", lambda said: "Content Security Policy" in said.text and faults.append(said.text))
        context.on("request", lambda sent: f"{server.address}/" in sent.url or faults.append(sent.url))
        yield Tab(context, server.address)
    assert not faults
