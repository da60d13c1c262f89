import { AsyncLocalStorage } from 'node:async_hooks';
import { checkVersion, type Version } from './options.js';

/** What a loader is asked for. */
export interface Load {
  /** As the caller gave it, without the client's `keyPrefix`. */
  readonly key: string;
  /** The lowest version that the server will cache. A fallback does not know it. */
  readonly floor: bigint | undefined;
  /** The result will not be cached: the server is down, or the wait ran out. */
  readonly fallback: boolean;
  /** The call's own signal, if it has one. */
  readonly signal: AbortSignal;
}

/** Made by {@link versioned}. */
export class Versioned<T> {
  constructor(
    // Were it `value`, TypeScript would take any row with a value and a version for one of these.
    readonly versionedValue: T,
    readonly version: bigint,
  ) {}
}

/** For a loader to return, with the version that its source had before it was read. */
export function versioned<T>(value: T, version: Version): Versioned<T> {
  return new Versioned(value, checkVersion(version));
}

type Awaitable<T> = T | PromiseLike<T>;
export type Loader<T> = (load: Load) => Awaitable<T | Versioned<T>>;
/** Returns one value for each load, in order. */
export type BatchLoader<T> = (loads: Load[]) => Awaitable<readonly (T | Versioned<T>)[]>;

interface Scope {
  readonly names: Set<string>;
  outer: Scope | undefined;
}

/** Knows which keys the current chain of calls is loading, so that it never waits for itself. */
export class RunningLoads {
  readonly #scopes = new AsyncLocalStorage<Scope>();
  #count = 0;

  includes(name: string): boolean {
    for (let scope = this.#scopes.getStore(); scope; scope = scope.outer) {
      if (scope.names.has(name)) return true;
    }
    return false;
  }

  async run<T>(names: string[], load: () => Promise<T>): Promise<T> {
    const scope: Scope = { names: new Set(names), outer: this.#scopes.getStore() };
    this.#count++;
    try {
      return await this.#scopes.run(scope, load);
    } finally {
      // A socket or timer that the loader made keeps its scope for good.
      scope.names.clear();
      scope.outer = undefined;
      // Before Node 24, an enabled storage slows every promise in the process.
      if (--this.#count === 0) this.#scopes.disable();
    }
  }
}
