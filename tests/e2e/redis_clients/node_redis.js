// node-redis. Usage: node_redis.js URL
'use strict';

const {deepStrictEqual: same, ok, rejects} = require('node:assert');
const {randomBytes} = require('node:crypto');
const {setTimeout: sleep} = require('node:timers/promises');
const {createClient, RESP_TYPES} = require('redis');

async function main(url) {
  const cache =
      await createClient({url, name: 'shop', socket: {reconnectStrategy: false}}).connect();
  same(await cache.clientGetName(), 'shop');

  const large = randomBytes(900000);
  same(await cache.mSet([['a', '1'], ['large', large]]), 'OK');
  same(await cache.mGet(['a', 'none']), ['1', null]);
  ok(large.equals(await cache.withTypeMapping({[RESP_TYPES.BLOB_STRING]: Buffer}).get('large')));
  const add = {condition: 'NX', expiration: {type: 'EX', value: 100}};
  same([await cache.set('a', '2', add), await cache.set('new', '2', add)], [null, 'OK']);
  same([await cache.incrBy('a', 5), await cache.decrBy('a', 9)], [6, -3]);
  await rejects(cache.incr('large'), /not an integer/);

  ok(await cache.ttl('new') > 50);
  same([await cache.persist('new'), await cache.ttl('new')], [1, -1]);
  same(await cache.getEx('new', {type: 'PX', value: 1}), '2');
  await sleep(50);
  same(await cache.exists(['new', 'a']), 1);
  same(await cache.multi().set('b', '1').expire('b', 100).getDel('b').exec(), ['OK', 1, '1']);

  const pages = Array.from({length: 2000}, (_, number) => `page:${number}`);
  await Promise.all(pages.map((key) => cache.setEx(key, 100, key)));
  same(await Promise.all(pages.map((key) => cache.get(key))), pages);
  let deleted = 0;
  for await (const keys of cache.scanIterator({MATCH: 'page:*', COUNT: 100, TYPE: 'string'})) {
    if (keys.length) deleted += await cache.unlink(keys);
  }
  same([deleted, await cache.del(['a', 'none'])], [2000, 1]);

  same([await cache.flushDb(), await cache.dbSize()], ['OK', 0]);
  await cache.close();
  console.log('done');
}

main(process.argv[2]);
