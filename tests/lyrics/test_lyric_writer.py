from dataclasses import replace

import numpy as np
import pytest
import torch

import mmsong
from mmsong import MmsongError
from mmsong.languages import get
from mmsong.lyrics import DECODINGS, LyricConfig, LyricDecoding
from mmsong.lyrics.backend import Backend, TreeKVCache
from mmsong.lyrics.constraints import Constraints
from mmsong.lyrics.costs import LineCosts
from mmsong.lyrics.decoding import Decoder
from mmsong.lyrics.inputs import Passage, phrases
from mmsong.lyrics.lexicon import Entry, Vocabulary
from mmsong.lyrics.topic import new_words, word_costs
from mmsong.song import Line, Note, Song, Source, Syllable, Track, validate


@pytest.mark.parametrize("temperature", [0, 1, 1e6])
def test_every_line_is_filled_with_whole_words(writer, tune, temperature):
    song = writer.write(tune(1, 40, 2, 1, 1, 2), seed=0, temperature=temperature)
    validate(song)
    assert len({line.text.lower() for line in song.lines}) == 6
    for line in song.lines:
        assert [slot.text for slot in get("en").split(line.text)] == [slot.text for slot in line.syllables]
        words = [word.strip(",.").lower() for word in line.text.split()]
        assert set(words) <= {entry.text.lower() for entry in writer.model.lexicon.entries}
        assert not get("en").is_bad_ending(words[-1])


def test_only_the_words_change(writer, tune):
    song = tune("Over the hill", "And away")
    first = song.syllables[0]
    first.notes, first.reading = [Note(1440, 240, 60), Note(1680, 240, 62)], "ou"
    song.source, song.language = Source("midi", b"bytes"), "de"
    before = song.copy()
    new = writer.write(song, seed=5)
    assert song == before
    assert (new.language, new.metadata, new.source) == ("en", {"seed": "5"}, song.source)
    assert [[s.notes for s in x.syllables] for x in new.lines] == [[s.notes for s in x.syllables] for x in song.lines]
    assert replace(new, lines=song.lines, language="de", metadata={}) == song
    assert new.syllables[0].reading is None


def test_a_seed_repeats_and_another_differs(writer, tune, caplog):
    caplog.set_level("INFO")
    song = writer.write(tune(5))
    seed = int(song.metadata["seed"])
    assert f"seed {seed}" in caplog.text
    assert writer.write(tune(5), seed=seed) == song
    assert writer.write(tune(5), seed=1).text != writer.write(tune(5), seed=2).text


def test_generation_gives_each_token_the_chance_that_training_does(writer, tune, monkeypatch):
    """With no costs and all the weight on likelihood, a draft's score is its log-probability among usable tokens."""
    model, song, seen = writer.model, tune(7, 6, 9, 5), []
    costs, sample = Constraints.token_costs, Decoder.sample
    monkeypatch.setattr(Constraints, "token_costs", lambda *a: np.where(np.isinf(x := costs(*a)), x, np.float32(0)))
    monkeypatch.setattr(Decoder, "sample", lambda *a: seen.append((a[0], a[1], sample(*a))) or seen[-1][2])
    writer.write(song, seed=0, rhyme="none", decoding=LyricDecoding(fluency=1, rounds=1))
    assert [len(passage.lines) for _, passage, _ in seen] == [1, 2, 2, 3]
    for decoder, passage, found in seen:
        tokens = decoder.vocabulary.tokens
        for draft in found[::5]:
            line = model.tokenizer.line(model.tokenizer.base.decode(tokens[list(draft.ids)].tolist()))
            line = replace(line, heading=passage.lines[-1].heading)
            whole = replace(passage, lines=[*passage.lines[:-1], line], given=len(passage.lines) - 1)
            chances = model(**model.collate([whole])).logits[:, tokens].log_softmax(-1)
            assert chances[range(len(draft.ids)), draft.ids].sum().item() == pytest.approx(draft.score, abs=0.02)


def test_lines_that_are_read_together_get_the_states_that_each_gets_alone(writer, tune):
    model, tokenizer = writer.model, writer.model.tokenizer
    tree, lines = TreeKVCache(Backend(model)), [tokenizer.line(text) for text in ("Hold on to me", "Let it all go")]
    passage = Passage(tokenizer.ids("Song:"), [tokenizer.line("")], model.phrases(tune(4)))
    with torch.no_grad():
        together = tree.read_lines(passage, [x.ids[1:] for x in lines], [x.sung[1:] for x in lines], unfinished=True)
        tree.start(passage)
        alone = [
            tree.grow([0], [token], [sung]) for token, sung in zip(lines[1].ids[1:], lines[1].sung[1:], strict=True)
        ]
    np.testing.assert_allclose(together[1][1:-1], np.vstack(alone[:-1]), atol=1e-4)
    assert not np.allclose(together[1][-1:], alone[-1], atol=1e-3)


