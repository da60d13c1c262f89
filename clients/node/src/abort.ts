// One listener for each signal, since Node warns of a leak when many calls add one each.
const watchers = new WeakMap<AbortSignal, Set<(reason: unknown) => void>>();

function watchersOf(signal: AbortSignal): Set<(reason: unknown) => void> {
  const known = watchers.get(signal);
  if (known) return known;
  const created = new Set<(reason: unknown) => void>();
  const abort = () => created.forEach((reject) => reject(signal.reason));
  signal.addEventListener('abort', abort, { once: true });
  watchers.set(signal, created);
  return created;
}

/** Rejects as soon as the signal aborts. The work goes on, and its outcome is then ignored. */
export function abortable<T>(work: Promise<T>, signal: AbortSignal | undefined): Promise<T> {
  if (signal === undefined) return work;
  return new Promise((resolve, reject) => {
    const watching = watchersOf(signal).add(reject);
    void work.then(resolve, reject).then(() => watching.delete(reject));
    signal.throwIfAborted();
  });
}
