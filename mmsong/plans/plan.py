"""`Plan`, and how it is read from and written to YAML."""

import os
import unicodedata
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import yaml

from mmsong.arrange.progressions import parse_progression
from mmsong.errors import MmsongError
from mmsong.formats.charset import decode
from mmsong.formats.text import section_label
from mmsong.plans.terms import TERMS, parse_value, show_value
from mmsong.settings import check_keys
from mmsong.song import Key, Meter, parse_pitch, pitch_name
from mmsong.song.labels import EMOTIONS

Controls = dict[str, float | str]
"""Terms and their values: a number in the term's unit, or a level."""

_SETTINGS = ("key", "meter", "tempo", "range", "emotion", "style")


@dataclass(frozen=True)
class Plan:
    """What a melody should be like. Whatever is None or missing is left to the planner and the model.

    A line's controls overrule its section's, which overrule the song's. Lines count from 1. `labels` gives sections
    to lines that the lyric leaves without one. `chords` maps a section, or "" for the whole song, to a progression.
    """

    key: Key | None = None
    meter: Meter | None = None
    tempo: float | None = None
    range: tuple[int, int] | None = None
    emotion: str | None = None
    style: str | None = None
    controls: Controls = field(default_factory=dict)
    sections: dict[str, Controls] = field(default_factory=dict)
    lines: dict[int, Controls] = field(default_factory=dict)
    labels: dict[int, str] = field(default_factory=dict)
    chords: dict[str, str] = field(default_factory=dict)

    @classmethod
    def read(cls, path: str | os.PathLike[str]) -> "Plan":
        """Read a YAML file."""
        try:
            text = unicodedata.normalize("NFKC", decode(Path(path).read_bytes())).expandtabs()
            if not (values := yaml.load(text, _Loader)):
                raise MmsongError("the plan is empty. `mmsong inspect SONG --plan` prints an example.")
            return cls.parse(values)
        except OSError as error:
            raise MmsongError(f"{path}: cannot be read ({error.strerror}). Check the path.") from error
        except yaml.YAMLError as error:
            raise MmsongError(f"{path}: this is not valid YAML: {' '.join(str(error).split())}") from error
        except MmsongError as error:
            raise MmsongError(f"{path}: {error}") from error

    @classmethod
    def parse(cls, values: object) -> "Plan":
        """Build a plan from the mapping that its YAML holds. A value that is None or empty counts as left out."""
        given = _mapping(values, "the plan")
        check_keys(given, [*_SETTINGS, *TERMS, "chords", "sections", "lines"])
        text = {name: str(given[name]).strip() for name in _SETTINGS if name in given}
        if "emotion" in text and text["emotion"].lower() not in EMOTIONS:
            raise MmsongError(f"the emotion is {text['emotion']!r}. Use one of {', '.join(EMOTIONS)}.")
        lines = {_number(n): _mapping(v, f"line {n}") for n, v in _mapping(given.get("lines"), "lines").items()}
        sections = _mapping(given.get("sections"), "sections")
        if len(set(map(_section, sections))) < len(sections):
            raise MmsongError("sections names one kind twice. Give it once; to tell verse 1 from verse 2, use lines.")
        parts = {_section(name): _mapping(value, f"section {name}") for name, value in sections.items()}
        return cls(
            key=Key.parse(text["key"]) if "key" in text else None,
            meter=Meter.parse(text["meter"]) if "meter" in text else None,
            tempo=_tempo(text["tempo"]) if "tempo" in text else None,
            range=_range(text["range"]) if "range" in text else None,
            emotion=text.get("emotion", "").lower() or None,
            style=text.get("style", "").lower() or None,
            controls=_controls(given, "", (*_SETTINGS, "chords", "sections", "lines")),
            sections={name: _controls(part, f"sections.{name}.", ("chords",)) for name, part in parts.items()},
            chords={name: _chords(part["chords"]) for name, part in {"": given, **parts}.items() if "chords" in part},
            lines={n: _controls(line, f"lines.{n}.", ("section", "text")) for n, line in lines.items()},
            labels={n: _section(line["section"]) for n, line in lines.items() if "section" in line},
        )

    def to_yaml(self) -> str:
        """Return the YAML text that `read` takes."""
        settings = {
            "key": self.key and self.key.name,
            "meter": self.meter and self.meter.name,
            "tempo": self.tempo and show_value("tempo", self.tempo),
            "range": self.range and ":".join(map(pitch_name, self.range)),
            "emotion": self.emotion,
            "style": self.style,
            "chords": self.chords.get(""),
        }
        lines = {
            number: ({"section": self.labels[number]} if number in self.labels else {}) | _shown(controls)
            for number, controls in self.lines.items()
        }
        sections = {name: _shown(controls) for name, controls in self.sections.items()}
        for name in filter(None, self.chords):
            sections[name] = sections.get(name, {}) | {"chords": self.chords[name]}
        parts = {"sections": sections, "lines": lines}
        values = {name: value for name, value in settings.items() if value} | _shown(self.controls)
        return yaml.safe_dump(values | {k: v for k, v in parts.items() if v}, sort_keys=False, allow_unicode=True)

    def over(self, base: "Plan") -> "Plan":
        """Override `base` with whatever this plan sets. The heights of `base` follow a change of key or range."""
        base = base._moved(self.key, self.range)
        lines = {
            n: _without(c, self.controls, self.sections.get(base.labels.get(n, "").lower(), {}))
            for n, c in base.lines.items()
        }
        sections = {name: _without(controls, self.controls) for name, controls in base.sections.items()}
        return Plan(
            **{name: getattr(self, name) or getattr(base, name) for name in _SETTINGS},
            controls=base.controls | self.controls,
            sections={name: sections.get(name, {}) | self.sections.get(name, {}) for name in sections | self.sections},
            lines={n: lines.get(n, {}) | self.lines.get(n, {}) for n in lines | self.lines},
            labels=base.labels | self.labels,
            chords=self.chords if "" in self.chords else base.chords | self.chords,
        )

    def of_line(self, number: int, section: str | None) -> Controls:
        """Return the controls that apply to a line."""
        return self.controls | self.sections.get((section or "").lower(), {}) | self.lines.get(number, {})

    def _moved(self, key: Key | None, bounds: tuple[int, int] | None) -> "Plan":
        shift = ((key.fifths - self.key.fifths) * 7 + 6) % 12 - 6 if key and self.key else 0
        if bounds and self.range:
            shift += 12 * round(((sum(bounds) - sum(self.range)) / 2 - shift) / 12)

        def move(controls: Controls) -> Controls:
            height = controls.get("height")
            return controls | {"height": height + shift} if isinstance(height, int | float) else controls

        parts = (self.controls, *self.sections.values(), *self.lines.values())
        if all(move(controls) == controls for controls in parts):
            return self  # A range without heights is the singer's, whatever the key.
        return replace(
            self,
            range=self.range and (max(0, self.range[0] + shift), min(127, self.range[1] + shift)),
            controls=move(self.controls),
            sections={name: move(controls) for name, controls in self.sections.items()},
            lines={number: move(controls) for number, controls in self.lines.items()},
        )


