// Opens files as takes, and downloads takes as files.

import { act } from "./actions.js";
import { ask, call, render } from "./api.js";
import { $, $$, count, element, fill, offer, say } from "./dom.js";
import { settle } from "./editing.js";
import { readSound } from "./settings.js";
import { addDraft, addTake, commit, current, find, state, withTake } from "./store.js";
import { write } from "./writing.js";

const MAX_FILE_MB = 8;

async function open(file) {
  if (file.size > MAX_FILE_MB * 2 ** 20)
    throw new Error(`${file.name}: it is larger than ${MAX_FILE_MB} MB. Give one song.`);
  const bytes = new Uint8Array(await file.arrayBuffer());
  const data = btoa(Array.from(bytes, (byte) => String.fromCharCode(byte)).join(""));
  await read({ name: file.name, data });
}

/** Read a file into a new take, or into the take `id`. Words that are not on its notes go into a draft. */
async function read(origin, id) {
  const { notices, tracks, looseLyric, ...view } = await ask("read", origin);
  const language = origin.language ?? "";
  const [fields, group] = [{ view, tracks, origin, language, marks: [], opened: true }, Symbol()];
  for (const notice of notices) say("notice", notice);
  if (id !== undefined) commit(withTake(id, fields), group);
  else if (view.hasMelody || !view.lyric) id = addTake({ ...fields, name: origin.name }, { group });
  else addDraft(view.lyric, view.song.guessed?.includes("language") ? "" : (view.song.language ?? ""));
  if (!looseLyric) return;
  const draft = addDraft(looseLyric, language, { show: false, group });
  say("notice", `The file's words are under ${find(draft).name}.`, {
    "Fit them to the tune": () => write("fit", id, { draft }),
  });
}

const isUntouched = (take) => !take.edited && !Object.keys(take.typed).length;

/** Read a take's file again with other options. A take that was changed by hand stays, beside the new one. */
function reread(id, options) {
  const take = find(id);
  return read({ ...take.origin, ...options }, isUntouched(take) ? id : undefined);
}

function setLanguage(id, language) {
  const take = find(id);
  if (take.opened && take.view.lyric && isUntouched(take)) return reread(id, { language: language || null });
  commit(withTake(id, { language }));
}

async function download(id, { extension, dialect }) {
  await settle(id);
  const { view, origin, name, opened } = find(id);
  const request = { ...readSound(), song: view.song, origin, extension, dialect };
  const blob = await render(request, (notice) => say("notice", notice));
  const stem = opened ? name.replace(/\.\w+$/, "") : `${state.name || view.song.title || "Song"} - ${name}`;
  const link = Object.assign(element("a"), { href: URL.createObjectURL(blob), download: `${stem}.${extension}` });
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}

/** Show the formats that a take can go to, and how its file was read. */
export function showFiles({ view, origin, opened, tracks }) {
  $("#download").disabled = !view;
  for (const button of $$("#formats button")) button.disabled = !view?.hasMelody && !("words" in button.dataset);
  $("#rereading").hidden = !opened;
  if (!opened) return;
  const part = ({ track, channel }) => JSON.stringify({ track, channel });
  const label = (x) =>
    `${x.name || `Track ${x.track}`} (${x.channel ? `channel ${x.channel}, ` : ""}${count(x.notes, "note")})`;
  const sung = tracks.find((track) => track.role === "melody");
  offer(
    $("#track"),
    tracks.map((track) => [part(track), label(track)]),
  );
  $("#track").value = sung ? part(sung) : "";
  $("#track").parentNode.hidden = tracks.length < 2;
  fill($("#encoding"), origin.encoding ?? "");
}

/** Queue an action on the take that is shown now. */
function onTake(action, argument) {
  const { id } = current();
  act(() => action(id, argument));
}

function openAll(files) {
  for (const file of [...files]) act(() => open(file));
}

$("#track").onchange = ({ target }) => onTake(reread, JSON.parse(target.value));
$("#encoding").onchange = ({ target }) => onTake(reread, { encoding: target.value || null });
$("#language").onchange = ({ target }) => onTake(setLanguage, target.value);
$("#open").onclick = () => $("#file").click();
$("#file").onchange = ({ target }) => {
  openAll(target.files);
  target.value = "";
};
for (const button of $$("[data-example]")) {
  const name = button.dataset.example;
  button.onclick = () => act(async () => open(new File([await (await call(`examples/${name}`)).blob()], name)));
}
for (const button of $$("#formats button")) {
  button.onclick = () => {
    $("#formats").hidePopover();
    onTake(download, button.dataset);
  };
}
for (const name of ["dragover", "dragleave", "drop"]) {
  addEventListener(name, (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    document.body.classList.toggle("dropping", name === "dragover");
    if (name === "drop") openAll(event.dataTransfer.files);
  });
}
