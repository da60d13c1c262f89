// Type-checked against the built package, once as .mts and once as .cts.
import { deserialize, serialize } from 'node:v8';
import { Redis } from 'ioredis';
import { Leasehold, versioned } from 'leasehold';
import { createClient } from 'redis';

interface User {
  name: string;
}

export async function construct(url: string): Promise<Leasehold[]> {
  const serializer = { binary: true, serialize, deserialize } as const;
  return [
    new Leasehold(await createClient({ url, RESP: 3 }).connect(), { serializer }),
    new Leasehold([new Redis(url)], { onError: (error) => console.error(error.message) }),
  ];
}

export async function use(cache: Leasehold, ana: User): Promise<[string, number[], bigint]> {
  await cache.invalidateMany(['a', 'b', 'c'], { version: 1n });
  const user = await cache.fetch('a', async ({ floor = 0n }) => versioned(ana, floor));
  const lengths = await cache.fetchMany(['b'], (loads) => loads.map(({ key }) => key.length));
  const row = await cache.fetch('c', () => ({ value: 1, version: 2n }));
  return [user.name, lengths, row.version];
}

export function misuse(cache: Leasehold): void {
  // @ts-expect-error Times name their unit.
  void cache.fetch('k', () => 1, { ttl: 60 });
  // @ts-expect-error The result has the loader's type.
  void (cache.fetch('k', () => 1) satisfies Promise<string>);
  // @ts-expect-error The client was not awaited.
  new Leasehold(createClient().connect());
}
