"""The mistakes that real applications make, through Django's own memcached backend."""

import contextlib
import json
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from django.core.cache.backends.memcached import PyMemcacheCache
from guide import GUIDE
from harness import eventually, frozen

pytestmark = pytest.mark.release_only


def backend(*servers, **options):
    return PyMemcacheCache([server.address for server in servers], {"OPTIONS": options})


def in_threads(server, count, request):
    """Calls request(cache, barrier) on each, and sums the results."""
    barrier = threading.Barrier(count, timeout=20)

    def run(_):
        with contextlib.closing(backend(server)) as cache:
            return request(cache, barrier)

    with ThreadPoolExecutor(count) as threads:
        return sum(threads.map(run, range(count)))


def run_site(scenario, server, folder):
    site = Path(__file__).with_name("django_site.py")
    return json.loads(
        subprocess.check_output([sys.executable, site, scenario, server.address, folder])
    )


def test_a_delete_in_post_save_leaves_old_rows_under_exclusive_alone(start_server, tmp_path):
    assert run_site("post_save", start_server("--guard", "exclusive"), tmp_path) == 20


def test_the_guides_policy_deletes_them_again(start_server, tmp_path):
    assert run_site("post_save", start_server(*GUIDE["Django"].save(tmp_path)), tmp_path) == 0


@pytest.mark.parametrize("others", ["observe", "pooled-strict"])
def test_sessions_survive_the_guides_policy(start_server, tmp_path, others):
    server = start_server("--guard", others, *GUIDE["Django"].save(tmp_path))
    assert run_site("sessions", server, tmp_path) == 0
    assert server.counted("deletes_repeated") == 200


def test_cold_keys_make_few_queries_and_lookups_that_never_fill_do_not_wait(start_server):
    server = start_server("--guard", "exclusive", "--guard-wait", "10s")

    def read_rows(cache, barrier):
        queries = []

        def load():
            queries.append(1)
            eventually(lambda: len(arrivals) == 12 * (number + 1), "the other readers")
            time.sleep(0.02)
            return "row"

        for number in range(40):
            barrier.wait()
            arrivals.append(number)
            assert cache.get_or_set(f"user:{number}", load) == "row"
        return len(queries)

    def look_up(cache, barrier):
        for number in range(20):
            barrier.wait()
            assert cache.get(f"banned:{number}") is None
        return 0

    arrivals = []
    assert in_threads(server, 12, read_rows) <= 120
    parks = server.counted("guard_parks")
    in_threads(server, 12, look_up)
    assert server.counted("guard_parks") == parks


@pytest.mark.parametrize("mode", ["observe", "exclusive"])
def test_a_racy_rate_limiter_fails_no_request_and_raises_no_alarm(start_server, mode):
    server = start_server("--guard", mode, "--guard-wait", "0s")

    def limit(cache, barrier):
        for window in range(20):
            key = f"rate:{window}"
            assert cache.get(key) is None
            barrier.wait()
            cache.set(key, 0, 60)
            cache.incr(key)  # Raises if the counter is gone.
        return 20

    assert in_threads(server, 16, limit) == 320
    assert server.counted("guard_stale_sets") == 0
    assert (server.counted("guard_counters_kept") > 0) == (mode == "exclusive")


@pytest.mark.parametrize("stall, any_stale", [("0s", True), ("500ms", False)])
def test_deletes_that_a_frozen_server_missed(start_server, io, stall, any_stale):
    servers = [start_server("--io", io, "--flush-after-stall", stall), start_server()]
    cache = backend(*servers, timeout=0.6, ignore_exc=True, retry_attempts=10**9)
    keys = [f"user:{number}" for number in range(300)]
    backend(*servers).set_many(dict.fromkeys(keys, "old"))
    with frozen(servers[0].process.pid):
        for key in keys:
            cache.delete(key)
    assert bool(backend(*servers).get_many(keys)) == any_stale
    assert ("every key was flushed" in servers[0].log()) != any_stale


def test_an_idle_server_is_not_taken_for_a_frozen_one(start_server, io):
    server = start_server("--io", io, "--flush-after-stall", "2s")
    backend(server).set("user:1", "row")
    time.sleep(2.5)
    assert backend(server).get("user:1") == "row"
