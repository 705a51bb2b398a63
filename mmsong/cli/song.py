"""`mmsong song`."""

from functools import partial
from typing import Annotated

import typer

from mmsong.cli import options, outputs

_Music = partial(typer.Option, rich_help_panel="Music")


def song(
    about: Annotated[str, typer.Option(help="The topic, in a few words.")],
    output: outputs.Outputs,
    language: Annotated[str | None, typer.Option(help="The language to write in.")] = None,
    form: Annotated[str, typer.Option(help="A letter a section: Verse, Prechorus, Chorus, Bridge.")] = "VCVCBC",
    rhyme: Annotated[str | None, typer.Option(help="A scheme such as ABAB, or none.")] = None,
    key: Annotated[str | None, _Music(help="Such as G or Em.")] = None,
    meter: Annotated[str | None, _Music(help="Such as 2/4, 3/4, 4/4 or 6/8.")] = None,
    tempo: Annotated[float | None, _Music(help="Quarter notes a minute.")] = None,
    range: Annotated[str | None, _Music(help="Lowest and highest pitch, such as C4:E5.")] = None,
    emotion: Annotated[str | None, _Music(help="positive, neutral or negative.")] = None,
    style: Annotated[str | None, _Music(help="pop (the default), rock, folk, standard, hymn or art.")] = None,
    seed: outputs.Seed = None,
    takes: outputs.Takes = 1,
    lm: outputs.Lm = None,
    lm_model: outputs.LmModel = None,
    device: outputs.Device = None,
    dialect: outputs.Dialect = None,
    voice: outputs.Voice = None,
    backing: outputs.Backing = None,
    soundfont: outputs.SoundFont = None,
    force: options.Force = False,
) -> None:
    """Write a whole song from a topic: the words, and then their melody."""
    from mmsong.plans import Plan

    writing = outputs.WriteOptions(dialect=dialect, voice=voice, backing=backing, soundfont=soundfont)
    files = outputs.plan_takes(output, takes, force=force, **writing)
    plan = Plan.parse({"key": key, "meter": meter, "tempo": tempo, "range": range, "emotion": emotion, "style": style})

    from mmsong.songwriter import SongWriter

    writer = SongWriter.from_pretrained(device=device, lm=lm, lm_model=lm_model)
    write = partial(writer.write, about, language=language, form=form, rhyme=rhyme, plan=plan)
    songs = [write(seed=own) for own in writer.lyricist.seeds(seed, takes)]
    outputs.save_takes(songs, files, force=force, **writing)
