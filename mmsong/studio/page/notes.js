// The tools under the score: choose a note and move it with the mouse or the keys, change chords, and transpose.

import { act } from "./actions.js";
import { $, $$, say } from "./dom.js";
import { change } from "./editing.js";
import { isPlaying, seek } from "./player.js";
import { reveal } from "./score.js";
import { noteName, readSound } from "./settings.js";
import { find } from "./store.js";

const DRAG_PX = 5; // A shorter move is a click.
const SIXTEENTH_PX = 14;
const box = $("#score");
const chords = $("#chords");
let take;
let chosen; // The index of the chosen note, if any.

const notes = () => take.view.lines.flatMap((line) => line.syllables.flat());
const drawn = () => $$(`[data-note="${chosen}"]`, box);

export function showNotes(shown) {
  const [moved, changed] = [shown.id !== take?.id, shown.view !== take?.view];
  take = shown;
  $("#music").hidden = !take.view?.hasMelody;
  if (take.view?.hasMelody && (moved || changed)) choose(moved ? undefined : chosen);
}

/** Choose a note, or none. Playing starts from it, and with `jump` goes there at once. */
function choose(index, jump) {
  const note = notes()[index];
  chosen = note && index;
  $("#note-tools").hidden = !note;
  $("#transposing").hidden = $("#note-hint").hidden = Boolean(note);
  $("#note-name").textContent = note ? noteName(note.pitch) : "";
  $("#chords-label").textContent = note ? "Chords of its bar" : "Chords";
  chords.placeholder = note ? "G D" : "G D Em C, auto or none";
  const bar = note && take.view.bars.findLast(({ start }) => start <= note.start);
  chords.value = chords.defaultValue = bar?.chords ?? "";
  if (note && (jump || !isPlaying())) seek(note.start);
  mark();
}

function mark() {
  for (const part of $$(".chosen", box)) part.classList.remove("chosen");
  for (const part of drawn()) part.classList.add("chosen");
}

function edit(name, request) {
  const { id } = take;
  return act(() => change(id, name, request));
}

const move = (how) => edit("note", { note: chosen, ...how });

function step(by) {
  choose(chosen === undefined ? 0 : Math.min(Math.max(chosen + by, 0), notes().length - 1), true);
  if (drawn().length) reveal(drawn()[0], true);
}

box.onkeydown = (event) => {
  const up = { ArrowUp: 1, ArrowDown: -1 }[event.key];
  const right = { ArrowRight: 1, ArrowLeft: -1 }[event.key];
  if (!take.view?.hasMelody || event.altKey || event.ctrlKey || event.metaKey) return;
  if (event.key === "Escape") choose(undefined);
  else if (right && event.shiftKey && chosen !== undefined) move({ sixteenths: right });
  else if (right) step(right);
  else if (up && chosen !== undefined) move(event.shiftKey ? { semitones: up } : { steps: up });
  else return;
  event.preventDefault();
};

box.onpointerdown = (event) => {
  if (event.button || event.target === box || !take.view?.hasMelody) return;
  chords.blur(); // What is typed there is for the note that was chosen until now.
  const symbol = event.target.closest(".harm");
  const part = symbol ? $("[data-note]", symbol.closest(".measure")) : event.target.closest("[data-note]");
  choose(part ? Number(part.dataset.note) : undefined, true);
  if (part?.contains(event.target) && event.pointerType !== "touch") drag($(".notehead", part), event);
};

/** Follow the pointer up and down the staff, or along it for the length. A finger scrolls instead. */
function drag(head, start) {
  const scale = head.parentNode.getScreenCTM().d;
  const stepPx = (head.getBBox().height * scale) / 2;
  let [steps, sixteenths] = [0, 0];
  box.setPointerCapture(start.pointerId);
  box.onpointermove = ({ clientX, clientY }) => {
    const [x, y] = [clientX - start.clientX, start.clientY - clientY];
    const along = Math.abs(x) > Math.abs(y);
    steps = !along && Math.abs(y) >= DRAG_PX ? Math.round(y / stepPx) : 0;
    sixteenths = along ? Math.round(x / SIXTEENTH_PX) : 0;
    head.style.translate = `${(sixteenths * SIXTEENTH_PX) / scale}px ${(-steps * stepPx) / scale}px`;
  };
  box.onlostpointercapture = async () => {
    box.onpointermove = box.onlostpointercapture = null;
    if (steps || sixteenths) await move({ steps, sixteenths });
    head.style.translate = "";
  };
}

chords.onchange = async () => {
  const { id, view } = take;
  if (chosen === undefined && !chords.value.trim()) return;
  await edit("chords", { text: chords.value, note: chosen });
  if (find(id).view !== view && view.song.accompaniment && !readSound().backing)
    say("notice", "The file's own tracks do not follow the chords. Choose a Backing to hear them.");
};
// Chords that are still being typed are not in the page's history, so Ctrl+Z is left to the browser.
chords.onkeydown = (event) => {
  if (chords.value !== chords.defaultValue) event.stopPropagation();
};
box.addEventListener("engraved", mark);
$("#note-done").onclick = () => choose(undefined);
for (const button of $$("#note-tools [name]")) button.onclick = () => move({ [button.name]: Number(button.value) });
for (const button of $$("#transposing button")) button.onclick = () => edit("transpose", { semitones: +button.value });
