import type { EventEmitter } from 'node:events';
import type { Socket } from 'node:net';
import type { Command } from '../commands.js';
import { type Address, addressOf, ignore, type Link, type OwnLink, prefixOf } from './link.js';

/** The part of ioredis that is used. */
export interface IoRedis extends EventEmitter {
  readonly options: {
    host?: string;
    port?: number;
    path?: string | null;
    db?: number;
    keyPrefix?: string | Buffer;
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
  // Not `callBuffer`, which in version 5 loses the name under `enableAutoPipelining`.
  readonly #senders = new Map<string, Senders>();

  constructor(readonly events: IoRedis) {
    this.address = addressOf(events.options, events.options.db);
    this.keyPrefix = prefixOf(events.options.keyPrefix);
  }

  get ready(): boolean {
    return this.events.status === 'ready';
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
    return (binary ? senders.buffer : senders.string).call(this.events, words);
  }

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
