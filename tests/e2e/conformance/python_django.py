"""An application on Django, for python_driver.py: with the package's backend, or the stock one."""

import math
import warnings

import django
import django.conf
from asgiref.sync import ThreadSensitiveContext
from django.core.cache import CacheKeyWarning, cache
from leasehold.django import cache_answered, cache_failed


def keywords(options):
    if "ttl" not in options:
        return options
    others = dict(options)
    return {"timeout": math.ceil(others.pop("ttl")), **others}


class App:
    cache = cache

    def __init__(self, is_stock, note_origin):
        self.is_stock = is_stock
        self.note_origin = note_origin
        cache_failed.connect(self.failed)

    def failed(self, error, **_):
        self.report(str(error))

    def watch_origins(self):
        cache_answered.connect(self.answered)

    def answered(self, origin, **_):
        self.note_origin(origin)

    def method(self, name):
        return getattr(cache, name)

    def fetch(self, key, load, options):
        return self.method("get_or_set")(key, load, **keywords(options))

    def fetch_many(self, keys, load, options):
        return self.method("get_or_set_many")(keys, load, **keywords(options))

    def invalidate(self, key, prefix, version):
        if not prefix and version is None:
            return self.method("delete")(key)
        return self.method("invalidate_prefix" if prefix else "invalidate")(key, floor=version)

    def get(self, key):
        return self.method("get")(key)

    def set(self, key, value):
        return self.method("set")(key, value)

    def add(self, key, value):
        return self.method("add")(key, value)


class AsyncApp(App):
    request_scope = ThreadSensitiveContext  # As Django's ASGI handler has.

    def method(self, name):
        return getattr(cache, f"a{name}")


class AsyncStockApp(AsyncApp):
    async def fetch(self, key, load, options):
        """The stock aget_or_set() cannot await a loader, so these are its steps."""
        missing = object()
        if (value := await cache.aget(key, missing)) is not missing:
            return value
        value = await load()
        await cache.aadd(key, value, **keywords(options))
        return await cache.aget(key, value)


def make_app(settings, note_origin):
    backend = "django.core.cache.backends.redis.RedisCache"
    options = {"socket_timeout": settings["timeout"]}
    if settings["ca_file"]:
        options["ssl_ca_certs"] = settings["ca_file"]
    if not settings["stock"]:
        backend = "leasehold.django.LeaseholdCache"
        options |= {name: settings[name] for name in ("wait", "max_undelivered")}
        options["sharded"] = len(settings["urls"]) > 1
    django.conf.settings.configure(
        CACHES={"default": {"BACKEND": backend, "LOCATION": settings["urls"], "OPTIONS": options}}
    )
    django.setup()
    warnings.simplefilter("ignore", CacheKeyWarning)
    kind = App
    if settings["flavour"] == "django-async":
        kind = AsyncStockApp if settings["stock"] else AsyncApp
    return kind(settings["stock"], note_origin)
