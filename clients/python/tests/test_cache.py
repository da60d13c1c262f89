"""Cache and AsyncCache, beyond the conformance suite."""

import asyncio
import datetime
import json
import math
import os
import pickle
import subprocess
import sys
import time
import traceback
import unittest
import unittest.mock

import leasehold
import redis
import redis.asyncio
from leasehold import AsyncCache, Cache, Origin, Undelivered
from support import OTHER_URL, PATIENCE, URL, ServerTest, eventually, never

PORT = int(URL.rpartition(":")[2])
NAME = URL.removeprefix("redis://")


class CacheTest(ServerTest):
    def cache(self, servers=URL, **options):
        self.origins, self.errors = [], []
        hooks = {"on_origin": lambda _, o: self.origins.append(o), "on_error": self.errors.append}
        cache = Cache(servers, **{"wait": PATIENCE, **hooks, **options})
        self.addCleanup(cache.close)
        return cache


class Clients(CacheTest):
    def test_any_client_serves_and_is_left_as_it_was(self):
        settings = [{"decode_responses": True, "socket_timeout": 9}, {"db": 3}]
        if redis.VERSION >= (5,):
            settings += [{"protocol": 3}, {"protocol": 3, "socket_timeout": 9, "retry": None}]
        for number, each in enumerate(settings):
            with self.subTest(each):
                client = redis.Redis("127.0.0.1", PORT, **each)
                before = dict(client.connection_pool.connection_kwargs)
                cache, key = self.cache(client), f"é{number}"
                finish = self.slow_load(cache.get_or_load, key, b"\xff")
                waiter = self.threads.submit(cache.get_or_load, key, never)
                self.await_parked(1)
                self.assertEqual([finish(), waiter.result(), cache.get(key)], [b"\xff"] * 3)
                self.assertEqual((client.exists(key), self.errors), (1, []))
                self.assertEqual(client.connection_pool.connection_kwargs, before)
                client.connection_pool.disconnect()

    def test_a_unix_socket_serves_readers_and_waiters(self):
        cache = self.cache(f"unix://{os.environ['LEASEHOLD_SOCKET']}")
        finish = self.slow_load(cache.get_or_load, "k", "v")
        waiter = self.threads.submit(cache.get_or_load, "k", never)
        self.await_parked(1)
        self.assertEqual([finish(), waiter.result(), self.errors], ["v", "v", []])

    def test_threads_take_turns_on_a_pool_that_would_refuse_them(self):
        pool = redis.ConnectionPool.from_url(URL, max_connections=1, socket_timeout=PATIENCE)
        self.addCleanup(pool.disconnect)
        cache = self.cache(pool)
        values = self.threads.map(lambda n: cache.get_or_load(str(n), lambda: n), range(300))
        self.assertEqual((list(values), self.errors), (list(range(300)), []))

    def test_a_client_with_no_time_out_gives_up_on_a_frozen_server(self):
        cache = self.cache(redis.Redis("127.0.0.1", PORT))
        with self.frozen():
            self.assertEqual(cache.get_or_load("frozen", lambda: "v"), "v")
        self.assertEqual(self.origins, [Origin.FALLBACK])
        self.assertIsInstance(self.errors[0], leasehold.Unavailable)
        self.assertIn(NAME, str(self.errors[0]))

    def test_bad_arguments_are_named(self):
        cache = self.cache()
        for message, call in {
            "distinct servers": lambda: Cache([URL, URL]),
            "redis.asyncio.Redis or its pool": lambda: AsyncCache(redis.Redis()),
            "wait must be": lambda: Cache(URL, wait=-1),
            "serializer must have": lambda: Cache(URL, serializer="json"),
            "ttl must be": lambda: cache.get_or_load("k", never, ttl="1"),
            "accept_stale must be": lambda: cache.get_or_load("k", never, accept_stale=math.inf),
            "a key must be": lambda: cache.get_or_load(7, never),
            "several keys": lambda: cache.invalidate_many("abc"),
            "prefix is empty": lambda: cache.invalidate_prefix(""),
            "version must be": lambda: cache.invalidate("k", version=2**64),
            "expected one of": lambda: cache.recovered("elsewhere:1"),
            "inside a loader": leasehold.current_load,
        }.items():
            with self.assertRaisesRegex((TypeError, ValueError, LookupError), message):
                call()

    def test_a_bad_url_is_not_quoted(self):
        url = "redis://:secret/word@127.0.0.1"
        with self.assertRaisesRegex(ValueError, "percent-encoded") as caught:
            Cache(url)
        self.assertNotIn("secret", "".join(traceback.format_exception(caught.exception)))

    def test_an_outage_is_logged_now_and_then_and_hides_no_other(self):
        cache = self.cache([self.dead_url(), self.dead_url()], on_error=None)
        with self.assertLogs("leasehold") as log:
            for _ in range(5):
                cache.get_or_load_many(map(str, range(99)), dict.fromkeys)
            self.assertEqual(len(log.output), 2)
            with unittest.mock.patch("time.monotonic", return_value=time.monotonic() + 10):
                cache.get_or_load("k", str)
        self.assertIn("and 4 more", log.output[2])


