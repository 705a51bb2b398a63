"""How well languages are detected, and how well words are split and stressed, against published scores.

python benchmarks/languages.py DATA [words] [breaks] [detection] [polyphones]

DATA holds the songbook and the corpora lieder (with SURVEY.tsv), openewld, openhymnal, cantopop and muchin. lieder and
muchin must be prepared too, and for `breaks` the English corpora with scores.
"""

import csv
import json
import logging
import random
import re
import sys
import zlib
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

import pyphen
from lyric_files import songbook
from opencc import OpenCC
from pypinyin import Style, lazy_pinyin

import mmsong
from mmsong import corpora, languages
from mmsong.errors import MmsongError
from mmsong.languages.chinese import simplified
from mmsong.languages.detection import _identifier, guess
from mmsong.song import Song

PATTERNS = {"en": "en_US", "de": "de_DE", "fr": "fr"}
SCORES = ("openewld", "openhymnal", "freehymns", "lieder", "pg-scores")
FEW_SONGS = ("it", "pt")


def read(paths: Iterable[Path]) -> Iterator[Song]:
    """The songs that can be read and have words."""
    for path in paths:
        try:
            song = mmsong.read(path)
        except MmsongError:
            continue
        if song.has_words:
            yield song


def report_words(name: str, code: str, songs: list[Song]) -> None:
    """Syllable counts against the score's, beside hyphenation patterns; stress on the beat, beside a fixed place."""
    language, patterns = languages.get(code), pyphen.Pyphen(lang=PATTERNS.get(code, code), left=1, right=1)
    tally: Counter[str] = Counter()
    for song in (song for song in songs if song.language == code and song.has_melody):
        for word, last in ((x, x[-1] is line.syllables[-1]) for line in song.lines for x in line.words):
            match = re.fullmatch(r"\W*([a-zà-ÿœß']+)\W*", "".join(x.text for x in word).lower().replace("’", "'"))
            if not match or not all(x.text for x in word):
                continue
            tally["words"] += 1
            # Italian sings some words on fewer notes inside a line than at its end.
            tally["ours"] += len(language.split(match[1] + " la" * (not last))) == len(word) + (not last)
            tally["patterns"] += len(patterns.positions(match[1])) + 1 == len(word)
            tally["vowel groups"] += max(1, len(re.findall("[aeiouyà-æè-ïò-öù-ÿœ]+", match[1]))) == len(word)
            stresses = [x.stress for x in language.analyse(word)] if len(word) > 1 else []
            if 1 in stresses:
                weights = [song.strength(x.notes[0].onset) for x in word]
                tally["long words"] += 1
                for key, index in (("stress", stresses.index(1)), ("first", 0), ("last but one", -2), ("last", -1)):
                    tally[key] += weights[index] == max(weights)
    counts = ", ".join(f"{key} {tally[key] / tally['words']:.1%}" for key in ("ours", "patterns", "vowel groups"))
    places = ("stress", "first", "last but one", "last")
    beats = ", ".join(f"{key} {tally[key] / max(1, tally['long words']):.1%}" for key in places)
    print(f"{name} {code}: {tally['words']} words, count: {counts}; {tally['long words']} long, on the beat: {beats}")


def breaks(data: Path) -> None:
    """Cut the English words of validation songs, beside hyphenation patterns. Rules were tuned on training songs."""
    english, patterns = languages.get("en"), pyphen.Pyphen(lang="en_US", left=1, right=1)
    printed: dict[str, Counter[str]] = defaultdict(Counter)
    for record in corpora.load(corpora=SCORES, split="validation", languages="en", accompaniment=False):
        for word in (word for line in record.song.lines for word in line.words if record.song.has_melody):
            text = "|".join(x.text for x in word).lower().replace("’", "'")
            if match := re.fullmatch(r"[^\w|]*([a-z']+(?:\|[a-z']+)+)[^\w|]*", text):
                printed[match[1].replace("|", "")][match[1]] += 1
    tally: Counter[str] = Counter()
    for text, cuts in printed.items():
        ours = "|".join(english.word(text).cut(text))  # type: ignore[attr-defined]
        alike = Counter({cut: count for cut, count in cuts.items() if cut.count("|") == ours.count("|")})
        tally.update(words=alike.total(), ours=alike[ours], patterns=alike[patterns.inserted(text, "|")])
        tally["each word's commonest"] += max(alike.values(), default=0)
    print(f"{tally['words']} words:", ", ".join(f"{key} {tally[key] / tally['words']:.1%}" for key in [*tally][1:]))


