// The conformance suite's driver for clients/node. Usage: node_driver.js CONFIG_JSON
'use strict';

const {fork} = require('node:child_process');
const {subscribe} = require('node:diagnostics_channel');
const {readFileSync} = require('node:fs');
const {connect} = require('node:net');
const {createInterface} = require('node:readline');
const {Leasehold, versioned} = require('../../../clients/node');

const RECONNECT_MS = 20;
const config = JSON.parse(process.argv[2]);
const suite = connect(config.socket);
const send = (message) => suite.write(`${JSON.stringify(message)}\n`);
const milliseconds = (seconds) => typeof seconds === 'number' ? seconds * 1000 : undefined;
const ignore = () => {};

// Takes turns on a few memjs clients, each of which has one socket.
class MemjsSockets {
  constructor(server) {
    const options = {timeout: config.timeout, conntimeout: config.timeout};
    this.clients =
        Array.from({length: config.pool}, () => require('memjs').Client.create(server, options));
  }

  next() {
    this.clients.push(this.clients.shift());
    return this.clients[0];
  }

  async get(key) { return (await this.next().get(key)).value?.toString() ?? null; }

  psetex(key, ttlMs, value) { return this.next().set(key, value, {expires: ttlMs / 1000}); }

  del(key) { return this.next().delete(key); }
}

// Each client's failures also reach the calls that meet them.
function openClient(url) {
  if (config.flavour === 'memjs') return new MemjsSockets(url.replace('memcached://', ''));
  const tls = url.startsWith('rediss:') && config.ca_file ? {ca: readFileSync(config.ca_file)} : {};
  if (config.flavour === 'ioredis') {
    const Redis = require('ioredis');
    const options = {retryStrategy: () => RECONNECT_MS, ...(tls.ca && {tls})};
    return new Redis(url, options).on('error', ignore);
  }
  const client =
      require('redis').createClient({url, socket: {reconnectStrategy: RECONNECT_MS, ...tls}});
  client.on('error', ignore).connect().catch(ignore);
  return client;
}

// What an application does without the package.
class StockCache {
  constructor(client) { this.client = client; }

  async fetch(key, loader, options) {
    const cached = await this.client.get(key);
    if (cached !== null) return JSON.parse(cached);
    const value = await loader({key});
    await this.set(key, value, options);
    return value;
  }

  async get(key) { return JSON.parse(await this.client.get(key)); }

  async set(key, value, {ttlMs = 300000} = {}) {
    const write = this.client.pSetEx ?? this.client.psetex;
    await write.call(this.client, key, Math.ceil(ttlMs), JSON.stringify(value));
  }

  async invalidate(key) { await this.client.del(key); }
}

const clients = config.urls.map(openClient);
const cache = config.stock ? new StockCache(clients[0]) : new Leasehold(clients, {
  timeoutMs: milliseconds(config.timeout),
  waitMs: milliseconds(config.wait),
  maxUndelivered: config.max_undelivered ?? undefined,
  onError: (error) => send({reported: error.message}),
});

const origins = new WeakMap();  // By the options of a call.
let watchingOrigins = false;
const loaders = new Map();  // By the id of a call: gives its loader the suite's next line.

function fetchOptions(given, signal) {
  return {
    ttlMs: milliseconds(given?.ttl),
    waitMs: milliseconds(given?.wait),
    acceptStaleMs: milliseconds(given?.accept_stale),
    refreshWithinMs: milliseconds(given?.refresh_within),
    signal,
  };
}

// Asks the suite for the values, and obeys it until it gives them.
async function load(id, loads, canceller) {
  const orders = [];
  let wake = ignore;
  loaders.set(id, (order) => {
    orders.push(order);
    wake();
  });
  send({id, load: loads.map(({key}) => key), floor: loads[0].floor?.toString() ?? null});
  try {
    for (;;) {
      if (orders.length === 0) await new Promise((resolve) => wake = resolve);
      const order = orders.shift();
      if (order.op === 'return') {
        return order.values.map((value) => order.version ? versioned(value, order.version) : value);
      }
      if (order.op === 'raise') throw new Error('the query failed');
      if (order.op === 'cancel') {
        canceller.abort();
        return new Promise(ignore);  // A loader that pays its signal no heed.
      }
      await serve(order);
    }
  } finally {
    loaders.delete(id);
  }
}

const operations = {
  async fetch({id, key, options: given}) {
    if (!watchingOrigins) {
      subscribe('leasehold:fetch', ({options, origin}) => options && origins.set(options, origin));
      watchingOrigins = true;
    }
    const canceller = new AbortController();
    const options = fetchOptions(given, canceller.signal);
    const loader = async (one) => (await load(id, [one], canceller))[0];
    const value = await cache.fetch(key, loader, options);
    return {value, origin: origins.get(options) ?? null};
  },

  async fetch_many({id, keys, options}) {
    const canceller = new AbortController();
    const loader = (loads) => load(id, loads, canceller);
    return {values: await cache.fetchMany(keys, loader, fetchOptions(options, canceller.signal))};
  },

  async invalidate({key, prefix, version}) {
    await cache[prefix ? 'invalidatePrefix' : 'invalidate'](key, {version: version ?? undefined});
  },

  async get({key}) { return {value: await cache.get(key) ?? null}; },

  async set({key, value}) { await cache.set(key, value); },

  recovered() { cache.recovered(); },

  async time_hits({key, count}) {
    const loader = () => {
      throw new Error(`${key} is not cached`);
    };
    const start = performance.now();
    for (let done = 0; done < count; done++) await cache.fetch(key, loader);
    return {seconds: (performance.now() - start) / 1000};
  },

  fork({socket}) { fork(__filename, [JSON.stringify({...config, socket})]); },
};

async function serve(request) {
  try {
    send({id: request.id, ...await operations[request.op](request)});
  } catch (error) {
    send({id: request.id, error: `${error.name}: ${error.message}`});
  }
}

suite.on('error', ignore).on('close', () => process.exit(0));
createInterface({input: suite}).on('error', ignore).on('line', (line) => {
  const message = JSON.parse(line);
  if ('to' in message) {
    loaders.get(message.to)(message);
  } else {
    serve(message);
  }
});
