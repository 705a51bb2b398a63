// Calls to the server. A refusal becomes an Error whose message is fit to show.

import { $, unsay } from "./dom.js";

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

/** Run a job, and pass each of its events to `hear`. Its error is thrown, and a download that it needs is shown. */
export async function run(name, body, signal, hear) {
  const reader = (await call(`api/${name}`, body, signal)).body.pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  let downloading = false;
  try {
    for (let chunk; !(chunk = await reader.read().catch(unreachable)).done; ) {
      const rows = chunk.value.split("\n");
      rows[0] = rest + rows[0];
      rest = rows.pop();
      for (const event of rows.map((row) => JSON.parse(row))) {
        if (event.error) throw new Error(event.error);
        if (downloading || event.download) showDownload(event.download);
        downloading = Boolean(event.download);
        hear(event);
      }
    }
  } finally {
    if (downloading) showDownload(undefined);
  }
}

/** Return a song as a file, and pass the notices about it to `tell`. */
export async function render(request, tell, signal) {
  let text;
  await run("render", request, signal, ({ notice, file }) => {
    if (notice) tell(notice);
    if (file) text = atob(file);
  });
  const bytes = new Uint8Array(text.length);
  for (let index = 0; index < text.length; index++) bytes[index] = text.charCodeAt(index);
  return new Blob([bytes], { type: request.extension === "flac" ? "audio/flac" : "application/octet-stream" });
}

function showDownload(download) {
  $("#fetching").hidden = !download;
  if (!download) return;
  $("#fetching span").textContent = `Downloading ${download.what}: ${Math.round(download.total / 1e6)} MB, only once`;
  $("#fetching progress").value = download.done / download.total;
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