class Reading(CacheTest):
    def test_ttls(self):
        cache = self.cache(serializer=json)
        for key, ttl in {"usual": None, "short": 9.5, "endless": math.inf, "none": 0}.items():
            self.assertEqual(cache.get_or_load(key, lambda: [1], ttl=ttl), [1])
        self.assertTrue(200 < self.operator.ttl("usual") <= 300)
        self.assertTrue(0 < self.operator.pttl("short") <= 9500)
        self.assertEqual([self.operator.ttl("endless"), self.operator.ttl("none")], [-1, -2])
        self.assertEqual(self.operator.get("usual"), b"[1]")

    def test_a_value_that_is_not_to_be_cached_still_answers_the_parked(self):
        cache = self.cache()
        finish = self.slow_load(cache.get_or_load, "k", "v", ttl=0)
        waiter = self.threads.submit(cache.get_or_load, "k", never)
        self.await_parked(1)
        self.assertEqual([finish(), waiter.result(), cache.get("k")], ["v", "v", None])

    def test_a_parked_reader_does_not_refresh_the_value_that_wakes_it(self):
        cache = self.cache(ttl=30)
        finish = self.slow_load(cache.get_or_load, "k", "v")
        waiter = self.threads.submit(cache.get_or_load, "k", never, refresh_within=60)
        self.await_parked(1)
        self.assertEqual([finish(), waiter.result(), self.errors], ["v", "v", []])
        self.assertEqual(cache.get_or_load("k", lambda: "w", refresh_within=60), "w")

    def test_a_herd_shares_a_few_connections_and_no_objects(self):
        cache = self.cache()
        finish = self.slow_load(cache.get_or_load, "k", ["v"])
        herd = [self.threads.submit(cache.get_or_load, "k", never) for _ in range(40)]
        self.await_parked(1)
        self.assertLessEqual(self.clients("blocked"), 4)
        values = [finish(), *(call.result() for call in herd)]
        self.assertEqual(values, [["v"]] * 41)
        self.assertEqual(len(set(map(id, values))), 41)
        self.assertEqual(cache._fleet().servers[0].groups._keys, {})

    def test_a_failed_load_raises_its_own_error_and_frees_the_lease(self):
        cache = self.cache()
        for error, call in [
            (StopIteration, lambda: cache.get_or_load("k", lambda: next(iter([])))),
            (SystemExit, lambda: cache.get_or_load("k", sys.exit)),
            (TypeError, lambda: cache.get_or_load("k", lambda: (n for n in "no pickle"))),
            (TypeError, lambda: cache.get_or_load_many(["k"], lambda keys: ["a list"])),
            (ValueError, lambda: cache.get_or_load_many(["k"], lambda keys: {7: "by id"})),
        ]:
            self.assertRaises(error, call)
            self.assertEqual(
                self.operator.execute_command("LEASE.RELEASE", "k", self.lease("k"), "NOW"), 1
            )

    def test_a_large_batch_with_duplicates_gaps_and_a_bad_key(self):
        cache, asked = self.cache([URL, OTHER_URL]), []
        keys = [f"k{number}" for number in range(700)] + ["k" * 5000]

        def load(wanted):
            asked.extend(wanted)
            return {key: key for key in wanted if key != "k1"}

        expected = {key: key for key in keys} | {"k1": None}
        for _ in range(2):
            self.assertEqual(cache.get_or_load_many(keys + keys, load), expected)
        self.assertEqual(sorted(asked), sorted(keys + keys[-1:]))
        self.assertEqual(len(self.errors), 2)

    def test_a_huge_batch_loads_in_parts_before_it_waits_or_falls_back(self):
        cache, keys, sizes = self.cache(wait=0), [f"h{number}" for number in range(3200)], []
        with self.operator.pipeline(transaction=False) as pipeline:
            for key in keys[:1100]:
                pipeline.execute_command("LEASE.GET", key)
            pipeline.execute()
        cache.get_or_load_many(keys, lambda part: sizes.append(len(part)) or {})
        self.assertEqual(sizes, [900, 1000, 200, 1000, 100])
        self.assertEqual(self.origins, [Origin.FALLBACK] * 1100 + [Origin.LOADED] * 2100)

    def test_a_batch_whose_load_outlasts_its_wait_asks_once_more(self):
        cache = self.cache(wait=0)
        finish = self.slow_load(cache.get_or_load, "theirs", "v")
        values = cache.get_or_load_many(["ours", "theirs"], lambda _: {"ours": finish()})
        self.assertEqual(values, {"ours": "v", "theirs": "v"})

    def test_an_embargo_keeps_loads_out(self):
        cache = self.cache()
        cache.invalidate("embargoed", embargo=60)
        self.assertEqual(cache.get_or_load("embargoed", lambda: "v"), "v")
        self.assertIsNone(cache.get("embargoed"))

    def test_an_error_hook_that_raises_fails_no_call(self):
        cache = self.cache(on_error=lambda _: 1 / 0)
        with self.assertLogs("leasehold"):
            self.assertEqual(cache.get_or_load("k" * 5000, lambda: "v"), "v")


