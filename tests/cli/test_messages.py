import logging

import pytest

from mmsong.cli.app import app
from mmsong.cli.messages import Once, with_flags


@pytest.mark.parametrize(
    ("message", "shown"),
    [
        ("Leave `top_p=` out.", "Leave --top-p out."),
        ('Give `language="fr"` or `track=2`.', "Give --language fr or --track 2."),
        ('Try `about="the sea"`.', 'Try --about "the sea".'),
        ("Use `force=True` and `melisma=False`.", "Use --force and --no-melisma."),
        ("Prepare it with `manifest=`.", "Prepare it with --manifest."),
        ("Set `train.steps=5`, `without=` or key=G.", "Set `train.steps=5`, `without=` or key=G."),
    ],
)
def test_arguments_that_are_options_are_shown_as_flags(message, shown):
    assert with_flags(message, app) == shown


def test_a_notice_is_shown_once():
    once = Once()
    records = [logging.makeLogRecord({"msg": "seed %d", "args": (seed,)}) for seed in (1, 2, 1)]
    assert [once.filter(record) for record in records] == [True, True, False]


@pytest.mark.parametrize("flag", ["--model", "--adapter", "--soundfont", "--like"])
@pytest.mark.parametrize("name", ["x" * 300 + ".mid", "loop.mid", "~no such user.mid"], ids=["long", "loop", "tilde"])
def test_a_path_that_the_system_refuses_gets_a_message(cli, tmp_path, monkeypatch, flag, name):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "loop.mid").symlink_to("loop.mid")
    (tmp_path / "words.txt").write_text("The river keeps the moon\n")
    result = cli("melody", "words.txt", flag, f"./{name}" if name == "loop.mid" else name, "-o", "out.wav")
    assert result.code == 1 and name in result.err
