import { deepEqual as same, match, rejects, throws } from 'node:assert/strict';
import { subscribe, unsubscribe } from 'node:diagnostics_channel';
import { once } from 'node:events';
import { test } from 'node:test';
import v8 from 'node:v8';
import { Leasehold, RejectedError, versioned } from '../dist/index.js';
import {
  BYTES,
  holding,
  IoRedis,
  read,
  redis,
  scenario,
  scenarioOnce,
  SERVER,
  times,
  unexpected,
} from './support.mjs';

scenarioOnce('values are stored as plain JSON, null included', async (t) => {
  const cache = t.cache();
  for (const [index, value] of [{ name: 'José', tags: [1] }, null, '', 0, false].entries()) {
    const key = t.key(index);
    same(await read(cache, key, () => value), [value, 'loaded']);
    same(await t.admin.get(key), JSON.stringify(value));
    same(await read(cache, key, unexpected), [value, 'hit']);
    same(await cache.get(key), value);
  }
});

scenarioOnce('undefined is returned, and neither cached nor left leased', async (t) => {
  const [cache, key] = [t.cache(), t.key()];
  same(await read(cache, key, () => undefined), [undefined, 'loaded']);
  same(await cache.get(key), undefined);
  same(await read(cache, key, () => 1), [1, 'loaded']);
  await rejects(cache.set(key, undefined), /use null/);
});

scenarioOnce('an early refresh that finds undefined removes the value', async (t) => {
  const [cache, key] = [t.cache(), t.key()];
  await cache.set(key, 'a row that is gone');
  same(await read(cache, key, () => undefined, { refreshWithinMs: 1e9 }), [undefined, 'loaded']);
  same(await cache.get(key), undefined);
});

scenarioOnce('the TTL is in milliseconds, and may be infinite or nothing', async (t) => {
  const cache = t.cache();
  const writers = [
    (key, how) => cache.fetch(key, () => 1, how),
    (key, how) => cache.set(key, 1, how),
  ];
  for (const write of writers) {
    const seconds = async (ttlMs) => {
      await cache.invalidate(t.key());
      await write(t.key(), { ttlMs });
      return t.admin.ttl(t.key());
    };
    same(Math.ceil((await seconds(undefined)) / 30), 10);
    same(Math.ceil((await seconds(59_999.5)) / 30), 2);
    same([await seconds(Infinity), await seconds(0), await seconds(-5)], [-1, -2, -2]);
  }
});

scenario('bytes survive either protocol, and whatever the client maps or gathers', async (t) => {
  const variants =
    t.flavour === 'ioredis'
      ? [{ protocol: 2 }, { protocol: 3 }, { enableAutoPipelining: true }, { lazyConnect: true }]
      : [{ RESP: 2 }, { RESP: 3 }, { commandOptions: { typeMapping: { 36: Buffer } } }];
  const value = new Map([[1n, Buffer.from([0xff, 0, 0xfe])]]);
  for (const [index, variant] of variants.entries()) {
    const [cache, key] = [t.cache({}, t.client(SERVER, variant)), t.key(index)];
    await cache.invalidate(key, { version: 3 });
    const holder = await holding(cache, key, { serializer: BYTES });
    const waiter = read(cache, key, unexpected, { serializer: BYTES });
    await t.parked(1);
    same(holder.load.floor, 3n);
    holder.give(versioned(value, '3'));
    same(await waiter, [value, 'waited']);
    same(await cache.get(key, { serializer: BYTES }), value);
    await cache.set(key, 'é');
    same(await read(cache, key, unexpected), ['é', 'hit']);
  }
  same(t.reported, []);
});

scenario('keys are where the client itself puts them under its keyPrefix', async (t) => {
  const client = t.client(SERVER, { keyPrefix: t.key('app:') });
  const [cache, key] = [t.cache({}, client), t.key()];
  same(await cache.fetch(key, (load) => load.key), key);
  same([await client.get(key), await cache.get(key)], [`"${key}"`, key]);
  for (const remove of ['invalidate', 'invalidatePrefix']) {
    await cache.set(key, 2);
    same(await client.get(key), '2');
    await cache[remove](key);
    same(await client.get(key), null);
  }
});

