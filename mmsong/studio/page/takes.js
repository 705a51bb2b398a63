// The row of takes, and the head of the one that is shown.

import { act } from "./actions.js";
import { $, count, drawContour, fill, pitchesOf, repeat } from "./dom.js";
import { settle } from "./editing.js";
import { addDraft, amend, commit, current, isDraft, state, withTake } from "./store.js";

let revealed;

export function showTakes(take) {
  const alone = state.takes.length === 1;
  $("#takes").hidden = $("#discard").hidden = alone;
  repeat($("#takes"), $("#take"), state.takes, showTile);
  if (revealed !== take.id) $("#takes [aria-current=true]").scrollIntoView({ block: "nearest", inline: "nearest" });
  revealed = take.id;
  fill($("#take-name"), take.name);
  $("#facts").textContent = take.view?.facts.join(" · ") || " ";
  $("#as-text").hidden = isDraft(take) || !take.view.lyric;
}

function showTile(item, { id, name, view }) {
  const lines = view?.lines ?? [];
  const clashes = lines.flatMap((line) => line.clashes).length;
  Object.assign($("button", item), {
    title: name,
    ariaCurrent: String(id === state.current),
    onclick: () => amend({ current: id }),
  });
  $("strong", item).textContent = name;
  $("small", item).textContent =
    view?.hasMelody && view.lyric ? count(clashes, "clash", "clashes") : count(lines.length, "line");
  if (item.drawn !== view) drawContour($("svg", item), lines, view ? pitchesOf(view) : []);
  item.drawn = view;
}

$("#take-name").oninput = ({ target }) =>
  commit(withTake(state.current, { name: target.value }), `name ${state.current}`);
$("#discard").onclick = () => {
  const takes = state.takes.filter((take) => take !== current());
  commit({ takes, current: (takes.findLast((take) => take.id < state.current) ?? takes[0]).id });
};
$("#as-text").onclick = () =>
  act(async () => {
    await settle(state.current).catch(() => {}); // Words that do not fit stay typed in their take.
    addDraft(current().view.lyric, current().language);
  });
