import { abortable } from './abort.js';
import { chunks } from './chunks.js';
import * as commands from './commands.js';
import { byServer, type Server } from './connections/server.js';
import { LoginError, type Report, undecodable, UnsupportedError } from './errors.js';
import type { Groups } from './groups.js';
import { type BatchLoader, Versioned } from './loader.js';
import type { ReadSettings } from './options.js';
import type { Poller } from './poller.js';
import type { Lease, Read, Result } from './read.js';
import type { RunningLoads } from './running-loads.js';
import { copy, decode, encode, type Payload } from './serializer.js';

/** A server remembers a bounded number of leases, and forgets the oldest, whoever holds them. */
const BATCH_SIZE = 1000;

/** What the calls of one cache have in common. */
export interface ReadContext {
  readonly groups: Groups;
  readonly poller: Poller;
  readonly running: RunningLoads;
  readonly report: Report;
}

/**
 * One read-through call. When it resolves, every read has a result.
 *
 * The caller may have left by then, through its signal. The call goes on only as far as it must to
 * give back the leases that it holds or is about to be granted.
 */
export class ReadCall {
  #deadline = 0;

  constructor(
    private readonly context: ReadContext,
    private readonly loader: BatchLoader<unknown>,
    private readonly settings: ReadSettings,
    private readonly signal: AbortSignal | undefined,
  ) {}

  // A hit takes only this path, so it is #ask without the lists, and no async function.
  one(read: Read): Promise<void> {
    if (!read.server.healthy) return this.#ask([read]).then(() => this.#finishOne(read));
    return read.server.lookUp(this.#command(read), this.#binary).then(
      (lookup) => {
        this.#take(read, lookup);
        return read.result ? undefined : this.#finishOne(read);
      },
      (error: unknown) => {
        this.#abandon([read], error);
        return this.#fallBack([read]);
      },
    );
  }

