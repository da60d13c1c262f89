import { errorMonitor } from 'node:events';
import type { Command } from '../commands.js';
import { describe, LeaseholdError, LoginError, translate, UnavailableError } from '../errors.js';
import type { Link } from './link.js';

const TICKS_PER_TIMEOUT = 10;

interface Request {
  readonly command: Command;
  readonly binary: boolean;
  readonly resolve: (reply: unknown) => void;
  readonly reject: (error: LeaseholdError) => void;
  /** Its place in Line.#waiting, while it is there. */
  index: number;
}

/**
 * A connection with a time-out, which fails only with our own errors.
 *
 * One timer serves all requests, and they fail together when the server has been silent for too
 * long. Silence is counted in ticks of that timer and not by the clock: the event loop reads its
 * sockets between any two ticks, so being blocked costs one tick however long it lasts.
 *
 * The client cannot take a request back, and would send it however much later. So it is given none
 * while it is connecting, or while some that timed out are unsettled. That also keeps its queues
 * from growing.
 */
export class Line {
  /** Why the server last failed to answer, if it has not answered since. */
  failure: LeaseholdError | undefined;
  failedAt = 0;

  /** In no order. A Set would rehash itself every few hits. */
  readonly #waiting: Request[] = [];
  /** Those of #waiting that have not been given to the client. */
  #held: Request[] = [];
  /** Given to the client, and given up on. */
  readonly #overdue = new Set<Request>();
  /** Why the client is not connected. */
  #obstacle: LeaseholdError | undefined;
  #timer: NodeJS.Timeout | undefined;
  #silentTicks = 0;

  /** @param onLate Given each reply whose request had timed out. */
  constructor(
    private readonly link: Link,
    private readonly timeoutMs: number,
    private readonly onLate?: (command: Command, reply: unknown) => void,
  ) {
    link.events.on('ready', this.#onReady).on(errorMonitor, this.#onError);
  }

  /** Whether a request would have to wait before it is even sent. */
  get stuck(): boolean {
    return this.#overdue.size > 0 || this.link.connecting;
  }

  /** @param parkMs How long the server may rightly be silent, on a line with no other request. */
  send(command: Command, binary = false, parkMs = 0): Promise<unknown> {
    if (this.#obstacle instanceof LoginError) return Promise.reject(this.#obstacle);
    return new Promise((resolve, reject) => {
      const request = { command, binary, resolve, reject, index: this.#waiting.length };
      if (this.#waiting.length === 0) this.#silentTicks = -Math.ceil(parkMs / this.#tickMs);
      this.#timer ??= setInterval(this.#tick, this.#tickMs).unref();
      this.#waiting.push(request);
      if (this.stuck || this.#held.length > 0) this.#held.push(request);
      else this.#dispatch(request);
    });
  }

  fail(error: LeaseholdError): void {
    this.failure = this.#obstacle instanceof LoginError ? this.#obstacle : error;
    this.failedAt = performance.now();
  }

  /** Stops listening to the client. */
  detach(): void {
    this.link.events.off('ready', this.#onReady).off(errorMonitor, this.#onError);
  }

  get #tickMs(): number {
    return Math.ceil(this.timeoutMs / TICKS_PER_TIMEOUT);
  }

  #dispatch(request: Request): void {
    const answered = (reply: unknown) => {
      this.failure = undefined;
      this.#silentTicks = 0;
      if (this.#remove(request)) {
        request.resolve(reply);
      } else {
        this.#settleOverdue(request);
        this.onLate?.(request.command, reply);
      }
    };
    const failed = (cause: unknown) => {
      const error = translate(cause, this.link.address.name);
      if (error instanceof UnavailableError) {
        this.fail(error);
      } else if (this.link.ready) {
        this.failure = undefined;
        this.#silentTicks = 0;
      }
      const settle = () => {
        if (this.#remove(request)) request.reject(error);
        else this.#settleOverdue(request);
      };
      // A request behind a refused login hears only NOAUTH. The client is about to tell why.
      if (error instanceof LoginError && !this.link.ready) setImmediate(settle);
      else settle();
    };
    try {
      this.link
        .send(request.command, request.binary, this.#waiting.length > 1)
        .then(answered, failed);
    } catch (cause) {
      failed(cause);
    }
  }

  /** Whether its caller was still waiting. */
  #remove(request: Request): boolean {
    if (this.#waiting[request.index] !== request) return false;
    const last = this.#waiting.pop() as Request;
    if (last !== request) this.#waiting[(last.index = request.index)] = last;
    return true;
  }

  #settleOverdue(request: Request): void {
    if (this.#overdue.delete(request)) this.#sendHeld();
  }

  #sendHeld(): void {
    if (this.stuck) return;
    for (const request of this.#held.splice(0)) this.#dispatch(request);
  }

  #giveUp(error: LeaseholdError): void {
    this.fail(error);
    const held = new Set(this.#held);
    for (const request of this.#waiting.splice(0)) {
      if (!held.has(request)) this.#overdue.add(request);
      request.reject(error);
    }
    this.#held = [];
  }

  readonly #tick = () => {
    if (this.#waiting.length === 0) {
      clearInterval(this.#timer);
      this.#timer = undefined;
    } else if (++this.#silentTicks >= TICKS_PER_TIMEOUT) {
      const reason = this.#obstacle ? ` (${describe(this.#obstacle.cause ?? this.#obstacle)})` : '';
      const message = `${this.link.address.name} gave no answer in ${this.timeoutMs} ms${reason}`;
      this.#giveUp(new SilenceError(message));
    } else {
      this.#sendHeld(); // The client may have stopped connecting, with no event to say so.
    }
  };

  readonly #onReady = () => {
    this.#obstacle = this.failure = undefined;
    // ioredis can be told to drop what a lost connection left unanswered, and never settles those.
    this.#overdue.clear();
    this.#sendHeld();
  };

  // A client that is refused may go on reconnecting, and tell its queued requests nothing.
  readonly #onError = (cause: unknown) => {
    if (this.link.ready) return;
    const error = translate(cause, this.link.address.name);
    const unreachable = 'code' in Object(cause);
    if (unreachable || !(this.#obstacle instanceof LoginError)) this.#obstacle = error;
    if (error instanceof LoginError) this.#giveUp(error);
    else if (this.failure) this.fail(error);
  };
}

/** A time-out, as opposed to a lost connection. */
export class SilenceError extends UnavailableError {}
