"""The benchmarks by name, what each one declares, and the keys of `mmsong bench`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from importlib import import_module

from mmsong import settings
from mmsong.errors import MmsongError

BENCHMARKS = {
    "melody": "Melodies for held-out lyrics, from the words alone up to learned features",
    "idiom": "Whether new tunes have the syncopation, hooks, form and chord tones of their style",
    "control": "How closely lines follow the twelve controls",
    "lyrics": "Held-out loss and written lyrics, with the right music, the wrong music and none",
    "topics": "Lyrics for 24 fixed tunes and topics, and a blind sheet of them: `lyrics sheet=FILE`",
    "judged": "A judge's marks on that sheet: `lyrics marks=FILE`",
    "draft": "Given words put on their bare tunes, and words that misfit mended",
    "cross": "Both heads on the same songs: matching, round trips and swaps",
    "continuation": "Whether a tune that carries on from an opening is like the song's true rest",
    "adapters": "What a language's adapter gains over its base, and over full fine-tuning",
    "arrange": "Chords for held-out tunes, beside the true ones",
    "voice": "Whether the sung voice is understood, in tune and in time, and how fast it is written",
    "edits": "Whether rewriting one line of a MIDI or MusicXML file leaves the rest of it unchanged",
    "speed": "Our ways of writing, training and starting up, each timed beside a plain way",
}
"""To add a benchmark, add a line here and a module of that name, as `runner` describes."""

EXCHANGE = ("export", "outputs")
"""The keys of a benchmark that can score another system."""
_COMMON_KEYS = ("size", "seed", "rows", "out", "force")
_SET_KEYS = ("data", "split", "sets", "songs", "lines", "model", "adapter", "device")


@dataclass(frozen=True)
class Recipe:
    """A test set: held-out songs of some corpora, and the rows that are run on them.

    `songs` is the most songs at the full size, and `lines` the most lines of each; 0 takes all. `quick` gives the same
    two numbers for the quick size, which leaves out a set that has none. `split` overrules the option of that name,
    for a corpus that has no test songs with words. `writes` is the language that is written, if it is not the songs'.
    With `passages`, the lines are the first run of different lines of a singable length, not the song's first.
    """

    corpora: tuple[str, ...]
    songs: int
    lines: int
    rows: tuple[str, ...]
    languages: tuple[str, ...] | None = ("en", "zh", "yue")
    quick: tuple[int, int] | None = None
    split: str | None = None
    writes: str | None = None
    passages: bool = False


@dataclass(frozen=True)
class Benchmark:
    """What a benchmark's module declares: its rows, its test sets, and its keys beyond the common ones.

    `head` is the head that `model=` and `adapter=` name. A benchmark without `sets` needs no prepared data.
    With `whole`, songs keep their chords and their notes without words.
    """

    rows: tuple[str, ...]
    sets: Mapping[str, Recipe] = field(default_factory=dict)
    keys: tuple[str, ...] = ()
    head: str = "melody"
    whole: bool = False


@dataclass(frozen=True)
class Options:
    """The keys of `mmsong bench`, as benchmarks/README.md describes them. None leaves a choice to the size."""

    size: str = "quick"
    seed: int = 0
    data: str | None = None
    split: str = "test"
    sets: list[str] | None = None
    songs: int | None = None
    lines: int | None = None
    rows: list[str] | None = None
    model: str | None = None
    adapter: str | None = None
    lyric_model: str | None = None
    language: str = "en"
    twin: str | None = None
    paper: str | None = None
    paper_twin: str | None = None
    tuned: str | None = None
    sheet: str | None = None
    others: list[str] | None = None
    marks: str | None = None
    decoding: str = "default"
    device: str | None = None
    judges: bool = True
    outputs: str | None = None
    export: str | None = None
    out: str = "out/bench"
    force: bool = False


def declared(name: str) -> Benchmark:
    """Import a benchmark's module, and return what it declares."""
    if name not in BENCHMARKS:
        raise MmsongError(f"there is no benchmark {name!r}. Choose among {', '.join(BENCHMARKS)}.")
    return import_module(f"mmsong.bench.{name}").BENCHMARK


def meant(name: str, words: Sequence[str]) -> str:
    """Return the benchmark that a command means: `lyrics` with `sheet=` is `topics`, and with `marks=` is `judged`."""
    keys = {word.partition("=")[0] for word in words} if name in ("lyrics", "draft") else set()
    return "judged" if "marks" in keys else "topics" if "sheet" in keys and name == "lyrics" else name


def parse(name: str, words: Sequence[str]) -> Options:
    """Read a benchmark's options from `key=value` words. A key that the benchmark would ignore is refused."""
    benchmark, values = declared(meant(name, words)), settings.override({}, words)
    settings.check_keys(values, [*_COMMON_KEYS, *(_SET_KEYS if benchmark.sets else ()), *benchmark.keys])
    options = settings.build(Options, values)
    choices = [
        ("size", [options.size], ("quick", "full")),
        ("split", [options.split], ("test", "validation")),
        ("decoding", [options.decoding], ("default", "paper")),
        ("rows", options.rows or [], benchmark.rows),
    ]
    for key, given, known in choices:
        if unknown := [value for value in given if value not in known]:
            raise MmsongError(f"{key} cannot be {unknown[0]!r}. Choose among {', '.join(known)}.")
    for key in ("seed", "songs", "lines"):
        if (getattr(options, key) or 0) < 0:
            raise MmsongError(f"{key} is {getattr(options, key)}. Give a whole number from 0.")
    if options.outputs and options.export:
        raise MmsongError("export= writes a system's inputs, and outputs= scores what it wrote. Give one at a time.")
    return options
