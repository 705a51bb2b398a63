// The engraved score: drawn to the width that it has, with its clashes marked and the sung syllable lit.

import { call, server } from "./api.js";
import { $, $$, element } from "./dom.js";
import { moves } from "./player.js";

const MARGIN = 12; // Pixels.
const PHONE = matchMedia("(max-width: 700px)");
const box = $("#score");
let shown;
let width;
let lit = [];
let following = false; // Whether the whole song was playing at the last move.

const notesOf = (view, line, syllable) => {
  const before = view.lines.slice(0, line).reduce((sum, x) => sum + x.syllables.length, 0);
  return $$(`[data-syllable="${before + syllable}"]`, box);
};

export async function showScore(view) {
  // A narrow screen gets smaller notes, so that a row still holds a few bars.
  const wanted = Math.min(3000, Math.max(480, 20 * Math.round(box.clientWidth / 17)));
  if (view === shown && wanted === width) return;
  [shown, width] = [view, wanted];
  if (!view?.hasMelody) return box.replaceChildren(element("p", "These words are not set to notes yet."));
  box.ariaBusy = "true";
  const drawn = await engrave(view, wanted).catch((error) => element("p", error.message));
  if (view !== shown || wanted !== width) return;
  box.replaceChildren(drawn);
  box.ariaBusy = "false";
  for (const clash of view.lines.flatMap((line) => line.clashes)) {
    for (const note of notesOf(view, clash.line - 1, clash.syllable - 1)) {
      note.classList.add("clash");
      note.prepend(Object.assign(document.createElementNS(note.namespaceURI, "title"), { textContent: clash.reason }));
    }
  }
  box.dispatchEvent(new Event("engraved"));
}

async function engrave(view, width) {
  const source = await (await call("api/score", { song: view.song, width })).text();
  return new DOMParser().parseFromString(source, "image/svg+xml").documentElement;
}

/** Scroll a note into the score's box, and out from under the bar. With `always`, go back to it from anywhere. */
export function reveal(note, always) {
  const [row, frame] = [note.closest(".system").getBoundingClientRect(), box.getBoundingClientRect()];
  if (row.top < frame.top || row.bottom > frame.bottom) box.scrollTop += row.top - frame.top - MARGIN;
  const { top, bottom } = note.getBoundingClientRect();
  const floor = $("footer").getBoundingClientRect().top;
  if (bottom > floor && (always || frame.top < floor)) scrollBy(0, bottom - floor + MARGIN);
  else if (top < 0 && always) scrollBy(0, frame.top - MARGIN);
}

moves.addEventListener("move", ({ detail: { view, line, syllable, whole } }) => {
  const notes = view === shown && line >= 0 ? notesOf(view, line, syllable) : [];
  const starting = whole && !following;
  following = whole && notes.length > 0;
  if (notes[0] === lit[0] && !starting) return;
  for (const note of lit) note.classList.remove("now");
  for (const note of (lit = notes)) note.classList.add("now");
  if (notes.length) reveal(notes[0], starting && PHONE.matches);
});

server.addEventListener("back", () => {
  if ($("svg", box)) return;
  width = undefined;
  showScore(shown);
});

let resizing;
addEventListener("resize", () => {
  clearTimeout(resizing);
  resizing = setTimeout(() => showScore(shown), 200);
});
