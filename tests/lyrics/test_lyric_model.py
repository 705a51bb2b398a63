import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
import torch
from huggingface_hub import constants
from safetensors.torch import load_file
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers
from transformers import AutoModel, BertConfig, BertForMaskedLM, GPT2LMHeadModel

from mmsong import MmsongError
from mmsong.lyrics import LyricConfig, LyricWriter
from mmsong.lyrics.base_lm import character_tokenizer
from mmsong.lyrics.inputs import FEATURES, IGNORED, Passage, collate, context_starts, phrases
from mmsong.lyrics.lexicon import NgramBloomFilter
from mmsong.lyrics.paper import write_freely
from mmsong.lyrics.tokenizer import LyricTokenizer, plain
from mmsong.song import Note, Track
from mmsong.tokenizers import octuple


def passage(model, song):
    lines = [model.tokenizer.line(line.text) for line in song.lines]
    return Passage(model.tokenizer.ids(model.config.prompt()), lines, model.phrases(song), model.prefix(song))


@pytest.mark.parametrize(
    ("text", "read"),
    [("“oh, say — can’t you?”", "Oh, say, can't you"), ("你好，世界 OK!", "你好世界 OK"), ("...", ""), ("<|a|>", "A")],
)
def test_plain_text(text, read):
    assert plain(text) == read


def test_a_new_model_is_the_plain_language_model(writer, tiny_gpt2, sung):
    model = writer.model.untrained()
    batch = model.collate([passage(model, sung)])
    logits = GPT2LMHeadModel.from_pretrained(tiny_gpt2)(batch["input_ids"]).logits
    torch.testing.assert_close(model(**batch).logits, logits[batch["labels"] != IGNORED], atol=1e-4, rtol=0)


def test_loss_is_on_the_lyric_only(writer, sung):
    batch = writer.model.collate([passage(writer.model, sung)])
    labelled = writer.model.tokenizer.base.decode(batch["labels"][batch["labels"] != IGNORED].tolist())
    assert labelled == sung.text + "\n"


def test_a_cue_does_not_give_away_how_a_word_goes_on(writer):
    long, short = (writer.model.tokenizer.line(text) for text in ("And I remember", "And I rem"))
    assert long.ids[: len(short.ids)] == short.ids
    assert long.sung[: len(short.sung)] == short.sung
    assert (long.sung[0], long.sung[-1]) == (0, 5)


@pytest.mark.parametrize("row", [1, 999])
def test_packed_passages_do_not_see_each_other(writer, tune, row):
    one, two = (passage(writer.model, tune(text, gap=gap)) for text, gap in (("Hold on", 480), ("Let it all go", 240)))
    apart = torch.cat([writer.model(**writer.model.collate([x])).logits for x in (one, two)])
    together = {name: torch.tensor(array) for name, array in collate([one, two], row).items()}
    torch.testing.assert_close(writer.model(**together).logits, apart, atol=1e-4, rtol=0)


def test_each_slot_points_at_its_first_note_in_a_dense_score(sung):
    sung.accompaniment = [Track([Note(tick, 30, pitch) for tick in range(0, 9000, 30) for pitch in (30, 40, 90)])]
    slot = sung.lines[0].syllables[1]
    slot.notes = [replace(slot.notes[0], duration=240), Note(slot.notes[0].onset + 240, 240, 77)]

    for line, phrase in zip(sung.lines, phrases(sung, lambda windows: windows), strict=True):
        # Each note's state is here its own ids.
        pitches = (phrase.vectors[:, FEATURES + octuple.PITCH] - 517).tolist()
        assert pitches == [slot.notes[0].pitch for slot in line.syllables]


def test_context_grows_and_then_keeps_half():
    assert context_starts([8, 8, 8, 8, 8, 30, 4], 24) == [0, 0, 0, 2, 2, 5, 6]


def test_line_losses_depend_on_the_music(writer, sung, tune):
    other = tune(*(len(line.syllables) for line in sung.lines), gap=240)
    right, wrong, none = (writer.line_losses(sung, music) for music in (sung, other, None))
    assert [n for _, n in right] == [n for _, n in none] == [len(x.ids) for x in passage(writer.model, sung).lines]
    assert all(len({a, b, c}) == 3 for a, b, c in zip(right, wrong, none, strict=True))
    assert writer.line_losses(tune(*(line.text for line in sung.lines), gap=240), None) == none
    baseline = LyricWriter(writer.model.untrained())
    assert baseline.line_losses(sung, sung) == baseline.line_losses(sung, None)
    with pytest.raises(MmsongError, match="as many slots"):
        writer.line_losses(sung, tune(3))


def test_candidates_score_as_lines_do(writer, sung):
    for index, (nats, tokens) in enumerate(writer.line_losses(sung, sung)):
        texts = ["No", "A line that is a good deal longer than its tune", sung.lines[index].text]
        assert writer.candidate_losses(sung, index, texts)[2] == (pytest.approx(nats, abs=1e-3), tokens)
    assert writer.candidate_losses(sung, 1, ["No"], context=False) != writer.candidate_losses(sung, 1, ["No"])


def test_a_line_beyond_the_language_models_reach_is_refused(writer, sung):
    with pytest.raises(MmsongError, match="512 tokens"):
        writer.candidate_losses(sung, 0, ["la " * 300])


