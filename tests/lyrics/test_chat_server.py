"""The chat-server writer, against a mock on the loopback interface and, where it is installed, a real llama.cpp."""

import json
import logging
import os
import shutil
import socket
import subprocess
import threading
import time
import traceback
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx
import pytest

import mmsong
from mmsong import MmsongError
from mmsong.lyrics import LyricWriter
from mmsong.lyrics.prompts import pattern, read_reply
from mmsong.lyrics.server import ChatServer
from mmsong.metrics import lyrics

KEY = "sk-not-a-real-key-1234"
VERSE = [
    "The river keeps the silver moon",
    "And gives it back by day",
    "I wander, waiting for a tune",
    "To carry me away",
]


def numbered(lines, first=1):
    return "\n".join(f"{number}. {line}" for number, line in enumerate(lines, first))


def completion(text, finish="stop", **more):
    return 200, {"choices": [{"finish_reason": finish, "message": {"role": "assistant", "content": text, **more}}]}


class Handler(BaseHTTPRequestHandler):
    """Gives the server's `replies` in turn, and the last one for ever: a text, a (status, body) or seconds to wait.

    A request to review the lyric is kept apart, in `reviews`, and gets the server's `review`.
    """

    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if b"strict editor" in body:
            self.server.reviews.append(json.loads(body)["messages"][1]["content"])
            reply = self.server.review
        else:
            self.server.requests.append(json.loads(body or "{}") | {"headers": self.headers})
            reply = self.server.replies.pop(0) if len(self.server.replies) > 1 else self.server.replies[0]
        if isinstance(reply, float):
            return time.sleep(reply)
        status, body = completion(reply) if isinstance(reply, str) else reply
        self.send_response(status)
        self.send_header("Content-Type", "text/html" if isinstance(body, str) else "application/json")
        self.send_header("Retry-After-Ms", "1")
        self.send_header("Location", "/elsewhere")
        self.end_headers()
        self.wfile.write((body if isinstance(body, str) else json.dumps(body)).encode())

    do_GET = do_POST

    def log_message(self, *_):
        pass


@pytest.fixture
def mock(monkeypatch):
    monkeypatch.delenv("MMSONG_LM_KEY", raising=False)
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests, server.url = [], f"http://127.0.0.1:{server.server_port}/v1"
        server.reviews, server.review = [], "NONE"
        server.prompts = lambda: [request["messages"][1]["content"] for request in server.requests]
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def write(mock, saved, tune):
    def run(*replies, song=None, **options):
        mock.replies = list(replies)
        writer = LyricWriter.from_pretrained(saved, lm=mock.url, lm_model="big")
        return writer.write(song or tune(8, 6, 8, 6), **{"seed": 1, "melisma": False, **options})

    return run


def test_a_draft_that_fits_is_taken_whole_and_no_language_model_loads(write, mock, tune, monkeypatch):
    monkeypatch.setattr("mmsong.lyrics.base_lm.load_model", None)
    calls = []
    song = write(
        numbered(VERSE), about="the moon", style="sea shanty", temperature=0.5, progress=lambda *x: calls.append(x)
    )
    assert (song.text.splitlines(), song.notes, calls[-1]) == (VERSE, tune(8, 6, 8, 6).notes, (4, 4))
    [request], [prompt] = mock.requests, mock.prompts()
    assert (request["model"], request["seed"], request["temperature"], "top_p" in request) == ("big", 1, 0.5, False)
    assert "sea shanty song about: the moon" in prompt
    assert "2. WRITE 6 syllables: da DUM da DUM da DUM; rhymes with line 4" in prompt


@pytest.mark.parametrize(
    ("review", "rhyme", "last"),
    [
        ("4. To carry me\n4. To take me far away", None, "To take me far away"),
        ("4. To carry me", None, VERSE[3]),
        ("4. To carry me back home", None, "To carry me back home"),
        ("4. To carry me back home", "ABCB", VERSE[3]),
        ((400, {"error": {"message": "no"}}), None, VERSE[3]),
    ],
)
def test_a_line_that_the_model_finds_weak_gives_way_to_one_that_fits(write, mock, review, rhyme, last):
    mock.review = review
    assert write(numbered(VERSE), rhyme=rhyme).text.splitlines() == [*VERSE[:3], last]
    assert f"4. {VERSE[3]} (6 syllables: da DUM da DUM da DUM; rhymes with line 2)" in mock.reviews[0]


