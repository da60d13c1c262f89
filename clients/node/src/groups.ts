import type { Payload } from './serializer.js';

/** Enough for later arrivals to park soon, and too few for one key to take every connection. */
const MAX_UNDER_WAY = 4;

export type Turn =
  | { readonly role: 'member'; readonly payload: Payload }
  // With nothing to share, the members gather again.
  | { readonly role: 'leader'; readonly finish: (payload: Payload | undefined) => void }
  | { readonly role: 'late' };

interface Caller {
  group: Set<Caller>;
  readonly take: (turn: Turn) => void;
}

interface KeyState {
  gathering: Set<Caller>;
  underWay: number;
  scheduled: boolean;
}

/**
 * Gathers the callers that wait for one key, so that one of them parks for all.
 *
 * A group closes before its leader is told to lead, so no member gets the answer to a request that
 * was sent before it arrived.
 */
export class Groups {
  readonly #keys = new Map<string, KeyState>();

  join(name: string, timeLeftMs: number): Promise<Turn> {
    const state = this.#keys.get(name) ?? { gathering: new Set(), underWay: 0, scheduled: false };
    this.#keys.set(name, state);
    return new Promise((resolve) => {
      const caller: Caller = {
        group: state.gathering,
        take: (turn) => {
          clearTimeout(timer);
          caller.group.delete(caller);
          resolve(turn);
        },
      };
      const timer = setTimeout(caller.take, timeLeftMs, { role: 'late' });
      state.gathering.add(caller);
      this.#schedule(name, state);
    });
  }

  // Callers whose replies arrived together join before the group starts.
  #schedule(name: string, state: KeyState): void {
    if (state.scheduled || state.underWay === MAX_UNDER_WAY) return;
    state.scheduled = true;
    setImmediate(() => {
      state.scheduled = false;
      this.#start(name, state);
    });
  }

  #start(name: string, state: KeyState): void {
    const group = state.gathering;
    const [leader] = group;
    if (!leader) {
      if (state.underWay === 0) this.#keys.delete(name);
      return;
    }
    state.gathering = new Set();
    state.underWay++;
    const finish = (payload: Payload | undefined) => {
      if (payload !== undefined) {
        for (const member of group) member.take({ role: 'member', payload });
      } else {
        for (const newcomer of state.gathering) newcomer.group = group.add(newcomer);
        state.gathering = group;
      }
      state.underWay--;
      this.#schedule(name, state);
    };
    leader.take({ role: 'leader', finish });
  }
}
