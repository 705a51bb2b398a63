"""Times everything that a songwriter can call, through each door, on a small and a large song."""

import tempfile
from base64 import b64encode
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from importlib.util import find_spec
from pathlib import Path

from mmsong import formats
from mmsong.arrange import arrange
from mmsong.bench.speed import inputs, timing
from mmsong.bench.speed.studio import Studio
from mmsong.bench.speed.timing import Usage
from mmsong.bench.systems import Systems
from mmsong.bench.tables import Cell, Row, Table
from mmsong.formats import text
from mmsong.metrics import check, comparison
from mmsong.song import Song
from mmsong.song.serial import to_dict
from mmsong.songwriter import SongWriter

Calls = Iterator[tuple[str, Callable[[], object]]]
_ABOUT = "a night train"


@dataclass(frozen=True)
class Case:
    """The inputs of one size. `song` is the melody of `words`, `opening` its first half, and `draft` other words.

    `folder` has each as a file, and `form` is that of a whole song of about this size.
    """

    folder: Path
    words: str
    mandarin: str
    draft: str
    song: Song
    opening: Song
    form: str
    seed: int

    @classmethod
    def make(cls, systems: Systems, folder: Path, lines: int) -> "Case":
        """Take so many lines from the songbook, and write their melody. Each line of the draft has a word more."""
        words, mandarin, seed = inputs.songbook("en", lines), inputs.songbook("zh", lines), systems.options.seed
        draft = "\n".join(row if row[:1] in "[" else f"{row} again" for row in words.splitlines())
        song = systems.melody.write(words, seed=seed)
        opening = replace(song, lines=song.lines[: lines // 2], chords=[])
        for name, content in {"words": words, "mandarin": mandarin, "draft": draft}.items():
            (folder / f"{name}.txt").write_text(content, "utf-8")
        for name, tune in {"song.mid": song, "song.musicxml": song, "opening.mid": opening}.items():
            tune.save(folder / name)
        return cls(folder, words, mandarin, draft, song, opening, "VCVCBC" if lines > 8 else "V", seed)


def commands(systems: Systems, case: Case) -> Calls:
    """Yield each command, to be run as a process in the case's folder."""
    seeded, out = f"--seed {case.seed} --device cpu --force -o out.mid", "--force"
    lines = {
        "melody": f"melody words.txt {seeded}",
        "melody, in Mandarin": f"melody mandarin.txt {seeded}",
        "melody --keep, one line": f"melody words.txt --keep song.mid --lines 2 {seeded}",
        "melody --continue": f"melody words.txt --continue opening.mid {seeded}",
        "lyrics": f"lyrics song.mid --about trains {seeded}",
        "lyrics --lines, one line": f"lyrics song.mid --lines 2 {seeded}",
        "lyrics --lines, one line in Mandarin": f"lyrics out.zh.mid --lines 2 {seeded}",
        "lyrics --draft": f"lyrics song.mid --draft draft.txt {seeded}",
        "song": f"song --about trains --form {case.form} {seeded}",
        "arrange": f"arrange song.mid --chords auto --backing band -o out.mid {out}",
        "check": "check song.mid",
        "inspect": "inspect song.mid",
        "compare": "compare song.mid song.musicxml",
        **{f"convert, to {name}": f"convert song.mid out.{kind} {out}" for name, kind in _outputs().items()},
    }
    systems.melody.write(case.mandarin, seed=case.seed).save(case.folder / "out.zh.mid", force=True)
    for name, line in lines.items():
        yield name, partial(timing.process, "-m", "mmsong", *line.split(), folder=case.folder)


def python(systems: Systems, case: Case) -> Calls:
    """Yield each call of the Python API."""
    melody, lyrics = (partial(writer.write, seed=case.seed) for writer in (systems.melody, systems.lyrics))
    song, whole = case.song, SongWriter(systems.lyrics, systems.melody)
    yield "a melody", partial(melody, case.words)
    yield "a melody, in Mandarin", partial(melody, case.mandarin)
    yield "a melody, four takes", partial(systems.melody.takes, case.words, 4, seed=case.seed)
    yield "a melody, like another", partial(melody, case.words, like=song)
    yield "a melody, one line again", partial(melody, case.words, keep=song, lines=[2])
    yield "a melody, continued", partial(melody, case.words, continue_from=case.opening)
    yield "a melody's `line_losses`", partial(systems.melody.line_losses, song)
    yield "lyrics", partial(lyrics, song, about=_ABOUT)
    yield "lyrics, one line again", partial(lyrics, song, lines=[2])
    yield "lyrics, from a draft", partial(lyrics, song, draft=case.draft)
    yield "lyrics' `line_losses`", partial(systems.lyrics.line_losses, song, song)
    yield "a whole song", partial(whole.write, _ABOUT, form=case.form, seed=case.seed)
    yield "`arrange`", partial(arrange, song, chords="auto", backing="band")
    yield "`check`", partial(check.check, song)
    yield "`compare`", partial(comparison.compare, case.folder / "song.mid", case.folder / "song.musicxml")
    for name, file in {"text": "words.txt", "MIDI": "song.mid", "MusicXML": "song.musicxml"}.items():
        yield f"read {name}", partial(formats.read, case.folder / file)
    for name, kind in {"MIDI": "mid", **_outputs()}.items():
        yield f"save as {name}", partial(song.save, case.folder / f"out.{kind}", force=True)


def studio(systems: Systems, case: Case) -> Calls:
    """Yield each action of the studio's page, as the request that it makes."""
    server, song = Studio(systems), to_dict(case.song)
    call, write = partial(server.call, song=song), partial(server.write, seed=case.seed)
    words, draft, file = to_dict(text.parse(case.words)), to_dict(text.parse(case.draft)), case.folder / "song.mid"
    yield "read typed words", partial(server.call, "parse", text=case.words)
    yield "open a file", partial(server.call, "read", name=file.name, data=b64encode(file.read_bytes()).decode())
    yield "write a melody", partial(write, "melody", words)
    yield "rewrite a line's tune", partial(write, "melody", song, 2)
    yield "continue a tune", partial(write, "continue", to_dict(case.opening), draft=words)
    yield "write words", partial(write, "words", song, words={"about": _ABOUT})
    yield "rewrite a line's words", partial(write, "words", song, 2)
    yield "fit a draft", partial(write, "fit", song, draft=draft)
    yield "type over a line", partial(call, "words", line=2, text=case.song.lines[1].text.upper())
    yield "move a note", partial(call, "note", note=1, steps=1)
    yield "change the chords", partial(call, "chords", text="auto")
    yield "transpose", partial(call, "transpose", semitones=2)
    yield "draw the score", partial(call, "score", width=900)
    yield "play with a guide tone", partial(call, "render", extension="wav", voice="tone", backing="piano")
    yield "play", partial(call, "render", extension="wav", backing="piano")
    yield "download MusicXML", partial(call, "render", extension="musicxml")


_DOORS = {
    "cli": (commands, "Each command", "A whole process, from its start to its files."),
    "python": (python, "Each Python call", "The writers are loaded, and each call has been made before."),
    "studio": (studio, "Each action in the studio", "The server's time for a request that it has had before."),
}
PARTS = tuple(_DOORS)


def table(part: str, systems: Systems, sizes: tuple[int, int]) -> Table:
    """Time one door's calls, once at each size in lines. Within this process, a run on a third song comes first."""
    (calls, title, note), columns = _DOORS[part], dict[str, str]()
    cells: dict[str, dict[str, Cell]] = {}
    for lines in sizes if part == "cli" else (2, *sizes):
        with tempfile.TemporaryDirectory() as folder:
            for name, call in calls(systems, Case.make(systems, Path(folder), lines)):
                used = call() if part == "cli" else timing.usage(call)
                assert isinstance(used, Usage)
                figures = {f"{lines} lines (s)": used.seconds} if lines in sizes else {}
                if lines == sizes[-1]:
                    figures[f"{lines} lines (CPU s)"] = used.cpu
                    figures |= {f"{lines} lines (MB)": used.peak / 1e6} if used.peak else {}
                columns |= {heading: heading for heading in figures}
                cells.setdefault(name, {}).update({heading: Cell(value) for heading, value in figures.items()})
    return Table(part, title, note, columns, [Row(name, "system", row) for name, row in cells.items()])


def _outputs() -> dict[str, str]:
    """Return the extension of each output that is timed, by its name. A PDF needs the `print` extra."""
    return {"MusicXML": "musicxml", "SVG": "svg", **({"PDF": "pdf"} if find_spec("typst") else {}), "audio": "mp3"}
