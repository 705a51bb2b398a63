"""`mmsong lyrics`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from mmsong import formats
from mmsong.cli import options, outputs
from mmsong.errors import MmsongError


@options.reads_songs
def lyrics(
    source: Annotated[Path, typer.Argument(metavar="SONG", help="A tune, with or without words.")],
    output: outputs.Outputs,
    language: Annotated[str | None, typer.Option(help="Language to write in: en, zh, de or es.")] = None,
    about: Annotated[str | None, typer.Option(help="The topic, in a few words.")] = None,
    start: Annotated[str | None, typer.Option(help="The opening words.")] = None,
    rhyme: Annotated[str | None, typer.Option(help="A scheme such as ABAB, or none. The default is ABCB.")] = None,
    style: Annotated[str | None, typer.Option(help="English: pop, hymn or art. Mandarin: pop or classical.")] = None,
    lines: Annotated[str | None, typer.Option(help="Rewrite only these lines, such as 3,4.")] = None,
    draft: Annotated[Path | None, typer.Option(metavar="LYRICS", help="Fit these words of yours to the tune.")] = None,
    keep_words: Annotated[bool, typer.Option("--keep-words", help="Change no word of the draft.")] = False,
    keep_notes: Annotated[bool, typer.Option("--keep-notes", help="Divide no note for the draft.")] = False,
    melisma: Annotated[bool, typer.Option(help="Let a run of quick notes carry one syllable.")] = True,
    seed: outputs.Seed = None,
    takes: outputs.Takes = 1,
    temperature: outputs.Temperature = None,
    top_p: outputs.TopP = None,
    model: outputs.Model = None,
    adapter: outputs.Adapter = None,
    lm: outputs.Lm = None,
    lm_model: outputs.LmModel = None,
    device: outputs.Device = None,
    dialect: outputs.Dialect = None,
    voice: outputs.Voice = None,
    backing: outputs.Backing = None,
    soundfont: outputs.SoundFont = None,
    force: options.Force = False,
    **reading: Any,
) -> None:
    """Write words for a melody, that fit its phrases, its beat and a rhyme scheme."""
    writing = outputs.WriteOptions(dialect=dialect, voice=voice, backing=backing, soundfont=soundfont)
    plan = outputs.plan_takes(output, takes, force=force, **writing)
    rewritten = options.numbers(lines, "--lines")
    song = formats.read(source, **reading)
    encoding = None if song.has_words else reading["encoding"]
    words = formats.read(draft, language=language, encoding=encoding) if draft else None

    from mmsong.lyrics.tune import singable
    from mmsong.lyrics.writer import LyricWriter

    try:
        singable(song)
    except MmsongError as error:
        raise MmsongError(f"{source}: {error}") from error
    songs = LyricWriter.from_pretrained(model, device, adapter=adapter, lm=lm, lm_model=lm_model).takes(
        song,
        takes,
        seed=seed,
        language=language,
        about=about,
        start=start,
        rhyme=rhyme,
        style=style,
        lines=rewritten,
        draft=words,
        keep_words=keep_words,
        keep_notes=keep_notes,
        melisma=melisma,
        temperature=temperature,
        top_p=top_p,
    )
    outputs.save_takes(songs, plan, force=force, **writing)
