import { createHash } from 'node:crypto';
import type { Address } from './address.js';

/**
 * Places keys as the C++ library does, which is libmemcached's weighted ketama with equal weights.
 * It never changes: a key moved off a dead server would miss the invalidations sent meanwhile.
 */
export class Ring<T extends { readonly address: Address }> {
  readonly #hashes: number[];
  readonly #owners: readonly T[];

  /** @param servers At least one. */
  constructor(servers: readonly T[]) {
    const points = [];
    for (const server of servers.length > 1 ? servers : []) {
      for (let number = 0; number < digestsPerServer(servers.length); number++) {
        const digest = md5(`${server.address.ringName}-${number}`);
        for (const offset of [0, 4, 8, 12]) {
          points.push({ hash: digest.readUInt32LE(offset), server });
        }
      }
    }
    points.sort((a, b) => a.hash - b.hash);
    this.#hashes = points.map((point) => point.hash);
    this.#owners = points.length > 0 ? points.map((point) => point.server) : servers;
  }

  find(name: string): T {
    let low = 0;
    let high = this.#hashes.length;
    const hash = high > 0 ? md5(name).readUInt32LE(0) : 0;
    while (low < high) {
      const middle = (low + high) >>> 1;
      if ((this.#hashes[middle] as number) < hash) low = middle + 1;
      else high = middle;
    }
    return this.#owners[low % this.#owners.length] as T;
  }
}

function md5(text: string): Buffer {
  return createHash('md5').update(text).digest();
}

// Nominally 40. libmemcached works it out in single precision, which for some counts gives 39.
function digestsPerServer(count: number): number {
  const { fround } = Math;
  return Math.floor(fround((fround(fround(1 / count) * 160) / 4) * count));
}