scenarioOnce('a value that cannot be decoded is reported, and renewed by one caller', async (t) => {
  const [cache, key] = [t.cache(), t.key()];
  await t.admin.set(key, '{broken');
  same(await cache.get(key), undefined);
  const holder = await holding(cache, key);
  const other = read(cache, key, unexpected);
  same(await read(cache, key, () => 'own', { waitMs: 30 }), ['own', 'fallback']);
  holder.give('v');
  same(
    [await holder.answer, await other],
    [
      ['v', 'loaded'],
      ['v', 'waited'],
    ],
  );
  same(t.reported.length, 4);
  match(t.reported[0].message, /cannot be decoded/);
});

scenarioOnce('a lease to renew a value that has become usable is given back', async (t) => {
  const [cache, key] = [t.cache(), t.key()];
  await cache.set(key, 'v');
  let calls = 0;
  const serializer = { ...BYTES, deserialize: (bytes) => JSON.parse(calls++ ? bytes : '{') };
  same(await cache.fetch(key, unexpected, { serializer }), 'v');
  same(await read(cache, key, () => 'new', { refreshWithinMs: 1e9 }), ['new', 'loaded']);
});

scenarioOnce(
  'a value that cannot be serialised fails its caller and frees the lease',
  async (t) => {
    const [cache, key] = [t.cache(), t.key()];
    await rejects(
      cache.fetch(key, () => 1n),
      /BigInt/,
    );
    await rejects(
      cache.fetch(key, () => () => {}),
      /type function/,
    );
    same(await read(cache, key, () => 1), [1, 'loaded']);
  },
);

scenario('a key or value too large for the server costs a load and a report', async (t) => {
  const [cache, long] = [t.cache(), 'k'.repeat(5000)];
  const messages = [];
  const listener = (message) => messages.push(message);
  subscribe('leasehold:error', listener);
  same(await read(cache, long, () => 1), [1, 'fallback']);
  same((await cache.fetch(t.key(), () => 'v'.repeat(100_000))).length, 100_000);
  unsubscribe('leasehold:error', listener);
  same(
    t.reported.map((error) => error.name),
    ['RejectedError', 'RejectedError'],
  );
  same(
    messages,
    t.reported.map((error) => ({ cache, error })),
  );

  same(await read(cache, t.key(), () => 1), [1, 'loaded']);
  await rejects(cache.invalidateMany([long, t.key()]), RejectedError);
  same([cache.undelivered()[0].count, await cache.get(t.key())], [0, undefined]);
});

scenarioOnce('an onError that throws fails no call', async (t) => {
  const cache = t.cache({ onError: () => JSON.parse('{') });
  const warned = once(process, 'warning');
  same(await cache.fetch('k'.repeat(5000), () => 1), 1);
  match((await warned)[0].message, /onError threw/);
});

scenarioOnce('a batch loads each missing key once, and answers in order', async (t) => {
  const cache = t.cache();
  const [a, b, c] = ['a', 'b', 'c'].map((name) => t.key(name));
  await cache.set(b, 'B');
  await rejects(
    cache.fetchMany([a, b, c], () => [1]),
    /returned 1 values for 2 keys/,
  );
  const asked = [];
  const loader = (loads) => (asked.push(loads.map(({ key }) => key)), ['C', undefined]);
  same(await cache.fetchMany([c, b, a, c], loader), ['C', 'B', undefined, 'C']);
  same(asked, [[c, a]]);
  same(await cache.fetchMany([], unexpected), []);
  same(await read(cache, a, () => 'A'), ['A', 'loaded']);
});

