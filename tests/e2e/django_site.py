"""An unchanged Django site on pymemcache. Usage: django_site.py SCENARIO ADDRESS FOLDER"""

import json
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import django
from django.conf import settings
from django.contrib.sessions.backends.cache import SessionStore
from django.core.cache import cache
from django.db import connection, models, transaction

LONGER_THAN_ANY_LIMIT = 1.5  # In seconds: guard-ttl, and the guide's delete-again-after.

scenario, address, folder = sys.argv[1:]
backend = "django.core.cache.backends.memcached.PyMemcacheCache"
settings.configure(
    SECRET_KEY="test",
    CACHES={"default": {"BACKEND": backend, "LOCATION": address}},
    DATABASES={"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": f"{folder}/site.db"}},
    DEFAULT_AUTO_FIELD="django.db.models.AutoField",
)
django.setup()


class User(models.Model):
    name = models.TextField()

    class Meta:
        app_label = "site"


def forget(instance, **_):
    cache.delete(f"user:{instance.pk}")


def name_of(number):
    return cache.get_or_set(f"user:{number}", lambda: User.objects.get(pk=number).name, 3600)


def post_save():
    """Another request reads each user between the delete and the commit."""
    with connection.schema_editor() as editor:
        editor.create_model(User)
    users = [User.objects.create(name="old") for _ in range(20)]
    models.signals.post_save.connect(forget, User)
    with ThreadPoolExecutor(1) as other_request:
        for user in users:
            with transaction.atomic():
                user.name = "new"
                user.save()
                assert other_request.submit(name_of, user.pk).result() == "old"
    time.sleep(LONGER_THAN_ANY_LIMIT)
    return sum(name_of(user.pk) == "old" for user in users)


def visit(number):
    """Fills a basket, and logs in."""
    session = SessionStore()
    session["basket"] = number
    session.save()
    SessionStore(session.session_key).load()
    session.cycle_key()
    session["user"] = number
    session.save()
    cache.delete(f"user:{number}")
    cache.get_or_set(f"user:{number}", "row")
    return session.session_key


def sessions():
    """How many are lost."""
    with ThreadPoolExecutor(8) as requests:
        keys = list(requests.map(visit, range(200)))
    time.sleep(LONGER_THAN_ANY_LIMIT)
    return sum(SessionStore(key).load() != {"basket": n, "user": n} for n, key in enumerate(keys))


print(json.dumps({"post_save": post_save, "sessions": sessions}[scenario]()))