def test_a_pattern_marks_long_notes_and_rests(tune):
    song = tune(5)
    notes = [(1440, 480), (1920, 960), (3360, 480), (3840, 480), (4320, 480)]
    for syllable, (onset, duration) in zip(song.syllables, notes, strict=True):
        syllable.notes = [mmsong.Note(onset, duration, 60)]
    assert pattern(song, song.lines[0]) == "da DUM~ / da DUM da"


def test_faults_go_back_with_their_reasons_and_the_first_version_that_fits_is_kept(write, mock):
    draft = ["The river keeps the moon", VERSE[1], "Silver water under the moon", "To carry me along"]
    second = numbered(["The river keeps a moon", VERSE[0], "The river holds the silver moon"]).replace("2.", "1.")
    song = write(numbered(draft), second.replace("3.", "1.") + "\n" + numbered(["Not asked for", *VERSE[2:]], 2))
    assert song.text.splitlines() == VERSE
    _, prompt = mock.prompts()
    assert "\n2. And gives it back by day\n" in prompt
    for reason in (
        "It has 6 syllables (The riv-er keeps the moon), not 8",
        "“Silver” is stressed on",
        "rhyme with “day”",
    ):
        assert reason in prompt


def test_a_rhyme_that_stays_out_of_reach_is_rewritten_from_both_sides(write, mock):
    draft = numbered([*VERSE[:3], "To carry me along"])
    song = write(draft, "4. To carry me along", "2. And gives it back in song")
    assert [line.text for line in song.lines[1::2]] == ["And gives it back in song", "To carry me along"]
    assert ["2. WRITE" in prompt for prompt in mock.prompts()] == [True, False, True]


def test_the_embedded_writer_repairs_what_never_fits_and_says_so(write, mock, tune, caplog):
    song = write(numbered([*VERSE[:2], "Too short", VERSE[3]]))
    assert [song.lines[index].text for index in (0, 1, 3)] == [VERSE[index] for index in (0, 1, 3)]
    assert (lyrics.exact_syllables(tune(8, 6, 8, 6), song).value, len(mock.requests)) == (1, 4)
    assert "line 3: no version from big fits, so the embedded writer writes it" in caplog.text


def test_a_language_without_an_embedded_model_is_written_and_refitted(write, tune, caplog):
    song = write("1. La lune dort sur le lac\n2. Je dors", song=tune(7, 3), language="fr", rhyme="none", music=False)
    assert (song.language, song.lines[1].text, song.notes) == ("fr", "Je dors", tune(7, 3).notes)
    assert "regrouped" in caplog.text


def test_opening_words_kept_lines_and_a_returning_chorus_are_respected(write, mock, tune):
    song = write("1. A river keeps the silver moon", "1. " + VERSE[0], song=tune(8), start="The river")
    assert (song.text, "It must begin with “The river”" in mock.prompts()[1]) == (VERSE[0], True)
    assert write("4. And wash the night away", song=tune(*VERSE), lines=[4]).text.splitlines()[:3] == VERSE[:3]
    twice = tune(8, 6, 8, 6)
    for index, line in enumerate(twice.lines):
        line.section, line.section_start = "chorus", index % 2 == 0
    assert write(numbered(VERSE[:2]), song=twice, rhyme="none").text.split("\n\n") == ["\n".join(VERSE[:2])] * 2


def test_a_long_song_is_asked_for_in_batches(write, mock, tune):
    write(numbered([VERSE[0]] * 30), song=tune(*[8] * 30), rhyme="none")
    assert [prompt.count(". WRITE") for prompt in mock.prompts()] == [24, 6]


def test_a_reply_is_read_as_models_really_write_it():
    reply = """Sure! Here are 2 lines:
**1.** "The river keeps the moon" (6 syllables)
- Line 2: *And gives it back*
2) 月亮照在河上，
3. WRITE 6 syllables: da DUM da DUM
4. <script>alert</script>
5. Route 66
Hope this helps."""
    assert read_reply(reply) == {0: ["The river keeps the moon"], 1: ["And gives it back", "月亮照在河上，"]}


def test_reasoning_and_a_line_that_was_cut_off_are_dropped(mock):
    mock.replies = [completion("<think>\n1. A try\n</think>1. Whole\n2. Cut sho", "length")]
    assert ChatServer(mock.url, "big").ask("", "", seed=0) == "1. Whole"


@pytest.mark.parametrize("trouble", [(429, {}), (503, {}), (400, {"error": {"message": "no seed"}}), "Of course!", ""])
def test_passing_trouble_is_retried(write, trouble):
    assert write(trouble, numbered(VERSE)).text.splitlines() == VERSE