def rules_for(writer, song, decoding="default"):
    vocabulary, decoding = Vocabulary(writer.model.lexicon, writer.model.tokenizer), DECODINGS[decoding]
    free, tune = np.zeros(len(vocabulary.entries), np.float32), phrases(song)[0]
    costs = LineCosts(vocabulary, tune, decoding, [], free, free, writer.model.config.longest_copy)
    return Constraints(vocabulary, tune, decoding, costs.after), vocabulary.number


def test_presets_turn_rules_off(writer, tune):
    rules, number = rules_for(writer, tune(4), "no-stress")
    assert rules.word_costs((), 0)[number["away"]] == rules.word_costs((), 0)[number["never"]]
    assert rules_for(writer, tune(1), "no-line-endings")[0].word_costs((), 0)[number["the"]] < np.inf


def test_a_models_own_decoding_holds_wherever_a_preset_does_not_differ():
    preset = LyricConfig(decoding={"temperature": 0.5, "tones": [-1, 1]}).preset("no-tones")
    assert preset == LyricDecoding(temperature=0.5, tones=(0, 0))


def test_takes_count_their_seeds_up_and_a_wrong_argument_is_named(writer, tune):
    assert writer.takes(tune(3), 2, seed=4) == [writer.write(tune(3), seed=seed) for seed in (4, 5)]
    for wrong, message in [({"topic": "rain"}, "no keyword topic"), ({"about": 3}, "str"), ({"decoding": "x"}, "no-")]:
        with pytest.raises(MmsongError, match=message):
            writer.write(tune(3), **wrong)


def test_stress_on_the_beat_costs_less(writer, tune):
    rules, number = rules_for(writer, tune(4))
    upbeat, downbeat, last = (rules.word_costs((number["go"],) * slot, slot) for slot in (0, 1, 3))
    assert upbeat[number["away"]] < upbeat[number["never"]]
    assert downbeat[number["never"]] < downbeat[number["away"]]
    assert last[number["away"]] == last[number["the"]] == np.inf


def test_a_training_line_is_not_copied(writer, tune):
    rules, number = rules_for(writer, tune(8))
    costs = rules.word_costs(tuple(number[word] for word in ("and", "gives", "it")), 3)
    assert costs[number["back"]] > costs[number["up"]] + 100


def test_tones_that_go_against_the_tune_cost_more_and_a_curse_is_blocked(mandarin, tune):
    song = tune(4)
    assert song.notes[1].pitch > song.notes[0].pitch
    rules, number = rules_for(mandarin, song)
    after_low, after_high = (rules.word_costs((number[first],), 1) for first in "我他")
    assert after_low[number["花"]] < after_low[number["想"]] < after_high[number["想"]]
    assert after_high[number["妈"]] == np.inf > after_low[number["妈"]]


@pytest.mark.parametrize(
    ("language", "harmless", "blocked"),
    [
        ("en", "grape butter shatter title hello class", "fucking shit's whores crappy retarded raped Jews"),
        ("de", "hell dick Marsch Weibchen", "Scheiße Arschloch Huren Zigeuner"),
        ("zh", "妈 花", "婊 屎 fuck"),
    ],
)
def test_which_words_are_blocked(language, harmless, blocked):
    assert [word for word in f"{harmless} {blocked}".split() if get(language).is_blocked(word)] == blocked.split()


def test_old_and_holy_words_need_their_style_or_a_topic_that_names_them(writer):
    decoder = Decoder(*writer._backend("en"), LyricDecoding(), None)
    number = decoder.vocabulary.number
    plain, hymn, asked = (
        word_costs(decoder, *x) for x in (("pop", None), ("hymn", None), ("pop", "Dear God, the night"))
    )
    assert plain[number["thee"]] == plain[number["god"]] == asked[number["thee"]] == np.inf
    assert hymn[number["thee"]] == plain[number["night"]] == 0 > asked[number["night"]] == asked[number["god"]]


def test_unaligned_words_take_the_vocal_track(writer, tune):
    notes, piano = tune(4, 4).notes, Track([Note(0, 960, 40)])
    song = Song([Line([Syllable("old")])], "en", accompaniment=[piano, Track(notes, program=53, vocal=True)])
    new = writer.write(song, seed=0)
    assert (new.notes, new.accompaniment, new.program) == (notes, [piano], 53)
    assert all(slot.text for slot in new.syllables)
    assert len(song.accompaniment) == 2


