"""An application on redis-py, for python_driver.py: with the package, or with GET and SET."""

import pickle

import leasehold
import redis
import redis.asyncio


class App:
    """With an AsyncCache, each result is an awaitable."""

    is_stock = False

    def __init__(self, kind, clients, settings, note_origin):
        self.note_origin = note_origin
        self.cache = kind(
            clients,
            wait=settings["wait"],
            max_undelivered=settings["max_undelivered"],
            on_error=lambda error: self.report(str(error)),
        )
        self.get, self.set = self.cache.get, self.cache.set

    def watch_origins(self):
        self.cache.on_origin = lambda _, origin: self.note_origin(origin)

    def fetch(self, key, load, options):
        return self.cache.get_or_load(key, load, **options)

    def fetch_many(self, keys, load, options):
        return self.cache.get_or_load_many(keys, load, **options)

    def invalidate(self, key, prefix, version):
        invalidate = self.cache.invalidate_prefix if prefix else self.cache.invalidate
        return invalidate(key, version=version)


class StockApp:
    is_stock = True

    def __init__(self, client):
        self.client = client

    def watch_origins(self):
        """It has none to tell."""

    def fetch(self, key, load, options):
        if (data := self.client.get(key)) is not None:
            return pickle.loads(data)
        value = load()
        self.set(key, value)
        return value

    def invalidate(self, key, prefix, version):
        return self.client.delete(key)

    def get(self, key):
        data = self.client.get(key)
        return data and pickle.loads(data)

    def set(self, key, value):
        return self.client.set(key, pickle.dumps(value), ex=300)


class AsyncStockApp(StockApp):
    async def fetch(self, key, load, options):
        if (data := await self.client.get(key)) is not None:
            return pickle.loads(data)
        value = await load()
        await self.set(key, value)
        return value

    async def get(self, key):
        data = await self.client.get(key)
        return data and pickle.loads(data)


def make_app(settings, note_origin):
    module, kind, stock = {
        "threads": (redis, leasehold.Cache, StockApp),
        "asyncio": (redis.asyncio, leasehold.AsyncCache, AsyncStockApp),
    }[settings["flavour"]]
    options = {"max_connections": settings["pool"], "socket_timeout": settings["timeout"]}
    if settings["ca_file"]:
        options["ssl_ca_certs"] = settings["ca_file"]
    pools = [module.BlockingConnectionPool.from_url(url, **options) for url in settings["urls"]]
    clients = [module.Redis(connection_pool=pool) for pool in pools]
    return stock(clients[0]) if settings["stock"] else App(kind, clients, settings, note_origin)
