// Changes by hand to a take that has notes.

import { ask, isDown } from "./api.js";
import { count, say } from "./dom.js";
import { canWrite } from "./settings.js";
import { commit, endGroup, find, withTake } from "./store.js";
import { write } from "./writing.js";

const groupOf = (id, index) => `line ${id} ${index}`;

function withTyped(take, index, entry) {
  const { [index]: _, ...others } = take.typed;
  return entry ? { ...others, [index]: entry } : others;
}

/** Record what is typed in a line. It is one step of the history with the typing before it, unless it is `alone`. */
export function typeLine(id, index, text, { alone = false } = {}) {
  const take = find(id);
  const typed = withTyped(take, index, text !== take.view.lines[index].text && { text });
  commit(withTake(id, { typed }), !alone && groupOf(id, index));
}

/** Put the words that are typed in a line on its notes. If they do not fit they stay typed, and the error has offers. */
export async function settleLine(id, index) {
  const { view: before, typed, language } = find(id) ?? {};
  if (!typed?.[index]) return;
  const { text } = typed[index];
  const finish = (fields, entry) => {
    const take = find(id);
    const left = take.typed[index]?.text === text ? withTyped(take, index, entry) : take.typed;
    commit(withTake(id, { ...fields, typed: left }), groupOf(id, index));
  };
  const request = { song: before.song, line: index + 1, text, language: language || null };
  const view = await ask("words", request).catch((error) => {
    if (isDown(error)) throw error;
    finish({}, { text, misfit: true });
    throw Object.assign(error, { offers: text.trim() ? misfitOffers(find(id), index) : {} });
  });
  finish({ view, edited: true });
  endGroup();
  const added = view.lines[index].syllables.flat().length - before.lines[index].syllables.flat().length;
  if (added) say("notice", `Line ${index + 1} has ${count(added, "more note")} now, to hold its syllables.`);
}

/** Settle every typed line of a take. */
export async function settle(id) {
  for (const index of Object.keys(find(id).typed)) await settleLine(id, Number(index));
}

/** Make one of the server's changes to a take: "note", "chords" or "transpose". */
export async function change(id, name, request) {
  const view = await ask(name, { song: find(id).view.song, ...request });
  commit(withTake(id, { view, edited: true }));
}

function misfitOffers({ id, view, language }, index) {
  const marks = view.lines.map((_, at) => ({ keep: at !== index }));
  const fit = { "Fit the words to the tune": () => write("fit", id, { marks }) };
  const code = language || view.song.language;
  return { ...((!code || canWrite(code)) && fit), "Write a new melody": () => write("melody", id, { marks: [] }) };
}
