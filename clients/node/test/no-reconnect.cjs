// Fetches through a client that is still connecting, and tries only once.
// Usage: no-reconnect.cjs FLAVOUR URL
'use strict';

const { Leasehold } = require('..');

const [flavour, url] = process.argv.slice(2);
const client =
  flavour === 'ioredis'
    ? new (require('ioredis'))(url, { retryStrategy: () => null })
    : require('redis').createClient({ url, socket: { reconnectStrategy: false } });
client.on('error', () => {});
if (flavour !== 'ioredis') client.connect().catch(() => {});

new Leasehold(client).fetch('k', () => 'from the source').then(console.log);
