// The settings beside the song: their choices, and their values as the writers take them.

import { ask } from "./api.js";
import { $, $$, fill, offer } from "./dom.js";
import { commit, state } from "./store.js";

const NOTES = ["C", "C#", "D", "Eb", "E", "F", "F#", "G", "Ab", "A", "Bb", "B"];
const MAJOR = ["C", "Db", "D", "Eb", "E", "F", "F#", "G", "Ab", "A", "Bb", "B"];
const MINOR = ["C", "C#", "D", "Eb", "E", "F", "F#", "G", "G#", "A", "Bb", "B"];
const USUAL_SPAN = 19; // Semitones, where only one end of the range is given.

const [melody, words] = [$("#melody").elements, $("#words").elements];
const pitchName = (pitch) => NOTES[pitch % 12] + (Math.floor(pitch / 12) - 1);
const signs = (name) => name.replace("#", "♯").replace("b", "♭");
export const noteName = (pitch) => signs(pitchName(pitch));
const named = (styles) => styles.map((style) => [style, style[0].toUpperCase() + style.slice(1)]);
const fields = $$("form [name]");
const keyOf = (field) => `${field.form.id}.${field.name}`;
let choices = { languages: {}, lyricLanguages: [] };
let stylesOf; // The language whose styles are on offer.

export async function loadChoices() {
  const pitches = Array.from({ length: 49 }, (_, step) => [84 - step, noteName(84 - step)]);
  offer(melody.low, pitches);
  offer(melody.high, pitches);
  offer(melody.key, [
    ...MAJOR.map((x) => [x, `${signs(x)} major`]),
    ...MINOR.map((x) => [`${x}m`, `${signs(x)} minor`]),
  ]);
  choices = await ask("choices");
  stylesOf = undefined;
  offer(melody.style, named(choices.melodyStyles));
  offer($("#language"), Object.entries(choices.languages));
}

export const languageName = (code) => choices.languages[code] ?? code;
export const lyricLanguages = () => choices.lyricLanguages;
export const canWrite = (code) => choices.anyLanguage || choices.lyricLanguages.includes(code);

/** Show the song's settings, and a take's language. Lines that are kept fix the key, the metre and the tempo. */
export function showSettings(take, keeping) {
  for (const field of $$(".whole")) field.disabled = keeping;
  fill($("#language"), take.language);
  showValues();
  offerStyles(take.language || take.view?.song.language);
}

function showValues() {
  for (const field of fields) fill(field, state.settings[keyOf(field)] ?? "");
}

async function offerStyles(language) {
  const code = choices.lyricLanguages.includes(language) ? language : choices.lyricLanguages[0];
  if (code === stylesOf) return;
  stylesOf = code;
  const styles = await ask(`styles/${code}`).catch(() => []); // Writing will say what is wrong.
  if (code !== stylesOf) return;
  offer(words.style, named(styles));
  showValues();
}

function values(form) {
  if (!form.checkValidity()) {
    const field = $(":is(input, select):invalid", form);
    throw new Error(`${field.labels[0].firstChild.textContent.trim()}: ${field.validationMessage}`);
  }
  return Object.fromEntries([...new FormData(form)].filter(([, value]) => value.trim()));
}

/** Return the part of an order that the settings give: those of the `melody`, of the `words`, the takes and the seed. */
export function readSettings() {
  const { takes, seed } = values($("#sampling"));
  const { low, high, ...music } = values($("#melody"));
  if (low || high)
    music.range = [low ?? high - USUAL_SPAN, high ?? +low + USUAL_SPAN]
      .sort((a, b) => a - b)
      .map(pitchName)
      .join(":");
  return { melody: music, words: values($("#words")), takes: Number(takes), seed: seed ? Number(seed) : null };
}

/** Return the voice and the backing, if they are chosen. */
export const readSound = () => values($("#sound"));

for (const field of fields) {
  const group = field.matches("input") && field;
  field.oninput = () => commit({ settings: { ...state.settings, [keyOf(field)]: field.value } }, group);
}
for (const form of $$("form")) form.onsubmit = (event) => event.preventDefault();
