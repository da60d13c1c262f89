import type { EventEmitter } from 'node:events';
import type { Command } from '../commands.js';
import { type Address, addressOf, ignore, type Link, type OwnLink, prefixOf } from './link.js';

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

export class NodeRedisLink implements Link {
  readonly address: Address;
  readonly keyPrefix: string;

  constructor(readonly events: NodeRedis) {
    this.address = addressOf(events.options?.socket ?? {}, events.options?.database);
    this.keyPrefix = prefixOf(events._keyPrefix);
  }

  get ready(): boolean {
    return this.events.isReady;
  }

  get connecting(): boolean {
    return !this.ready && this.events.isOpen && !this.events.options?.disableOfflineQueue;
  }

  send(command: Command, binary: boolean): Promise<unknown> {
    return this.events.sendCommand(command, binary ? AS_BYTES : AS_TEXT);
  }

  open(): OwnLink {
    const closer = new AbortController();
    const client = this.events.duplicate({
      socket: {
        ...this.events.options?.socket,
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
    client.on('error', ignore);
    client.connect().catch(ignore);
    return new OwnNodeRedisLink(client, closer);
  }
}

class OwnNodeRedisLink extends NodeRedisLink implements OwnLink {
  constructor(
    client: NodeRedis,
    private readonly closer: AbortController,
  ) {
    super(client);
  }

  get closed(): boolean {
    return !this.events.isOpen;
  }

  hold(held: boolean): void {
    if (held) this.events.ref();
    else this.events.unref();
  }

  destroy(): void {
    try {
      this.events.destroy();
    } catch {
      // Version 5 throws if the connection has closed already.
    }
    // That spares a socket which is still connecting.
    this.closer.abort();
  }
}
