// A shop on memjs or node-redis, over one socket. __init__.py says what it does.

const {randomBytes, randomInt} = require('node:crypto');
const {createInterface} = require('node:readline');
const {setTimeout: sleep} = require('node:timers/promises');

const shop = JSON.parse(process.argv[2]);
const [scheme, address] = shop.url.split('://');
const USERS = [1, 2, 3, 4, 5, 6, 7, 8];

async function redisCache() {
  const client = await require('redis').createClient({url: shop.url}).connect();
  return {
    get: (key) => client.get(key),
    set: (key, value) => client.set(key, value, {EX: 3600}),
    add: (key, value) => client.set(key, value, {EX: 3600, NX: true}),
    increment: (key) => client.incr(key),
    remove: (key) => client.del(key),
  };
}

async function memjsCache() {
  const client = require('memjs').Client.create(address, {timeout: 20, expires: 3600});
  return {
    get: async (key) => (await client.get(key)).value?.toString() ?? null,
    set: (key, value) => client.set(key, value, {}),
    add: (key, value) => client.add(key, value, {}),
    increment: (key) => client.increment(key, 1, {}),
    remove: (key) => client.delete(key),
  };
}

const pick = (choices) => choices[randomInt(choices.length)];
const add = (totals, name, amount = 1) => totals[name] = (totals[name] ?? 0) + amount;
const [rows, acknowledged, sessions, owners, counted] = [{}, {}, {}, {}, {}];
let cache;
let score;

async function readSession(key) {
  const requests = JSON.parse(await cache.get(key))?.requests;
  add(score, 'wrong_sessions', requests !== sessions[key]);
}

async function keepSession(visitor) {
  if (visitor.session && Math.random() > 0.1) {
    await readSession(visitor.session);
  } else {
    visitor.session = `sess:${randomBytes(24).toString('base64url')}`;
  }
  await cache.set(visitor.session, JSON.stringify({requests: add(sessions, visitor.session)}));
}

async function limitRate(key) {
  if (await cache.get(key) === null) await cache.add(key, '0');
  await cache.increment(key);
  add(counted, key);
}

async function checkOut(key, visitor) {
  if (!await cache.add(key, 'mine')) return;
  owners[key] = visitor;
  await sleep(2);
  add(score, 'locks');
  add(score, 'wrong_locks', owners[key] !== visitor || await cache.get(key) === null);
  await cache.remove(key);
}

async function cachedRevision(user) {
  const cached = await cache.get(`user:${user}`);
  if (cached !== null) return Number(cached);
  const revision = rows[user];
  await sleep(randomInt(5, 60));
  await cache.set(`user:${user}`, String(revision));
  return revision;
}

async function visit(isOpen) {
  const visitor = {};
  while (await sleep(15, isOpen())) {
    const user = pick(USERS);
    await keepSession(visitor);
    await limitRate(pick([`rl:${Math.floor(Date.now() / 1000)}`, `user:${user}:requests`]));
    await checkOut(pick(['checkout-in-progress', `user:${user}:lock`]), visitor);
    const needed = acknowledged[user];
    add(score, 'stale_reads', await cachedRevision(user) < needed);
    add(score, 'reads');
  }
}

async function edit(user) {
  const revision = add(rows, user);
  await cache.remove(`user:${user}`);
  acknowledged[user] = revision;
}

async function trade(writes) {
  score = {};
  await Promise.all(USERS.map(edit));
  const visitors = Array.from({length: shop.visitors}, () => visit(() => writes > 0));
  for (; writes > 0; --writes) await edit(await sleep(25, pick(USERS)));
  await Promise.all(visitors);
  await sleep(1000 * shop.rest);
  for (const key of Object.keys(sessions)) await readSession(key);
  for (const [key, count] of Object.entries(counted)) {
    add(score, 'wrong_counters', Number(await cache.get(key)) !== count);
  }
  return score;
}

async function main() {
  cache = await (scheme === 'redis' ? redisCache() : memjsCache());
  for await (const line of createInterface({input: process.stdin})) {
    console.log(JSON.stringify(await trade(Number(line))));
  }
}

main();
