// Orders takes from the writers. The rest of the page stays in use while they work.

import { act } from "./actions.js";
import { run } from "./api.js";
import { $, complain, count, drawContour, hush, offer, pitchesOf, repeat, say } from "./dom.js";
import { parseDraft } from "./drafts.js";
import { settle } from "./editing.js";
import { canWrite, languageName, lyricLanguages, readSettings } from "./settings.js";
import { addTake, amend, current, find, isDraft, markOf, state } from "./store.js";

let stopper; // Aborts the order that is being written.

/**
 * Write new takes from the take `id`. `what` is "melody", "words" or "song"; or "fit", for words that are typed in its
 * lines or in the take `draft`; or "continue", through that draft. `marks` and `language` stand in for the take's own.
 */
export async function write(what, id, options = {}) {
  if (stopper) return say("notice", "Wait for the take that is being written, or stop it.");
  setBusy(new AbortController());
  const shown = state.current;
  const order = await act(() => orderOf(what, id, options));
  if (order) await receive(order, find(id), find(shown)).catch(complain);
  setBusy(undefined);
}

/** Return a take that is ready to be sent, with its typing taken in. */
async function ready(id, what) {
  if (!find(id)) throw new Error("That take has been discarded.");
  if (isDraft(find(id))) await parseDraft(id);
  else if (what === "words") await settle(id);
  else await settle(id).catch(hush); // Words that do not fit go with the order.
  if (!find(id).view) throw new Error(find(id).notices?.[0] ?? "There are no words yet. Type some first.");
  return find(id);
}

function topicOrder(id, { language = find(id).language || null }) {
  const settings = readSettings();
  if (!settings.words.about) {
    $("[name=about]").focus();
    throw new Error("Give a Topic in a few words, and the whole song is written about it.");
  }
  checkLanguage("song", id, language);
  return { ...settings, write: "song", marks: [], language };
}

async function orderOf(what, id, options) {
  if (what === "song") return topicOrder(id, options);
  const take = { ...(await ready(id, what)), ...options };
  const draft = "draft" in options ? await ready(options.draft) : undefined;
  const marks = take.view.lines.map((_, index) => markOf(take, index));
  const typed = Object.fromEntries(Object.entries(take.typed).map(([index, { text }]) => [+index + 1, text]));
  const language = (draft ?? take).language || null;
  const kept = marks.some((mark) => mark.keep) && take.view.song.language;
  if (what === "words") checkLanguage(what, id, language ?? kept);
  return { ...readSettings(), write: what, song: take.view.song, draft: draft?.view.song, marks, typed, language };
}

function checkLanguage(what, id, code) {
  if (!code || canWrite(code)) return;
  const [language] = lyricLanguages();
  const known = new Intl.ListFormat("en-GB").format(lyricLanguages().map(languageName));
  const message = `Words can be written in ${known}, but not in ${languageName(code)}. You can type them yourself.`;
  const instead = () => write(what, id, { language, marks: [] });
  throw Object.assign(new Error(message), { offers: { [`Write every line in ${languageName(language)}`]: instead } });
}

/** Add an order's takes as they come. The first is shown, unless the user has since changed or left the take `shown`. */
async function receive(order, source, shown) {
  const sameNotes = order.write !== "melody" || order.marks.some((mark) => mark.keep);
  const fields = { language: order.language ?? "", origin: sameNotes ? source?.origin : undefined };
  let first = true;
  await run("write", order, stopper.signal, ({ notice, progress, written, take }) => {
    $("#status").textContent = "Writing";
    if (notice) say("notice", notice);
    if (progress) $("#progress").value = progress;
    if (written) showWritten(written);
    if (!take) return;
    const show = first && current() === shown;
    const sameLines = ["melody", "words"].includes(order.write) && take.lines.length === order.marks.length;
    const id = addTake({ ...fields, view: take, marks: sameLines ? order.marks : [] }, { show, group: stopper });
    if (first && !show) say("notice", `${find(id).name} is ready.`, { "Show it": () => showTake(id) });
    first = false;
    navigator.storage.persist?.(); // Otherwise a browser that is short of room may drop the songs.
  });
}

function showWritten(lines) {
  repeat($("#written"), $("#written-line"), lines, (item, line) => {
    $("small", item).textContent = line.number;
    $("span", item).textContent = line.text;
    drawContour($("svg", item), [line], pitchesOf({ lines }));
  });
}

const showTake = (id) => act(() => find(id) && amend({ current: id }));

function setBusy(controller) {
  const focused = $("footer").contains(document.activeElement);
  stopper = controller;
  [$("#idle").hidden, $("#busy").hidden, $("#show-songs").disabled] = [stopper, !stopper, stopper].map(Boolean);
  $("#status").textContent = "Waiting";
  showWritten([]);
  $("#progress").removeAttribute("value");
  if (focused) $(stopper ? "#stop" : "#play").focus();
}

/** Label the buttons that write, and say why one cannot be pressed. */
export function showWriting(take, free, keeping) {
  const part = keeping ? ` (${count(free, "line").replace(" ", "\u00a0")})` : "";
  const hasWords = isDraft(take) ? take.text.trim() : take.view.lyric;
  const allKept = keeping && !free && "Every line is kept";
  const label = (button, what, obstacle) =>
    Object.assign($(button), {
      textContent: `Write ${what}${part}`,
      disabled: Boolean(obstacle),
      title: obstacle || "",
      onclick: () => write(what, take.id),
    });
  label("#write-melody", "melody", hasWords ? allKept : "A melody needs words");
  if (isDraft(take)) label("#write-words", "song", hasWords && "A whole song starts from a topic, with no lyrics");
  else label("#write-words", "words", take.view.hasMelody ? allKept : "Words need a tune");

  const tunes = state.takes.filter((x) => x.view?.hasMelody).reverse();
  $("#with-tune").hidden = !hasWords || !tunes.length;
  offer(
    $("#tune"),
    tunes.map((x) => [x.id, x.name]),
  );
}

for (const what of ["fit", "continue"])
  $(`#${what}`).onclick = () => write(what, Number($("#tune").value), { draft: state.current });
$("#stop").onclick = ({ detail }) => detail < 2 && stopper.abort(); // A double click on Write may end here.
