"""redis-py's string, expiry and keyspace calls. Usage: redis_py.py URL [resp3]"""

import asyncio
import os
import sys
import time

import redis
import redis.asyncio

url = sys.argv[1] + ("?protocol=3" if "resp3" in sys.argv else "")
cache = redis.Redis.from_url(url, client_name="shop")
large, odd_key = os.urandom(900_000), b"a b\r\n\0\xff" * 200

assert cache.ping() and cache.echo("a") == b"a"
assert cache.client_getname() in ("shop", b"shop") and cache.client_id() > 0
assert cache.info()["role"] == "master"
assert int(cache.config_get("maxmemory")["maxmemory"]) > 0

assert cache.mset({"a": 1, "large": large, odd_key: ""})
assert cache.mget("a", "none", "large", odd_key) == [b"1", None, large, b""]
assert (cache.set("a", 2, nx=True), cache.set("none", 2, xx=True)) == (None, None)
assert (cache.setnx("b", 1), cache.msetnx({"b": 2, "c": 2}), cache.get("c")) == (True, False, None)
assert (cache.set("b", "ab", get=True), cache.append("b", "c")) == (b"1", 3)
assert (cache.setrange("b", 1, "B"), cache.getrange("b", 1, -1), cache.strlen("b")) == (3, b"Bc", 3)
assert (cache.getset("b", "d"), cache.getdel("b"), cache.exists("a", "b")) == (b"aBc", b"d", 1)
assert (cache.incr("a", 5), cache.decr("a", 9), cache.incrbyfloat("a", 0.5)) == (6, -3, -2.5)
assert cache.rename("a", "b") and cache.type("b") == b"string" and cache.touch("a", "b") == 1
assert cache.memory_usage("large") >= len(large)

assert cache.setex("timed", 100, 1) and cache.set("timed", 2, keepttl=True)
assert 50 < cache.ttl("timed") <= 100
assert (cache.expire("timed", 10, gt=True), cache.expire("timed", 300, gt=True)) == (False, True)
assert cache.getex("timed", px=500_000) == b"2" and 450_000 < cache.pttl("timed") <= 500_000
assert cache.persist("timed") and (cache.ttl("timed"), cache.ttl("none")) == (-1, -2)
assert cache.expireat("timed", 1) and cache.get("timed") is None
assert cache.psetex("brief", 1, "v")
time.sleep(0.05)
assert cache.get("brief") is None

pages = {b"page:%d" % number for number in range(2000)}
for transaction in (False, True):
    batch = cache.pipeline(transaction=transaction)
    for key in pages:
        batch.set(key, key, ex=100)
    assert batch.execute() == [True] * len(pages)
    assert set(cache.scan_iter("page:*", count=100)) == set(cache.keys("page:*")) == pages
    assert cache.unlink(*pages) == len(pages)

failure, value = cache.pipeline().incr("large").get("b").execute(raise_on_error=False)
assert "not an integer" in str(failure) and value == b"-2.5"


async def read_together():
    client = redis.asyncio.Redis.from_url(url)
    values = await asyncio.gather(client.get("large"), client.get("none"), client.get("b"))
    await client.connection_pool.disconnect()
    return values


assert asyncio.run(read_together()) == [large, None, b"-2.5"]
assert cache.delete("b", "none") == 1
assert cache.flushdb() and cache.dbsize() == 0
print("done")
