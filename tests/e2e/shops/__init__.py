"""Unchanged applications that keep rows, sessions, locks and counters in one cache.

Each takes its settings as JSON in its first argument. For each line of input, a number, it edits a
random one of eight users that many times, 25 ms apart, while its visitors send requests. A request
updates its session, counts against a rate limit, tries for a lock, and reads a user, whose query
takes 5 to 60 ms. Half the counters and locks have keys under the user's own. The shop then rests,
checks every session and counter that it ever made, and prints a Score as JSON.
"""

import contextlib
import dataclasses
import json
import os
import subprocess
import sys
from pathlib import Path

from harness import ROOT

FOLDER = Path(__file__).parent
COMMANDS = {
    "django": [sys.executable, FOLDER / "django_shop.py"],
    "rails": ["ruby", "-W0", FOLDER / "rails_shop.rb"],
    "node": ["node", FOLDER / "node_shop.js"],
}
LONGER_THAN_ANY_LIMIT = 1.2  # In seconds: guard-ttl, and an advised delete-again-after.


@dataclasses.dataclass
class Score:
    reads: int = 0
    stale_reads: int = 0  # Older than an edit that had ended before they began.
    locks: int = 0
    wrong_locks: int = 0  # Lost or shared while they were held.
    wrong_sessions: int = 0
    wrong_counters: int = 0


@contextlib.contextmanager
def open_shop(framework, url, folder, visitors=12):
    """Yields a function from a number of edits to their Score."""
    settings = {"url": url, "database": f"{folder}/shop.db", "visitors": visitors}
    with subprocess.Popen(
        [*COMMANDS[framework], json.dumps(settings | {"rest": LONGER_THAN_ANY_LIMIT})],
        env=os.environ | {"NODE_PATH": str(ROOT / "build/node/node_modules")},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    ) as shop:

        def trade(edits=200):
            print(edits, file=shop.stdin, flush=True)
            return Score(**json.loads(shop.stdout.readline()))

        try:
            yield trade
        finally:
            shop.kill()
