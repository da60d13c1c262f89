"""The Django backend, beyond the conformance suite."""

import asyncio
import contextlib
import json
import tempfile
from concurrent.futures import ThreadPoolExecutor

import django
import django.test
import redis
from asgiref.sync import async_to_sync
from django.conf import settings
from django.core.cache import cache, caches
from django.core.cache.backends.redis import RedisCache
from django.core.exceptions import ImproperlyConfigured
from django.db import connection, transaction
from leasehold import Origin, Unavailable
from leasehold.django import LeaseholdCache, cache_answered, cache_failed
from support import OTHER_URL, PATIENCE, URL, ServerTest, eventually, never

FOLDER = tempfile.TemporaryDirectory()
BACKEND = {"BACKEND": "leasehold.django.LeaseholdCache", "LOCATION": URL}
settings.configure(
    CACHES={
        "default": {**BACKEND, "OPTIONS": {"wait": PATIENCE, "socket_timeout": PATIENCE}},
        "guarded": {**BACKEND, "LOCATION": OTHER_URL},
        "impatient": {**BACKEND, "OPTIONS": {"socket_timeout": 0.3}},
    },
    DATABASES={
        alias: {"ENGINE": "django.db.backends.sqlite3", "NAME": f"{FOLDER.name}/{alias}"}
        for alias in ("default", "other")
    },
)
django.setup()

stock = RedisCache(URL, {})


def tearDownModule():
    FOLDER.cleanup()


def backend(location=URL, key_function=None, **options):
    return LeaseholdCache(location, {"OPTIONS": options, "KEY_FUNCTION": key_function})


class TextSerializer:
    dumps = staticmethod(json.dumps)

    def loads(self, text):
        return json.JSONDecoder().decode(text)  # Takes no bytes.