  async #finishOne(read: Read): Promise<void> {
    this.#deadline = performance.now() + this.settings.waitMs;
    try {
      await this.#resolveInGroup(read);
      await this.#loadLeased([read]);
    } finally {
      await this.#release([read]);
    }
    await this.#fallBack([read]);
  }

  async many(reads: Read[]): Promise<void> {
    try {
      await this.#askAndLoad(reads);
      this.#deadline = performance.now() + this.settings.waitMs;
      await this.#resolve(reads);
    } finally {
      await this.#release(reads);
    }
    await this.#fallBack(reads);
  }

  get #binary(): boolean {
    return this.settings.serializer.binary === true;
  }

  get #timeLeft(): number {
    return this.#deadline - performance.now();
  }

  #command(read: Read): commands.Command {
    return commands.lookUp(read.name, this.settings, read);
  }

  async #ask(reads: Read[]): Promise<void> {
    const failures = new Map<unknown, Read[]>();
    const fail = (read: Read, error: unknown) => {
      const failed = failures.get(error) ?? [];
      failures.set(error, failed);
      failed.push(read);
    };
    const askOne = (read: Read) =>
      read.server.lookUp(this.#command(read), this.#binary).then(
        (lookup) => this.#take(read, lookup),
        (error: unknown) => fail(read, error),
      );
    const askServer = ([server, group]: [Server, Read[]]) =>
      server.prepareRead().then(
        () => Promise.all(group.map(askOne)),
        (error: unknown) => group.forEach((read) => fail(read, error)),
      );
    await Promise.all(Array.from(byServer(reads), askServer));
    for (const [error, failed] of failures) this.#abandon(failed, error);
  }

  #abandon(reads: Read[], error: unknown): void {
    if (error instanceof LoginError || error instanceof UnsupportedError) throw error;
    this.context.report(error);
    for (const read of reads) read.abandoned = true;
  }

  #take(read: Read, lookup: commands.Lookup): void {
    const payload = lookup[1];
    const token = lookup[2];
    const stale = lookup[0].toString() === 'stale';
    const renewing = read.renew;
    const found = payload === null ? undefined : this.#decode(read, payload, stale);
    read.renew = payload !== null && !found && !stale;
    if (token === null) {
      if (found) read.result = found;
      else this.#mustWait(read);
    } else if (found && renewing) {
      void read.server.release(read.name, token);
      read.result = found;
    } else {
      const floor = lookup[3] === null ? undefined : BigInt(lookup[3].toString());
      read.lease = found && !stale ? { token, floor, current: found } : { token, floor };
    }
  }

  #mustWait(read: Read): void {
    read.waited = true;
    read.abandoned = this.context.running.includes(read.name);
  }

  #decode(read: Read, payload: Payload, stale: boolean): Result | undefined {
    try {
      const value = decode(this.settings.serializer, payload);
      return { value, payload, origin: stale ? 'stale' : read.waited ? 'waited' : 'hit' };
    } catch (cause) {
      if (!read.undecodable) this.context.report(undecodable(read.key, cause));
      read.undecodable = true;
      return undefined;
    }
  }

  async #resolveInGroup(read: Read): Promise<void> {
    while (read.pending && !read.lease && this.#timeLeft > 0) {
      this.signal?.throwIfAborted();
      const turn = await this.context.groups.join(read.name, this.#timeLeft);
      switch (turn.role) {
        case 'leader':
          try {
            await this.#resolve([read]);
          } finally {
            turn.finish(read.result?.origin === 'stale' ? undefined : read.result?.payload);
          }
          return;
        case 'member':
          read.result = this.#decode(read, copy(turn.payload), false);
          break;
        case 'late':
          // The value may be there, if it was this process that was slow.
          await this.#ask([read]);
          return;
      }
    }
  }

  /** Waits for the pending reads until the deadline, and loads those that are leased meanwhile. */
  async #resolve(reads: Read[]): Promise<void> {
    let round = 0;
    let loaded = false;
    for (;;) {
      this.signal?.throwIfAborted();
      const waiting = reads.filter((read) => read.pending);
      const [first] = waiting;
      if (!first) return;
      if (this.#timeLeft <= 0) {
        // Others may have filled while this call was loading, so ask once more.
        if (loaded) await this.#askAndLoad(waiting);
        return;
      }
      if (!(await this.#park(first))) {
        await this.context.poller.pause(round++, waiting.length, this.#timeLeft);
      }
      loaded = await this.#askAndLoad(waiting);
    }
  }

  /** Whether there was anything to load. */
  async #askAndLoad(reads: Read[]): Promise<boolean> {
    let loaded = false;
    for (const batch of chunks(reads, BATCH_SIZE)) {
      this.signal?.throwIfAborted();
      await this.#ask(batch.filter((read) => read.pending && !read.lease));
      if (await this.#loadLeased(batch)) loaded = true;
    }
    return loaded;
  }

  /** Whether the wait ended in anything but another wait. */
  async #park(read: Read): Promise<boolean> {
    if (read.renew) return false;
    try {
      const lookup = await read.server.park(this.#command(read), this.#binary, this.#timeLeft);
      if (lookup) this.#take(read, lookup);
    } catch (error) {
      this.#abandon([read], error);
    }
    return !read.pending || read.lease !== undefined;
  }

  /** Whether there was anything to load. */
  async #loadLeased(reads: Read[]): Promise<boolean> {
    this.signal?.throwIfAborted();
    const leased = reads.filter((read): read is Read & { lease: Lease } => !!read.lease);
    if (leased.length === 0) return false;
    const { serializer, ttlMs } = this.settings;

    let loaded;
    try {
      loaded = (await this.#load(leased)).map(({ read, value, version }) => {
        return { read, value, version, payload: encode(serializer, value) };
      });
    } catch (error) {
      const refreshing = !this.signal?.aborted && leased.every((read) => read.lease.current);
      if (refreshing) for (const read of leased) read.result = read.lease.current;
      await this.#release(leased);
      if (!refreshing) throw error;
      this.context.report(error);
      return true;
    }

    const failures = new Set<unknown>();
    const fills = loaded.map(async ({ read, value, version, payload }) => {
      const { token, floor = 0n } = read.lease;
      const belowFloor = version !== undefined && version < floor;
      read.result = { value, payload, origin: belowFloor ? 'stale' : 'loaded' };
      const keepMs = value === undefined ? 0 : ttlMs;
      try {
        await read.server.fill(commands.fill(read.name, token, payload, keepMs, version));
        (read as Read).lease = undefined;
      } catch (error) {
        failures.add(error);
      }
    });
    await Promise.all(fills);
    await this.#release(leased);
    for (const error of failures) this.context.report(error);
    return true;
  }

  async #fallBack(reads: Read[]): Promise<void> {
    const unanswered = reads.filter((read) => !read.result);
    for (const batch of chunks(unanswered, BATCH_SIZE)) {
      this.signal?.throwIfAborted();
      for (const { read, value } of await this.#load(batch)) {
        read.result = { value, payload: undefined, origin: 'fallback' };
      }
    }
  }

  async #load<R extends Read>(reads: R[]) {
    const signal = this.signal ?? new AbortController().signal;
    const loads = reads.map(({ key, lease }) => ({
      key,
      floor: lease?.floor,
      fallback: !lease,
      signal,
    }));
    const values: unknown = await this.context.running.run(
      reads.map((read) => read.name),
      () => abortable(Promise.resolve(this.loader(loads)), this.signal),
    );
    if (!Array.isArray(values) || values.length !== reads.length) {
      const given = Array.isArray(values) ? `${values.length} values` : 'no array';
      throw new TypeError(`the batch loader returned ${given} for ${reads.length} keys`);
    }
    return reads.map((read, index) => {
      const value: unknown = values[index];
      return value instanceof Versioned
        ? { read, value: value.versionedValue as unknown, version: value.version }
        : { read, value, version: undefined };
    });
  }

  async #release(reads: Read[]): Promise<void> {
    const releases = [];
    for (const read of reads) {
      if (read.lease) releases.push(read.server.release(read.name, read.lease.token));
      read.lease = undefined;
    }
    await Promise.all(releases);
  }
}