class _Loader(yaml.BaseLoader):
    """Reads every value as text, and refuses a key that is given twice instead of dropping the first."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        keys = [str(key.value) for key, _ in node.value]
        if twice := [key for key in keys if keys.count(key) > 1]:
            raise MmsongError(f"the key {twice[0]} is given twice. Put its settings under one.")
        return super().construct_mapping(node, deep)


def _mapping(value: object, what: str) -> dict[str, Any]:
    if value not in (None, "") and not isinstance(value, dict):
        raise MmsongError(f"{what} must hold `name: value` pairs. `mmsong inspect SONG --plan` prints an example.")
    pairs = value.items() if isinstance(value, dict) else ()
    return {str(key).lower(): item for key, item in pairs if item not in (None, "")}


def _controls(values: dict[str, Any], where: str, others: tuple[str, ...] = ()) -> Controls:
    check_keys(values, [*TERMS, *others], where)
    return {name: parse_value(name, value, where) for name, value in values.items() if name in TERMS}


def _chords(value: object) -> str:
    """Check a progression, which YAML may hold as text or as a list."""
    text = " ".join(map(str, value)) if isinstance(value, list) else str(value)
    if text.strip().lower() not in ("auto", "none"):
        parse_progression(text)
        return text
    return text.strip().lower()


def _shown(controls: Controls) -> Controls:
    return {name: show_value(name, value) for name, value in controls.items()}


def _without(controls: Controls, *others: Controls) -> Controls:
    return {name: value for name, value in controls.items() if not any(name in other for other in others)}


def _section(name: object) -> str:
    return section_label(f"[{name}]") or str(name)


def _number(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise MmsongError(f"lines has the key {text!r}. Its keys are line numbers, from 1.")
    return int(text)


def _tempo(text: str) -> float:
    try:
        if 10 <= float(text) <= 500:
            return float(text)
    except ValueError:
        pass
    raise MmsongError(f"the tempo is {text!r}. Give quarter notes a minute, from 10 to 500.")


def _range(text: str) -> tuple[int, int]:
    if text.count(":") != 1:
        raise MmsongError(f"the range is {text!r}. Write the lowest and the highest pitch, such as C4:E5.")
    low, high = map(parse_pitch, text.split(":"))
    if low > high:
        raise MmsongError(f"the range is {text!r}. Put the lower pitch first.")
    return low, high
