// Runs what the user does in order, so that each action sees the result of the one before.

import { complain, hush } from "./dom.js";

let queue = Promise.resolve();

/** Queue an action, and return its result. If it fails, its message is shown and the result is undefined. */
export function act(action) {
  hush();
  queue = queue
    .then(() => document.body.classList.add("waiting"))
    .then(action)
    .catch(complain)
    .finally(() => document.body.classList.remove("waiting"));
  return queue;
}
