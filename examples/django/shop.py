"""A shop that caches prices the ordinary Django way, and knows nothing of leases.

    GET  /price/7             the price, through the cache
    GET  /price/7?query_ms=N  the same, when the database takes that long
    POST /price/7?cents=N     changes it, then deletes the cached copy
    GET  /queries             how many times the database has been asked for a price

Run it as: python3 shop.py CACHE HTTP_PORT

CACHE is HOST:PORT for the memcached protocol, or redis://HOST:PORT/DB, which needs Django 4.
"""

import sys
import tempfile
import time

from django.conf import settings
from django.core.cache import cache
from django.core.servers import basehttp
from django.core.wsgi import get_wsgi_application
from django.db import connection
from django.http import HttpRequest, HttpResponse
from django.urls import path

queries: list[int] = []


def load_price(product: int, query_ms: int) -> int:
    with connection.cursor() as cursor:
        cursor.execute("select cents from prices where product = %s", [product])
        row = cursor.fetchone()
    queries.append(product)
    time.sleep(query_ms / 1000)  # Stands for the rest of a slow query.
    return int(row[0]) if row else 0


def price(request: HttpRequest, product: int) -> HttpResponse:
    key = f"price:{product}"
    if request.method == "POST":
        cents = int(request.GET["cents"])
        with connection.cursor() as cursor:
            cursor.execute("insert or replace into prices values (%s, %s)", [product, cents])
        cache.delete(key)
        return HttpResponse(str(cents))
    query_ms = int(request.GET.get("query_ms", 0))
    return HttpResponse(str(cache.get_or_set(key, lambda: load_price(product, query_ms), 3600)))


urlpatterns = [
    path("price/<int:product>", price),
    path("queries", lambda request: HttpResponse(str(len(queries)))),
]


def serve(location: str, http_port: int, database: str) -> None:
    is_redis = location.startswith(("redis://", "rediss://"))
    backend = "redis.RedisCache" if is_redis else "memcached.PyMemcacheCache"
    settings.configure(
        ROOT_URLCONF=__name__,
        ALLOWED_HOSTS=["127.0.0.1"],
        SECRET_KEY="nothing is signed",
        DATABASES={"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": database}},
        CACHES={
            "default": {
                "BACKEND": f"django.core.cache.backends.{backend}",
                "LOCATION": location,
                "KEY_PREFIX": "shop",
            }
        },
    )
    application = get_wsgi_application()
    with connection.cursor() as cursor:
        cursor.execute("create table prices (product integer primary key, cents integer)")
    basehttp.WSGIServer.request_queue_size = 128
    basehttp.run("127.0.0.1", http_port, application, threading=True)


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    with tempfile.NamedTemporaryFile() as scratch:
        serve(sys.argv[1], int(sys.argv[2]), scratch.name)
