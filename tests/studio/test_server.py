import asyncio
import json
import re
import signal
import socket
import subprocess
import sys
import threading
from base64 import b64encode
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
import pytest
from metrics.made import sung

import mmsong
from mmsong import formats
from mmsong.plans import Plan
from mmsong.song.serial import from_dict, to_dict
from mmsong.studio import jobs
from mmsong.studio.app import MAX_REQUEST_BYTES, create_app
from mmsong.studio.messages import plain

PAGE = Path(mmsong.__file__).with_name("studio") / "page"
SONG = sung("riv-:60:4 er:62:4 runs:64:4 r:4", "on:62:4 home:60:8")


def upload(name, data, **options):
    return {"name": name, "data": b64encode(data).decode(), **options}


def order(song, write, marks=None, **fields):
    return {"song": to_dict(song), "write": write, "marks": marks or [{} for _ in song.lines], "seed": 1, **fields}


def events(client, body):
    return [json.loads(row) for row in client.post("/api/write", json=body).text.splitlines()]


@pytest.mark.parametrize(
    "headers",
    [{"Host": "other.example"}, {"Host": "localhost.example"}, {"Origin": "http://other.example"}, {"Origin": "null"}],
)
def test_other_sites_are_refused(client, headers):
    assert client.get("/", headers=headers).status_code == 403
    assert client.post("/api/parse", json={"text": "moon"}, headers=headers).status_code == 403


def test_only_the_pages_own_files_are_served(client):
    page = client.get("/")
    assert "default-src 'none'" in page.headers["content-security-policy"] and "set-cookie" not in page.headers
    for path in ("/docs", "/redoc", "/openapi.json", "/app.py", "/%2e%2e/app.py", "/examples/..%2f..%2fapp.py"):
        assert client.get(path).status_code == 404


def test_the_page_names_no_other_site_builds_no_html_and_offers_every_format():
    text = "".join(path.read_text("utf-8") for path in PAGE.glob("*.*") if path.suffix != ".svg")
    assert not re.search(r"https?:|innerHTML|outerHTML|insertAdjacentHTML", text)
    offered = {formats.WRITERS[f".{extension}"] for extension in re.findall(r'data-extension="(\w+)"', text)}
    assert offered == set(formats.WRITERS.values())


def test_telemetry_stays_off_whatever_the_environment_says(monkeypatch, writers):
    monkeypatch.setenv("FASTAPI_OTEL_AUTO_CONFIGURE", "true")
    monkeypatch.setattr("fastapi.telemetry._asgi._unconfigured", lambda provider: False)
    app = create_app(writers)
    assert not app._native_telemetry.enabled() and not app._telemetry["auto_configure"]


def test_too_much_is_refused(client):
    assert client.post("/api/parse", json={"text": "a" * MAX_REQUEST_BYTES}).status_code == 413
    assert "more than 400 lines" in client.post("/api/parse", json={"text": "moon\n" * 401}).json()["error"]
    assert "takes" in client.post("/api/write", json=order(SONG, "melody", takes=5)).json()["error"]
    assert "lm" in client.post("/api/write", json=order(SONG, "words", words={"lm": "other"})).json()["error"]


@pytest.mark.parametrize(
    ("file", "message"),
    [
        (upload("../up/a.mid", b"not MIDI"), r"^\.\./up/a\.mid: "),
        (upload("a.pdf", b"%PDF"), r"^a\.pdf: the extension picks the format"),
        (upload("a.txt", "月".encode("gbk"), encoding="utf-8"), "leave the Encoding setting out"),
    ],
)
def test_a_bad_file_gets_a_message_in_the_pages_terms(client, file, message):
    answer = client.post("/api/read", json=file)
    assert answer.status_code == 400 and re.search(message, answer.json()["error"])


