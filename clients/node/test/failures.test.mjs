import { deepEqual as same, doesNotMatch, match, ok, rejects } from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { once } from 'node:events';
import { createServer } from 'node:net';
import { fileURLToPath } from 'node:url';
import { inspect, promisify } from 'node:util';
import { LoginError, RejectedError, UnavailableError } from '../dist/index.js';
import {
  eventually,
  holding,
  ignore,
  LOCKED_SERVER,
  read,
  scenario,
  scenarioOnce,
  SERVER,
  times,
  unexpected,
} from './support.mjs';
import { TcpProxy } from './tcp-proxy.mjs';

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

async function frozenServerIsSentNoMore(t, { cache, proxy }) {
  proxy.stall();
  same(await read(cache, t.key(), () => 1), [1, 'fallback']);
  match(t.reported[0].message, /gave no answer in 200 ms/);
  const sent = proxy.sent;
  for (let round = 0; round < 2; round++) {
    await rejects(cache.set(t.key(round), 1), UnavailableError);
    for (let count = 0; count < 100; count++) same(await cache.fetch(t.key(), () => 2), 2);
  }
  same(proxy.sent, sent);
  proxy.restore();
  same(await served(cache, t.key(), 3), 'loaded');
}

scenario('a frozen server is sent no more, and its late lease is given back', async (t) => {
  await frozenServerIsSentNoMore(t, await t.proxied(SHORT));
});

scenario(
  'commandTimeout is the default time-out, and hides no late reply',
  async (t) => {
    const options = { timeoutMs: undefined, retryPauseMs: 0 };
    await frozenServerIsSentNoMore(t, await t.proxied(options, { commandTimeout: 200 }));
  },
  ['ioredis'],
);

scenarioOnce('a blocked event loop is not taken for a dead server', async (t) => {
  const { cache } = await t.proxied(SHORT);
  const answer = read(cache, t.key(), () => 1);
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 300);
  same([await answer, t.reported], [[1, 'loaded'], []]);
});

scenarioOnce('a reader parked on a server that freezes falls back', async (t) => {
  const { cache, proxy } = await t.proxied({ ...SHORT, waitMs: 50 });
  await holding(t.cache(), t.key());
  const waiter = read(cache, t.key(), () => 1, { waitMs: 60_000 });
  await t.parked(1);
  proxy.stall();
  same(await waiter, [1, 'fallback']);
  ok(t.reported[0] instanceof UnavailableError);
  proxy.restore();
});

scenario('a write that failed while the client was offline is never sent', async (t) => {
  const { cache, client, proxy } = await t.proxied(SHORT, { maxRetriesPerRequest: null });
  await cache.set(t.key(), 'v1');
  proxy.break();
  await eventually(() => !client.isReady && client.status !== 'ready');
  await rejects(cache.set(t.key(), 'v2'), UnavailableError);
  same(cache.undelivered(), [{ server: proxy.address, count: 1, overflowed: false }]);
  proxy.restore();
  same(await served(cache, t.key(), 'v3'), 'loaded');
  same([proxy.count('"v2"'), cache.undelivered()[0].count], [0, 0]);
});

scenario('a write that lands after its time-out is removed unasked', async (t) => {
  const { cache, proxy } = await t.proxied(SHORT, { commandTimeout: 150 });
  proxy.stall();
  await rejects(cache.set(t.key(), 'old'), UnavailableError);
  await t.admin.set(t.key(), '"new"');
  proxy.restore();
  await eventually(async () => (await t.admin.get(t.key())) === null);
});

scenarioOnce('a long backlog is replayed past an entry that is refused for good', async (t) => {
  const { cache, proxy } = await t.proxied(SHORT);
  const keys = times(1100, (index) => t.key(index));
  await t.admin.mset(keys.flatMap((key) => [key, '"old"']));
  proxy.break();
  await rejects(cache.invalidateMany(['k'.repeat(5000), ...keys]), UnavailableError);
  await Promise.all([
    rejects(cache.invalidate(keys[0], { embargoMs: 60_000, version: 0 })),
    rejects(cache.invalidate(keys[0], { embargoMs: 1 })),
  ]);
  same(cache.undelivered()[0].count, 1101);
  proxy.restore();
  same(await served(cache, keys.at(-1), 'new'), 'loaded');
  same(await t.admin.exists(keys), 1);
  match(proxy.sent, /VERSION\r\n\$1\r\n0\r\n\$7\r\nEMBARGO\r\n\$5\r\n60000/);
  ok(t.reported.some(({ message }) => message.includes('key is longer')));
});

