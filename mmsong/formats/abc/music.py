"""A line of ABC music, symbol by symbol."""

import re
from collections.abc import Iterator

from mmsong.errors import MmsongError
from mmsong.formats.abc.voice import LENGTH, NOTE, VoiceState, parse_length

_SYMBOL = re.compile(
    rf"""(?P<note>{NOTE.pattern})
    |(?P<space>[\s`$\\#*;?@\]]+|y[0-9]*)
    |\[(?P<field>[A-Za-z]:[^\[\]]*)\]
    |(?P<bar>:*(?:\[?\|[|\]]*)(?::+(?!\|))?|::+|:\])(?P<numbered>[0-9]+(?:[,-][0-9]+)*)?
    |\[(?P<ending>[0-9]+(?:[,-][0-9]+)*)
    |\[(?P<chord>[^\[\]|]+)\](?P<times>{LENGTH})
    |[zx](?P<rest>{LENGTH})
    |[ZX](?P<bars>[0-9]{{0,9}})
    |["“](?P<quoted>(?:\\.|[^"”\\])*)["”]
    |(?P<decoration>![^!\s|]+!|\+[^+\s|]+\+|[.~H-Wh-w!])
    |\{{(?P<grace>[^{{}}]*)\}}
    |\((?P<tuplet>[0-9]{{1,2}}(?::[0-9]{{0,2}}){{0,2}})
    |(?P<broken>>{{1,3}}|<{{1,3}})
    |(?P<sign>[-&)]|\([,']?)""",
    re.VERBOSE,
)
_IN_CHORD = re.compile(r'![^!]*!|"[^"]*"|\+[^+]*\+')
_SIGNS = {"segno": "segno", "S": "segno", "coda": "coda", "O": "coda", "fine": "fine", "dacoda": "to_coda"}
_SIGNS |= {"dacapo": "capo"} | {
    name + until: sign for name, sign in (("D.C.", "capo"), ("D.S.", "dalsegno")) for until in ("", "alfine", "alcoda")
}


def read_symbols(line: str) -> Iterator[re.Match[str]]:
    """Yield the symbols of a line, without the spaces."""
    position = 0
    while position < len(line):
        symbol = _SYMBOL.match(line, position)
        if not symbol:
            shown = line[position : position + 20]
            cure = "Close the bracket or quotation." if shown[0] in '[{"' else "Mend it, or start a remark with %."
            cure = "Give an ending by its numbers alone, such as [1 or [2-4." if shown.startswith('["') else cure
            raise MmsongError(f"{shown!r} is not ABC music. {cure}")
        position = symbol.end()
        if symbol.lastgroup != "space":
            yield symbol


def apply_symbol(symbol: re.Match[str], voice: VoiceState) -> None:
    """Write down a symbol that concerns one voice alone. Grace notes take no time and no syllable."""
    match symbol.lastgroup:
        case "note":
            notes = list(NOTE.finditer(symbol[0]))
            voice.add(notes, parse_length(notes[0][4]))
        case "times":
            if notes := list(NOTE.finditer(_IN_CHORD.sub("", symbol["chord"]))):
                voice.add(notes, parse_length(notes[0][4]) * parse_length(symbol["times"]))
        case "rest":
            voice.add([], parse_length(symbol["rest"]))
        case "bars":
            quarters = 4 * voice.meter.numerator / voice.meter.denominator if voice.meter else 4
            voice.add([], int(symbol["bars"] or 1) * quarters / voice.unit_length)
        case "bar" | "numbered":
            voice.bar_line("|" if symbol["bar"] == "[|]" else symbol["bar"])
            if symbol["numbered"]:
                voice.start_ending(symbol["numbered"])
        case "ending":
            voice.start_ending(symbol["ending"])
        case "grace":
            for note in NOTE.finditer(_IN_CHORD.sub("", symbol["grace"])):
                voice.pitch(note)
        case "tuplet":
            voice.start_tuplet(symbol["tuplet"])
        case "broken":
            voice.break_rhythm(symbol[0])
        case "decoration" if sign := _SIGNS.get(symbol[0].strip("!+")):
            voice.mark(sign)
        case "sign" if symbol[0][0] == "(":
            voice.slurs += 1
        case "sign":
            {"-": voice.tie, "&": voice.start_overlay, ")": voice.close_slur}[symbol[0]]()
