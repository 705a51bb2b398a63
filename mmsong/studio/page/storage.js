// The songs that this browser keeps, in IndexedDB.
//
// "songs" has a small record for each song, which is written at every change. A take's bulky `view` and `origin` are in
// "takes", under [song, take], and are written only when they change.

const answer = (request) =>
  new Promise((resolve, reject) => {
    request.onsuccess = () => resolve(request.result);
    request.onerror = () => reject(request.error);
  });

const database = (async () => {
  const request = indexedDB.open("mmsong-studio", 1);
  request.onupgradeneeded = () => {
    request.result.createObjectStore("songs", { keyPath: "id" });
    request.result.createObjectStore("takes");
  };
  return answer(request);
})();

/** Do some work on both stores, all or nothing, and return its result once that is stored. */
async function transact(mode, work) {
  const transaction = (await database).transaction(["songs", "takes"], mode);
  const done = new Promise((resolve, reject) => {
    transaction.oncomplete = resolve;
    transaction.onabort = () => reject(transaction.error);
  });
  const [result] = await Promise.all([work(transaction.objectStore("songs"), transaction.objectStore("takes")), done]);
  return result;
}

/** Return every song's record, the last changed first. */
export async function list() {
  const records = await transact("readonly", (songs) => answer(songs.getAll()));
  return records.sort((a, b) => b.changed - a.changed);
}

/** Return a song with its takes, or undefined if it is not stored. */
export const load = (id) =>
  transact("readonly", async (songs, takes) => {
    const song = await answer(songs.get(id));
    const whole = async (take) => ({ ...take, ...(await answer(takes.get([id, take.id]))) });
    return song && { ...song, takes: await Promise.all(song.takes.map(whole)) };
  });

/** Store a song, given the takes that are stored already. */
export const save = (song, stored) =>
  transact("readwrite", (songs, takes) => {
    songs.put({ ...song, takes: song.takes.map(({ view, origin, ...rest }) => rest) });
    for (const { id } of stored) if (!song.takes.some((take) => take.id === id)) takes.delete([song.id, id]);
    for (const { id, view, origin } of song.takes) {
      const old = stored.find((take) => take.id === id);
      if (old?.view !== view || old?.origin !== origin) takes.put({ view, origin }, [song.id, id]);
    }
    songs.transaction.commit();
  });

export const rename = (id, name) =>
  transact("readwrite", async (songs) => songs.put({ ...(await answer(songs.get(id))), name }));

export const remove = (id) =>
  transact("readwrite", (songs, takes) => {
    songs.delete(id);
    takes.delete(IDBKeyRange.bound([id, 0], [id, Infinity]));
  });

/** Reserve a song for this tab, so that no two overwrite each other. Return its release, or null if it is taken. */
export const claim = (id) =>
  new Promise((resolve) => {
    const hold = (lock) => (lock ? new Promise((release) => resolve(release)) : resolve(null));
    navigator.locks.request(id, { ifAvailable: true }, hold);
  });
