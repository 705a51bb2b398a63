// Stores the open song at every change, and lists the stored songs, to be opened, named and deleted.

import { act } from "./actions.js";
import { $, count, repeat, say } from "./dom.js";
import * as storage from "./storage.js";
import { amend, blank, changes, replace, state } from "./store.js";

const TAB = "mmsong-song"; // The key under which a tab remembers its song through a reload.
const UNLOADING_MS = 1000; // How long a page that has just closed may still hold its song.
const ELSEWHERE = "That song is open in another tab. Work on it there, or close that tab.";
let stored = state; // The last state that was sent to the storage.
let release;
let saving = 0;
let failed = false;

const titleOf = ({ takes }) =>
  takes.map(({ view, opened, name }) => view?.song.title || (opened ? name : view?.lines[0]?.text)).find(Boolean);

async function save() {
  if (state === stored) return;
  const known = failed ? [] : stored.takes;
  stored = state;
  saving++;
  try {
    await storage.save({ ...state, title: titleOf(state) ?? "Untitled", changed: Date.now() }, known);
    if (!known.length) failed = false;
  } catch {
    failed = true;
    say("error", "This browser cannot store the song. Download its takes as JSON, or delete some other songs.");
  }
  saving--;
}

/** Open a stored song, or without an id a new one. Return false if another tab has it. */
async function open(id) {
  const fresh = blank();
  const claimed = await storage.claim(id ?? fresh.id);
  if (!claimed) return false;
  const song = id ? ((await storage.load(id)) ?? { ...fresh, id }) : fresh;
  release?.();
  release = claimed;
  sessionStorage.setItem(TAB, song.id);
  changes.removeEventListener("change", save);
  replace(song);
  stored = state;
  changes.addEventListener("change", save);
  return true;
}

/** Open this tab's song again, or else the one that was changed last. If another tab has that, start a new one. */
export async function resume() {
  const id = sessionStorage.getItem(TAB) ?? (await storage.list().catch(() => []))[0]?.id;
  const reopen = () => open(id).catch(() => false);
  if (await reopen()) return;
  await new Promise((resolve) => setTimeout(resolve, UNLOADING_MS));
  if (!(await reopen())) await open();
}

/** Change a song that is not the open one, unless another tab has it. */
async function changeOther(id, change) {
  const done = await storage.claim(id);
  if (!done) throw new Error(ELSEWHERE);
  await change().finally(done);
}

const rename = (id, name) => (id === state.id ? amend({ name }) : changeOther(id, () => storage.rename(id, name)));

async function remove(id) {
  if (id !== state.id) return changeOther(id, () => storage.remove(id));
  await open();
  await storage.remove(id);
}

async function choose(id) {
  if (failed && !confirm("This song could not be stored. Leave it all the same?")) return;
  if (id !== state.id && !(await open(id))) throw new Error(ELSEWHERE);
  $("#songs").close();
}

/** Do something from the list, and show the list as it then is. The page's own messages would be behind it. */
const fromList = (action) =>
  act(async () => {
    $("#songs-error").textContent = "";
    try {
      await action();
      showSongs(await storage.list());
    } catch (error) {
      $("#songs-error").textContent = error.message;
    }
  });

function showSongs(songs) {
  repeat($("#song-list"), $("#song"), songs, (item, { id, name, title, takes, changed }) => {
    const when = new Date(changed).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
    item.ariaCurrent = String(id === state.id);
    Object.assign($("input", item), {
      value: name || title,
      onchange: ({ target: { value } }) => fromList(() => rename(id, value.trim())),
    });
    $("small", item).textContent = `${count(takes.filter((take) => take.text !== "").length, "take")} · ${when}`;
    $(".choose", item).onclick = () => fromList(() => choose(id));
    $(".delete", item).onclick = () =>
      confirm(`Delete “${name || title}” and all its takes? This cannot be undone.`) && fromList(() => remove(id));
  });
}

$("#show-songs").onclick = async () => {
  await fromList(() => {});
  $("#songs").showModal();
};
$("#new-song").onclick = () => fromList(() => choose());
$("#close-songs").onclick = () => $("#songs").close();
addEventListener("beforeunload", (event) => (saving || failed) && event.preventDefault());
