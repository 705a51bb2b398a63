"""English parts of speech, from the tagger of gruut-lang-en."""

import re
from functools import lru_cache
from typing import Any

from mmsong.languages.alphabetic import by_part_of_speech
from mmsong.languages.base import words_of
from mmsong.languages.english.lexicon import encoded, label

_UNIVERSAL = by_part_of_speech(
    NOUN="NN NNS",
    PROPN="NNP NNPS",
    VERB="VB VBD VBG VBN VBP VBZ",
    AUX="MD",
    ADJ="JJ JJR JJS",
    ADV="RB RBR RBS WRB",
    PRON="PRP PRP$ WP WP$ EX",
    DET="DT PDT WDT",
    ADP="IN RP",
    PART="TO POS",
    CCONJ="CC",
    NUM="CD",
    INTJ="UH",
)
_AUXILIARIES = words_of("am is are was were be been being has have had do does did")
_SUBORDINATORS = words_of("if that because though although while whether unless")
# The tagger was trained on modern prose.
_MODERN = dict(
    pair.split(":")
    for pair in words_of(
        "i:I thou:you thee:you ye:you thy:your thine:your hath:has hast:have doth:does dost:do shalt:shall "
        "wilt:will o'er:over ne'er:never e'er:ever e'en:even o:oh tis:is twas:was unto:to til:until"
    )
)
_SUBJECTS = words_of("god jesus christ love hope")
_CLITIC = re.compile("(.+?)(n't|'s|'m|'re|'ve|'ll|'d)")


@lru_cache(maxsize=50_000)
def tag_line(words: tuple[str, ...]) -> tuple[tuple[str, str], ...]:
    """Return the Universal Dependencies and Penn tags of each word. A contraction has those of its first part."""
    # A capital says nothing at the start of a line, or where most words have one.
    shouted = 2 * sum(word[0].isupper() for word in words[1:]) > len(words)
    tokens: list[str] = []
    heads = []
    for i, word in enumerate(words):
        heads.append(len(tokens))
        tokens += _tokens(word.lower() if shouted or not i or word.isupper() else word)
    features: list[dict[str, Any]] = [{} for _ in tokens]
    for i, feature in enumerate(features):
        for j in range(max(0, i - 2), min(len(tokens), i + 3)):
            feature.update(_features(tokens[j], j - i))
    if features:
        features[0]["BOS"] = features[-1]["EOS"] = True
    tags = label("pos", features)
    for i in range(1, len(tokens)):  # The tagger takes `God lives` for a noun phrase, which has another vowel.
        if tokens[i].lower() == "lives" and (tags[i - 1] in ("NN", "NNP") or tokens[i - 1].lower() in _SUBJECTS):
            tags[i] = "VBZ"
    return tuple((_universal(tokens[i].lower(), tags[i]), tags[i]) for i in heads)


def _tokens(word: str) -> list[str]:
    word = re.sub("in'$", "ing", word)
    if clitic := _CLITIC.fullmatch(word):
        if clitic[2] == "'d" and not re.fullmatch("(?i)i|you|s?he|we|they|it|who|that|there", clitic[1]):
            return [clitic[1] + "ed"]
        return [_MODERN.get(clitic[1].lower(), clitic[1]), clitic[2]]
    return [_MODERN.get(word.lower(), word)]


@lru_cache(maxsize=100_000)
def _features(word: str, distance: int) -> dict[str, Any]:
    features = {"bias": 1.0, "word": encoded(word), "len(word)": len(word)}
    features |= {"word[:2]": word[:2], "word[:3]": word[:3], "word[-2:]": word[-2:], "word[-3:]": word[-3:]}
    return {f"{distance:+}:{name}" if distance else name: value for name, value in features.items()}


def _universal(word: str, tag: str) -> str:
    if tag.startswith("VB") and word in _AUXILIARIES:
        return "AUX"
    if tag == "IN" and word in _SUBORDINATORS:
        return "SCONJ"
    return "PART" if word == "not" else _UNIVERSAL.get(tag, "X")