def test_a_server_that_fails_later_loses_nothing(write, caplog):
    draft = [*VERSE[:3], "To carry me along"]
    assert write(numbered(draft), (500, {})).text.splitlines() == draft
    assert "it answered 500" in caplog.text


@pytest.mark.parametrize(
    ("reply", "message"),
    [
        ((401, {"error": {"message": f"wrong key {KEY}"}}), r"401 \(wrong key \[key\]\). Set MMSONG_LM_KEY"),
        ((404, {"error": "no such model"}), "no such model.*`lm_model=`"),
        ((429, {}), "rate limit"),
        ((307, {}), "answered 307"),
        ((200, "<html>"), "not in OpenAI's format"),
        ((200, {"choices": []}), "not in OpenAI's format"),
        (completion(None, refusal="I will not"), r"big refused \(I will not\)"),
        (completion("", "content_filter"), "content filter"),
        (f"I can't help with that, {KEY}.", "no usable lines in 4 tries.*I can't help"),
    ],
)
def test_lasting_trouble_is_named_and_the_key_is_never_shown(write, mock, monkeypatch, caplog, reply, message):
    monkeypatch.setenv("MMSONG_LM_KEY", KEY + "\n")
    with caplog.at_level(logging.DEBUG), pytest.raises(MmsongError, match=message) as caught:
        write(reply)
    assert mock.requests[0]["headers"]["Authorization"] == f"Bearer {KEY}"
    assert KEY not in caplog.text + "".join(traceback.format_exception(caught.value))


def test_a_slow_server_and_a_stopped_one_are_named(mock):
    mock.replies = [0.3]
    with pytest.raises(MmsongError, match=r"did not answer in 0\.05 seconds"):
        ChatServer(mock.url, "big", timeout=0.05, retries=0).ask("", "", seed=0)
    with socket.socket() as silent, pytest.raises(MmsongError, match="cannot be reached"):
        silent.bind(("127.0.0.1", 0))
        ChatServer(f"http://127.0.0.1:{silent.getsockname()[1]}", "big", retries=0).ask("", "", seed=0)


def test_an_openai_account_is_not_shown_to_another_server(write, mock, monkeypatch):
    for name in ("OPENAI_API_KEY", "OPENAI_ADMIN_KEY", "OPENAI_ORG_ID", "OPENAI_PROJECT_ID"):
        monkeypatch.setenv(name, KEY)
    write(numbered(VERSE))
    assert KEY not in str(mock.requests[0]["headers"])


def test_the_only_model_needs_no_name(mock):
    mock.replies = [(200, {"data": [{"id": "a"}]}), (200, {"data": [{"id": "a"}, {"id": "b"}]})]
    assert ChatServer(mock.url).model == "a"
    with pytest.raises(MmsongError, match=r"2 models \(a, b\)"):
        ChatServer(mock.url).ask("", "", seed=0)


def test_a_wrong_address_is_refused_before_anything_is_sent(mock, saved):
    bare = mock.url.removeprefix("http://")
    for options in (
        {"lm": f"http://me:{KEY}@{bare}"},
        {"lm": f"{mock.url}?key={KEY}"},
        {"lm": bare},
        {"lm_model": "big"},
    ):
        with pytest.raises(MmsongError, match="http://localhost:11434/v1") as caught:
            LyricWriter.from_pretrained(saved, **options)
        assert KEY not in str(caught.value)
    assert mock.requests == []


def test_the_commands_take_a_server(cli, mock, tune, saved, tmp_path):
    mock.replies, server = [numbered(VERSE)], ("--lm", mock.url, "--lm-model", "big")
    tune(8, 6, 8, 6).save(tmp_path / "tune.json")
    assert cli("lyrics", tmp_path / "tune.json", "--model", saved, *server, "-o", tmp_path / "a.txt").code == 0
    assert mmsong.read(tmp_path / "a.txt").text.splitlines() == VERSE

    mock.replies = [numbered(VERSE)]
    result = cli(
        "song", "--about", "a river", "--form", "V", "--key", "G", "--seed", 11, *server, "-o", tmp_path / "b.json"
    )
    song = mmsong.read(tmp_path / "b.json")
    assert (song.text.splitlines(), song.key.name, song.has_melody, song.title) == (VERSE, "G", True, VERSE[0]), (
        result.err
    )


