// The open song and its history. A state is never changed in place, so undo is a list of earlier states.
//
// A state is {id, name, takes, current, made, settings}. A take has:
//   id, name
//   view      what the server said of its song
//   language  the language that the user chose for it, or ""
//   marks     what the user wants of each line
//   typed     by line, words that are typed but not yet on the notes, as {text, misfit}
//   text      only in a draft, which is a typed lyric
//   origin    the file that its notes came from; `opened` marks that file itself, and `edited` a change by hand

export const changes = new EventTarget();
export let state = blank();
const past = [];
const future = [];
let lastGroup;

function newTake(id, fields) {
  return { id, language: "", marks: [], typed: {}, ...fields };
}

export function blank() {
  const takes = [newTake(0, { name: "Lyrics", text: "" })];
  return { id: crypto.randomUUID(), name: "", takes, current: 0, made: 0, settings: {} };
}

export const find = (id) => state.takes.find((take) => take.id === id);
export const current = () => find(state.current);
export const isDraft = (take) => "text" in take;
export const canUndo = () => past.length > 0;
export const canRedo = () => future.length > 0;
export const markOf = (take, index) => ({ keep: false, height: "", pace: "", ...take.marks[index] });

/** Return the `takes` of a state in which one take has other fields. */
export const withTake = (id, fields) => ({ takes: state.takes.map((x) => (x.id === id ? { ...x, ...fields } : x)) });

/** Make a change that is not a step of the history, such as looking at another take. */
export function amend(fields) {
  state = { ...state, ...fields };
  changes.dispatchEvent(new Event("change"));
}

/** Make a step of the history. Steps in a row with the same `group` are undone together. */
export function commit(fields, group) {
  if (!group || group !== lastGroup) past.push(state);
  future.length = 0;
  lastGroup = group;
  amend(fields);
}

export const endGroup = () => (lastGroup = undefined);

/** Put another song in place of this one, with no history. */
export function replace(song) {
  past.length = future.length = 0;
  endGroup();
  amend(song);
}

/** Add a take and return its id. It is numbered unless it has a name, and is shown unless `show` is false. */
export function addTake(fields, { show = true, group } = {}) {
  const id = Math.max(...state.takes.map((take) => take.id)) + 1;
  const made = state.made + (fields.name ? 0 : 1);
  const takes = [...state.takes, newTake(id, { name: `Take ${made}`, ...fields })];
  commit({ takes, made, current: show ? id : state.current }, group);
  return id;
}

/** Put a lyric in a draft and return its id. Text that is typed already is never replaced. */
export function addDraft(text, language, { show = true, group } = {}) {
  const drafts = state.takes.filter(isDraft);
  const free = drafts.find((draft) => draft.text === text) ?? drafts.find((draft) => !draft.text.trim());
  if (!free) return addTake({ name: `Lyrics ${drafts.length + 1}`, text, language }, { show, group });
  commit({ ...withTake(free.id, { text, language }), current: show ? free.id : state.current }, group);
  return free.id;
}

function travel(from, to) {
  if (!from.length) return;
  to.push(state);
  endGroup();
  amend({ ...from.pop(), name: state.name });
}

export const undo = () => travel(past, future);
export const redo = () => travel(future, past);
