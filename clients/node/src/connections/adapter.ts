import type { EventEmitter } from 'node:events';
import type { Command } from '../commands.js';
import type { Address } from './address.js';

/**
 * What node-redis's `createClient` or ioredis's `new Redis` returns. It is described by shape, so
 * that the types of neither package need be installed.
 */
export interface RedisClient {
  readonly options: unknown;
  sendCommand(...words: never[]): unknown;
  duplicate(...options: never[]): unknown;
}

/** A client of either package, behind one interface. */
export interface Adapter {
  readonly address: Address;
  /** Not applied by `send`. */
  readonly keyPrefix: string;
  /** Emits `ready` and `error`. */
  readonly client: EventEmitter;
  readonly ready: boolean;
  /** The client would queue a request, and will emit `ready` or say why it cannot. */
  readonly connecting: boolean;
  /** The application's own time-out for commands. */
  readonly timeoutMs?: number | undefined;
  /**
   * @param binary Whether strings in the reply are Buffers.
   * @param pipelined Whether other requests are under way, so that writes are worth gathering.
   */
  send(command: Command, binary: boolean, pipelined: boolean): Promise<unknown>;
  /** Starts another connection with the same settings, but no time-outs and no reconnecting. */
  open(): OwnedAdapter;
}

/** A client that is ours to close. It queues requests until it is ready. */
export interface OwnedAdapter extends Adapter {
  readonly closed: boolean;
  /** Whether it keeps the process alive. */
  keepProcessAlive(alive: boolean): void;
  destroy(): void;
}

export function prefixOf(keyPrefix: string | Buffer | null | undefined): string {
  const text = keyPrefix?.toString() ?? '';
  if (Buffer.isBuffer(keyPrefix) && !keyPrefix.equals(Buffer.from(text))) {
    throw new TypeError("the client's keyPrefix must be UTF-8 text");
  }
  return text;
}

export const ignore = (): void => undefined;
