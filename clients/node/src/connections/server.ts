import { chunks } from '../chunks.js';
import * as commands from '../commands.js';
import type { Command, Invalidation, Lookup } from '../commands.js';
import {
  describe,
  type LeaseholdError,
  RejectedError,
  type Report,
  UnavailableError,
} from '../errors.js';
import { DEFAULTS, type Settings } from '../options.js';
import type { Payload } from '../serializer.js';
import { Backlog } from './backlog.js';
import { Connection } from './connection.js';
import type { Adapter } from './adapter.js';
import type { Address } from './address.js';
import { WaitingPool } from './waiting-pool.js';

const PIPELINE_LENGTH = 1024;

/** One server: whether it is worth asking, and what it must be told before it is read again. */
export class Server {
  readonly address: Address;
  readonly backlog: Backlog;
  readonly #connection: Connection;
  readonly #pool: WaitingPool;
  #probing = false;
  #replay: Promise<void> | undefined;

  constructor(
    adapter: Adapter,
    private readonly settings: Settings,
    private readonly report: Report,
  ) {
    this.address = adapter.address;
    this.backlog = new Backlog(settings.maxUndelivered);
    this.#connection = new Connection(adapter, settings.timeoutMs, this.#onLateReply);
    adapter.client.on('ready', this.#replayNow);
    this.#pool = new WaitingPool(this.#connection, settings.timeoutMs, report);
  }

  /** Whether `prepareRead` would have nothing to do. */
  get healthy(): boolean {
    return !this.#connection.failure && this.backlog.size === 0 && !this.backlog.overflowed;
  }

  /** Must come before `lookUp`. Rejects, mostly at once, if the read should fall back. */
  async prepareRead(): Promise<void> {
    if (this.backlog.overflowed) {
      throw new UnavailableError(
        `${this.address.name} is bypassed, since it missed more than maxUndelivered ` +
          'invalidations: empty it, and then call recovered()',
      );
    }
    const { failure, failedAt, blocked } = this.#connection;
    if (failure) {
      const pausing = performance.now() < failedAt + this.settings.retryPauseMs;
      if (blocked || pausing || this.#probing) throw failure;
      this.#probing = true;
      await this.#connection.send(['PING']).finally(() => (this.#probing = false));
    }
    await this.#replayBacklog();
  }

  lookUp(command: Command, binary: boolean): Promise<Lookup> {
    return this.#connection.send(command, binary) as Promise<Lookup>;
  }

  /** Looks up with WAIT. Gives nothing if the caller must poll instead. */
  async park(command: Command, binary: boolean, timeLeftMs: number): Promise<Lookup | undefined> {
    if (!this.healthy) return undefined;
    const parkMs = Math.min(Math.ceil(timeLeftMs), this.settings.waitMs || DEFAULTS.waitMs);
    return this.#pool.park(command, binary, Math.max(parkMs, 1));
  }

  async fill(command: Command): Promise<void> {
    const { failure, blocked } = this.#connection;
    if (failure && blocked) throw failure;
    if (this.backlog.size > 0) await this.#replayBacklog();
    await this.#connection.send(command);
  }

  /** Never rejects, and does not wait for a server that has failed: the lease will lapse. */
  async release(name: Payload, token: Payload): Promise<void> {
    const failed = this.#connection.failure !== undefined;
    const released = this.#connection
      .send(commands.release(name, token))
      .catch((error: unknown) => {
        if (!failed) this.report(error);
      });
    if (!failed) await released;
  }

  async get(name: string, binary: boolean): Promise<Payload | null> {
    if (this.backlog.size > 0) await this.#replayBacklog();
    return this.#connection.send(['GET', name], binary) as Promise<Payload | null>;
  }

  async write(name: string, command: Command): Promise<void> {
    try {
      if (this.backlog.size > 0) await this.#replayBacklog();
      await this.#connection.send(command);
    } catch (error) {
      this.backlog.keep({ name });
      throw error;
    }
  }

  async invalidate(invalidations: readonly Invalidation[]): Promise<void> {
    const unanswered = new Set(invalidations);
    let refusal: LeaseholdError | undefined;
    try {
      if (this.backlog.size > 0) await this.#replayBacklog();
      for (const part of chunks(invalidations, PIPELINE_LENGTH)) {
        await this.#deliver(part, (done, error) => {
          unanswered.delete(done);
          refusal ??= error;
        });
      }
    } finally {
      for (const invalidation of unanswered) this.backlog.keep(invalidation);
    }
    if (refusal) throw refusal;
  }

  async close(): Promise<void> {
    this.#pool.close();
    this.#connection.adapter.client.off('ready', this.#replayNow);
    await this.#replayBacklog().catch((cause: unknown) => {
      const message = `closed with ${this.backlog.size} invalidations undelivered`;
      this.report(new UnavailableError(`${message}: ${describe(cause)}`, { cause }));
    });
    this.#connection.detach();
  }

  readonly #onLateReply = (command: Command, reply: unknown) => {
    const token = command[0] === 'LEASE.GET' && (reply as Lookup)[2];
    if (token) void this.release(command[1] as Payload, token);
    // It may have replaced a newer value, so its invalidation does not wait for the next call.
    if (command[0] === 'SET') this.#replayNow();
  };

  // Other processes read what is out of date until then, and this one may make no more calls.
  readonly #replayNow = () => void this.#replayBacklog().catch(this.report);

  /** Resolves once the backlog is empty. All callers share one replay. */
  async #replayBacklog(): Promise<void> {
    while (this.backlog.size > 0) {
      this.#replay ??= this.#deliver(this.backlog.oldest(PIPELINE_LENGTH), (done, refusal) => {
        this.backlog.remove(done);
        if (refusal) this.report(refusal);
      }).finally(() => (this.#replay = undefined));
      await this.#replay;
    }
  }

  /** Calls `settle` for each that is acknowledged or refused for good. Rejects if any is not. */
  async #deliver(
    part: readonly Invalidation[],
    settle: (invalidation: Invalidation, refusal?: RejectedError) => void,
  ): Promise<void> {
    const outcomes = await Promise.allSettled(
      part.map(async (invalidation) => {
        try {
          await this.#connection.send(commands.invalidate(invalidation));
          settle(invalidation);
        } catch (error) {
          if (!(error instanceof RejectedError && error.permanent)) throw error;
          settle(invalidation, error);
        }
      }),
    );
    for (const outcome of outcomes) if (outcome.status === 'rejected') throw outcome.reason;
  }
}

export function byServer<T extends { server: Server }>(items: readonly T[]): Map<Server, T[]> {
  const parts = new Map<Server, T[]>();
  for (const item of items) {
    const part = parts.get(item.server);
    if (part) part.push(item);
    else parts.set(item.server, [item]);
  }
  return parts;
}
