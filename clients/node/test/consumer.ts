// Type-checked and run against the installed package, once as .mts and once as .cts.
import { deepStrictEqual as same } from 'node:assert';
import { deserialize, serialize } from 'node:v8';
import { Redis } from 'ioredis';
import { Leasehold, UnavailableError, versioned } from 'leasehold';
import { createClient } from 'redis';

interface User {
  name: string;
}

async function use(cache: Leasehold): Promise<void> {
  const ana: User = { name: 'Ana' };
  await cache.invalidateMany(['a', 'b', 'c'], { version: 1n });
  const user = await cache.fetch('a', async ({ floor = 0n }) => versioned(ana, floor));
  same(user.name, 'Ana');
  const lengths = await cache.fetchMany(['b'], (loads) => loads.map(({ key }) => key.length));
  same(lengths satisfies number[], [1]);
  const row = await cache.fetch('c', () => ({ value: 1, version: 2n }));
  same(row.version, 2n);
}

export function misuse(cache: Leasehold): void {
  // @ts-expect-error Times name their unit.
  void cache.fetch('k', () => 1, { ttl: 60 });
  // @ts-expect-error The result has the loader's type.
  void (cache.fetch('k', () => 1) satisfies Promise<string>);
  // @ts-expect-error The client was not awaited.
  new Leasehold(createClient().connect());
}

async function main(url: string): Promise<void> {
  const nodeRedis = await createClient({ url, RESP: 3 }).connect();
  const ioRedis = new Redis(url);
  const serializer = { binary: true, serialize, deserialize } as const;
  await use(new Leasehold(nodeRedis, { serializer }));
  await use(new Leasehold([ioRedis], { serializer, onError: (error) => console.error(error) }));
  same((await import('leasehold')).UnavailableError, UnavailableError);
  await Promise.all([nodeRedis.close(), ioRedis.quit()]);
}

void main(process.argv[2] ?? '');
