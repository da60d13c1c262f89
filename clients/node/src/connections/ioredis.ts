import type { EventEmitter } from 'node:events';
import type { Socket } from 'node:net';
import type { Command } from '../commands.js';
import { describe } from '../errors.js';
import { type Address, addressOf, ignore, type Link, type OwnLink, prefixOf } from './link.js';

/** The part of ioredis that is used. */
export interface IoRedis extends EventEmitter {
  readonly options: {
    host?: string;
    port?: number;
    path?: string | null;
    db?: number;
    keyPrefix?: string | Buffer;
    commandTimeout?: number;
    enableOfflineQueue?: boolean;
  };
  readonly status: string;
  readonly stream?: Socket;
  createBuiltinCommand(name: string): Senders;
  duplicate(overrides: object): IoRedis;
  disconnect(): void;
}

type Sender = (this: IoRedis, words: unknown[]) => Promise<unknown>;
interface Senders {
  readonly string: Sender;
  readonly buffer: Sender;
}

/** ioredis prefixes the keys of the commands that it knows, and of no others. */
const PREFIXED = new Set(['GET', 'SET', 'DEL']);

export class IoRedisLink implements Link {
  readonly address: Address;
  readonly keyPrefix: string;
  readonly timeoutMs: number | undefined;
  // Not `callBuffer`, which in version 5 loses the name under `enableAutoPipelining`.
  readonly #senders = new Map<string, Senders>();
  #signOfLife: Promise<void> | undefined;

  constructor(readonly events: IoRedis) {
    this.address = addressOf(events.options, events.options.db);
    this.keyPrefix = prefixOf(events.options.keyPrefix);
    this.timeoutMs = events.options.commandTimeout || undefined;
  }

  get ready(): boolean {
    return this.events.status === 'ready';
  }

  get connecting(): boolean {
    const { status, options } = this.events;
    if (status === 'ready' || status === 'wait' || status === 'end') return false;
    // With no listener ioredis prints its errors, and only a queued request hears of them.
    return options.enableOfflineQueue === true && this.events.listenerCount('error') > 0;
  }

  send(command: Command, binary: boolean, crowded: boolean): Promise<unknown> {
    const { stream } = this.events;
    // Otherwise each request is a system call.
    if (crowded && stream?.writableCorked === 0) {
      stream.cork();
      process.nextTick(() => stream.uncork());
    }
    const name = command[0];
    const words = command.slice(1);
    if (this.keyPrefix && PREFIXED.has(name)) {
      words[0] = String(words[0]).slice(this.keyPrefix.length);
    }
    let senders = this.#senders.get(name);
    if (!senders) {
      senders = this.events.createBuiltinCommand(name.toLowerCase());
      this.#senders.set(name, senders);
    }
    const reply = (binary ? senders.buffer : senders.string).call(this.events, words);
    return this.timeoutMs ? reply.catch(this.#outlastTimeout) : reply;
  }

  // `commandTimeout` rejects a request and leaves it queued. It must count as unsettled until the
  // server stirs, or each retry would add to that queue.
  readonly #outlastTimeout = async (error: unknown): Promise<never> => {
    const { stream } = this.events;
    if (describe(error).startsWith('Command timed out') && stream && !stream.destroyed) {
      await (this.#signOfLife ??= new Promise((resolve) => {
        const stir = () => {
          stream.off('data', stir).off('close', stir);
          this.#signOfLife = undefined;
          resolve();
        };
        stream.on('data', stir).on('close', stir);
      }));
    }
    throw error;
  };

  open(): OwnLink {
    const client = this.events.duplicate({
      lazyConnect: false,
      enableOfflineQueue: true,
      enableReadyCheck: false,
      retryStrategy: () => null,
      reconnectOnError: null,
      commandTimeout: undefined,
      socketTimeout: undefined,
      disconnectTimeout: 0,
    });
    client.on('error', ignore);
    return new OwnIoRedisLink(client);
  }
}

class OwnIoRedisLink extends IoRedisLink implements OwnLink {
  get closed(): boolean {
    return this.events.status === 'end';
  }

  hold(held: boolean): void {
    if (held) this.events.stream?.ref();
    else this.events.stream?.unref();
  }

  destroy(): void {
    this.events.disconnect();
  }
}
