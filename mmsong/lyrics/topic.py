"""What each word costs in a song of some style and topic."""

import unicodedata
from itertools import pairwise

import numpy as np

from mmsong.errors import MmsongError
from mmsong.languages import Language
from mmsong.lyrics.decoding import Decoder
from mmsong.lyrics.inputs import Passage, Phrase
from mmsong.lyrics.lexicon import Costs, Entry, Vocabulary
from mmsong.lyrics.tokenizer import WORD, is_unspaced, plain
from mmsong.song import Line


def entry_of(text: str, language: Language) -> Entry | None:
    """Describe a word for a lexicon, as one of no style. Return None if it is not sung as it is spelt."""
    try:
        syllables = language.split(text)
        marks = language.analyse(syllables)
    except MmsongError:
        return None
    if not syllables or "".join(syllable.text for syllable in syllables) != text:
        return None
    stress = next((index for index, mark in enumerate(marks) if mark.stress == 1), -1)
    pieces, weak = "|".join(syllable.text for syllable in syllables), language.is_weak(text.lower(), marks)
    return Entry(pieces, stress, marks[-1].tone or 0, language.end_rhyme(marks[-1]), weak, 0, 0, [])


def new_words(vocabulary: Vocabulary, about: str | None) -> list[Entry]:
    """Return the words of a topic that the vocabulary lacks, such as names.

    They keep a first capital, unless the topic has three words or more and all have one, as a title does.
    """
    typed = WORD.findall(unicodedata.normalize("NFC", about or "").replace("’", "'"))
    title = len(typed) > 2 and all(x[0].isupper() for x in typed) and not vocabulary.language.capitalises_nouns
    words = {x.lower(): x.lower() if title else x.capitalize() if x.isupper() else x for x in typed}
    wanted = (x for key, x in words.items() if key not in vocabulary.number and is_unspaced(x) != vocabulary.spaced)
    return [entry for word in wanted if (entry := entry_of(word, vocabulary.language))]


def pairs(vocabulary: Vocabulary, about: str | None) -> dict[int, int]:
    """Map each character of the topic to the next one in its word. This is empty in a script with spaces."""
    if vocabulary.spaced or not about:
        return {}
    words = Line(vocabulary.language.split(plain(about))).words
    numbers = ([vocabulary.number.get(syllable.text) for syllable in word] for word in words)
    return {a: b for word in numbers for a, b in pairwise(word) if a is not None and b is not None}


def word_costs(decoder: Decoder, style: str, about: str | None) -> Costs:
    """Return each word's cost: infinite outside the style unless the topic names it, and negative near the topic.

    A word is near the topic if naming the topic makes the model likelier to give it as a hint (see `Passage`).
    """
    vocabulary, decoding, model = decoder.vocabulary, decoder.decoding, decoder.model
    costs = np.array([0 if style in entry.styles else np.inf for entry in vocabulary.entries], np.float32)

    def hints(topic: str | None) -> np.ndarray:
        prompt = model.tokenizer.ids(model.config.prompt(style, topic))
        decoder.tree.start(Passage(prompt, [model.tokenizer.line("")], [Phrase.silent(8)]))
        return decoder.tree.grow([0], [model.tokenizer.hint])[0, vocabulary.later.first]

    if about and model.config.hints:
        whole = np.array([len(ids) == 1 for ids in vocabulary.later.ids]) & vocabulary.content
        costs -= whole * (decoding.topic_lift * (hints(about) - hints(None))).clip(0, decoding.topic_word)
    named = [vocabulary.number[x] for x in WORD.findall(plain(about or "").lower()) if x in vocabulary.number]
    costs[named] = -decoding.topic_word * vocabulary.content[named]
    return costs