class Backlog(CacheTest):
    def test_it_is_replayed_in_parts_past_a_refused_key_and_spares_other_servers(self):
        cache = self.cache([f"{URL}/1?socket_timeout=0.3", f"{OTHER_URL}/1"])
        keys = [f"k{number}" for number in range(2000)]
        eventually(
            lambda: cache.get_or_load_many(keys, dict.fromkeys) and self.origins[-1] == Origin.HIT
        )
        refused = [f"{number}{'k' * 5000}" for number in range(30)]
        with self.frozen():
            self.assertRaises(redis.TimeoutError, cache.invalidate_many, refused + keys)
        missed, served = cache.undelivered().values()
        self.assertGreater(missed.size, 512)
        self.assertEqual(served, Undelivered(0, False))

        self.assertEqual(set(self.threads.map(cache.get, keys, keys)), set(keys))
        self.assertEqual(cache.undelivered()[f"{NAME}/1"], Undelivered(0, False))
        self.assertIn("refused a replayed invalidation", str(self.errors[-1]))


def module_function(*arguments, **keywords):
    return arguments, keywords


class Decorator(CacheTest):
    def test_each_spelling_of_a_call_has_one_key(self):
        calls = []

        @self.cache().cached(name="area")
        def area(width, height=2):
            calls.append(width)
            return width * height

        self.assertEqual([area(3), area(3, 2), area(height=2, width=3), area(4)], [6, 6, 6, 8])
        area.invalidate(width=3)
        self.assertEqual([area(3), area(4), calls, area.__name__], [6, 8, [3, 4, 3], "area"])

    def test_different_arguments_have_different_keys(self):
        key = self.cache().cached()(module_function).key
        values = [1, True, 1.0, "1", b"1", [1], {1}, {1: 1}, None, "a,b", "x" * 999, "x" * 998]
        values += [datetime.date(2020, 1, 1), datetime.datetime(2020, 1, 1), Origin.HIT, "hit"]
        keys = {key(value) for value in values} | {key("a", "b"), key(a=1), key(b=1)}
        self.assertEqual(len(keys), len(values) + 3)
        self.assertLess(max(map(len, keys)), 250)

    def test_keys_are_the_same_in_another_process(self):
        program = (
            f"import leasehold, json; f = leasehold.Cache({URL!r}).cached()(json.dumps);"
            "print(f.key(set('abcdefgh'), b=1, a={'y': 1, 'x': 2}))"
        )
        output = subprocess.check_output([sys.executable, "-c", program], text=True)
        key = self.cache().cached()(json.dumps).key(set("hgfedcba"), a={"x": 2, "y": 1}, b=1)
        self.assertEqual(output.strip(), key)

    def test_what_has_no_stable_key_needs_one(self):
        cached = self.cache().cached
        self.assertRaisesRegex(ValueError, "give name= or key=", cached(), lambda: 1)
        self.assertRaisesRegex(TypeError, "key=", cached()(module_function), object())
        self.assertRaisesRegex(TypeError, "use AsyncCache", cached(), asyncio.sleep)

        class User:
            number = 7

            @cached(key=lambda user: f"user:{user.number}")
            def name(self):
                return "Ana"

        self.assertEqual(User().name(), "Ana")
        self.assertEqual(pickle.loads(self.operator.get("user:7")), "Ana")


