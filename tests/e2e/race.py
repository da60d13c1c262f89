"""Readers and a writer race through a client, and each read is judged."""

import dataclasses
import random
import threading
import time
from concurrent.futures import ThreadPoolExecutor


@dataclasses.dataclass
class Score:
    reads: int = 0
    stale_reads: int = 0  # Older than an invalidation that was acknowledged before they began.
    queries: int = 0
    fallbacks: int = 0


def race(
    drivers, readers=12, writes=200, keys=8, query=(0.005, 0.06), pause=0.025, seed=1, prefix="row:"
):
    """The readers are dealt among the drivers, and read random keys until the last write.

    A query reads its row and then takes a time in the range `query`. The first driver invalidates a
    random key after each commit, and `pause` passes before the next.
    """
    names = [f"{prefix}{number}" for number in range(keys)]
    committed = dict.fromkeys(names, 0)
    acknowledged = dict(committed)
    done = threading.Event()

    def read(number):
        dice, score = random.Random(f"{seed} {number}"), Score()

        def load(key):
            score.queries += 1
            row = committed[key]
            time.sleep(dice.uniform(*query))
            return str(row)

        while not done.wait(0.001):
            key = dice.choice(names)
            needed = acknowledged[key]
            value, origin = drivers[number % len(drivers)].fetch(key).answer(load)
            score.reads += 1
            score.stale_reads += int(value) < needed
            score.fallbacks += origin == "fallback"
        return score

    with ThreadPoolExecutor(readers) as threads:
        scores = threads.map(read, range(readers))
        try:
            for key in random.Random(seed).choices(names, k=writes):
                time.sleep(pause)
                committed[key] += 1
                drivers[0].invalidate(key)
                acknowledged[key] = committed[key]
        finally:
            done.set()
        return Score(*map(sum, zip(*map(dataclasses.astuple, scores))))