scenarioOnce('a batch holds a thousand leases at most, and waits only at the end', async (t) => {
  const [cache, keys, sizes] = [t.cache(), times(1002, (index) => t.key(index)), []];
  const holder = await holding(cache, keys[0]);
  const loader = (loads) => {
    if (sizes.push(loads.length) === 2) holder.give(keys[0]);
    return loads.map(({ key }) => key);
  };
  same([await cache.fetchMany(keys, loader), sizes], [keys, [999, 2]]);
});

scenarioOnce('loads under an embargo are not cached', async (t) => {
  const [cache, key] = [t.cache(), t.key()];
  await cache.invalidate(key, { embargoMs: 60_000 });
  same([await cache.fetch(key, () => 1), await cache.fetch(key, () => 2)], [1, 2]);
});

scenarioOnce('a lease that outlives leaseLifetimeMs lets the next reader load', async (t) => {
  const [cache, key] = [t.cache(), t.key()];
  await holding(cache, key, { leaseLifetimeMs: 20 });
  same(await read(cache, key, () => 1), [1, 'loaded']);
});

scenario('a loader that reads its own key, however deep, falls back', async (t) => {
  const [cache, outer, inner] = [t.cache({ waitMs: 60_000 }), t.key(1), t.key(2)];
  const innermost = () => read(cache, outer, ({ fallback }) => fallback);
  same(await cache.fetch(outer, () => cache.fetch(inner, innermost)), [true, 'fallback']);
});

scenarioOnce('bad arguments are named', async (t) => {
  const [cache, client] = [t.cache(), t.client()];
  await rejects(cache.fetch('k', unexpected, { ttl: 60 }), /unknown option ttl: expected ttlMs/);
  await rejects(cache.fetch('k', unexpected, 60), /options must be an object/);
  await rejects(cache.fetch('k', unexpected, { waitMs: Infinity }), /waitMs must be/);
  await rejects(cache.fetch('k', unexpected, { ttlMs: NaN }), /ttlMs must be/);
  await rejects(cache.fetch('k', unexpected, { signal: {} }), /signal must be an AbortSignal/);
  await rejects(cache.fetch('k'), /loader must be a function/);
  await rejects(cache.fetch(7, unexpected), /key must be a string/);
  await rejects(cache.fetchMany('key', unexpected), /keys must be an array/);
  await rejects(cache.invalidatePrefix(''), /must not be empty/);
  for (const version of [2 ** 53, -1, 2n ** 64n, '', '0x10', 1.5, null]) {
    await rejects(cache.invalidate('k', { version }), /a version must be/);
  }
  throws(() => cache.recovered('elsewhere:1'), /no such server/);
  throws(() => new Leasehold(client, { timeoutMs: 0 }), /timeoutMs must be/);
  throws(() => new Leasehold(client, { serializer: v8 }), /serializer must be/);
  throws(() => new Leasehold([]), /at least one/);
  throws(() => new Leasehold([client, t.client()]), /same server/);
  await cache.close();
  await rejects(cache.fetch('k', unexpected), /closed/);
});

test('clients that cannot work are refused', () => {
  const node = { host: '127.0.0.1', port: Number(new URL(SERVER).port) };
  const lazy = { lazyConnect: true };
  for (const client of [
    redis.createCluster({ rootNodes: [{ url: SERVER }] }),
    redis.createSentinel({ name: 'main', sentinelRootNodes: [node] }),
    new IoRedis.Cluster([node], lazy),
    new IoRedis({ name: 'main', sentinels: [node], ...lazy }),
  ]) {
    throws(() => new Leasehold(client), /no cluster or sentinel mode/);
  }
  for (const other of [redis.createClientPool({ url: SERVER }), SERVER, undefined]) {
    throws(() => new Leasehold(other), /expected a client/);
  }
  const prefixed = (keyPrefix, db) => new IoRedis(SERVER, { keyPrefix, db, ...lazy });
  throws(() => new Leasehold([prefixed('a', 1), prefixed('b', 2)]), /same keyPrefix/);
});
