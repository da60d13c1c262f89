import { deepEqual as same, ok, rejects } from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { getEventListeners, once } from 'node:events';
import { setImmediate } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import {
  BYTES,
  eventually,
  holding,
  read,
  scenario,
  scenarioOnce,
  SERVER,
  times,
  unexpected,
} from './support.mjs';

scenarioOnce('a herd on one key makes one load, and each caller gets a copy', async (t) => {
  const { cache, proxy } = await t.proxied();
  const holder = await holding(cache, t.key());
  const herd = times(200, () => cache.fetch(t.key(), unexpected));
  await eventually(() => t.parkedReaders());
  holder.give({ name: 'Ana' });
  const values = await Promise.all(herd);
  same(
    values,
    times(200, () => ({ name: 'Ana' })),
  );
  same(new Set(values).size, 200);
  ok(proxy.count('\nWAIT\r') <= 8 && proxy.connections <= 9);
});

scenario('forty slow keys park on 32 connections and poll for the rest', async (t) => {
  const name = t.key('client');
  const cache = t.cache({}, t.client(SERVER, { name, connectionName: name }));
  const connections = async () => (await t.admin.client('list')).split(name).length - 1;
  const holders = await Promise.all(times(40, (index) => holding(cache, t.key(index))));
  const waiters = times(40, (index) => cache.fetch(t.key(index), unexpected));
  await t.parked(32);
  same(await read(cache, t.key('other'), () => 1), [1, 'loaded']);
  holders.forEach((holder, index) => holder.give(index));
  same(await Promise.all(waiters), times(40, Number));
  same([await connections(), t.reported], [33, []]);
  await cache.close();
  await eventually(async () => (await connections()) === 1);
});

scenarioOnce("an error reaches only its loader's caller, and undefined is shared", async (t) => {
  const [cache, key] = [t.cache(), t.key()];
  const holder = await holding(cache, key);
  let loads = 0;
  const loader = () => (++loads <= 3 ? Promise.reject(new Error('failed')) : undefined);
  const herd = Promise.allSettled(times(50, () => cache.fetch(key, loader)));
  await eventually(() => t.parkedReaders());
  holder.fail(new Error('first'));
  await rejects(holder.answer, /first/);
  same((await herd).filter(({ status }) => status === 'rejected').length, 3);
  ok(loads <= 8);
});

scenarioOnce('undefined is handed to the readers of other processes, and not kept', async (t) => {
  for (const [key, serializer] of [
    [t.key(1), JSON],
    [t.key(2), BYTES],
  ]) {
    const holder = await holding(t.cache({ serializer }), key);
    const waiter = read(t.cache({ serializer }), key, unexpected);
    await t.parked(1);
    holder.give(undefined);
    same(await waiter, [undefined, 'waited']);
    same([await t.admin.exists(key), t.reported], [0, []]);
  }
});

scenarioOnce('a result with no TTL is handed to the readers who are parked', async (t) => {
  const [cache, key] = [t.cache({ ttlMs: 0 }), t.key()];
  const holder = await holding(cache, key);
  const waiter = read(cache, key, unexpected);
  await t.parked(1);
  holder.give('v');
  same([await waiter, await cache.get(key)], [['v', 'waited'], undefined]);
});

scenarioOnce("a leader's deadline is not its group's", async (t) => {
  const [cache, key] = [t.cache(), t.key()];
  const holder = await holding(cache, key);
  const leader = read(cache, key, () => 'own', { waitMs: 30 });
  const member = read(cache, key, unexpected);
  same(await leader, ['own', 'fallback']);
  holder.give('v');
  same(await member, ['v', 'waited']);
});

scenario('a signal ends a call at any stage, and its lease is given back', async (t) => {
  const { cache, proxy } = await t.proxied();
  const [key, reason] = [t.key(), new Error('gone')];
  await rejects(cache.fetch(key, unexpected, { signal: AbortSignal.abort(reason) }), reason);

  const asking = new AbortController();
  proxy.stall();
  const asker = cache.fetchMany([key], unexpected, { signal: asking.signal });
  asking.abort(reason);
  await rejects(asker, reason);
  proxy.restore();

  const [loading, parking] = [new AbortController(), new AbortController()];
  const holder = await holding(cache, key, { signal: loading.signal });
  const waiter = cache.fetch(key, unexpected, { signal: parking.signal });
  await t.parked(1);
  parking.abort(reason);
  await rejects(waiter, reason);
  loading.abort(reason);
  await rejects(holder.answer, reason);
  ok(holder.load.signal.aborted);
  holder.fail(new Error('too late to matter'));
  same(await read(cache, key, () => 'v'), ['v', 'loaded']);
  same(t.reported, []);
});

scenarioOnce('calls that share a signal add one listener, and remove it', async (t) => {
  const [cache, { signal }] = [t.cache(), new AbortController()];
  const calls = times(50, (index) => cache.fetch(t.key(index), () => 1, { signal }));
  same(getEventListeners(signal, 'abort').length, 1);
  await Promise.all(calls);
  await setImmediate();
  // Node keeps a signal from AbortSignal.any for as long as it has a listener.
  same(getEventListeners(signal, 'abort').length, 0);
});

scenario('readers park in the database that the application selected', async (t) => {
  const [client, key] = [t.client(), t.key()];
  await t.admin.set(key, '"of database 0"');
  await client.select(5);
  const cache = t.cache({}, client);
  const holder = await holding(cache, key);
  const waiter = cache.fetch(key, unexpected);
  await t.parked(1);
  holder.give('of database 5');
  same(await waiter, 'of database 5');
});

scenario("the client's own pings and time-outs do not chop up a park", async (t) => {
  const options = { pingInterval: 5, commandTimeout: 250 };
  const { cache, proxy } = await t.proxied({}, options);
  await holding(cache, t.key());
  same(await read(cache, t.key(), () => 1, { waitMs: 400 }), [1, 'fallback']);
  ok(proxy.count('\nWAIT\r') <= 2 && proxy.connections === 2);
  same(t.reported, []);
});

scenario('a reader whose waiting connection is cut parks on another', async (t) => {
  const { cache, proxy } = await t.proxied();
  const holder = await holding(t.cache(), t.key());
  const waiter = read(cache, t.key(), unexpected);
  await t.parked(1);
  proxy.cutNewest();
  await eventually(() => proxy.count('\nWAIT\r') === 2);
  holder.give('v');
  same([await waiter, t.reported], [['v', 'waited'], []]);
});

scenario('calls under setup outlive close', async (t) => {
  const [cache, key] = [t.cache(), t.key()];
  const holder = await holding(cache, key);
  const waiter = read(cache, key, unexpected);
  await t.parked(1);
  await cache.close();
  await t.parked(0);
  holder.give('v');
  same(await waiter, ['v', 'waited']);
});

scenario('a process lives through a park, and then leaves no hook or handle', async (t) => {
  const holder = await holding(t.cache(), t.key());
  const program = fileURLToPath(new URL('waiter.cjs', import.meta.url));
  const child = spawn(process.execPath, [program, t.flavour, SERVER, t.key()], {
    stdio: ['pipe', 'pipe', 'inherit'],
    timeout: 20_000,
  });
  const closed = once(child, 'close');
  await t.parked(1);
  child.stdin.end();
  await once(child.stdout, 'data');
  const output = child.stdout.toArray();
  holder.give('v');
  same(JSON.parse((await output).join('')), { value: 'v', promisesTracked: false });
  same(await closed, [0, null]);
});