scenarioOnce('a server that overflowed is bypassed until it is named as recovered', async (t) => {
  const { cache, proxy } = await t.proxied({ ...SHORT, maxUndelivered: 1 });
  proxy.break();
  await rejects(cache.invalidateMany([t.key(1), t.key(2)]));
  proxy.restore();
  await eventually(() =>
    cache.set(t.key(), 1).then(
      () => true,
      () => false,
    ),
  );
  same(cache.undelivered(), [{ server: proxy.address, count: 0, overflowed: true }]);
  same(await read(cache, t.key(), () => 2), [2, 'fallback']);
  match(t.reported.at(-1).message, /recovered\(\)/);
  cache.recovered(proxy.address);
  same(await served(cache, t.key('other'), 2), 'loaded');
});

scenario('a process that makes no more calls delivers when its client reconnects', async (t) => {
  const { cache, client, proxy } = await t.proxied(SHORT);
  await cache.set(t.key(), 1);
  proxy.break();
  await eventually(() => !client.isReady && client.status !== 'ready');
  await rejects(cache.invalidate(t.key()));
  proxy.restore();
  await eventually(async () => (await t.admin.get(t.key())) === null);
});

scenarioOnce('close delivers what is kept', async (t) => {
  const cache = t.cache();
  await cache.set(t.key(), 1);
  await rejects(cache.set(t.key(), 'v'.repeat(100_000)), RejectedError);
  same(cache.undelivered()[0].count, 1);
  await t.admin.set(t.key(), 1);
  await cache.close();
  same(await t.admin.get(t.key()), null);
});

scenario('a process whose client gives up connecting lives to fall back', async (t) => {
  const proxy = await new TcpProxy().listen(SERVER);
  proxy.close();
  const program = fileURLToPath(new URL('no-reconnect.cjs', import.meta.url));
  const { stdout } = await promisify(execFile)(process.execPath, [program, t.flavour, proxy.url]);
  same(stdout, 'from the source\n');
});

scenario(
  'requests that the client drops on reconnecting do not block it for good',
  async (t) => {
    const { cache, proxy } = await t.proxied(SHORT, { autoResendUnfulfilledCommands: false });
    proxy.stall();
    same(await read(cache, t.key(), () => 1), [1, 'fallback']);
    proxy.break();
    proxy.restore();
    same(await served(cache, t.key(), 1), 'loaded');
  },
  ['ioredis'],
);

scenario('a wrong or missing login is an error that holds no password', async (t) => {
  for (const login of ['shop:wr0ng@', '']) {
    const cache = t.cache({}, t.client(LOCKED_SERVER.replace('//', `//${login}`)));
    for (let call = 0; call < 3; call++) {
      const error = await cache.fetch('k', unexpected).catch((error) => error);
      ok(error instanceof LoginError, inspect(error));
      doesNotMatch(inspect(error, { depth: 9 }), /wr0ng/);
    }
  }
});

scenario(
  'a password that a server repeats in an error is left out',
  async (t) => {
    // As Redis 5 answers HELLO.
    const reply =
      '-ERR unknown command `HELLO`, with args beginning with: `3`, `AUTH`, `s3cret`\r\n';
    const server = createServer((socket) =>
      socket.on('error', ignore).on('data', () => socket.write(reply)),
    );
    await once(server.listen(0, '127.0.0.1').unref(), 'listening');
    const client = t.client(`redis://:s3cret@127.0.0.1:${server.address().port}`, { RESP: 3 });
    same(await t.cache(SHORT, client).fetch('k', () => 1), 1);
    server.close();
    match(inspect(t.reported), /unknown command `HELLO`/);
    doesNotMatch(inspect(t.reported, { depth: 9 }), /s3cret/);
  },
  ['node-redis'],
);
