import { deepEqual as same, doesNotMatch, match, ok, rejects } from 'node:assert/strict';
import { inspect } from 'node:util';
import { LoginError, UnavailableError } from '../dist/index.js';
import { eventually, holding, LOCKED_SERVER, read, scenario, unexpected } from './support.mjs';

const SHORT = { timeoutMs: 200, retryPauseMs: 10 };

async function served(cache, key, value) {
  let origin;
  await eventually(async () => {
    const answer = await read(cache, key, () => value);
    same(answer[0], value);
    return (origin = answer[1]) !== 'fallback';
  });
  return origin;
}

async function frozenServerIsSentNoMore(scene, { cache, relay }) {
  relay.stall();
  same(await read(cache, scene.key(), () => 1), [1, 'fallback']);
  match(scene.reported[0].message, /gave no answer in 200 ms/);
  const sent = relay.sent;
  for (let round = 0; round < 2; round++) {
    await rejects(cache.set(scene.key(round), 1), UnavailableError);
    for (let count = 0; count < 100; count++) same(await cache.fetch(scene.key(), () => 2), 2);
  }
  same(relay.sent, sent);
  relay.mend();
  same(await served(cache, scene.key('other'), 3), 'loaded');
}

scenario('a frozen server is sent no more, and its late lease is given back', async (scene) => {
  const way = await scene.relayed(SHORT);
  await frozenServerIsSentNoMore(scene, way);
  same(await served(way.cache, scene.key(), 3), 'loaded');
});

scenario(
  'commandTimeout is the default time-out, and does not let the queue grow',
  async (scene) => {
    const options = { timeoutMs: undefined, retryPauseMs: 0 };
    await frozenServerIsSentNoMore(scene, await scene.relayed(options, { commandTimeout: 200 }));
  },
  ['ioredis'],
);

scenario('a blocked event loop is not taken for a dead server', async (scene) => {
  const { cache } = await scene.relayed(SHORT);
  const answer = read(cache, scene.key(), () => 1);
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 300);
  same([await answer, scene.reported], [[1, 'loaded'], []]);
});

scenario('a reader parked on a server that freezes falls back', async (scene) => {
  const { cache, relay } = await scene.relayed({ ...SHORT, waitMs: 50 });
  await holding(scene.cache(), scene.key());
  const waiter = read(cache, scene.key(), () => 1, { waitMs: 60_000 });
  await scene.parked(1);
  relay.stall();
  same(await waiter, [1, 'fallback']);
  ok(scene.reported[0] instanceof UnavailableError);
  relay.mend();
});

scenario('a write that failed while the client was offline is never sent', async (scene) => {
  const { cache, client, relay } = await scene.relayed(SHORT, { maxRetriesPerRequest: null });
  await cache.set(scene.key(), 'v1');
  relay.break();
  await eventually(() => !client.isReady && client.status !== 'ready');
  await rejects(cache.set(scene.key(), 'v2'), UnavailableError);
  same(cache.undelivered(), [{ server: relay.address, count: 1, overflowed: false }]);
  relay.mend();
  same(await served(cache, scene.key(), 'v3'), 'loaded');
  same([relay.count('"v2"'), cache.undelivered()[0].count], [0, 0]);
});

scenario('a write that lands after its time-out is removed unasked', async (scene) => {
  const { cache, relay } = await scene.relayed(SHORT);
  relay.stall();
  await rejects(cache.set(scene.key(), 'old'), UnavailableError);
  await scene.operator.set(scene.key(), '"new"');
  relay.mend();
  await eventually(async () => (await scene.operator.get(scene.key())) === null);
});

scenario('a long backlog is replayed past an entry that is refused for good', async (scene) => {
  const { cache, relay } = await scene.relayed(SHORT);
  const keys = Array.from({ length: 3000 }, (_, index) => scene.key(index));
  await scene.operator.mset(keys.flatMap((key) => [key, '"old"']));
  relay.break();
  await rejects(cache.invalidateMany(['k'.repeat(5000), ...keys]), UnavailableError);
  await Promise.all([
    rejects(cache.invalidate(keys[0], { embargoMs: 60_000, version: 0 })),
    rejects(cache.invalidate(keys[0], { embargoMs: 1 })),
  ]);
  same(cache.undelivered()[0].count, 3001);
  relay.mend();
  same(await served(cache, keys.at(-1), 'new'), 'loaded');
  same(await scene.operator.exists(keys), 1);
  match(relay.sent, /VERSION\r\n\$1\r\n0\r\n\$7\r\nEMBARGO\r\n\$5\r\n60000/);
  ok(scene.reported.some(({ message }) => message.includes('key is longer')));
});

scenario('a server that overflowed is bypassed until it is named as recovered', async (scene) => {
  const { cache, relay } = await scene.relayed({ ...SHORT, maxUndelivered: 1 });
  relay.break();
  await rejects(cache.invalidateMany([scene.key(1), scene.key(2)]));
  relay.mend();
  await eventually(() =>
    cache.set(scene.key(), 1).then(
      () => true,
      () => false,
    ),
  );
  same(cache.undelivered(), [{ server: relay.address, count: 0, overflowed: true }]);
  same(await read(cache, scene.key(), () => 2), [2, 'fallback']);
  match(scene.reported.at(-1).message, /recovered\(\)/);
  cache.recovered(relay.address);
  same(await served(cache, scene.key('other'), 2), 'loaded');
});

scenario('close delivers what is kept', async (scene) => {
  const { cache, client, relay } = await scene.relayed(SHORT);
  await cache.set(scene.key(), 1);
  relay.break();
  await eventually(() => !client.isReady && client.status !== 'ready');
  await rejects(cache.invalidate(scene.key()));
  relay.mend();
  await eventually(() => client.isReady || client.status === 'ready');
  same(await scene.operator.get(scene.key()), '1');
  await cache.close();
  same(await scene.operator.get(scene.key()), null);
});

scenario(
  'requests that the client drops on reconnecting do not block it for good',
  async (scene) => {
    const { cache, relay } = await scene.relayed(SHORT, { autoResendUnfulfilledCommands: false });
    relay.stall();
    same(await read(cache, scene.key(), () => 1), [1, 'fallback']);
    relay.break();
    relay.mend();
    same(await served(cache, scene.key(), 1), 'loaded');
  },
  ['ioredis'],
);

scenario('a wrong or missing login is an error that holds no password', async (scene) => {
  for (const login of ['shop:wr0ng@', '']) {
    const cache = scene.cache({}, scene.client(LOCKED_SERVER.replace('//', `//${login}`)));
    for (let call = 0; call < 3; call++) {
      const error = await cache.fetch('k', unexpected).catch((error) => error);
      ok(error instanceof LoginError, inspect(error));
      doesNotMatch(inspect(error, { depth: 9 }), /wr0ng/);
    }
  }
});