def test_mistakes_are_named(writer, tune):
    with pytest.raises(MmsongError, match="no melody"):
        writer.write(Song([Line([Syllable("la")])]))
    with pytest.raises(MmsongError, match="writes en, and not zh"):
        writer.write(tune(2), language="zh")
    with pytest.raises(MmsongError, match="top-p"):
        writer.write(tune(2), top_p=0)


def test_the_command_writes_each_take_in_each_format(cli, saved, tune, tmp_path):
    tune(3, 4).save(tmp_path / "tune.json")
    outputs = ["-o", tmp_path / "new.json", "-o", tmp_path / "new.txt"]
    command = ["lyrics", tmp_path / "tune.json", *outputs, "--model", saved, "--seed", 7, "--takes", 2, "--breaks", 2]
    assert cli(*command).code == 0
    song = mmsong.read(tmp_path / "new-2.json")
    assert (song.metadata["seed"], song.notes, len(song.lines[0].syllables)) == ("8", tune(3, 4).notes, 2)
    assert song.text in (tmp_path / "new-2.txt").read_text()
    assert "--force" in cli(*command).err


@pytest.mark.parametrize(
    ("source", "option", "message"),
    [
        ("words.txt", [], "words.txt: the song has no melody"),
        ("tune.json", ["--language", "zh"], "writes en, and not zh"),
        ("tune.json", ["--rhyme", "A1B2"], "not a rhyme scheme"),
        ("tune.json", ["--style", "jazz"], "pop, hymn"),
        ("tune.json", ["--lines", "1"], "has none on its notes"),
        ("tune.json", ["--start", "I remember"], "'remember' needs 3 of the tune's notes, and the line has 2"),
        ("tune.json", ["--about", "la " * 99], "Give a few words"),
        ("tune.json", ["--lm", "/no-such-model"], "no such model folder"),
        ("tune.json", ["--model", "nowhere"], "no such model"),
    ],
)
def test_the_command_names_a_mistake_and_writes_nothing(cli, saved, tune, tmp_path, source, option, message):
    tune(3).save(tmp_path / "tune.json")
    (tmp_path / "words.txt").write_text("Only words here\n")
    result = cli("lyrics", tmp_path / source, "-o", tmp_path / "out.txt", "--model", saved, *option)
    assert (result.code, (tmp_path / "out.txt").exists()) == (1, False)
    assert message in result.err


@pytest.mark.parametrize(
    ("name", "anchor", "addition"),
    [
        ("a.musicxml", b"<part-list>", b"<!-- engraver's note -->"),
        ("a.ustx", b"tracks:", b"unknown_setting: 7\n"),
    ],
)
def test_new_words_go_into_the_file_that_the_tune_came_from(writer, tune, tmp_path, name, anchor, addition):
    path, old = tmp_path / name, writer.write(tune(4, 5), seed=0)
    replace(old, metadata={"composer": "of the tune", "lyricist": "of the old words"}).save(path)
    assert anchor in path.read_bytes()
    path.write_bytes(path.read_bytes().replace(anchor, addition + anchor, 1))
    new = writer.write(mmsong.read(path), seed=1)
    new.save(path, force=True)
    assert addition.strip() in path.read_bytes()
    again = mmsong.read(path)
    assert old.text != again.text == new.text
    assert "lyricist" not in again.metadata


def test_a_word_of_the_topic_can_be_written_though_the_model_never_saw_it(writer, tune):
    eager = LyricDecoding(topic_word=30)
    assert "Kalamazoo" in writer.write(tune(7), about="a night in Kalamazoo", decoding=eager, seed=0).text
    for topic, word in (("a night in KALAMAZOO", "Kalamazoo"), ("The Old Accordion", "accordion")):
        assert word in [entry.text for entry in new_words(writer._backend("en")[1], topic)]
    assert "shit" not in writer.write(tune(7), about="shit", decoding=eager, seed=0).text.lower()


def test_a_word_is_cut_by_the_languages_rules_and_not_as_its_lexicon_stored_it(writer):
    model, stale = writer.model, Entry("outs|ide", 1, 0, "", False, 0, 0, ["pop"])
    vocabulary = Vocabulary(replace(model.lexicon, entries=[*model.lexicon.entries, stale]), model.tokenizer)
    syllables = vocabulary.syllables_of((vocabulary.number["outside"],), (), first=False)
    assert [syllable.text for syllable in syllables] == ["out", "side"]
