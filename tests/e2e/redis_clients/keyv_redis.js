// Keyv on @keyv/redis. Usage: keyv_redis.js URL
'use strict';

const {deepStrictEqual: same} = require('node:assert');
const {setTimeout: sleep} = require('node:timers/promises');
const {createKeyv} = require('@keyv/redis');

async function main(url) {
  const [cache, other] = ['shop', 'other'].map(
      (namespace) => createKeyv(url, {namespace, throwOnErrors: true}).on('error', (error) => {
        throw error;
      }));

  await cache.setMany([{key: 'row', value: {id: 7}}, {key: 'count', value: 1, ttl: 100000}]);
  same(await cache.getMany(['row', 'none', 'count']), [{id: 7}, undefined, 1]);
  same(await cache.hasMany(['row', 'none']), [true, false]);
  await cache.set('brief', 1, 1);
  await sleep(50);
  same(await cache.has('brief'), false);
  same([await cache.delete('row'), await cache.delete('row')], [true, false]);
  await cache.deleteMany(['count', 'none']);

  await Promise.all([cache.set('page', 'ours'), other.set('page', 'theirs')]);
  const entries = [];
  for await (const [key] of cache.store.iterator('shop')) entries.push(key);
  same(entries, ['page']);
  await cache.clear();
  same([await cache.get('page'), await other.get('page')], [undefined, 'theirs']);

  await cache.store.client.flushDb();
  await Promise.all([cache.disconnect(), other.disconnect()]);
  console.log('done');
}

main(process.argv[2]);
