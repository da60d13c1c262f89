"""Flask-Caching, and cachelib beneath it. Usage: flask_cache.py URL"""

import itertools
import os
import sys

from flask import Flask
from flask_caching import Cache

app = Flask(__name__)
cache = Cache(app, config={"CACHE_TYPE": "RedisCache", "CACHE_REDIS_URL": sys.argv[1]})
calls = itertools.count()


@app.route("/")
@cache.cached(timeout=100)
def page():
    return str(next(calls))


@cache.memoize(100)
def load(name):
    return next(calls)


assert [app.test_client().get("/").text for _ in range(2)] == ["0", "0"]
assert (load("a"), load("b"), load("a")) == (1, 2, 1)
cache.delete_memoized(load)
assert load("a") == 3

rows = {"row": {"id": 7}, "large": os.urandom(300_000)}
assert cache.set_many(rows) == list(rows)
assert cache.get_many(*rows, "none") == [*rows.values(), None]
assert (cache.add("row", 1), cache.add("new", 1, timeout=100)) == (False, True)
assert (cache.cache.inc("count", 5), cache.cache.dec("count", 9)) == (5, -4)
assert (cache.delete("new"), cache.delete("new"), cache.has("new")) == (True, False, False)
cache.delete_many("large", "none")
assert cache.get_dict("row", "large") == {"row": {"id": 7}, "large": None}
assert cache.clear() and cache.get("row") is None

# With a prefix, clear() deletes by pattern. Without one, it flushes.
cache.cache.key_prefix = ""
assert cache.clear()
print("done")
