// tests/e2e/test_node_client.py starts the servers, and sets NODE_PATH to find the Redis clients.
import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import { subscribe } from 'node:diagnostics_channel';
import { setMaxListeners } from 'node:events';
import { createRequire } from 'node:module';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import v8 from 'node:v8';
import { Leasehold } from '../dist/index.js';
import { TcpProxy } from './tcp-proxy.mjs';

const require = createRequire(import.meta.url);
export const redis = require('redis');
export const IoRedis = require('ioredis');

function variable(name) {
  assert.ok(process.env[name], `${name} must be set`);
  return process.env[name];
}

/** Its leases outlast any test, and its values are limited to 64 KiB. */
export const SERVER = variable('LEASEHOLD_URL');
/** It wants a login. */
export const LOCKED_SERVER = variable('LEASEHOLD_LOCKED_URL');

export const BYTES = { binary: true, serialize: v8.serialize, deserialize: v8.deserialize };

const RECONNECT_MS = 25;

export const ignore = () => {};
export const unexpected = ({ key }) => assert.fail(`${key} was loaded`);

export const times = (count, make) => Array.from({ length: count }, (_, index) => make(index));

export async function eventually(condition) {
  const deadline = Date.now() + 20_000;
  while (!(await condition())) {
    assert.ok(Date.now() < deadline, `never true: ${condition}`);
    await sleep(5);
  }
}

export function deferred() {
  const parts = {};
  parts.promise = new Promise((resolve, reject) => Object.assign(parts, { resolve, reject }));
  return parts;
}

const origins = new WeakMap();
subscribe('leasehold:fetch', ({ options, origin }) => options && origins.set(options, origin));

/** The value and the origin. */
export async function read(cache, key, loader, options = {}) {
  const own = { ...options };
  return [await cache.fetch(key, loader, own), origins.get(own)];
}

/** A fetch whose loader has begun, and ends when the test says so. */
export async function holding(cache, key, options) {
  const [begun, row] = [deferred(), deferred()];
  const loader = (load) => (begun.resolve(load), row.promise);
  const answer = read(cache, key, loader, options);
  const load = await Promise.race([begun.promise, answer.then(() => assert.fail('no load'))]);
  return { load, answer, give: row.resolve, fail: row.reject };
}

/** What one test has opened. */
class Fixture {
  /** The errors that its caches reported. */
  reported = [];
  #cleanups = [];
  #namespace = randomUUID();

  constructor(flavour) {
    this.flavour = flavour;
    this.admin = new IoRedis(SERVER);
    this.#cleanups.push(() => this.admin.disconnect());
  }

  key(name = 'k') {
    return `${this.#namespace}:${name}`;
  }

  /** It has begun to connect. `options` are given to either client. */
  client(url = SERVER, options = {}) {
    if (this.flavour === 'ioredis') {
      const client = new IoRedis(url, { retryStrategy: () => RECONNECT_MS, ...options });
      this.#cleanups.push(() => client.disconnect());
      return client.on('error', ignore);
    }
    // In version 5, destroy() spares a socket that is still connecting.
    const closer = new AbortController();
    const socket = { reconnectStrategy: RECONNECT_MS, signal: closer.signal };
    const client = redis.createClient({ url, socket, ...options });
    setMaxListeners(Infinity, closer.signal);
    client.on('error', ignore).connect().catch(ignore);
    this.#cleanups.push(() => {
      if (client.isOpen) client.destroy();
      closer.abort();
    });
    return client;
  }

  /** Its time-outs are long, so that a busy machine causes no fallback. */
  cache(options = {}, clients = this.client()) {
    const onError = (error) => this.reported.push(error);
    const cache = new Leasehold(clients, {
      waitMs: 20_000,
      timeoutMs: 10_000,
      onError,
      ...options,
    });
    this.#cleanups.push(() => cache.close());
    return cache;
  }

  /** A cache whose client is connected through a proxy. */
  async proxied(options, clientOptions) {
    const proxy = await new TcpProxy().listen(SERVER);
    this.#cleanups.push(() => proxy.close());
    const client = this.client(proxy.url, clientOptions);
    await eventually(() => client.isReady || client.status === 'ready');
    return { proxy, client, cache: this.cache(options, client) };
  }

  async parkedReaders() {
    return Number(/blocked_clients:(\d+)/.exec(await this.admin.info('clients'))[1]);
  }

  parked(count) {
    return eventually(async () => (await this.parkedReaders()) === count);
  }

  async end() {
    for (const cleanup of this.#cleanups.reverse()) await cleanup();
  }
}

/** Runs a test with each Redis client. */
export function scenario(name, body, flavours = ['node-redis', 'ioredis']) {
  for (const flavour of flavours) {
    test(`${name} (${flavour})`, { timeout: 30_000 }, async () => {
      const t = new Fixture(flavour);
      try {
        await body(t);
      } finally {
        await t.end();
      }
    });
  }
}

/** Runs a test with one Redis client, for logic that is the same whichever carries the requests. */
export const scenarioOnce = (name, body) => scenario(name, body, ['ioredis']);
