type Reject = (reason: unknown) => void;

// One listener for each signal, since Node warns of a leak when many calls add one each.
const watchers = new WeakMap<AbortSignal, Set<Reject>>();

function onAbort(this: AbortSignal): void {
  for (const reject of watchers.get(this) ?? []) reject(this.reason);
}

/** Rejects as soon as the signal aborts. The work goes on, and its outcome is then ignored. */
export function abortable<T>(work: Promise<T>, signal: AbortSignal | undefined): Promise<T> {
  if (signal === undefined) return work;
  return new Promise((resolve, reject) => {
    const watching = watchers.get(signal) ?? new Set();
    watchers.set(signal, watching.add(reject));
    if (watching.size === 1) signal.addEventListener('abort', onAbort);
    const stop = () => {
      watching.delete(reject);
      // Node keeps a signal from AbortSignal.any for as long as it has a listener.
      if (watching.size === 0) signal.removeEventListener('abort', onAbort);
    };
    void work.then(resolve, reject).then(stop);
    signal.throwIfAborted();
  });
}
