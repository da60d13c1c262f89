import type { Server } from './connections/server.js';
import type { Payload } from './serializer.js';

/**
 * Where an answer came from.
 *
 * - `hit`: the cache had it.
 * - `loaded`: this caller's loader ran, and the result was offered to the cache.
 * - `waited`: another caller loaded it.
 * - `stale`: a copy that the caller accepted, or a load below the floor.
 * - `fallback`: it came from the source and was not cached.
 */
export type Origin = 'hit' | 'loaded' | 'waited' | 'stale' | 'fallback';

export interface Result {
  readonly value: unknown;
  /** What another caller decodes its copy from. A fallback has none. */
  readonly payload: Payload | undefined;
  readonly origin: Origin;
}

export interface Lease {
  readonly token: Payload;
  readonly floor: bigint | undefined;
  /** The hit that is being refreshed early. */
  readonly current?: Result;
}

/** The progress of one key in one call. */
export class Read {
  result: Result | undefined;
  lease: Lease | undefined;
  waited = false;
  /** The cache will not answer, so the key falls back. */
  abandoned = false;
  /** Some value of this key could not be decoded. */
  undecodable = false;
  /** That value is still cached. */
  renew = false;

  constructor(
    readonly key: string,
    readonly name: string,
    readonly server: Server,
  ) {}

  get pending(): boolean {
    return !this.result && !this.abandoned;
  }

  get acceptsStale(): boolean {
    return !this.undecodable;
  }

  get mayRefresh(): boolean {
    return !this.waited;
  }
}
