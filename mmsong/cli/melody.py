"""`mmsong melody`."""

import os
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

from mmsong import formats
from mmsong.cli import options, outputs
from mmsong.errors import MmsongError
from mmsong.song import Song

_Music = partial(typer.Option, rich_help_panel="Music")
_Other = partial(typer.Option, metavar="SONG", rich_help_panel="Another song")


@options.reads_songs
def melody(
    source: Annotated[Path, typer.Argument(metavar="LYRICS", help="A lyric file, or any song that has words.")],
    output: outputs.Outputs,
    language: options.Language = None,
    key: Annotated[str | None, _Music(help="Such as G or Em.")] = None,
    meter: Annotated[str | None, _Music(help="Such as 2/4, 3/4, 4/4 or 6/8.")] = None,
    tempo: Annotated[float | None, _Music(help="Quarter notes a minute.")] = None,
    range: Annotated[str | None, _Music(help="Lowest and highest pitch, such as C4:E5.")] = None,
    emotion: Annotated[str | None, _Music(help="positive, neutral or negative.")] = None,
    style: Annotated[str | None, _Music(help="pop (the default), rock, folk, standard, hymn or art.")] = None,
    chords: Annotated[
        str | None,
        _Music(help='auto (the default), none, a progression such as "G D Em C", or a song that has chords.'),
    ] = None,
    plan: Annotated[Path | None, _Music(help="A YAML plan; `mmsong inspect SONG --plan` prints one.")] = None,
    like: Annotated[Path | None, _Other(help="Take its key, metre, tempo and plan, and write a new tune.")] = None,
    features: Annotated[Path | None, _Other(help="Take its learned features: close to copying its tune.")] = None,
    keep: Annotated[Path | None, _Other(help="Keep this song, but for --lines.")] = None,
    lines: Annotated[str | None, _Other(metavar="N,N", help="The lines to rewrite, such as 3,4.")] = None,
    continue_from: Annotated[Path | None, _Other("--continue", help="Keep this opening, and carry on from it.")] = None,
    seed: outputs.Seed = None,
    takes: outputs.Takes = 1,
    temperature: outputs.Temperature = None,
    top_p: outputs.TopP = None,
    decoding: Annotated[str, typer.Option(help="default, or paper: plain sampling, as CSL-L2M does.")] = "default",
    model: outputs.Model = None,
    adapter: outputs.Adapter = None,
    device: outputs.Device = None,
    dialect: outputs.Dialect = None,
    voice: outputs.Voice = None,
    backing: outputs.Backing = None,
    soundfont: outputs.SoundFont = None,
    force: options.Force = False,
    **reading: Any,
) -> None:
    """Write a melody for lyrics. With another song, --track, --channel, --verse and --breaks apply to that song."""
    from mmsong.plans import Plan

    writing = outputs.WriteOptions(dialect=dialect, voice=voice, backing=backing, soundfont=soundfont)
    files = outputs.plan_takes(output, takes, force=force, **writing)
    read = partial(formats.read, encoding=reading["encoding"], language=language)
    read_song = partial(read, **reading)
    over = Path(chords) if chords and Path(chords).suffix.lower() in formats.READERS else None
    others = [os.path.realpath(path) for path in (like, features, keep, continue_from, over) if path]
    lyrics = read(source) if others and os.path.realpath(source) not in others else read_song(source)
    if not lyrics.has_words:
        raise MmsongError(f"{source}: there are no words in it. Give a lyric, or use `mmsong lyrics` to write one.")

    def other(path: Path | None) -> Song | None:
        song = read_song(path, language=None) if path else None
        if song and not song.has_melody:
            raise MmsongError(f"{path}: there is no melody in it. Give a song with notes.")
        return song

    given = {"key": key, "meter": meter, "tempo": tempo, "range": range, "emotion": emotion, "style": style}
    asked = Plan.parse(given | {"chords": None if over else chords}).over(Plan.read(plan) if plan else Plan())
    pattern, copied, kept, opening = map(other, (like, features, keep, continue_from))
    harmony = read_song(over, language=None) if over else None

    from mmsong.melody import MelodyWriter

    songs = MelodyWriter.from_pretrained(model, device, adapter=adapter).takes(
        lyrics,
        takes,
        seed=seed,
        plan=asked,
        chords=harmony,
        like=pattern,
        features=copied,
        keep=kept,
        continue_from=opening,
        lines=options.numbers(lines, "--lines"),
        temperature=temperature,
        top_p=top_p,
        decoding=decoding,
    )
    outputs.save_takes(songs, files, force=force, **writing)
