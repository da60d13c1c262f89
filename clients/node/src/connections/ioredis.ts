import type { EventEmitter } from 'node:events';
import type { Socket } from 'node:net';
import type { Command } from '../commands.js';
import { describe } from '../errors.js';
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

export class IoRedisAdapter implements Adapter {
  readonly address: Address;
  readonly keyPrefix: string;
  readonly timeoutMs: number | undefined;
  // Not `callBuffer`, which in version 5 loses the name under `enableAutoPipelining`.
  readonly #senders = new Map<string, Senders>();
  #signOfLife: Promise<void> | undefined;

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
    const words = command.slice(1);
    if (this.keyPrefix && PREFIXED.has(name)) {
      words[0] = String(words[0]).slice(this.keyPrefix.length);
    }
    let senders = this.#senders.get(name);
    if (!senders) {
      senders = this.client.createBuiltinCommand(name.toLowerCase());
      this.#senders.set(name, senders);
    }
    const reply = (binary ? senders.buffer : senders.string).call(this.client, words);
    return this.timeoutMs ? reply.catch(this.#outlastTimeout) : reply;
  }

  // `commandTimeout` rejects a request and leaves it queued. It must count as unsettled until the
  // server stirs, or each retry would add to that queue.
  readonly #outlastTimeout = async (error: unknown): Promise<never> => {
    const { stream } = this.client;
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
    client.on('error', ignore);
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
