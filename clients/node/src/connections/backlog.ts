import type { Invalidation } from '../commands.js';

/** The invalidations that one server has not acknowledged, merged by key or prefix. */
export class Backlog {
  /** Some did not fit, so the server may hold values that are out of date. */
  overflowed = false;
  readonly #entries = new Map<string, Invalidation>();

  constructor(private readonly capacity: number) {}

  get size(): number {
    return this.#entries.size;
  }

  keep({ name, prefix = false, version, embargoMs = 0 }: Invalidation): void {
    const id = idOf({ name, prefix });
    const old = this.#entries.get(id);
    if (!old && this.size >= this.capacity) {
      this.overflowed = this.capacity > 0;
      return;
    }
    // Always a new object, which `remove` tells from one that was being replayed.
    this.#entries.set(id, {
      name,
      prefix,
      version: (old?.version ?? -1n) > (version ?? -1n) ? old?.version : version,
      embargoMs: Math.max(old?.embargoMs ?? 0, embargoMs),
    });
  }

  oldest(count: number): Invalidation[] {
    const part = [];
    for (const entry of this.#entries.values()) {
      if (part.push(entry) === count) break;
    }
    return part;
  }

  /** Removes an entry that `oldest` gave, unless it has been kept again since. */
  remove(entry: Invalidation): void {
    const id = idOf(entry);
    if (this.#entries.get(id) === entry) this.#entries.delete(id);
  }
}

function idOf({ name, prefix }: Invalidation): string {
  return (prefix ? 'p' : 'k') + name;
}
