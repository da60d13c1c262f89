import { errorMonitor } from 'node:events';
import type { Command } from '../commands.js';
import { describe, LeaseholdError, LoginError, translate, UnavailableError } from '../errors.js';
import type { Adapter } from './adapter.js';

const TICKS_PER_TIMEOUT = 10;

interface Request {
  readonly command: Command;
  readonly binary: boolean;
  readonly resolve: (reply: unknown) => void;
  readonly reject: (error: LeaseholdError) => void;
  /** Its place in Connection.#waiting, while it is there. */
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
export class Connection<Client extends Adapter = Adapter> {
  /** Why the server last failed to answer, if it has not answered since. */
  failure: LeaseholdError | undefined;
  failedAt = 0;

  /** In no order. A Set would rehash itself every few hits. */
  readonly #waiting: Request[] = [];
  /** Those of #waiting that have not been given to the client. */
  #unsent: Request[] = [];
  /** Given to the client, and given up on. */
  readonly #timedOut = new Set<Request>();
  /** Why the client is not connected. */
  #connectError: LeaseholdError | undefined;
  #timer: NodeJS.Timeout | undefined;
  #silentTicks = 0;

  /** @param onLate Given each reply whose request had timed out. */
  constructor(
    readonly adapter: Client,
    private readonly timeoutMs: number,
    private readonly onLate?: (command: Command, reply: unknown) => void,
  ) {
    adapter.client.on('ready', this.#onReady).on(errorMonitor, this.#onError);
  }

  /** Whether a request would have to wait before it is even sent. */
  get blocked(): boolean {
    return this.#timedOut.size > 0 || this.adapter.connecting;
  }

  /** @param parkMs How long the server may rightly be silent, if this is the only request. */
  send(command: Command, binary = false, parkMs = 0): Promise<unknown> {
    if (this.#connectError instanceof LoginError) return Promise.reject(this.#connectError);
    return new Promise((resolve, reject) => {
      const request = { command, binary, resolve, reject, index: this.#waiting.length };
      if (this.#waiting.length === 0) this.#silentTicks = -Math.ceil(parkMs / this.#tickMs);
      this.#timer ??= setInterval(this.#tick, this.#tickMs).unref();
      this.#waiting.push(request);
      if (this.blocked || this.#unsent.length > 0) {
        this.#unsent.push(request);
        // A client that gives up connecting leaves nothing else to keep the process alive.
        this.#timer.ref();
      } else {
        this.#dispatch(request);
      }
    });
  }

  fail(error: LeaseholdError): void {
    this.failure = this.#connectError instanceof LoginError ? this.#connectError : error;
    this.failedAt = performance.now();
  }

  /** Stops listening to the client. */
  detach(): void {
    this.adapter.client.off('ready', this.#onReady).off(errorMonitor, this.#onError);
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
        this.#settleTimedOut(request);
        this.onLate?.(request.command, reply);
      }
    };
    const failed = (cause: unknown) => {
      const error = translate(cause, this.adapter.address.name);
      if (error instanceof UnavailableError) {
        this.fail(error);
      } else if (this.adapter.ready) {
        this.failure = undefined;
        this.#silentTicks = 0;
      }
      const settle = () => {
        if (this.#remove(request)) request.reject(error);
        else this.#settleTimedOut(request);
      };
      // A request behind a refused login hears only NOAUTH. The client is about to tell why.
      if (error instanceof LoginError && !this.adapter.ready) setImmediate(settle);
      else settle();
    };
    try {
      this.adapter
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

  #settleTimedOut(request: Request): void {
    if (this.#timedOut.delete(request)) this.#sendUnsent();
  }

  #sendUnsent(): void {
    if (this.blocked) return;
    this.#timer?.unref();
    for (const request of this.#unsent.splice(0)) this.#dispatch(request);
  }

  #giveUp(error: LeaseholdError): void {
    this.fail(error);
    const unsent = new Set(this.#unsent);
    for (const request of this.#waiting.splice(0)) {
      if (!unsent.has(request)) this.#timedOut.add(request);
      request.reject(error);
    }
    this.#unsent = [];
    this.#timer?.unref();
  }

  readonly #tick = () => {
    if (this.#waiting.length === 0) {
      clearInterval(this.#timer);
      this.#timer = undefined;
    } else if (++this.#silentTicks >= TICKS_PER_TIMEOUT) {
      const reason = this.#connectError
        ? ` (${describe(this.#connectError.cause ?? this.#connectError)})`
        : '';
      const message = `${this.adapter.address.name} gave no answer in ${this.timeoutMs} ms${reason}`;
      this.#giveUp(new TimeoutError(message));
    } else {
      this.#sendUnsent(); // The client may have stopped connecting, with no event to say so.
    }
  };

  readonly #onReady = () => {
    this.#connectError = this.failure = undefined;
    // ioredis can be told to drop what a lost connection left unanswered, and never settles those.
    this.#timedOut.clear();
    this.#sendUnsent();
  };

  // A client that is refused may go on reconnecting, and tell its queued requests nothing.
  readonly #onError = (cause: unknown) => {
    if (this.adapter.ready) return;
    const error = translate(cause, this.adapter.address.name);
    const unreachable = 'code' in Object(cause);
    if (unreachable || !(this.#connectError instanceof LoginError)) this.#connectError = error;
    if (error instanceof LoginError) this.#giveUp(error);
    else if (this.failure) this.fail(error);
  };
}

/** A time-out, as opposed to a lost connection. */
export class TimeoutError extends UnavailableError {}
