"""The rhythm of each instrument, by metre and style.

A pattern has a character for each half beat, or each third of a beat in a compound metre. `-` holds and `.` rests.

| part | characters |
|---|---|
| `right`, `guitar` | `x` the chord (strummed down), `u` strummed up, `1` to `4` one of its upper notes, from below |
| `left`, `bass`, `guitar` | `R` the bass note, `T` the third, `F` the fifth, `A` a step towards the next chord |
| `kick`, `snare`, `cymbal` | `x` a hit; on the snare `s` is a side stick, and on the cymbal `r` is the ride |
"""

from dataclasses import dataclass

from mmsong.song import Meter


@dataclass(frozen=True, slots=True)
class Groove:
    """One bar of each part. `right` and `left` are the pianist's hands."""

    right: str
    left: str
    guitar: str
    bass: str
    kick: str
    snare: str
    cymbal: str


def _pair(verse: str, chorus: str) -> tuple[Groove, Groove]:
    return Groove(*verse.split()), Groove(*chorus.split())


# right, left, guitar, bass, kick, snare, cymbal: first for a verse, then for a chorus.
_DUPLE = {
    "ballad": _pair(
        "..123-2- RF------ R1324231 R-----R- x....... ....s... x.x.x.x.",
        "x-x-x-x- R--RR--- x-xu-uxu R--RR--A x..xx... ..x...x. rrrrrrrr",
    ),
    "pop": _pair(
        "x--x--x- R-----R- x--u-ux- R--R--R- x..x.... ..s...s. xxxxxxxx",
        "x-xx-xx- R--RR-R- x-xu-uxu R--RR-RA x..xx... ..x...x. xxxxxxxx",
    ),
    "rock": _pair(
        "x-x-x-x- R--RR--- x-x-xux- R-RRR-R- x...x... ..x...x. xxxxxxxx",
        "xxxxxxxx R--RR-R- x-xuxuxu RRRRRRRA x...xx.. ..x...x. rrrrrrrr",
    ),
    "folk": _pair(
        "..x-..x- R---F--- R-x-F-x- R--.F--. x...x... ..s...s. x.x.x.x.",
        "..xx..xx R---F--- R-xuF-xu R-.RF-A- x...x... ..x...x. xxxxxxxx",
    ),
    "standard": _pair(
        "..x...x. R-..F-.. x.x.x.x. R---F--- x....... ..s...s. r.r.r.r.",
        "x-.x--x. R-T-F-A- x.x.x.xu R-T-F-A- x...x... ..s...s. r.rrr.rr",
    ),
    "hymn": _pair(
        "x---x--- R---R--- x---x--- R---R--- x....... ........ ..r...r.",
        "x-x-x-x- R---R--- x-x-x-x- R---F-A- x...x... ..s...s. r.r.r.r.",
    ),
}
_TRIPLE = {
    "ballad": _pair(
        "..1232 RF---- R12432 R----- x..... ....s. x.x.x.",
        "x-x-x- R---R- x-xuxu R---A- x....x ....x. rrrrrr",
    ),
    "hymn": _pair(
        "x---x- R----- x---x- R----- x..... ...... ..r.r.",
        "x-x-x- R----- x-x-x- R---A- x..... ....s. r.r.r.",
    ),
    "folk": _pair(
        "..x-x- R----- R-x-x- R---.. x..... ..s.s. x.x.x.",
        "..xxx- R---F- R-xuxu R---A- x..... ..x.x. xxxxxx",
    ),
}
_COMPOUND = {
    "ballad": _pair(
        "..1321 RF---- R12432 R----R x..... ...s.. xxxxxx",
        "xxxxxx R--R-R x-ux-u R-RR-A x....x ...x.. rrrrrr",
    ),
    "hymn": _pair(
        "x--x-- R----- x--x-- R----- x..... ...... r..r..",
        "x-xx-x R--R-- x-ux-u R--F-- x..... ...s.. r.rr.r",
    ),
    "folk": _pair(
        "..x..x R--F-- R-xF-x R-.F-. x..x.. ..s..s x.xx.x",
        ".xx.xx R--F-- x-uxux R--F-A x..x.. ..x..x xxxxxx",
    ),
}
_SLOW = 88
"""Below so many beats a minute, pop is played as a ballad."""


def choose_groove(meter: Meter, idiom: str, bpm: float, *, full: bool) -> Groove:
    """Return the groove for a metre, an idiom of the harmoniser (or `pop` or `ballad`) and a tempo in beats.

    A metre without patterns of its own, such as 5/4, takes those of 4/4 as far as they go.
    """
    family = _COMPOUND if meter.compound else _TRIPLE if meter.numerator == 3 else _DUPLE
    idiom = "ballad" if idiom == "pop" and bpm < _SLOW else idiom
    return family.get(idiom, family["folk" if idiom == "standard" else "ballad"])[full]
