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
  sendCommand(command: object): Promise<unknown>;
  duplicate(overrides: object): IoRedis;
  disconnect(): void;
}

type CommandClass = new (name: string, words: unknown[], options: object) => object;

const AS_BYTES = { replyEncoding: null };
const AS_TEXT = { replyEncoding: 'utf8' };

export class IoRedisLink implements Link {
  readonly address: Address;
  readonly keyPrefix: string;
  // `call` would prefix the keys of the commands that ioredis knows, and of no others.
  readonly #Command: CommandClass;

  constructor(readonly events: IoRedis) {
    this.address = addressOf(events.options, events.options.db);
    this.keyPrefix = prefixOf(events.options.keyPrefix);
    this.#Command = (events.constructor as unknown as { Command: CommandClass }).Command;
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
    return this.events.sendCommand(
      new this.#Command(command[0], command.slice(1), binary ? AS_BYTES : AS_TEXT),
    );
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
