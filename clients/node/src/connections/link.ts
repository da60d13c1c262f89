import type { EventEmitter } from 'node:events';
import type { Command } from '../commands.js';

/**
 * What node-redis's `createClient` or ioredis's `new Redis` returns. It is described by shape, so
 * that the types of neither package need be installed.
 */
export interface RedisClient {
  readonly options: unknown;
  sendCommand(...words: never[]): unknown;
  duplicate(...options: never[]): unknown;
}

export interface Address {
  /** For people. It holds no login. */
  readonly name: string;
  /** As the C++ library spells it, to place keys. */
  readonly ringName: string;
}

/** One connection, of either client. */
export interface Link {
  readonly address: Address;
  /** Not applied by `send`. */
  readonly keyPrefix: string;
  /** Emits `ready` and `error`. */
  readonly events: EventEmitter;
  readonly ready: boolean;
  /** The client would queue a request, and will emit `ready` or say why it cannot. */
  readonly connecting: boolean;
  /** The application's own time-out for commands. */
  readonly timeoutMs?: number | undefined;
  /**
   * @param binary Whether strings in the reply are Buffers.
   * @param crowded Whether other requests are under way, so that writes are worth gathering.
   */
  send(command: Command, binary: boolean, crowded: boolean): Promise<unknown>;
  /** Starts another connection with the same settings, but no time-outs and no reconnecting. */
  open(): OwnLink;
}

/** A connection that is ours to close. It queues requests until it is ready. */
export interface OwnLink extends Link {
  readonly closed: boolean;
  /** Whether it keeps the process alive. */
  hold(held: boolean): void;
  destroy(): void;
}

interface Place {
  readonly host?: string | undefined;
  readonly port?: number | string | undefined;
  readonly path?: string | null | undefined;
}

const MEMCACHED_PORT = 11211;

export function addressOf({ host = 'localhost', port = 6379, path }: Place, database = 0): Address {
  const suffix = database ? `/${database}` : '';
  if (path) return { name: path + suffix, ringName: `${path}:0${suffix}` };
  return {
    name: `${host.includes(':') ? `[${host}]` : host}:${port}${suffix}`,
    ringName: (Number(port) === MEMCACHED_PORT ? host : `${host}:${port}`) + suffix,
  };
}

export function prefixOf(keyPrefix: string | Buffer | null | undefined): string {
  const text = keyPrefix?.toString() ?? '';
  if (Buffer.isBuffer(keyPrefix) && !keyPrefix.equals(Buffer.from(text))) {
    throw new TypeError("the client's keyPrefix must be UTF-8 text");
  }
  return text;
}

export function ignore(): void {
  // The failure also reaches whoever sends on the connection.
}
