// Waits for a key, with nothing but the park to keep it alive once its input ends. It never calls
// cache.close(). Usage: waiter.cjs FLAVOUR URL KEY
'use strict';

const { executionAsyncId } = require('node:async_hooks');
const { once } = require('node:events');
const { Leasehold } = require('..');

async function main(flavour, url, key) {
  const client =
    flavour === 'ioredis'
      ? new (require('ioredis'))(url)
      : await require('redis').createClient({ url }).connect();
  const cache = new Leasehold(client, { waitMs: 20_000, timeoutMs: 10_000 });
  await cache.fetch(`${key}:other`, () => 1);
  const waiting = cache.fetch(key, () => 'loaded');
  await once(process.stdin.resume(), 'end');
  (client.stream ?? client).unref();
  console.log();
  const value = await waiting;

  // Each continuation has an id of its own only while async hooks are enabled.
  const before = executionAsyncId();
  await null;
  console.log(JSON.stringify({ value, promisesTracked: executionAsyncId() !== before }));
}

main(...process.argv.slice(2));
