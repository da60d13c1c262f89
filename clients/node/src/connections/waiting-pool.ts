import type { Command, Lookup } from '../commands.js';
import { describe, LeaseholdError, type Report } from '../errors.js';
import type { OwnedAdapter } from './adapter.js';
import { Connection, TimeoutError } from './connection.js';

const MAX_CONNECTIONS = 32;
const PAUSE_AFTER_REFUSAL_MS = 1000;

type Pooled = Connection<OwnedAdapter>;

/**
 * The connections on which readers park, for one server.
 *
 * They are opened in the background, while the readers who found none poll. A healthy one stays
 * open, since the server would pass on a lease that was granted on it.
 */
export class WaitingPool {
  readonly #all = new Set<Pooled>();
  readonly #idle: Pooled[] = [];
  #parked = 0;
  #opening = 0;
  /** How many may be opened at once. It grows with each success, and a failure resets it. */
  #maxOpening = 1;
  #pausedUntil = 0;
  #closed = false;

  constructor(
    private readonly shared: Connection,
    private readonly timeoutMs: number,
    private readonly report: Report,
  ) {}

  /** Gives nothing if no connection is free, or if it breaks. Rejects if the server is silent. */
  async park(command: Command, binary: boolean, parkMs: number): Promise<Lookup | undefined> {
    const connection = this.#take();
    if (!connection) return undefined;
    connection.adapter.keepProcessAlive(true);
    this.#parked++;
    try {
      const reply = await connection.send([...command, 'WAIT', String(parkMs)], binary, parkMs);
      connection.adapter.keepProcessAlive(false);
      this.#idle.push(connection);
      return reply as Lookup;
    } catch (error) {
      this.#discard(connection);
      if (!(error instanceof TimeoutError)) return undefined;
      this.shared.fail(error);
      throw error;
    } finally {
      this.#parked--;
    }
  }

  close(): void {
    this.#closed = true;
    for (const connection of this.#all) this.#discard(connection);
  }

  #take(): Pooled | undefined {
    if (this.#closed) return undefined;
    for (let connection; (connection = this.#idle.pop());) {
      if (!connection.adapter.closed) return connection;
      this.#discard(connection);
    }
    const room = Math.min(this.#maxOpening, MAX_CONNECTIONS - this.#parked);
    if (this.#opening < room && performance.now() >= this.#pausedUntil) void this.#open();
    return undefined;
  }

  async #open(): Promise<void> {
    this.#opening++;
    let connection: Pooled | undefined;
    try {
      // The client's options do not show a database that the application chose with SELECT.
      const database = /\bdb=(\d+)/.exec(String(await this.shared.send(['CLIENT', 'INFO'])));
      if (!database?.[1]) throw new LeaseholdError('CLIENT INFO names no database');
      if (this.#closed) return;
      const adapter = this.shared.adapter.open();
      connection = new Connection(adapter, this.timeoutMs);
      this.#all.add(connection);
      await connection.send(['SELECT', database[1]]);
      adapter.keepProcessAlive(false);
      this.#idle.push(connection);
      this.#maxOpening++;
    } catch (cause) {
      if (connection) this.#discard(connection);
      this.#maxOpening = 1;
      this.#pausedUntil = performance.now() + PAUSE_AFTER_REFUSAL_MS;
      const message = `readers poll, for want of a connection to wait on: ${describe(cause)}`;
      if (!this.#closed) this.report(new LeaseholdError(message, { cause }));
    } finally {
      this.#opening--;
    }
  }

  #discard(connection: Pooled): void {
    if (this.#all.delete(connection)) connection.adapter.destroy();
  }
}
