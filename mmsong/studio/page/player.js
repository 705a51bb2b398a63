// Plays a take, and reports the syllable that is being sung.

import { render } from "./api.js";
import { $, complain, say } from "./dom.js";
import { readSound } from "./settings.js";

const audio = $("#audio");
const told = new Set(); // A notice about the sound, such as that a language is not sung, is shown once.
let sounds = new WeakMap();
let manner; // The voice and the backing that those sounds have.
let loaded; // The view whose sound is in the audio element.
let shown = null; // The view on the stand.
let only; // The index of the line, if just one is being played.
let preparing; // The {view, time, line, stopper} that will play once its sound has come.

/** Sends "move", with the `detail` {view, line, syllable, playing, whole}. `line` is -1 if none has been reached. */
export const moves = new EventTarget();

const startOf = (line) => line.syllables[0][0].start;
const endOf = (line) => line.syllables.at(-1).at(-1).end;
const lineAt = (view, time) => view.lines.findLastIndex((line) => startOf(line) <= time + 0.01);
const clock = (time) => `${Math.floor(time / 60)}:${String(Math.floor(time % 60)).padStart(2, "0")}`;

function tell(notice) {
  if (!told.has(notice)) say("notice", notice);
  told.add(notice);
}

/** Play a view from a time, to its end or to the end of `line`. */
async function play(view, time, line) {
  pause();
  const stopper = new AbortController();
  preparing = { view, time, line, stopper };
  report();
  try {
    const request = { ...readSound(), song: view.song, extension: "flac" };
    if (!sounds.has(view)) sounds.set(view, await render(request, tell, stopper.signal));
    stopper.signal.throwIfAborted();
    if (loaded !== view) {
      URL.revokeObjectURL(audio.src);
      audio.src = URL.createObjectURL(sounds.get(view));
    }
    [loaded, only, audio.currentTime] = [view, line, preparing.time];
    await audio.play();
  } catch (error) {
    complain(error);
  }
  if (preparing?.stopper === stopper) preparing = undefined;
  report();
}

function pause() {
  preparing?.stopper.abort();
  preparing = undefined;
  audio.pause();
}

/** Move the position in the song on the stand. */
export function seek(time) {
  only = undefined;
  $("#seek").value = time;
  if (preparing) preparing.time = time;
  if (loaded === shown) audio.currentTime = time;
  report();
}

export const isPlaying = () => !audio.paused || Boolean(preparing);

export function toggleLine(view, index) {
  if (!audio.paused && loaded === view && lineAt(view, audio.currentTime) === index) audio.pause();
  else play(view, startOf(view.lines[index]), index);
}

export function toggle() {
  if (isPlaying()) {
    pause();
    return report();
  }
  if (!shown?.hasMelody) return;
  const time = $("#seek").valueAsNumber;
  play(
    shown,
    time < endOf(shown.lines.at(-1)) - 0.05 ? Math.max(time, startOf(shown.lines[0])) : startOf(shown.lines[0]),
  );
}

/** Put a view on the stand. If it or the sound's settings are new and a song is playing, it goes on at that line. */
export function show(view) {
  const asked = JSON.stringify(readSound());
  if (view === shown && asked === manner) return;
  const from = preparing ?? (!audio.paused && only === undefined && { view: loaded, time: audio.currentTime });
  const line = from && view?.lines[Math.max(0, lineAt(from.view, from.time))];
  pause();
  if (asked !== manner) sounds = new WeakMap();
  [shown, loaded, manner] = [view, undefined, asked];
  $("#play").disabled = $("#seek").disabled = !view?.hasMelody;
  Object.assign($("#seek"), { max: view?.hasMelody ? endOf(view.lines.at(-1)) : 0, value: 0 });
  report();
  if (line && view.hasMelody) play(view, startOf(line), from.line);
}

function report() {
  if (!audio.paused && only !== undefined && audio.currentTime >= endOf(loaded.lines[only]) - 0.02) audio.pause();
  const [time, playing, slider] = [audio.currentTime, !audio.paused, $("#seek")];
  const line = loaded && !audio.ended && (playing || only === undefined) ? lineAt(loaded, time) : -1;
  const syllable = loaded?.lines[line]?.syllables.findLastIndex((notes) => notes[0].start <= time + 0.01);
  if (loaded && loaded === shown) slider.value = time;
  $("#time").textContent = preparing ? "Preparing" : `${clock(slider.valueAsNumber)} / ${clock(Number(slider.max))}`;
  $("#play").classList.toggle("playing", isPlaying());
  $("#play").ariaLabel = playing ? "Pause" : preparing ? "Cancel" : "Play";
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
$("#seek").oninput = ({ target }) => seek(target.valueAsNumber);