def test_progress_rises_and_a_take_is_the_one_that_python_writes(client, writers):
    marks, settings = [{"height": "high"}, {"pace": "low"}], {"key": "G", "meter": "3/4", "range": "C4:E5"}
    heard = events(client, order(SONG, "melody", marks, melody=settings, takes=2))
    progress = [event["progress"] for event in heard if "progress" in event]
    assert progress == sorted(progress) and progress[-1] == 1 and len(set(progress)) > 3
    first, second = (from_dict(event["take"]["song"]) for event in heard if "take" in event)
    assert (first.metadata["seed"], second.metadata["seed"]) == ("1", "2")
    plan = Plan.parse({"lines": dict(enumerate(marks, 1))})
    assert [first, second] == writers.melody.takes(SONG, 2, plan=plan, seed=1, **settings)


@pytest.mark.parametrize(
    ("body", "message"),
    [
        (order(SONG, "melody", [{"keep": True}] * 2), "Every line is kept"),
        (order(SONG, "melody", [{}]), "1 marks for 2 lines"),
        (order(SONG, "melody", melody={"key": "H"}), "'H' is not a key"),
        (order(SONG, "fit", typed={3: "far"}), "Line 3 has nothing to sing"),
    ],
)
def test_a_bad_order_gets_a_message(client, body, message):
    assert message in events(client, body)[-1]["error"]


@pytest.mark.parametrize(
    ("message", "shown"),
    [
        (
            "the kept lines fix the meter. Leave `meter=` out.",
            "The kept lines fix the meter. Leave the Metre setting out.",
        ),
        ("It has 3 tunes; number 1 was read. Choose another with `tune=`.", "It has 3 tunes; number 1 was read."),
        ("not fr. Choose one, or train an adapter with `mmsong train lora-lyrics`.", "Not fr. Choose one."),
        ("use `track=2` `channel=3` (Flute).", "Use track 2 channel 3 (Flute)."),
        ("`keep_words=` goes with `draft=`. Give a draft.", "Keep words goes with draft. Give a draft."),
    ],
)
def test_messages_use_the_pages_words(message, shown):
    assert plain(message) == shown


def test_a_job_stops_when_the_tab_leaves():
    left, lines = threading.Event(), []

    def work(tell):
        left.wait(60)
        for line in range(1, 9):
            lines.append(line)
            tell(progress=line / 8)

    async def leave():
        stream = jobs.stream(work)
        await anext(stream)
        await stream.aclose()
        left.set()

    with ThreadPoolExecutor(1) as pool:  # The browser tests leave an event loop running in this thread.
        pool.submit(asyncio.run, leave()).result()
    assert lines == [1]


def test_the_command_serves_the_page_and_stops_at_ctrl_c(tmp_path):
    command = [sys.executable, "-m", "mmsong", "studio", "--port", "0", "--no-browser"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, cwd=tmp_path) as server:
        try:
            said = ""
            while not (found := re.search(r"http://127\.0\.0\.1:\d+", said)):
                said += (row := server.stderr.readline())
                assert row, said
            choices = httpx.get(f"{found[0]}/api/choices", timeout=60, trust_env=False).json()
            assert {"en", "zh"} <= set(choices["lyricLanguages"])
            server.send_signal(signal.SIGINT)
            assert "Traceback" not in server.communicate(timeout=60)[1]
        finally:
            server.kill()


def test_the_command_hands_on_a_language_model_and_adapters(cli, monkeypatch, writers):
    given = []
    for kind, writer in ((mmsong.MelodyWriter, writers.melody), (mmsong.LyricWriter, writers.words)):
        monkeypatch.setattr(kind, "from_pretrained", lambda *_, made=writer, **options: given.append(options) or made)
    monkeypatch.setattr("uvicorn.Server.run", lambda *_: None)
    monkeypatch.setenv("HF_HUB_DISABLE_TELEMETRY", "1")
    options = ["--melody-adapter", "a", "--lyrics-adapter", "b", "--lm", "c", "--lm-model", "d"]
    assert cli("studio", "--port", 0, "--no-browser", *options).code == 0
    assert given == [{"adapter": "a"}, {"adapter": "b", "lm": "c", "lm_model": "d"}]


def test_a_busy_port_and_a_missing_extra_get_plain_messages(cli, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert f"port {port} is in use" in cli("studio", "--port", port).err
    monkeypatch.setitem(sys.modules, "fastapi", None)
    assert 'pip install ".[studio]"' in cli("studio").err
