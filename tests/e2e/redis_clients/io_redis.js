// ioredis. Usage: io_redis.js URL
'use strict';

const {deepStrictEqual: same, ok, rejects} = require('node:assert');
const {randomBytes} = require('node:crypto');
const {setTimeout: sleep} = require('node:timers/promises');
const Redis = require('ioredis');

async function main(url) {
  const options = {connectionName: 'shop', enableAutoPipelining: true, retryStrategy: null};
  const cache = new Redis(url, options).on('error', (error) => {
    throw error;
  });
  same(await cache.client('GETNAME'), 'shop');

  const large = randomBytes(900000);
  same(await cache.mset({a: 1, large}), 'OK');
  same(await cache.mget('a', 'none'), ['1', null]);
  ok(large.equals(await cache.getBuffer('large')));
  const add = (key) => cache.set(key, 2, 'EX', 100, 'NX');
  same([await add('a'), await add('new')], [null, 'OK']);
  same([await cache.incrby('a', 5), await cache.decrby('a', 9)], [6, -3]);
  await rejects(cache.incr('large'), /not an integer/);

  ok(await cache.ttl('new') > 50);
  same([await cache.persist('new'), await cache.ttl('new')], [1, -1]);
  same(await cache.getex('new', 'PX', 1), '2');
  await sleep(50);
  same(await cache.exists('new', 'a'), 1);
  for (const batch of [cache.multi(), cache.pipeline()]) {
    const replies = await batch.set('b', 1).expire('b', 100).getdel('b').exec();
    same(replies, [[null, 'OK'], [null, 1], [null, '1']]);
  }

  const pages = Array.from({length: 2000}, (_, number) => `page:${number}`);
  await Promise.all(pages.map((key) => cache.setex(key, 100, key)));
  same(await Promise.all(pages.map((key) => cache.get(key))), pages);
  let deleted = 0;
  for await (const keys of cache.scanStream({match: 'page:*', count: 100})) {
    if (keys.length) deleted += await cache.unlink(keys);
  }
  same([deleted, await cache.del('a', 'none')], [2000, 1]);

  same([await cache.flushdb(), await cache.dbsize()], ['OK', 0]);
  await cache.quit();
  console.log('done');
}

main(process.argv[2]);