class Backend(ServerTest):
    def test_both_backends_read_the_same_values(self):
        for number, value in enumerate([None, 7, -(2**70), True, "é", b"\xff", {"a": [1]}]):
            cache.get_or_set(f"new{number}", lambda: value)
            stock.set(f"old{number}", value)
            self.assertEqual(repr(stock.get(f"new{number}", "missing")), repr(value))
            self.assertEqual(repr(cache.get_or_set(f"old{number}", never)), repr(value))

    def test_the_stock_options_hold(self):
        options = {"serializer": TextSerializer, "decode_responses": True}
        ours = backend(db=2, **options)
        self.assertEqual(ours.get_or_set("k", lambda: ["é"], timeout=None, version=3), ["é"])
        reads = self.threads.map(lambda _: ours.get("k", version=3), range(100))
        self.assertEqual(list(reads), [["é"]] * 100)
        self.assertEqual(ours.get_or_set("k", never, version=3), ["é"])
        with redis.Redis.from_url(f"{URL}/2") as operator:
            self.assertEqual((operator.get(":3:k"), operator.ttl(":3:k")), (b'["\\u00e9"]', -1))

    def test_the_guard_stops_a_stale_plain_set_from_another_thread(self):
        with ThreadPoolExecutor(1) as reader:
            self.assertIsNone(reader.submit(lambda: caches["guarded"].get("k")).result())
            caches["guarded"].delete("k")
            reader.submit(lambda: caches["guarded"].set("k", "old")).result()
            self.assertIsNone(reader.submit(lambda: caches["guarded"].get("k")).result())
            reader.submit(lambda: caches["guarded"].set("k", "new")).result()
        self.assertEqual(caches["guarded"].get("k"), "new")

    def test_a_limit_on_connections_is_for_the_plain_calls_of_one_object(self):
        def request(number):
            ours = backend(max_connections=1, socket_timeout=PATIENCE)
            return ours.get_or_set(f"k{number}", lambda: number), ours.get(f"k{number}")

        self.assertEqual(list(self.threads.map(request, range(64))), [(n, n) for n in range(64)])

    def test_plain_calls_give_up_on_a_frozen_server(self):
        with self.frozen():
            self.assertRaises(redis.TimeoutError, backend(db=4).get, "k")

    def test_an_outage_is_logged_once_and_signalled_each_time(self):
        ours, heard = backend(self.dead_url()), []

        def listen(error, **_):
            heard.append(type(error))

        cache_failed.connect(listen)
        with self.assertLogs("leasehold") as log:
            self.assertEqual([ours.get_or_set("k", d) for d in [0, int] * 5], [0] * 10)
        self.assertEqual((len(log.records), heard), (1, [Unavailable] * 10))

    def test_a_counter_loses_no_increment_even_beside_a_lease(self):
        self.lease(":1:visits")

        def count(_):
            cache.get_or_set("visits", 0)
            return cache.incr("visits")

        self.assertEqual(sorted(self.threads.map(count, range(100))), list(range(1, 101)))
        cache.get_or_set("loaded", int)
        self.assertEqual(cache.incr("loaded"), 1)

    def test_a_zero_timeout_caches_nothing(self):
        self.assertEqual([cache.get_or_set("k", d, 0) for d in ("v", lambda: "w")], ["v", "w"])
        self.assertNotIn("k", cache)

    def test_the_signal_names_the_key_and_the_origin(self):
        heard = []

        def listen(cache, key, origin, **_):
            heard.append((cache, key, origin))

        cache_answered.connect(listen)
        cache.get_or_set("a", lambda: 1)
        async_to_sync(caches["default"].aget_or_set_many)(["a", "b"], dict.fromkeys)
        expected = [("a", Origin.LOADED), ("a", Origin.HIT), ("b", Origin.LOADED)]
        self.assertEqual(heard, [(caches["default"], *each) for each in expected])

    def test_bad_settings_are_refused(self):
        with self.assertRaisesRegex(ImproperlyConfigured, "sharded"):
            backend(f"{URL},{OTHER_URL}")
        with self.assertRaisesRegex(ImproperlyConfigured, "sharded must be"):
            backend(f"{URL},{OTHER_URL}", sharded="false")
        with self.assertRaisesRegex(ImproperlyConfigured, "wait must be"):
            backend(wait="1")
        with self.assertRaisesRegex(ImproperlyConfigured, "KEY_FUNCTION"):
            backend(key_function=lambda key, *_: key[::-1]).invalidate_prefix("user:")

    def test_plain_calls_follow_the_shards(self):
        sharded, rows = backend([URL, OTHER_URL], sharded=True), {f"k{n}": n for n in range(40)}
        sharded.set_many(rows)
        self.assertTrue(0 < self.operator.dbsize() < 40)
        self.assertEqual(sharded.get_many(rows), rows)
        self.assertEqual(sharded.get_or_set_many(rows, never), rows)
        self.assertEqual([sharded.incr(key) for key in rows], list(range(1, 41)))
        sharded.delete_many(list(rows)[1:])
        self.assertEqual(sharded.get_many(rows), {"k0": 1})
        sharded.set_many(rows)
        sharded.clear()
        self.assertEqual(self.operator.dbsize() + self.other_operator.dbsize(), 0)

    def test_what_one_thread_and_alias_missed_is_replayed_by_another(self):
        writes = [("delete", "a"), ("set", "b", 2), ("set_many", {"c": 2}), ("delete_many", ["d"])]
        writes += [("touch", "e", 0)]
        cache.set_many(dict.fromkeys("abcdef", 1))
        with self.frozen():
            calls = [self.threads.submit(getattr(caches["impatient"], n), *a) for n, *a in writes]
            self.assertTrue(all(isinstance(c.exception(), redis.RedisError) for c in calls))
        self.assertEqual([each.size for each in cache.undelivered().values()], [5])
        self.assertEqual(cache.get_many("ade") | cache.get_many("f"), {"f": 1})
        self.assertEqual([each.size for each in cache.undelivered().values()], [0])


class Async(ServerTest):
    def test_waiters_leave_the_loop_and_its_executors_to_the_filler(self):
        async def scenario():
            asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(1))
            began, keys = asyncio.Semaphore(0), [f"k{number}" for number in range(40)]
            release = asyncio.Event()

            async def load():
                began.release()
                await release.wait()
                return await cache.aget_or_set("inner", lambda: connection.cursor() and "v")

            calls = [asyncio.create_task(cache.aget_or_set(key, load)) for key in keys]
            for _ in keys:
                await began.acquire()
            calls += [asyncio.create_task(cache.aget_or_set(key, never)) for key in keys]
            await asyncio.to_thread(self.await_parked, 32)
            self.assertEqual(self.clients("blocked"), 32)
            release.set()
            return await asyncio.gather(*calls)

        self.assertEqual(async_to_sync(scenario)(), ["v"] * 80)

    def test_a_loop_and_a_backend_for_each_request_open_no_more_connections(self):
        def request():
            ours = caches.create_connection("default")
            return asyncio.run(ours.aget_or_set("k", lambda: asyncio.sleep(0, "v")))

        request()
        before = self.operator.info("stats")["total_connections_received"]
        self.assertEqual([request() for _ in range(20)], ["v"] * 20)
        self.assertEqual(self.operator.info("stats")["total_connections_received"], before)

    def test_a_lease_granted_after_its_loop_has_closed_is_released(self):
        async def request():
            waiter = asyncio.create_task(cache.aget_or_set("k", never))
            await asyncio.to_thread(self.await_parked, 1)
            return waiter

        token = self.lease(":1:k")
        self.assertTrue(asyncio.run(request()).cancelled())
        self.operator.execute_command("LEASE.RELEASE", ":1:k", token, "NOW")
        eventually(lambda: self.lease(":1:k"))