def detection(data: Path) -> None:
    """Identify 200 single lines of each language, beside letter statistics alone. The even songs were for tuning."""
    songs = {code: songbook(data / "songbook" / code) for code in ("en", "de", "es")}
    songs |= {
        code: [x.song.text for x in corpora.load(corpora="lieder", languages=code)] for code in ("fr", *FEW_SONGS)
    }
    for code, texts in songs.items():
        lines = random.Random(0).choices([line for text in texts[1::2] for line in text.splitlines() if line], k=200)
        guesses = list(map(guess, lines))
        right, silent = sum(x.code == code for x in guesses), sum(x.code != code and not x.rival for x in guesses)
        floor = sum(_identifier().classify(line.lower())[0] == code for line in lines)
        print(f"{code}: {right} right, {silent} wrong with no warning; py3langid alone {floor}")


def polyphones(data: Path) -> None:
    """Read eight polyphones in lines of muchin. polyphones.json lists the lines' checksums for each reading."""
    labels = json.loads(Path(__file__).with_name("polyphones.json").read_text("utf-8"))
    texts = (line.text for record in corpora.load(corpora="muchin") for line in record.song.lines)
    lines = {f"{zlib.crc32(x.encode()):08x}": x for x in (re.sub("[^一-鿿]", "", simplified(text)) for text in texts)}
    cases = [(lines[key], label[0], label[1:]) for label, keys in labels.items() for key in keys.split()]
    readers = {"ours": languages.get("zh").read, "pypinyin": lambda line: lazy_pinyin(line, Style.TONE3)}
    for name, reader in readers.items():
        right = sum(str(reader(line)[line.index(x)]).rstrip("5") == label.rstrip("5") for line, x, label in cases)
        print(f"{name}: {right} of {len(cases)}")


def words(data: Path) -> None:
    """Split, stress and identify whole songs. Rules were written on the even-numbered ones; these are the odd ones."""
    with (data / "lieder/SURVEY.tsv").open(encoding="utf-8") as file:
        rows = list(csv.DictReader(file, delimiter="\t"))[1::4]
    surveyed = [(row["lang_guess"], song) for row in rows for song in read([data / "lieder" / row["path"]])]
    print("lieder (survey, detected):", Counter((guess, languages.detect(song.text)) for guess, song in surveyed))
    for code in PATTERNS:
        report_words("lieder", code, [song for _, song in surveyed])
    prepared = [record.song for record in corpora.load(corpora="lieder", languages=FEW_SONGS)]
    for code in FEW_SONGS:
        report_words("lieder", code, prepared)
    report_words("openhymnal", "en", list(read(sorted((data / "openhymnal").rglob("*.abc"))[1::2])))
    report_words("openewld", "en", list(read(sorted((data / "openewld").rglob("*.mxl"))[1::4])))
    cantopop = read(sorted((data / "cantopop").rglob("*.krn"))[1::2])
    print("cantopop:", Counter(languages.detect(song.text) for song in cantopop))
    muchin = [path.read_text(encoding="utf-8") for path in sorted((data / "muchin").rglob("str_lyric"))[1::2]]
    print("muchin:", Counter(map(languages.detect, muchin)))
    print("muchin in traditional characters:", Counter(map(languages.detect, map(OpenCC("s2t").convert, muchin))))


if __name__ == "__main__":
    logging.disable()
    for report in (words, breaks, detection, polyphones):
        if report.__name__ in sys.argv[2:] or not sys.argv[2:]:
            report(Path(sys.argv[1]))
