// Calls to the server. A refusal becomes an Error whose message is fit to show.

import { unsay } from "./dom.js";

const DOWN = "The studio is not running. Start it again on the same port: this browser still has your songs.";
const RETRY_MS = 1500;
let retry;

/** Sends "back" when the server answers again after it was out of reach. */
export const server = new EventTarget();

export async function call(path, body, signal) {
  const post = body && { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  const response = await fetch(path, { ...post, signal }).catch(unreachable);
  if (response.ok) return response;
  if (response.status === 413) throw new Error("The song is too large for the studio. Use the mmsong command instead.");
  const refusal = await response.json().catch(() => ({}));
  throw new Error(refusal.error ?? "The studio failed, which is a bug. The terminal that runs it has the details.");
}

export const isDown = (error) => error.message === DOWN;
export const ask = async (name, body) => (await call(`api/${name}`, body)).json();

/** Yield the events of a job as they arrive, and throw its error. */
export async function* events(name, body, signal) {
  const reader = (await call(`api/${name}`, body, signal)).body.pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  for (let chunk; !(chunk = await reader.read().catch(unreachable)).done; ) {
    const rows = chunk.value.split("\n");
    rows[0] = rest + rows[0];
    rest = rows.pop();
    for (const event of rows.map((row) => JSON.parse(row))) {
      if (event.error) throw new Error(event.error);
      yield event;
    }
  }
}

function unreachable(error) {
  if (error.name === "AbortError") throw error;
  clearTimeout(retry);
  retry = setTimeout(() => call("icon.svg").then(reached, () => {}), RETRY_MS);
  throw new Error(DOWN);
}

function reached() {
  unsay(DOWN);
  server.dispatchEvent(new Event("back"));
}
