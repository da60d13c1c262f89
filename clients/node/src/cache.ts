import { abortable } from './abort.js';
import * as commands from './commands.js';
import { adapt } from './connections/detect.js';
import type { RedisClient } from './connections/adapter.js';
import { Ring } from './connections/ring.js';
import { byServer, Server } from './connections/server.js';
import { fetches, type FetchMessage, reporter } from './diagnostics.js';
import { describe, LeaseholdError, UnavailableError, undecodable } from './errors.js';
import { Groups } from './groups.js';
import type { BatchLoader, Load, Loader } from './loader.js';
import {
  cacheSettings,
  checkFunction,
  checkKeys,
  checkNames,
  checkSignal,
  checkVersion,
  type FetchOptions,
  type InvalidateOptions,
  type LeaseholdOptions,
  NAMES,
  type ReadOptions,
  readSettings,
  type Settings,
  wholeNumber,
} from './options.js';
import { Poller } from './poller.js';
import { ReadCall, type ReadContext } from './read-call.js';
import { Read } from './read.js';
import { RunningLoads } from './running-loads.js';
import { decode, encode } from './serializer.js';

export interface Undelivered {
  /** As `host:port`, with `/database` unless that is 0. */
  readonly server: string;
  readonly count: number;
  /** Some were lost, so `fetch` bypasses this server until `recovered` is called. */
  readonly overflowed: boolean;
}

/**
 * A read-through cache on Leasehold servers.
 *
 * Once an invalidation resolves, no `fetch` that begins later returns an older value, unless its
 * origin is `stale`. Make one for each process: it holds the invalidations that are yet to be
 * delivered.
 */
export class Leasehold {
  readonly #settings: Settings;
  readonly #context: ReadContext;
  readonly #keyPrefix: string;
  readonly #servers: readonly Server[];
  readonly #ring: Ring<Server>;
  #closed = false;

