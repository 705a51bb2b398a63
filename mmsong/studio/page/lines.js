// A row for each line: hear it, edit it, shape it, keep it, and set it beside another take's.

import { act } from "./actions.js";
import { $, $$, count, drawContour, element, fill, hush, offer, pitchesOf, repeat } from "./dom.js";
import { settleLine, typeLine } from "./editing.js";
import { moves, toggleLine } from "./player.js";
import { commit, current, find, isDraft, markOf, state, withTake } from "./store.js";

const otherTake = () => ($("#other").value ? find(Number($("#other").value)) : undefined);

export function showLines() {
  const take = current();
  const lines = take.view?.lines ?? [];
  const hasMelody = Boolean(take.view?.hasMelody);
  const others = state.takes.filter((x) => hasMelody && x !== take && x.view?.hasMelody);
  offer(
    $("#other"),
    others.map((x) => [x.id, x.name]),
  );
  const other = otherTake();
  const kept = lines.filter((_, index) => markOf(take, index).keep).length;

  $("#sheet").hidden = !lines.length;
  $("#lines").classList.toggle("unset", !hasMelody);
  $("#comparing").hidden = !others.length;
  $("#advice").textContent = !hasMelody
    ? "Give any line a height or a pace, or leave it to the writer."
    : take.view.lyric
      ? "Keep the lines that you like, and write the others again."
      : "Have words written for this tune, or type some of your own first.";
  Object.assign($("#keep-all"), {
    hidden: !hasMelody || !take.view.lyric,
    textContent: kept ? "Keep none" : "Keep all",
  });
  $("#keep-all").onclick = () => setMarks(take, () => ({ keep: !kept }));

  const pitches = [take, other].flatMap((x) => (x?.view ? [...pitchesOf(x.view)] : []));
  repeat($("#lines"), $("#line"), lines, (item, line, index) => {
    const [row, beside] = $$(".row", item);
    Object.assign($("h2", item), { textContent: line.heading, hidden: !line.heading });
    showTune(row, take, index, pitches);
    showWords($(".text", row), take, index);
    showMarks(row, take, index);
    $(".size", row).textContent = hasMelody ? "" : count(line.syllables.length, "syllable");
    $(".clashes", item).replaceChildren(...line.clashes.map((clash) => element("li", clash.reason)));

    const theirs = other?.view.lines[index];
    beside.hidden = !theirs;
    if (!theirs) return;
    showTune(beside, other, index, pitches);
    $(".text", beside).textContent = theirs.text;
    $("small", beside).textContent = other.name;
    $(".borrow", beside).hidden = !theirs.text || theirs.text === line.text;
    $(".borrow", beside).onclick = () => {
      typeLine(take.id, index, theirs.text);
      act(() => settleLine(take.id, index));
    };
  });
}

function showTune(row, { view, name }, index, pitches) {
  drawContour($(".contour", row), [view.lines[index]], pitches);
  Object.assign($(".hear", row), {
    ariaLabel: `Play line ${index + 1} of ${name}`,
    onclick: () => toggleLine(view, index),
  });
}

function showWords(input, take, index) {
  const { text, syllables } = take.view.lines[index];
  const typed = take.typed[index];
  const settle = () => act(() => settleLine(take.id, index));
  fill(input, typed?.text ?? text);
  Object.assign(input, {
    readOnly: isDraft(take),
    lang: take.view.song.language ?? "",
    ariaInvalid: String(Boolean(typed?.misfit)),
    ariaLabel: `Words of line ${index + 1}`,
    title: count(syllables.length, "syllable"),
    placeholder: count(syllables.length, "syllable"),
    oninput: () => typeLine(take.id, index, input.value),
    onblur: () => typed && !typed.misfit && settle(),
    onkeydown: ({ key, isComposing }) => {
      if (!typed || isComposing) return;
      if (key === "Enter") settle();
      if (key !== "Escape") return;
      typeLine(take.id, index, text, { alone: true });
      hush();
    },
  });
}

function showMarks(row, take, index) {
  const mark = markOf(take, index);
  const set = (fields) => setMarks(take, (at) => at === index && fields);
  for (const name of ["height", "pace"]) {
    const select = $(`.${name}`, row);
    Object.assign(select, { value: mark[name], disabled: mark.keep, ariaLabel: `Line ${index + 1} ${name}` });
    select.classList.toggle("set", Boolean(mark[name]));
    select.onchange = () => set({ [name]: select.value });
  }
  Object.assign($(".keep", row), {
    disabled: !take.view.lyric,
    ariaPressed: String(mark.keep),
    ariaLabel: `Keep line ${index + 1}`,
    onclick: () => set({ keep: !mark.keep }),
  });
}

function setMarks(take, fieldsAt) {
  commit(withTake(take.id, { marks: take.view.lines.map((_, at) => ({ ...markOf(take, at), ...fieldsAt(at) })) }));
}

moves.addEventListener("move", ({ detail: { view, line, syllable, playing } }) => {
  const row = $("#lines").children[line]?.querySelector(view === current().view ? ".row" : ".other");
  const lit = [row, row && $(".contour", row).children[syllable]];
  for (const part of $$("#lines .now")) if (!lit.includes(part)) part.classList.remove("now");
  for (const part of lit) part?.classList.add("now");
  for (const button of $$("#lines .hear")) button.classList.toggle("playing", playing && button.parentNode === row);
});

$("#other").append(new Option("Nothing", ""));
$("#other").onchange = showLines;
