import type { EventEmitter } from 'node:events';
import type { Socket } from 'node:net';
import type { Command } from '../commands.js';
import { type Address, addressOf } from './address.js';
import { ignore, type Adapter, type OwnedAdapter, prefixOf } from './adapter.js';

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
  sendCommand(request: Request): Promise<unknown>;
  duplicate(overrides: object): IoRedis;
  disconnect(): void;
}

interface Request {
  setTimeout: () => void;
}

type Sender = (this: object, words: unknown[]) => Promise<unknown>;
interface Senders {
  readonly string: Sender;
  readonly buffer: Sender;
}

export class IoRedisAdapter implements Adapter {
  readonly address: Address;
  readonly keyPrefix: string;
  readonly timeoutMs: number | undefined;
  // Not `callBuffer`, which in version 5 loses the name under `enableAutoPipelining`.
  readonly #senders = new Map<string, Senders>();
  /**
   * Stands for the client when a request is built. Our names already have the `keyPrefix`, and
   * `commandTimeout` would hide a late reply, whose lease or write must be undone.
   */
  readonly #plainClient = {
    options: {},
    sendCommand: (request: Request) => {
      if (this.client.options.commandTimeout !== undefined) request.setTimeout = ignore;
      return this.client.sendCommand(request);
    },
  };

  constructor(readonly client: IoRedis) {
    this.address = addressOf(client.options, client.options.db);
    this.keyPrefix = prefixOf(client.options.keyPrefix);
    this.timeoutMs = client.options.commandTimeout || undefined;
  }

  get ready(): boolean {
    return this.client.status === 'ready';
  }

  get connecting(): boolean {
    const { status, options } = this.client;
    if (status === 'ready' || status === 'wait' || status === 'end') return false;
    // With no listener ioredis prints its errors, and only a queued request hears of them.
    return options.enableOfflineQueue === true && this.client.listenerCount('error') > 0;
  }

  send(command: Command, binary: boolean, pipelined: boolean): Promise<unknown> {
    const { stream } = this.client;
    // Otherwise each request is a system call.
    if (pipelined && stream?.writableCorked === 0) {
      stream.cork();
      process.nextTick(() => stream.uncork());
    }
    const name = command[0];
    let senders = this.#senders.get(name);
    if (!senders) {
      senders = this.client.createBuiltinCommand(name.toLowerCase());
      this.#senders.set(name, senders);
    }
    return (binary ? senders.buffer : senders.string).call(this.#plainClient, command.slice(1));
  }

  open(): OwnedAdapter {
    const client = this.client.duplicate({
      lazyConnect: false,
      enableOfflineQueue: true,
      enableReadyCheck: false,
      retryStrategy: () => null,
      reconnectOnError: null,
      commandTimeout: undefined,
      socketTimeout: undefined,
      disconnectTimeout: 0,
    });
    client.on('error', ignore); // The failure also reaches whoever sends.
    return new OwnedIoRedisAdapter(client);
  }
}

class OwnedIoRedisAdapter extends IoRedisAdapter implements OwnedAdapter {
  get closed(): boolean {
    return this.client.status === 'end';
  }

  keepProcessAlive(alive: boolean): void {
    if (alive) this.client.stream?.ref();
    else this.client.stream?.unref();
  }

  destroy(): void {
    this.client.disconnect();
  }
}
