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