@pytest.mark.skipif(
    not (shutil.which("llama-server") and os.environ.get("MMSONG_TEST_GGUF")),
    reason="it needs llama.cpp's llama-server, and a small chat model's file in MMSONG_TEST_GGUF",
)
def test_a_real_llama_cpp_server(saved, tune, tmp_path, monkeypatch):
    with socket.socket() as spare:
        spare.bind(("127.0.0.1", 0))
        port = spare.getsockname()[1]
    words = f"--host 127.0.0.1 --port {port} --api-key {KEY} --threads 1 --ctx-size 2048 --alias small".split()
    # A model this small cannot follow the format unaided, so the server holds it to numbered rows of words.
    words += ["--grammar", r'root ::= "1. " [A-Z] [a-z ]{18,28} "\n2. " [A-Z] [a-z ]{14,22}']
    with (tmp_path / "server.log").open("w") as log:
        process = subprocess.Popen(
            ["llama-server", "-m", os.environ["MMSONG_TEST_GGUF"], *words], stdout=log, stderr=log
        )
    try:
        with httpx.Client(transport=httpx.HTTPTransport(retries=8), trust_env=False) as client:
            while client.get(f"http://127.0.0.1:{port}/health").status_code != 200:
                time.sleep(0.2)
        url, song = f"http://127.0.0.1:{port}/v1", tune(8, 6)
        monkeypatch.setenv("MMSONG_LM_KEY", "a-wrong-key")
        with pytest.raises(MmsongError, match="401"):
            LyricWriter.from_pretrained(saved, lm=url, lm_model="small").write(song)
        monkeypatch.setenv("MMSONG_LM_KEY", KEY)
        writer = LyricWriter.from_pretrained(saved, lm=url)
        written = writer.write(song, about="rain", seed=1, music=False)
        assert (writer.server.model, lyrics.exact_syllables(song, written).value) == ("small", 1)
    finally:
        process.kill()
        process.wait()


def test_mandarin_is_counted_in_characters_and_rhymed(write, mock, tune):
    replies = ("1. 月亮照在河上，\n2. 我想回家。", "2. 我想回到家里\n2. 我想回到远方")
    song = write(*replies, song=tune(6, 6), language="zh", rhyme="AA")
    assert song.text == "月亮照在河上，\n我想回到远方"
    assert "6 syllables (one character each); rhymes with line 2" in mock.prompts()[0]


LONG = "And then the wide old river keeps the shining silver moon"


def test_a_draft_is_reworded_by_the_server_with_the_least_loss(write, mock, tune):
    assert write(draft=VERSE[0], song=tune(8)).text == VERSE[0] and not mock.requests
    versions = "1. A stream will hold a light for me\n1. The river never keeps the moon\n1. " + VERSE[0]
    song = write(f"1. {LONG} tonight", versions, song=tune(8, 6), draft=f"{LONG}\n{VERSE[1]}")
    first, second = mock.prompts()
    assert song.text.splitlines() == VERSE[:2] and f"1. {LONG}\n{VERSE[1]}" in first and "has 16 syllables" in second


def test_a_sound_near_miss_stays_and_the_embedded_model_takes_what_the_server_cannot_fit(write, mock, tune, caplog):
    near = "The river keeps the big silver moon"
    assert write(f"1. {near}\n1. {VERSE[0]}", song=tune(8), draft=near).text == near and len(mock.requests) == 1
    line = write("I cannot help.", song=tune(8), draft=LONG).lines[0]
    assert len(line.syllables) <= 11 and line.text.endswith("moon") and "no version from big fits" in caplog.text


def test_a_server_that_fails_in_the_middle_of_a_draft_loses_nothing(write, mock, tune, caplog):
    down, draft = (400, {"error": {"message": "down"}}), "\n".join(f"{x} {LONG}" for x in ("Oh", "So", "Yet", "For"))
    first, *rest = write(f"1. {VERSE[0]}", down, song=tune(8, 8, 8, 8), draft=draft).lines
    assert first.text == VERSE[0] and all(len(x.syllables) <= 11 and x.text.endswith("moon") for x in rest)
    assert "line 3 and those after it will be fitted without the server" in caplog.text
    assert not any("1. For" in prompt for prompt in mock.prompts())
    with pytest.raises(MmsongError, match="answered 400"):
        write(down, song=tune(8, 8, 8, 8), draft=draft)


def test_rewordings_are_shown_even_if_a_later_line_cannot_be_fitted(write, tune, caplog):
    options = {"song": tune(4, 2), "draft": "Au clair de la lune\nMon ami Pierrot", "language": "fr"}
    with pytest.raises(MmsongError, match="Shorten it"):
        write("1. Au clair du jour", (400, {}), keep_notes=True, **options)
    assert "became “Au clair du jour”" in caplog.text
