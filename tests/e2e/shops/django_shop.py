"""A shop on Django's stock memcached backend. __init__.py says what it does."""

import collections
import json
import random
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import django
from django.conf import settings
from django.contrib.sessions.backends.cache import SessionStore
from django.core.cache import cache
from django.db import connection, models

shop = json.loads(sys.argv[1])
backend = "django.core.cache.backends.memcached.PyMemcacheCache"
settings.configure(
    SECRET_KEY="test",
    CACHES={"default": {"BACKEND": backend, "LOCATION": shop["url"].split("://")[1]}},
    DATABASES={"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": shop["database"]}},
    DEFAULT_AUTO_FIELD="django.db.models.AutoField",
)
django.setup()


class User(models.Model):
    revision = models.IntegerField(default=0)

    class Meta:
        app_label = "shop"


def forget(instance, **_):
    cache.delete(f"user:{instance.pk}")


def load(number):
    user = User.objects.get(pk=number)
    time.sleep(random.uniform(0.005, 0.06))
    return user.revision


class Visitor:
    def __init__(self):
        self.session_key = None
        self.score = collections.Counter()

    def request(self):
        user = random.choice(users)
        self.keep_session()
        self.limit_rate(user)
        self.check_out(user)
        needed = acknowledged[user.pk]
        revision = cache.get_or_set(f"user:{user.pk}", lambda: load(user.pk), 3600)
        self.score.update(reads=1, stale_reads=revision < needed)

    def keep_session(self):
        session = SessionStore(self.session_key if random.random() > 0.1 else None)
        expected = sessions.get(session.session_key, 0)
        self.score["wrong_sessions"] += session.get("requests", 0) != expected
        session["requests"] = expected + 1
        session.save()
        self.session_key = session.session_key
        sessions[self.session_key] = expected + 1

    def limit_rate(self, user):
        key = random.choice([f"rate:{int(time.time())}", f"user:{user.pk}:requests"])
        if cache.get(key) is None:
            cache.add(key, 0, 3600)
        cache.incr(key)
        counted.append(key)

    def check_out(self, user):
        key = random.choice(["checkout-in-progress", f"user:{user.pk}:lock"])
        if not cache.add(key, "mine", 60):
            return
        owners[key] = self
        time.sleep(0.002)
        self.score.update(locks=1, wrong_locks=owners[key] is not self or cache.get(key) is None)
        cache.delete(key)


def visit(closed):
    visitor = Visitor()
    while not closed.wait(0.015):
        visitor.request()
    return visitor.score


def edit(user):
    user.revision += 1
    user.save()
    acknowledged[user.pk] = user.revision


def trade(writes):
    closed = threading.Event()
    for user in users:
        edit(user)
    with ThreadPoolExecutor(shop["visitors"]) as threads:
        scores = threads.map(visit, [closed] * shop["visitors"])
        for user in random.choices(users, k=writes):
            time.sleep(0.025)
            edit(user)
        closed.set()
        score = sum(scores, collections.Counter())
    time.sleep(shop["rest"])
    for key, requests in sessions.items():
        score["wrong_sessions"] += SessionStore(key).get("requests") != requests
    for key, count in collections.Counter(counted).items():
        score["wrong_counters"] += cache.get(key) != count
    return score


connection.cursor().execute("pragma journal_mode = wal")
connection.cursor().execute("pragma synchronous = off")
with connection.schema_editor() as editor:
    editor.create_model(User)
models.signals.post_save.connect(forget, User)
users = [User.objects.create() for _ in range(8)]
acknowledged, sessions, owners, counted = {}, {}, {}, []
for line in sys.stdin:
    print(json.dumps(trade(int(line))), flush=True)
