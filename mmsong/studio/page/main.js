// Draws the page from the state, and connects the keys that work anywhere on it.

import { act } from "./actions.js";
import { server } from "./api.js";
import { $, complain, hush } from "./dom.js";
import { showDraft } from "./drafts.js";
import { showFiles } from "./files.js";
import { showLines } from "./lines.js";
import { showNotes } from "./notes.js";
import * as player from "./player.js";
import { showScore } from "./score.js";
import { loadChoices, showSettings } from "./settings.js";
import { resume } from "./songs.js";
import { canRedo, canUndo, changes, current, isDraft, markOf, redo, undo } from "./store.js";
import { showTakes } from "./takes.js";
import { showWriting } from "./writing.js";

const TEXT_FIELDS = "textarea, input:not([type=range])";

function draw() {
  const take = current();
  const lines = take.view?.lines ?? [];
  const free = lines.filter((_, index) => !markOf(take, index).keep).length;
  $("#undo").disabled = !canUndo();
  $("#redo").disabled = !canRedo();
  $("#score").hidden = isDraft(take);
  showTakes(take);
  showDraft(take);
  showScore(isDraft(take) ? undefined : take.view);
  showFiles(take);
  showLines();
  showWriting(take, free, free < lines.length);
  showSettings(take, free < lines.length);
  player.show(take.view);
  showNotes(take);
}

// Space plays even while a button has the focus, so that it does not press Write again. Enter presses buttons.
const plays = ({ key, target }) => key === " " && !$("#songs").open && !target.matches(`${TEXT_FIELDS}, select`);

// Typing is part of the page's history, so the browser's own undo is left only to the list of songs.
addEventListener("keydown", (event) => {
  const shortcut = (event.ctrlKey || event.metaKey) && !event.altKey && !$("#songs").open && event.key.toLowerCase();
  if (shortcut === "z") act(event.shiftKey ? redo : undo);
  else if (shortcut === "y" && event.ctrlKey) act(redo);
  else if (plays(event)) event.repeat || player.toggle();
  else return;
  event.preventDefault();
});
addEventListener("keyup", (event) => plays(event) && event.preventDefault());
$("#undo").onclick = () => act(undo);
$("#redo").onclick = () => act(redo);
$("#dismiss").onclick = hush;

const connect = () => loadChoices().then(draw, complain);
server.addEventListener("back", connect);
changes.addEventListener("change", draw);
await resume().catch(complain);
await connect();
document.body.inert = false;