class Transactions(ServerTest):
    def cache_old_rows(self, *keys):
        """As other requests do, which cannot see the transaction yet."""
        for key in keys:
            self.assertEqual(self.threads.submit(cache.get_or_set, key, str).result(), "")
            self.assertIn(key, cache)

    def test_every_invalidation_is_repeated_on_commit_in_any_database(self):
        for alias in settings.DATABASES:
            with transaction.atomic(using=alias):
                cache.delete("a")
                with transaction.atomic(using=alias):
                    cache.delete_many(["b"])
                cache.invalidate("c")
                cache.invalidate_prefix("user:")
                async_to_sync(cache.adelete)("d")
                self.cache_old_rows(*"abcd", "user:1", "other")
            self.assertEqual(list(cache.get_many([*"abcd", "user:1", "other"])), ["other"])

    def test_a_savepoint_that_rolls_back_cancels_no_other_repeat(self):
        with transaction.atomic():
            with contextlib.suppress(KeyError), transaction.atomic():
                cache.delete("first")
                raise KeyError
            cache.delete("k")
            self.cache_old_rows("k")
        self.assertNotIn("k", cache)

    def test_a_rollback_leaves_nothing_for_the_next_transaction(self):
        with contextlib.suppress(KeyError), transaction.atomic():
            cache.delete("k")
            raise KeyError
        with transaction.atomic():
            cache.get_or_set("k", lambda: "v")
            cache.delete("other")
        self.assertEqual(cache.get("k"), "v")

    def test_a_lock_is_released_once(self):
        cache.add("lock", "ours")
        with transaction.atomic():
            cache.delete("lock")
            self.assertTrue(stock.add("lock", "theirs"))
        self.assertEqual(cache.get("lock"), "theirs")

    def test_a_key_that_was_written_again_is_kept(self):
        with transaction.atomic():
            cache.delete_many(["set", "many", "added", "counter", "deleted"])
            cache.set("set", 1)
            cache.set_many({"many": 1, "deleted": 1})
            cache.add("added", 1)
            cache.get_or_set("counter", 0)
            cache.incr("counter")
            cache.delete("deleted")
            self.cache_old_rows("deleted")
        kept = dict.fromkeys(["set", "many", "added", "counter"], 1)
        self.assertEqual(cache.get_many([*kept, "deleted"]), kept)

    def test_the_transaction_neither_reads_nor_fills_what_it_invalidated(self):
        with transaction.atomic():
            cache.delete("k")
            cache.invalidate_prefix("user:")
            self.cache_old_rows("user:1")
            for key in ("k", "user:1"):
                self.assertEqual(cache.get_or_set(key, lambda: "new"), "new")
                self.assertEqual(async_to_sync(cache.aget_or_set)(key, lambda: "new"), "new")
            cache.get_or_set_many(["k", "other"], lambda keys: dict.fromkeys(keys, "new"))
            self.assertEqual(
                stock.get_many(["k", "user:1", "other"]), {"user:1": "", "other": "new"}
            )
        cache.get_or_set("k", lambda: "committed")
        self.assertEqual(stock.get("k"), "committed")

    def test_the_repeat_comes_before_the_hooks_of_the_application(self):
        with self.assertRaises(ZeroDivisionError), transaction.atomic():
            transaction.on_commit(lambda: cache.set("warmed", "new"))
            transaction.on_commit(lambda: 1 / 0)
            cache.delete_many(["k", "warmed"])
            self.cache_old_rows("k")
        self.assertEqual(cache.get_many(["k", "warmed"]), {"warmed": "new"})

    def test_a_repeat_that_fails_is_kept_and_disturbs_nothing(self):
        ran = []
        with contextlib.ExitStack() as stack, self.assertLogs("leasehold"), transaction.atomic():
            caches["impatient"].delete("k")
            transaction.on_commit(lambda: ran.append(True))
            self.cache_old_rows("k")
            stack.enter_context(self.frozen())
        self.assertEqual((ran, [each.size for each in cache.undelivered().values()]), ([True], [1]))
        self.assertNotIn("k", cache)


class InATestCase(django.test.TestCase):
    def test_a_deleted_key_is_cached_again_and_no_hook_is_added(self):
        with self.captureOnCommitCallbacks() as hooks, transaction.atomic():
            cache.delete("tested")
        cache.get_or_set("tested", lambda: "v")
        self.assertEqual((cache.get("tested"), hooks), ("v", []))
