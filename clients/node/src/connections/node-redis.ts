import type { EventEmitter } from 'node:events';
import type { Command } from '../commands.js';
import { type Address, addressOf } from './address.js';
import { ignore, type Adapter, type OwnedAdapter, prefixOf } from './adapter.js';

/** The part of node-redis that is used. */
export interface NodeRedis extends EventEmitter {
  readonly options?: {
    socket?: { host?: string; port?: number; path?: string };
    database?: number;
    disableOfflineQueue?: boolean;
  };
  /** Only in the versions that apply `options.keyPrefix`. */
  readonly _keyPrefix?: string | Buffer;
  readonly isOpen: boolean;
  readonly isReady: boolean;
  sendCommand(command: Command, options: object): Promise<unknown>;
  duplicate(overrides: object): NodeRedis;
  connect(): Promise<unknown>;
  destroy(): void;
  ref(): void;
  unref(): void;
}

// Either replaces any type mapping of the application's.
const BULK_STRING = '$'.charCodeAt(0);
const AS_BYTES = { typeMapping: { [BULK_STRING]: Buffer } };
const AS_TEXT = { typeMapping: undefined };

export class NodeRedisAdapter implements Adapter {
  readonly address: Address;
  readonly keyPrefix: string;

  constructor(readonly client: NodeRedis) {
    this.address = addressOf(client.options?.socket ?? {}, client.options?.database);
    this.keyPrefix = prefixOf(client._keyPrefix);
  }

  get ready(): boolean {
    return this.client.isReady;
  }

  get connecting(): boolean {
    return !this.ready && this.client.isOpen && !this.client.options?.disableOfflineQueue;
  }

  send(command: Command, binary: boolean): Promise<unknown> {
    return this.client.sendCommand(command, binary ? AS_BYTES : AS_TEXT);
  }

  open(): OwnedAdapter {
    const closer = new AbortController();
    const client = this.client.duplicate({
      socket: {
        ...this.client.options?.socket,
        reconnectStrategy: false,
        socketTimeout: undefined,
        signal: closer.signal,
      },
      disableOfflineQueue: false,
      commandOptions: undefined,
      clientSideCache: undefined,
      // A PING behind a parked request would end its wait.
      pingInterval: undefined,
    });
    client.on('error', ignore); // The failure also reaches whoever sends.
    client.connect().catch(ignore);
    return new OwnedNodeRedisAdapter(client, closer);
  }
}

class OwnedNodeRedisAdapter extends NodeRedisAdapter implements OwnedAdapter {
  constructor(
    client: NodeRedis,
    private readonly closer: AbortController,
  ) {
    super(client);
  }

  get closed(): boolean {
    return !this.client.isOpen;
  }

  keepProcessAlive(alive: boolean): void {
    if (alive) this.client.ref();
    else this.client.unref();
  }

  destroy(): void {
    try {
      this.client.destroy();
    } catch {
      // Version 5 throws if the connection has closed already.
    }
    // That spares a socket which is still connecting.
    this.closer.abort();
  }
}