  /** @param clients One for each server. The application connects and closes them. */
  constructor(clients: RedisClient | readonly RedisClient[], options: LeaseholdOptions = {}) {
    this.#settings = cacheSettings(options);
    const adapters = [clients].flat().map(adapt);
    const [first] = adapters;
    if (!first) throw new TypeError('at least one Redis client is needed');
    if (adapters.some((adapter) => adapter.keyPrefix !== first.keyPrefix)) {
      throw new TypeError('the clients must all have the same keyPrefix');
    }
    if (new Set(adapters.map((adapter) => adapter.address.name)).size < adapters.length) {
      throw new TypeError('two of the clients name the same server and database');
    }
    const report = reporter(this, options.onError);
    this.#keyPrefix = first.keyPrefix;
    this.#servers = adapters.map((adapter) => {
      const timeoutMs =
        (options.timeoutMs ? undefined : adapter.timeoutMs) ?? this.#settings.timeoutMs;
      return new Server(adapter, { ...this.#settings, timeoutMs }, report);
    });
    this.#ring = new Ring(this.#servers);
    this.#context = {
      groups: new Groups(),
      poller: new Poller(),
      running: new RunningLoads(),
      report,
    };
  }

  /**
   * The cached value, or else the loader's, which is then cached. `undefined` is not, so return
   * `null` for a row that does not exist. A server that is down costs a load, and not an error.
   */
  async fetch<T>(key: string, loader: Loader<T>, options?: FetchOptions): Promise<T> {
    checkFunction('the loader', loader);
    const read = this.#readOf(key);
    const call = this.#call(async (loads) => [await loader(loads[0] as Load)], options);
    await abortable(call.one(read), options?.signal);
    return this.#answer(read, options) as T;
  }

  /**
   * Like `fetch`, with one value for each key, in order. The loader is given only the keys that
   * this call must load, at most 1,000 at a time, and may run more than once.
   */
  async fetchMany<T>(
    keys: readonly string[],
    loader: BatchLoader<T>,
    options?: FetchOptions,
  ): Promise<T[]> {
    checkKeys(keys);
    checkFunction('the loader', loader);
    const distinct = new Map<string, Read>();
    const reads = Array.from(keys, (key) => {
      const read = distinct.get(key) ?? this.#readOf(key);
      distinct.set(key, read);
      return read;
    });
    await abortable(this.#call(loader, options).many([...distinct.values()]), options?.signal);
    return reads.map((read) => this.#answer(read, options) as T);
  }

  /** Call it after the commit. If it rejects, the invalidation is kept and sent again later. */
  async invalidate(key: string, options?: InvalidateOptions): Promise<void> {
    await this.invalidateMany([key], options);
  }

  async invalidateMany(keys: readonly string[], options?: InvalidateOptions): Promise<void> {
    checkKeys(keys);
    const limits = fillLimits(options);
    const invalidations = Array.from(keys, (key) => {
      const name = this.#nameOf(key);
      return { name, server: this.#ring.find(name), ...limits };
    });
    await all(Array.from(byServer(invalidations), ([server, part]) => server.invalidate(part)));
  }

  /** Invalidates every key that begins with the prefix, on every server. */
  async invalidatePrefix(prefix: string, options?: InvalidateOptions): Promise<void> {
    const invalidation = { name: this.#nameOf(prefix), prefix: true, ...fillLimits(options) };
    if (invalidation.name === '') throw new RangeError('the prefix must not be empty');
    await all(this.#servers.map((server) => server.invalidate([invalidation])));
  }

  /** A plain read, with no lease. A miss is `undefined`. */
  async get(key: string, options?: Pick<ReadOptions, 'serializer'>): Promise<unknown> {
    const name = this.#nameOf(key);
    const { serializer } = readSettings(options, NAMES.get, this.#settings);
    const payload = await this.#ring.find(name).get(name, serializer.binary === true);
    try {
      return payload === null ? undefined : decode(serializer, payload);
    } catch (cause) {
      this.#context.report(undecodable(key, cause));
      return undefined;
    }
  }

  /** A plain write, with no lease. If it is not delivered, an invalidation is kept in its place. */
  async set(
    key: string,
    value: unknown,
    options?: Pick<ReadOptions, 'ttlMs' | 'serializer'>,
  ): Promise<void> {
    const name = this.#nameOf(key);
    const { serializer, ttlMs } = readSettings(options, NAMES.set, this.#settings);
    if (value === undefined) throw new TypeError('undefined cannot be cached: use null');
    await this.#ring.find(name).write(name, commands.set(name, encode(serializer, value), ttlMs));
  }

  /** For each server, the invalidations that it has yet to acknowledge. */
  undelivered(): Undelivered[] {
    return this.#servers.map(({ address, backlog }) => ({
      server: address.name,
      count: backlog.size,
      overflowed: backlog.overflowed,
    }));
  }

  /** Ends the bypass of a server that overflowed, or of all. Empty the server first. */
  recovered(server?: string): void {
    const named = this.#servers.filter(({ address }) => (server ?? address.name) === address.name);
    if (named.length === 0) throw new RangeError('no such server: see undelivered() for the names');
    for (const { backlog } of named) backlog.overflowed = false;
  }

  /**
   * Tries once more to deliver what is kept, and closes the connections that the cache opened.
   * Calls under way still finish. The application's clients stay open.
   */
  async close(): Promise<void> {
    this.#closed = true;
    await Promise.all(this.#servers.map((server) => server.close()));
  }

  #nameOf(key: unknown): string {
    if (this.#closed) throw new LeaseholdError('the cache is closed');
    if (typeof key !== 'string') throw new TypeError(`a key must be a string, not ${typeof key}`);
    return this.#keyPrefix + key;
  }

  #readOf(key: string): Read {
    const name = this.#nameOf(key);
    return new Read(key, name, this.#ring.find(name));
  }

  #call(loader: BatchLoader<unknown>, options: FetchOptions | undefined): ReadCall {
    let settings = readSettings(options, NAMES.fetch, this.#settings);
    // What a loader derived from a stale copy would be stored as fresh.
    if (settings.acceptStaleMs && this.#context.running.inside) {
      settings = { ...settings, acceptStaleMs: 0 };
    }
    if (options?.signal !== undefined) checkSignal(options.signal).throwIfAborted();
    return new ReadCall(this.#context, loader, settings, options?.signal);
  }

  #answer({ key, result }: Read, options: FetchOptions | undefined): unknown {
    if (result && fetches.hasSubscribers) {
      fetches.publish({ cache: this, key, origin: result.origin, options } satisfies FetchMessage);
    }
    return result?.value;
  }
}

function fillLimits(options: InvalidateOptions = {}) {
  checkNames(options, NAMES.invalidate);
  return {
    version: options.version === undefined ? undefined : checkVersion(options.version),
    embargoMs: wholeNumber('embargoMs', options.embargoMs, 0),
  };
}

/** Waits for every server, and then throws an error that names those that failed. */
async function all(deliveries: Promise<void>[]): Promise<void> {
  const failures = (await Promise.allSettled(deliveries)).flatMap((outcome) =>
    outcome.status === 'rejected' ? [outcome.reason as LeaseholdError] : [],
  );
  const [first] = failures;
  if (!first) return;
  if (failures.length === 1) throw first;
  throw (
    failures.find((failure) => !(failure instanceof UnavailableError)) ??
    new UnavailableError(failures.map(describe).join('; '), { cause: first })
  );
}