def test_the_folder_holds_our_weights_only(writer, saved, sung):
    assert {name.split(".")[0] for name in load_file(saved / "model.safetensors")} == {*("encoder", "cues", "lora")}
    assert LyricWriter(AutoModel.from_pretrained(saved)).line_losses(sung, sung) == writer.line_losses(sung, sung)


def test_offline_without_the_language_model(saved, sung, tmp_path, monkeypatch):
    folder = shutil.copytree(saved, tmp_path / "model")
    config = json.loads((folder / "config.json").read_text())
    (folder / "config.json").write_text(json.dumps({**config, "language_model": LyricConfig().language_model}))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "empty"))
    with pytest.raises(MmsongError, match=r"openai-community/gpt2.*go online"):
        LyricWriter.from_pretrained(folder).write(sung)


def test_a_line_hears_its_accompaniment_and_the_end_of_a_long_song_its_own_notes(writer, tune):
    song, other = tune(*["Hold on"] * 300), tune(*["Hold on"] * 300)
    last = other.lines[-1].notes[0]
    other.accompaniment[0].notes.append(Note(last.onset, 480, 40))
    (*same, a), (*again, b) = (writer.model.phrases(x) for x in (song, other))
    assert np.allclose(same[5].vectors, again[5].vectors, atol=1e-2)
    assert not np.allclose(a.vectors, b.vectors, atol=1e-2)


def test_merged_lora_equals_unmerged_and_a_whole_model_saves(writer, sung, tmp_path):
    writer.model.adaptable().save_pretrained(tmp_path)
    merged, unmerged = (x.line_losses(sung, sung) for x in (LyricWriter.from_pretrained(tmp_path), writer))
    np.testing.assert_allclose(merged, unmerged, atol=1e-3)


def test_the_reports_model_reads_512_notes_and_then_the_text(make_model, sung):
    model = make_model(sung, music="prefix", counts=False)
    dense = replace(sung, accompaniment=[Track([Note(tick, 30, 40) for tick in range(0, 30_000, 30)])])
    assert model.prefix(dense).shape == (512, 16)
    batch, notes = model.collate([passage(model, sung)]), len(sung.notes) + 2
    assert (batch["input_ids"][0] < 0).tolist().index(False) == notes
    assert (batch["labels"][0, :notes] == IGNORED).all()
    writer = LyricWriter(model)
    assert writer.line_losses(sung, sung) != writer.line_losses(sung, None)
    assert len(writer.write(sung, seed=0).text.splitlines()) == 6
    assert write_freely(model, sung, 1) == write_freely(model, sung, 1) != write_freely(model, sung, 2)


def test_a_character_tokenizer_spells_each_character_alone():
    tokenizer = LyricTokenizer(character_tokenizer("月亮\n,# 1a"), "zh")
    line = tokenizer.line("月亮，星")
    assert (tokenizer.base.decode(line.ids), line.sung) == ("\n月亮\ufffd", [0, 1, 2, 2])


def test_the_filter_holds_every_run_and_few_others():
    held, others = np.random.default_rng(0).integers(2**63, size=(2, 20_000), dtype=np.uint64)
    runs = NgramBloomFilter.of(held)
    assert len(runs.among(held)) == len(held)
    assert len(runs.among(others)) < len(others) / 300


@pytest.fixture
def bert(make_model, tune, tmp_path):
    text = "月亮照在河上我想回家春天的风吹过远方"
    names = ["[UNK]", "[MASK]", *"，,#:a1歌词", *sorted(set(text))]
    tokenizer = Tokenizer(models.WordPiece({name: number for number, name in enumerate(names)}))
    tokenizer.normalizer, tokenizer.pre_tokenizer = normalizers.BertNormalizer(), pre_tokenizers.BertPreTokenizer()
    sizes = {"hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 16}
    BertForMaskedLM(BertConfig(vocab_size=len(names), initializer_range=0.3, **sizes)).save_pretrained(tmp_path)
    tokenizer.save(str(tmp_path / "tokenizer.json"))
    song = tune(text[:6], text[6:10], text[10:], language="zh")
    return make_model(song, language="zh", language_model=str(tmp_path), styles={"pop": "歌词"}, headings={}), song


def test_bert_predicts_each_character_from_those_before_it_as_it_writes(bert):
    model, song = bert
    logits = model(**model.collate([passage(model, song)])).logits
    song.lines[1].syllables[2].text = "风"
    changed = model(**model.collate([passage(model, song)])).logits
    assert torch.isclose(logits, changed, atol=1e-5).all(1).tolist().index(False) == 7 + 3

    writer = LyricWriter(model)
    cached = [writer.candidate_losses(song, index, ["河", line.text])[1] for index, line in enumerate(song.lines)]
    np.testing.assert_allclose(cached, writer.line_losses(song, song), atol=1e-3)
    assert [len(line.text) for line in writer.write(song, seed=0).lines] == [6, 4, 8]


def test_headings_are_read_and_not_scored_and_plain_text_has_no_cues(writer, sung):
    (example, *_), decode = writer.model.examples(sung), writer.model.tokenizer.base.decode
    batch = collate([example], 999)
    assert decode(batch["input_ids"][0].tolist()).startswith("Song lyrics:\nVerse\nThe river")
    assert decode(batch["labels"][batch["labels"] != IGNORED].tolist()).startswith("The river")
    assert batch["cue_rows"].any()
    assert not collate([replace(example, cued=False)], 999)["cue_rows"].any()
