// Plays a take's guide tone, and reports the syllable that is being sung.

import { call } from "./api.js";
import { $, say } from "./dom.js";

const audio = $("#audio");
const sounds = new WeakMap();
let loaded; // The view whose sound is in the audio element.
let shown = null; // The view on the stand.
let only; // The index of the line, if just one is being played.
let turn = 0;

/** Sends "move", with the `detail` {view, line, syllable, playing, whole}. `line` is -1 if none has been reached. */
export const moves = new EventTarget();

export const startOf = (line, syllable = 0) => line.syllables[syllable][0].start;
const endOf = (line) => line.syllables.at(-1).at(-1).end;
const lineAt = (view, time) => view.lines.findLastIndex((line) => startOf(line) <= time + 0.01);
const clock = (time) => `${Math.floor(time / 60)}:${String(Math.floor(time % 60)).padStart(2, "0")}`;

/** Play a view from a time, to its end or to the end of `line`. */
export async function play(view, time, line) {
  const mine = ++turn;
  try {
    if (!sounds.has(view))
      sounds.set(view, await (await call("api/render", { song: view.song, extension: "wav" })).blob());
    if (mine !== turn) return;
    if (loaded !== view) {
      URL.revokeObjectURL(audio.src);
      audio.src = URL.createObjectURL(sounds.get(view));
    }
    [loaded, only, audio.currentTime] = [view, line, time];
    await audio.play();
  } catch (error) {
    if (error.name !== "AbortError") say("error", error.message);
  }
}

export function toggleLine(view, index) {
  if (!audio.paused && loaded === view && lineAt(view, audio.currentTime) === index) audio.pause();
  else play(view, startOf(view.lines[index]), index);
}

export function toggle() {
  if (!audio.paused) return audio.pause();
  if (!shown?.hasMelody) return;
  const time = $("#seek").valueAsNumber;
  play(
    shown,
    time < endOf(shown.lines.at(-1)) - 0.05 ? Math.max(time, startOf(shown.lines[0])) : startOf(shown.lines[0]),
  );
}

/** Put another view on the stand. If a song is playing, this one takes over at the same line. */
export function show(view) {
  if (view === shown) return;
  const line =
    audio.paused || only !== undefined ? undefined : view?.lines[Math.max(0, lineAt(loaded, audio.currentTime))];
  audio.pause();
  turn++;
  [shown, loaded] = [view, undefined];
  $("#play").disabled = $("#seek").disabled = !view?.hasMelody;
  Object.assign($("#seek"), { max: view?.hasMelody ? endOf(view.lines.at(-1)) : 0, value: 0 });
  report();
  if (line && view.hasMelody) play(view, startOf(line));
}

function report() {
  if (!audio.paused && only !== undefined && audio.currentTime >= endOf(loaded.lines[only]) - 0.02) audio.pause();
  const [time, playing, seek] = [audio.currentTime, !audio.paused, $("#seek")];
  const line = loaded && !audio.ended && (playing || only === undefined) ? lineAt(loaded, time) : -1;
  const syllable = loaded?.lines[line]?.syllables.findLastIndex((notes) => notes[0].start <= time + 0.01);
  if (loaded && loaded === shown) seek.value = time;
  $("#time").textContent = `${clock(seek.valueAsNumber)} / ${clock(Number(seek.max))}`;
  $("#play").classList.toggle("playing", playing);
  $("#play").ariaLabel = playing ? "Pause" : "Play";
  const whole = playing && only === undefined;
  moves.dispatchEvent(new CustomEvent("move", { detail: { view: loaded, line, syllable, playing, whole } }));
}

function follow() {
  report();
  if (!audio.paused) requestAnimationFrame(follow);
}

audio.onplay = follow;
audio.onpause = audio.ontimeupdate = report;
$("#play").onclick = toggle;
$("#seek").oninput = ({ target }) => {
  only = undefined;
  if (loaded === shown) audio.currentTime = target.valueAsNumber;
  report();
};
