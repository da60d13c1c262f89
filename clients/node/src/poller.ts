import { setTimeout as sleep } from 'node:timers/promises';

const LONGEST_PAUSE_MS = 10;
/** About how many polls all callers together send. More would starve the application's hits. */
const POLLS_PER_MS = 10;

/** Paces the readers that cannot park. */
export class Poller {
  #keys = 0;

  /** Sleeps before a caller's next poll of `keys` keys: 1 ms, doubling with each `round`. */
  async pause(round: number, keys: number, atMostMs: number): Promise<void> {
    this.#keys += keys;
    const pauseMs = Math.max(Math.min(2 ** round, LONGEST_PAUSE_MS), this.#keys / POLLS_PER_MS);
    await sleep(Math.max(1, Math.ceil(Math.min(pauseMs, atMostMs))));
    this.#keys -= keys;
  }
}
