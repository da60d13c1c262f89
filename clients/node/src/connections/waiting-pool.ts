import type { Command, Lookup } from '../commands.js';
import { describe, LeaseholdError, type Report } from '../errors.js';
import { Line, SilenceError } from './line.js';
import type { Link, OwnLink } from './link.js';

const MAX_CONNECTIONS = 32;
const PAUSE_AFTER_REFUSAL_MS = 1000;

interface Connection {
  readonly link: OwnLink;
  readonly line: Line;
}

/**
 * The connections on which readers park, for one server.
 *
 * They are opened in the background, while the readers who found none poll. A healthy one stays
 * open, since the server would pass on a lease that was granted on it.
 */
export class WaitingPool {
  readonly #all = new Set<Connection>();
  readonly #idle: Connection[] = [];
  #parked = 0;
  #opening = 0;
  /** How many may be opened at once. It grows with each success, and a failure resets it. */
  #window = 1;
  #pausedUntil = 0;
  #closed = false;

  constructor(
    private readonly sharedLink: Link,
    private readonly sharedLine: Line,
    private readonly timeoutMs: number,
    private readonly report: Report,
  ) {}

  /** Gives nothing if no connection is free, or if it breaks. Rejects if the server is silent. */
  async park(command: Command, binary: boolean, parkMs: number): Promise<Lookup | undefined> {
    const connection = this.#take();
    if (!connection) return undefined;
    connection.link.hold(true);
    this.#parked++;
    try {
      const reply = await connection.line.send(
        [...command, 'WAIT', String(parkMs)],
        binary,
        parkMs,
      );
      connection.link.hold(false);
      this.#idle.push(connection);
      return reply as Lookup;
    } catch (error) {
      this.#discard(connection);
      if (!(error instanceof SilenceError)) return undefined;
      this.sharedLine.fail(error);
      throw error;
    } finally {
      this.#parked--;
    }
  }

  close(): void {
    this.#closed = true;
    for (const connection of this.#all) this.#discard(connection);
  }

  #take(): Connection | undefined {
    if (this.#closed) return undefined;
    for (let connection; (connection = this.#idle.pop());) {
      if (!connection.link.closed) return connection;
      this.#discard(connection);
    }
    const room = Math.min(this.#window, MAX_CONNECTIONS - this.#parked);
    if (this.#opening < room && performance.now() >= this.#pausedUntil) void this.#open();
    return undefined;
  }

  async #open(): Promise<void> {
    this.#opening++;
    let connection: Connection | undefined;
    try {
      // The client's options do not show a database that the application chose with SELECT.
      const database = /\bdb=(\d+)/.exec(String(await this.sharedLine.send(['CLIENT', 'INFO'])));
      if (!database?.[1]) throw new LeaseholdError('CLIENT INFO names no database');
      if (this.#closed) return;
      const link = this.sharedLink.open();
      connection = { link, line: new Line(link, this.timeoutMs) };
      this.#all.add(connection);
      await connection.line.send(['SELECT', database[1]]);
      link.hold(false);
      this.#idle.push(connection);
      this.#window++;
    } catch (cause) {
      if (connection) this.#discard(connection);
      this.#window = 1;
      this.#pausedUntil = performance.now() + PAUSE_AFTER_REFUSAL_MS;
      const message = `readers poll, for want of a connection to wait on: ${describe(cause)}`;
      if (!this.#closed) this.report(new LeaseholdError(message, { cause }));
    } finally {
      this.#opening--;
    }
  }

  #discard(connection: Connection): void {
    if (this.#all.delete(connection)) connection.link.destroy();
  }
}
