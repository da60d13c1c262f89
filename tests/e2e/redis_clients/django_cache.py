"""Django's cache API. Usage: django_cache.py URL [django-redis [incr|lock]]"""

import asyncio
import os
import sys
import time

from django.conf import settings
from django.core.cache import cache

url, *options = sys.argv[1:]
backend = "django_redis.cache" if options else "django.core.cache.backends.redis"
settings.configure(CACHES={"default": {"BACKEND": f"{backend}.RedisCache", "LOCATION": url}})


def common_calls():
    rows = {"row": {"id": 7}, "count": 1, "large": os.urandom(300_000), "absent": None}
    cache.set_many(rows, 100)
    assert cache.get_many([*rows, "none"]) == rows
    assert (cache.add("row", 1), cache.add("new", 1), cache.get("row")) == (False, True, {"id": 7})
    assert [cache.get_or_set("page", text) for text in ("first", "second")] == ["first", "first"]
    assert (cache.touch("row", 5), cache.touch("row", None), cache.touch("none")) == (1, 1, 0)
    assert cache.incr_version("row") == 2
    assert (cache.get("row"), cache.get("row", version=2)) == (None, {"id": 7})
    assert (cache.delete("new"), cache.delete("new"), "new" in cache) == (True, False, False)
    cache.delete_many(["large", "none"])
    cache.set("page", "gone", 0)
    assert cache.get_many(["large", "page", "count"]) == {"count": 1}


def counters():
    cache.set("count", 1)
    assert (cache.incr("count", 5), cache.decr("count", 9), cache.get("count")) == (6, -3, -3)


def django_redis_calls():
    cache.set_many({f"page:{number}": number for number in range(500)}, 100)
    assert 50 < cache.ttl("page:1") <= 100 and cache.persist("page:1")
    assert cache.ttl("page:1") is None and cache.pexpire("page:1", 1)
    time.sleep(0.05)
    assert len(cache.keys("page:*")) == len(set(cache.iter_keys("page:*"))) == 499
    assert cache.delete_pattern("page:*") >= 499
    assert (cache.keys("page:*"), cache.get("count")) == ([], 1)


if options == ["django-redis", "incr"]:
    counters()
elif options == ["django-redis", "lock"]:
    with cache.lock("job", timeout=100):
        pass
elif options == ["django-redis"]:
    common_calls()
    django_redis_calls()
else:
    common_calls()
    counters()
    assert asyncio.run(cache.aget("count")) == -3
cache.clear()
print("done")
