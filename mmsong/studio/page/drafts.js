// A typed lyric, which the server splits into lines and syllables as it is typed.

import { ask, server } from "./api.js";
import { $, fill } from "./dom.js";
import { amend, commit, current, endGroup, find, isDraft, markOf, state, withTake } from "./store.js";

const PARSE_MS = 300;
const PAUSE_MS = 1000; // A pause in typing that starts a new step of the history.
let parsing;
let lastTyped = 0;

const source = (draft) => (draft?.text?.trim() ? `${draft.language} ${draft.text}` : undefined);

/** Bring a draft's lines up to date. A line keeps its marks while its words, or the number of lines, stay. */
export async function parseDraft(id) {
  const [asked, song] = [find(id), state.id];
  if (asked.parsed === source(asked)) return;
  const lyric = { text: asked.text, language: asked.language || null };
  const result = lyric.text.trim()
    ? await ask("parse", lyric).catch((error) => ({ notices: [error.message] }))
    : { notices: [] };
  const draft = find(id);
  if (!draft || state.id !== song || source(draft) !== source(asked) || draft.parsed === source(asked)) return;
  const [before, after] = [draft.view?.lines ?? [], result.lines ?? []];
  const marks = after.map((line, index) =>
    markOf(draft, before.length === after.length ? index : before.findIndex((old) => old.text === line.text)),
  );
  amend(withTake(id, { view: result.lines && result, marks, notices: result.notices, parsed: source(asked) }));
}

export function showDraft(take) {
  clearTimeout(parsing);
  $("#draft").hidden = !isDraft(take);
  if (!isDraft(take)) return;
  fill($("#lyric"), take.text);
  $("#reading").textContent = (take.notices ?? []).join("\n");
  $("#examples").hidden = Boolean(take.text);
  if (take.parsed !== source(take)) parsing = setTimeout(parseDraft, PARSE_MS, take.id);
}

$("#lyric").oninput = ({ target, timeStamp, inputType }) => {
  if (timeStamp - lastTyped > PAUSE_MS || inputType === "insertFromPaste") endGroup();
  lastTyped = timeStamp;
  commit(withTake(state.current, { text: target.value }), `draft ${state.current}`);
};

server.addEventListener("back", () => isDraft(current()) && amend(withTake(state.current, { parsed: undefined })));