class Cancellation(ServerTest, unittest.IsolatedAsyncioTestCase):
    async def asyncSetUp(self):
        # unittest's loop is in debug mode, and would warn of a busy machine.
        asyncio.get_running_loop().slow_callback_duration = math.inf

    async def test_a_lease_granted_to_a_reader_who_left_is_released(self):
        token = self.lease("k")
        async with AsyncCache(URL, wait=PATIENCE) as cache:
            waiter = asyncio.create_task(cache.get_or_load("k", never))
            await asyncio.to_thread(self.await_parked, 1)
            waiter.cancel()
            await asyncio.wait([waiter])
            self.operator.execute_command("LEASE.RELEASE", "k", token, "NOW")
        self.assertTrue(waiter.cancelled())
        self.assertIsNotNone(self.lease("k"))

    async def test_a_batch_that_is_cancelled_at_every_await_releases_on_every_server(self):
        began, keys = asyncio.Event(), [f"k{number}" for number in range(40)]

        async def hang(_):
            began.set()
            await asyncio.Future()

        async def load(wanted):
            return dict.fromkeys(wanted)

        async with AsyncCache([URL, OTHER_URL], wait=0) as cache:
            call = asyncio.create_task(cache.get_or_load_many(keys, hang))
            await began.wait()
            while call.cancel():
                await asyncio.sleep(0)
            await cache.aclose()
            await cache.get_or_load_many(keys, load)
        self.assertEqual(self.operator.dbsize() + self.other_operator.dbsize(), 40)

    async def test_a_batch_that_is_cancelled_between_pipelines_releases_the_earlier_ones(self):
        keys = [f"piped{number}" for number in range(1000)]
        async with AsyncCache(URL) as cache:
            before = self.operator.info("leasehold")["lease_grants"]
            call = asyncio.create_task(cache.get_or_load_many(keys, never))
            while self.operator.info("leasehold")["lease_grants"] <= before + 256:
                await asyncio.sleep(0)
            call.cancel()
            await asyncio.wait([call])
        self.assertTrue(all(map(self.lease, keys)))

    async def test_a_holder_whose_connection_another_call_closed_still_fills(self):
        async def load():
            with self.frozen():
                other = asyncio.create_task(cache.get("other"))
                await asyncio.wait([other], timeout=0.05)
                other.cancel()
                await asyncio.wait([other])
            await asyncio.to_thread(eventually, lambda: self.lease("held"))  # It was passed on.
            return "v"

        async with AsyncCache(f"{URL}?max_connections=1") as cache:
            self.assertEqual(await cache.get_or_load("held", load), "v")
            self.assertEqual(await cache.get("held"), "v")

    async def test_callers_who_leave_the_queue_for_a_connection_do_not_block_it(self):
        self.operator.set("k", pickle.dumps("v"))
        async with AsyncCache(f"{URL}?max_connections=1&decode_responses=True") as cache:
            calls = [asyncio.create_task(cache.get_or_load("k", never)) for _ in range(40)]
            for call in calls[::2]:
                await asyncio.sleep(0)
                call.cancel()
            self.assertEqual(await asyncio.gather(*calls[1::2]), ["v"] * 20)
