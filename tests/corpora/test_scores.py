import zipfile

import pytest
from scores import score, sung

from mmsong.corpora import anthology, lieder, openewld, pjs
from mmsong.errors import MmsongError
from mmsong.song import Key, Meter, Note


def only_entry(module, root, name, data):
    path = root / name
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.suffix == ".mxl":
        with zipfile.ZipFile(path, "w") as archive:
            archive.writestr("score.xml", data)
    else:
        path.write_bytes(data)
    assert list(module.CORPUS.files(root)) == [path]
    (entry,) = module.CORPUS.read(root, path)
    return entry


def test_a_french_lied_stays_french_under_its_translation(tmp_path):
    rows = zip(
        ["the", "night", "and", "you", "are", "with", "my", "love"],
        ["je", "suis", "dans", "la", "nuit", "et", "tu", "dors"],
        strict=True,
    )
    part = "G4*2 | r*2 | " + " | ".join(f"C4*2={english}/{french}" for english, french in rows)
    entry = only_entry(lieder, tmp_path, "scores/Anon/_/La_nuit/lc1.mxl", score(part))
    assert (entry.id, entry.song.language, entry.song.title) == ("lc1", "fr", "La nuit")
    assert sung(entry.song) == "je suis dans la nuit et tu dors"
    assert entry.song.accompaniment[-1].notes == [Note(0, 960, 67)]


@pytest.mark.parametrize(
    ("folder", "is_open"),
    [("[Traditional]/Any", True), ("Anon-[Traditional]/Any", False), ("[Unknown]/Any", False)],
)
def test_only_early_or_traditional_lead_sheets_are_open(tmp_path, folder, is_open):
    assert only_entry(openewld, tmp_path, f"dataset/{folder}/a.mxl", score("C4=the D4=night")).open is is_open


def test_a_lead_sheet_without_words_is_refused(tmp_path):
    with pytest.raises(MmsongError, match="no words"):
        only_entry(openewld, tmp_path, "dataset/Anon/Any/a.mxl", score("C4 D4"))


def test_pjs_takes_its_key_from_the_notes_beside_it(tmp_path):
    (tmp_path / "pjs001").mkdir()
    (tmp_path / "pjs001/pjs001.txt").write_text("key:G min\nBPM:90\n")
    song = only_entry(pjs, tmp_path, "pjs001/pjs001.musicxml", score("#-2 B4=そ D4=らー")).song
    assert (song.keys, song.language, song.text) == ([Key.parse("Gm")], "ja", "そらー")


def test_the_anthology_is_mended(tmp_path):
    bars = ["4/4 C4=山/误 D4=nan", "4/4 E4=水nan F4*0 G4=[未击中:[未击中:甲]]长", *["4/4 C4=风 D4=来"] * 7]
    song = only_entry(anthology, tmp_path, "lyrics-included/a/1_山歌.musicxml", score(" | ".join(bars))).song
    assert (song.title, song.meters) == ("山歌", [Meter(2, 4)])
    assert sung(song).replace("-", "") == "山_ 水 长" + " 风 来" * 7
