"""A dogpile.cache region. Usage: dogpile_cache.py URL [lock]"""

import sys

from dogpile.cache import make_region
from dogpile.cache.api import NO_VALUE

url, *options = sys.argv[1:]
locking = {"distributed_lock": True, "thread_local_lock": False} if options else {}

for expiry in (None, 100):
    arguments = {"url": url, "redis_expiration_time": expiry, **locking}
    region = make_region().configure("dogpile.cache.redis", arguments=arguments)
    assert [region.get_or_create("page", lambda: text) for text in "ab"] == ["a", "a"]
    region.set_multi({"row": {"id": 7}, "count": 1})
    assert region.get_multi(["row", "none"]) == [{"id": 7}, NO_VALUE]
    assert region.get_or_create_multi(["count", "new"], lambda *keys: keys) == [1, "new"]
    region.delete("page")
    region.delete_multi(["row", "new"])
    assert region.get_multi(["page", "row", "new", "count"]) == [NO_VALUE] * 3 + [1]
region.backend.writer_client.flushdb()
print("done")
