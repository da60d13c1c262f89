import { AsyncLocalStorage } from 'node:async_hooks';

interface Scope {
  readonly names: Set<string>;
  outer: Scope | undefined;
}

/** Knows which keys the current chain of calls is loading, so that it never waits for itself. */
export class RunningLoads {
  readonly #scopes = new AsyncLocalStorage<Scope>();
  #count = 0;

  /** Whether the caller is inside a loader. */
  get inside(): boolean {
    return (this.#scopes.getStore()?.names.size ?? 0) > 0;
  }

  includes(name: string): boolean {
    for (let scope = this.#scopes.getStore(); scope; scope = scope.outer) {
      if (scope.names.has(name)) return true;
    }
    return false;
  }

  async run<T>(names: string[], load: () => Promise<T>): Promise<T> {
    const scope: Scope = { names: new Set(names), outer: this.#scopes.getStore() };
    this.#count++;
    try {
      return await this.#scopes.run(scope, load);
    } finally {
      // A socket or timer that the loader made keeps its scope for good.
      scope.names.clear();
      scope.outer = undefined;
      // Before Node 24, an enabled storage slows every promise in the process.
      if (--this.#count === 0) this.#scopes.disable();
    }
  }
}
