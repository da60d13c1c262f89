"""Every client package and the C++ library, through the same scenarios against real servers."""

import contextlib
import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from drivers import NEWEST, Flavour, running
from harness import Service, eventually, free_port, frozen, metrics, self_signed
from race import race
from relay import Relay

FLAVOURS = [
    *map(Flavour, ["cpp", "threads", "asyncio", "rails", "node-redis", "ioredis"]),
    *(Flavour(name, NEWEST) for name in ["threads", "asyncio", "node-redis", "ioredis"]),
    Flavour("django", NEWEST),
    Flavour("django-async", NEWEST),
    Flavour("django", "LEASEHOLD_DJANGO_4"),
]


HUGE_BATCH = 8000  # More leases than a server of the default size remembers.


def flavours(wanted=lambda flavour: True):
    def parameter(flavour):
        # A sanitizer sees only into the C++ library and the server.
        marks = [] if flavour.name == "cpp" else [pytest.mark.release_only]
        marks += [pytest.mark.newest] if flavour.environment else []
        age = {"": "", NEWEST: "newest "}.get(flavour.environment, "oldest ")
        return pytest.param(flavour, id=age + flavour.name, marks=marks)

    return pytest.mark.parametrize("flavour", [parameter(one) for one in FLAVOURS if wanted(one)])


every_client = flavours()
packages = flavours(lambda flavour: flavour.name != "cpp")
frameworks = flavours(lambda flavour: flavour.name.startswith(("django", "rails")))


@pytest.fixture
def cache(start_redis_server):
    """Its leases outlast any wait here, so a lease that is not given back fails the test."""
    return start_redis_server("--lease-lifetime", "50s")


@pytest.fixture
def start(flavour):
    """Starts a process of the application, on servers or their URLs."""
    with contextlib.ExitStack() as stack:

        def start(*servers, flavour=flavour, **settings):
            urls = [getattr(server, "redis_url", server) for server in servers]
            return stack.enter_context(running(flavour, urls, **settings))

        yield start


@pytest.fixture
def stock_server():
    """Valkey in `scripts/test newest`, and otherwise Debian's Redis."""
    valkey, port = os.environ.get("LEASEHOLD_VALKEY"), free_port()
    program = Path(valkey, "valkey-server") if valkey else "redis-server"
    service = Service([program, "--port", port, "--bind", "127.0.0.1", "--save", ""], port)
    yield f"redis://127.0.0.1:{port}"
    service.kill()


def await_parked(server, count):
    with server.redis() as operator:
        eventually(
            lambda: int(operator.info("clients")["blocked_clients"]) >= count,
            f"{count} parked readers",
        )


def items(server):
    with server.redis() as operator:
        return operator("DBSIZE")


def loading(call):
    call.load()
    return call


# Freshness


@every_client
def test_a_stale_set_is_refused(cache, start):
    reader, writer = start(cache), start(cache)
    slow = loading(reader.fetch("price"))
    writer.invalidate("price")
    assert slow.give("v1").answer() == ("v1", "loaded")
    assert writer.read("price", "v2") == ("v2", "loaded")
    assert reader.fetch("price").answer() == ("v2", "hit")


@every_client
def test_any_key_and_value_are_cached_and_so_is_absence(cache, start):
    app = start(cache)
    rows = {"no row": None, "empty": "", "José\r\n*?": "é\r\n\0", "k" * 240: "v" * 300_000}
    for key, row in rows.items():
        assert app.read(key, row) == (row, "loaded")
        assert app.fetch(key).answer() == (row, "hit")
    assert app.fetch_many(*rows).finish()["values"] == list(rows.values())
    assert app.fetch_many().finish()["values"] == []


@every_client
def test_a_refused_fill_answers_only_those_who_came_before_the_write(start_redis_server, start):
    cache = start_redis_server("--lease-lifetime", "50s", "--lease-pace", "50s")
    app = start(cache)
    holder = loading(app.fetch("k"))
    early = app.fetch("k")
    await_parked(cache, 1)
    app.invalidate("k")
    late = app.fetch("k")
    await_parked(cache, 2)
    holder.give("v1")
    assert early.answer() == ("v1", "waited")
    assert late.answer(lambda _: "v2") == ("v2", "loaded")


@every_client
def test_a_key_written_faster_than_it_loads_starves_nobody(cache, start):
    apps = [start(cache, wait=3), start(cache, wait=3)]
    score = race(apps, keys=1, writes=150, query=(0.04, 0.04), pause=0.005)
    assert (score.stale_reads, score.fallbacks) == (0, 0)
    assert score.reads > 2 * score.queries > 0


@packages
def test_200_writes_cost_no_stale_read_where_the_stock_backend_has_some(cache, stock_server, start):
    apps = [start(cache)], [start(stock_server, stock=True)]
    with ThreadPoolExecutor() as threads:
        ours, stock = threads.map(race, apps)
    assert ours.stale_reads == 0 and 8 <= ours.queries <= 215
    assert stock.stale_reads > 0


# Waiting


@every_client
def test_a_herd_across_processes_makes_one_query(cache, start):
    apps = [start(cache) for _ in range(3)]
    holder = loading(apps[0].fetch("hot"))
    herd = [app.fetch("hot") for app in apps for _ in range(10)]
    await_parked(cache, 3)
    assert holder.give("v").answer() == ("v", "loaded")
    answers = {call.answer() for call in herd}
    assert answers - {("v", "hit")} == {("v", "waited")}


@every_client
def test_a_reader_whose_wait_runs_out_loads_and_does_not_fill(cache, start):
    app = start(cache)
    holder = loading(app.fetch("k"))
    assert app.read("k", "impatient", wait=0.05) == ("impatient", "fallback")
    assert items(cache) == 0
    holder.give("patient").finish()
    assert app.fetch("k").answer() == ("patient", "hit")


@every_client
def test_a_killed_holder_passes_its_lease_on(cache, start):
    doomed, survivor = start(cache), start(cache)
    loading(doomed.fetch("k"))
    waiter = survivor.fetch("k")
    await_parked(cache, 1)
    doomed.process.kill()
    assert waiter.answer(lambda _: "v") == ("v", "loaded")


@every_client
def test_crossed_batches_fill_before_they_wait(cache, start):
    one, other = start(cache), start(cache)
    blocker = loading(other.fetch("b"))
    first = one.fetch_many("a", "b")
    assert first.load()["load"] == ["a"]
    blocker.interrupt("raise").outcome()
    second = other.fetch_many("b", "a")
    assert second.load()["load"] == ["b"]
    first.give("A")
    await_parked(cache, 1)
    second.give("B")
    assert first.finish()["values"] == ["A", "B"]
    assert second.finish()["values"] == ["B", "A"]


@every_client
def test_a_huge_batch_is_cached_and_spares_the_leases_of_others(cache, start):
    app = start(cache)
    bystander = loading(app.fetch("other"))
    keys = [f"k{number}" for number in range(HUGE_BATCH)]
    assert app.fetch_many(*keys).finish(str)["values"] == keys
    bystander.give("v").finish()
    assert items(cache) == len(keys) + 1


@every_client
def test_waiters_on_five_connections_delay_neither_fillers_nor_other_keys(cache, start):
    app = start(cache, pool=5)
    # More keys than a package has connections to wait on.
    holders = {key: loading(app.fetch(key)) for key in map(str, range(36))}
    waiters = [(key, app.fetch(key)) for key in [*holders, *["0"] * 12]]
    await_parked(cache, 4)
    assert app.read("other", "v") == ("v", "loaded")
    app.invalidate("other")
    for key, holder in holders.items():
        assert holder.give(f"v{key}").answer() == (f"v{key}", "loaded")
    for key, waiter in waiters:
        assert waiter.finish()["value"] == f"v{key}"
    assert app.reported == []


# Loaders


@every_client
def test_a_loader_that_raises_or_is_cancelled_passes_its_lease_on(cache, start):
    app = start(cache)
    for how in ("raise", "cancel"):
        holder = loading(app.fetch(how))
        waiters = [app.fetch(how) for _ in range(3)]
        await_parked(cache, 1)
        error = holder.interrupt(how).outcome()["error"]
        assert how == "cancel" or "the query failed" in error
        with ThreadPoolExecutor() as threads:
            answers = list(threads.map(lambda call: call.answer(lambda _: "v"), waiters))
        assert answers.count(("v", "loaded")) == 1
        assert set(answers) <= {("v", "loaded"), ("v", "waited"), ("v", "hit")}


@every_client
def test_a_batch_whose_loader_raises_gives_back_every_lease(cache, start):
    app = start(cache)
    assert "error" in loading(app.fetch_many("a", "b", "c")).interrupt("raise").outcome()
    for key in "abc":
        assert app.read(key, "v") == ("v", "loaded")


@packages
def test_a_loader_that_keeps_raising_is_not_paced(start_redis_server, start):
    app = start(start_redis_server("--lease-lifetime", "50s", "--lease-pace", "50s"))
    for _ in range(3):
        assert "error" in loading(app.fetch("no row")).interrupt("raise").outcome()
    assert app.read("no row", "v") == ("v", "loaded")


@every_client
def test_a_loader_may_read_other_keys_and_its_own(cache, start):
    app = start(cache, pool=1, wait=45)
    outer = loading(app.fetch("outer"))
    assert outer.nest("inner").answer(lambda _: "i") == ("i", "loaded")
    assert outer.nest("outer").answer(lambda _: "again") == ("again", "fallback")
    assert outer.give("o").answer() == ("o", "loaded")
    assert app.fetch_many("outer", "inner").finish()["values"] == ["o", "i"]


@every_client
def test_a_value_too_large_to_cache_still_reaches_its_caller(start_redis_server, start):
    app = start(start_redis_server("--lease-lifetime", "50s", "-I", "2k"))
    for _ in range(2):
        large = os.urandom(4000).hex()
        assert app.read("k", large) == (large, "loaded")
    assert len(app.reported) >= 2


# Options


@every_client
def test_a_stale_copy_goes_only_to_a_reader_who_accepts_it(cache, start):
    app = start(cache)
    app.read("k", "v1")
    app.invalidate("k")
    holder = loading(app.fetch("k"))
    strict = app.fetch("k")
    await_parked(cache, 1)
    assert app.fetch("k", accept_stale=9).answer() == ("v1", "stale")
    holder.give("v2")
    assert strict.answer() == ("v2", "waited")


@packages  # The library's caller is told the origin, and decides.
def test_a_loader_is_given_no_stale_copy_to_store_as_fresh(cache, start):
    app = start(cache)
    app.read("part", "v1")
    app.invalidate("part")
    holder = loading(app.fetch("part"))
    inner = loading(app.fetch("whole")).nest("part", accept_stale=9)
    await_parked(cache, 1)
    holder.give("v2")
    assert inner.answer() == ("v2", "waited")


@every_client
def test_one_reader_refreshes_early_while_the_others_hit(cache, start):
    app = start(cache)
    app.read("k", "v1", ttl=60)
    assert app.fetch("k", refresh_within=10).answer() == ("v1", "hit")
    failing = loading(app.fetch("k", refresh_within=100))
    assert app.fetch("k", refresh_within=100).answer() == ("v1", "hit")
    assert failing.interrupt("raise").answer() == ("v1", "hit")
    eventually(lambda: app.read("k", "v2", ttl=600, refresh_within=100) == ("v2", "loaded"))
    assert app.fetch("k", refresh_within=100).answer() == ("v2", "hit")


@every_client
def test_a_load_from_a_lagging_replica_is_marked_and_not_cached(cache, start):
    app, floor = start(cache), 2**64 - 2
    app.invalidate("k", version=str(floor))
    lagging = app.fetch("k")
    assert lagging.load()["floor"] == str(floor)
    assert lagging.give("old", version=str(floor - 1)).answer() == ("old", "stale")
    assert loading(app.fetch("k")).give("new", version=str(floor)).answer() == ("new", "loaded")
    assert app.fetch("k").answer() == ("new", "hit")


# Servers


@every_client
def test_a_prefix_is_invalidated_on_every_server_and_spares_other_keys(start_redis_server, start):
    servers = [start_redis_server(), start_redis_server()]
    app = start(*servers)
    keys = [f"{table}:{number}" for table in ("user", "users") for number in range(30)]
    app.fetch_many(*keys).finish(lambda _: "v1")
    assert all(map(items, servers)) and sum(map(items, servers)) == 60
    slow = loading(app.fetch("user:slow"))
    app.invalidate("user:", prefix=True)
    slow.give("v1").finish()
    values = app.fetch_many("user:slow", *keys).finish(lambda _: "v2")["values"]
    assert values == ["v2"] * 31 + ["v1"] * 30


@flavours(lambda flavour: flavour.language in ("python", "node"))
def test_keys_are_placed_as_the_library_places_them(start_redis_server, start):
    servers = [start_redis_server() for _ in range(2)]
    urls = [servers[0].redis_url, servers[1].redis_url, f"{servers[1].redis_url}/3"]
    app, library = start(*urls), start(*urls, flavour=Flavour("cpp"))
    app.fetch_many(*(f"é{number}" for number in range(60))).finish(lambda _: "v")
    with servers[0].redis() as first, servers[1].redis() as second:
        keys = first("KEYS", "*") + second("KEYS", "*")
        keys += second.pipeline(("SELECT", 3), ("KEYS", "*"))[1]
    assert len(keys) == 60
    assert all(library.ask("get", key=key.decode("utf-8")) for key in keys)


@every_client
def test_a_dead_server_costs_a_load_and_its_keys_do_not_move(start_redis_server, start):
    dead, alive = start_redis_server(), start_redis_server()
    app = start(dead, alive, timeout=1)
    keys = [f"k{number}" for number in range(30)]
    eventually(lambda: app.fetch_many(*keys).finish(str) and items(dead) + items(alive) == 30)
    lost = items(dead)
    dead.kill()
    assert app.fetch_many(*keys).finish(str)["values"] == keys
    origins = [app.read(key, key)[1] for key in keys]
    assert (origins.count("fallback"), origins.count("hit")) == (lost, 30 - lost)
    assert items(alive) == 30 - lost and app.reported
    dead.start()
    eventually(lambda: app.fetch_many(*keys).finish(str) and items(dead) == lost)


class Link(Relay):
    """The way to a server. What is sent while it is broken never arrives."""

    def __init__(self, server):
        self._broken = self._silent = False
        super().__init__(server.redis_port)
        self.redis_url = f"redis://{self.address}"

    def serve(self, near):
        if not self._broken:
            super().serve(near)
        elif self._silent:
            while near.recv(65536):
                pass

    @contextlib.contextmanager
    def broken(self, silent=False):
        self._silent, self._broken = silent, True
        self.cut_connections()
        yield
        self._broken = False
        self.cut_connections()


def fails(app, op, **fields):
    """Whether the failure was raised or reported."""
    before = len(app.reported)
    return "error" in app.start(op, **fields).outcome() or len(app.reported) > before


def fails_to_delete(app, key, prefix=False, version=None):
    return fails(app, "invalidate", key=key, prefix=prefix, version=version)


def cache_rows(app, *keys):
    for key in keys:
        eventually(lambda: app.read(key, "v1") == ("v1", "hit"))


def read_until_served(app, key, row):
    def origin():
        value, origin = app.read(key, row)
        assert value == row
        return origin != "fallback" and origin

    return eventually(origin, "the server to be used again")


@every_client
def test_a_frozen_server_is_read_only_after_its_missed_delete(cache, start):
    with Link(cache) as link:
        app = start(link, timeout=0.4)
        cache_rows(app, "k", "other")
        with frozen(cache.process.pid):
            assert app.read("other", "v1") == ("v1", "fallback")
            # The kernel would keep the delete for the server, and leave nothing to replay.
            with link.broken(silent=True):
                assert fails_to_delete(app, "k")
        assert items(cache) == 2
        read_until_served(app, "k", "v2")
        assert read_until_served(app, "other", "v1") == "hit"


@every_client
def test_missed_overwrites_prefixes_and_floors_are_replayed_before_a_plain_read(cache, start):
    with Link(cache) as link:
        app = start(link, timeout=0.4)
        cache_rows(app, "overwritten", "user:1", "other")
        with link.broken():
            assert fails(app, "set", key="overwritten", value="v2")
            assert fails_to_delete(app, "user:", prefix=True)
            assert fails_to_delete(app, "replica", version="7")
            assert fails_to_delete(app, "replica", version="5")

        def plain_read_works():
            assert app.start("get", key="overwritten").outcome().get("value") != "v1"
            return app.start("get", key="other").outcome().get("value") == "v1"

        eventually(plain_read_works)
        read_until_served(app, "user:1", "v2")
        assert app.fetch("replica").load()["floor"] == "7"


@frameworks
def test_the_missed_release_of_a_lock_is_not_replayed_on_its_next_owner(cache, start):
    with Link(cache) as link:
        first, second = start(link, timeout=2), start(cache)
        assert first.ask("add", key="lock", value="first")
        with link.broken():
            assert fails_to_delete(first, "lock")
        second.invalidate("lock")  # As its expiry would.
        assert second.ask("add", key="lock", value="second")
        read_until_served(first, "k", "v")
        assert second.ask("get", key="lock") == "second"


@every_client
def test_a_server_that_missed_too_much_is_bypassed_until_it_has_recovered(cache, start):
    with Link(cache) as link:
        app = start(link, timeout=0.4, max_undelivered=2)
        cache_rows(app, "a", "b", "c", "other")
        with link.broken():
            assert all(fails_to_delete(app, key) for key in "abc")
        eventually(lambda: app.start("get", key="other").outcome().get("value") == "v1")
        assert [app.read(key, "v2") for key in "abc"] == [("v2", "fallback")] * 3
        with cache.redis() as operator:
            operator("FLUSHDB")
        app.ask("recovered")
        read_until_served(app, "c", "v2")


@every_client
@pytest.mark.release_only
def test_a_child_forked_during_a_load_shares_nothing_with_its_parent(cache, start):
    parent = start(cache)
    cache_rows(parent, "parent", "child")
    parent.ask("set", key="child", value="v2")
    holder = loading(parent.fetch("slow"))
    waiters = [parent.fetch("slow")]
    await_parked(cache, 1)
    with parent.fork() as child:
        waiters.append(child.fetch("slow"))
        await_parked(cache, 2)
        calls = [(parent.fetch("parent"), child.fetch("child")) for _ in range(50)]
        assert {(one.answer(), other.answer()) for one, other in calls} == {
            (("v1", "hit"), ("v2", "hit"))
        }
        holder.give("v")
        assert [call.answer() for call in waiters] == [("v", "waited")] * 2
    assert parent.fetch("slow").answer() == ("v", "hit")
    assert parent.reported == child.reported == []


@flavours(lambda flavour: flavour.language != "node")  # Its children inherit no memory.
@pytest.mark.release_only
def test_a_forked_child_replays_what_its_parent_could_not_deliver(cache, start):
    with Link(cache) as link:
        parent = start(link, timeout=0.4)
        cache_rows(parent, "k")
        with link.broken():
            assert fails_to_delete(parent, "k")
        with parent.fork() as child:
            read_until_served(child, "k", "v2")


@every_client
def test_tls_login_and_the_database_also_hold_for_waiting(start_redis_server, start, tmp_path):
    certificate = self_signed(tmp_path / "certificate")
    (tmp_path / "logins").write_text("shop:s3cret\n")
    flags = ["-Y", tmp_path / "logins", "-Z", "-o", f"ssl_chain_cert={certificate}"]
    admin_port = free_port()
    cache = start_redis_server(*flags, "--lease-lifetime", "50s", "--admin-port", admin_port)
    address = f"127.0.0.1:{cache.redis_port}/2"

    app = start(f"rediss://shop:s3cret@{address}", ca_file=str(certificate))
    holder = loading(app.fetch("k"))
    waiter = app.fetch("k")
    eventually(lambda: metrics(admin_port)["leasehold_parked_readers"])
    holder.give("v")
    assert waiter.answer() == ("v", "waited")
    assert app.reported == []

    stranger = start(f"rediss://shop:wr0ng@{address}", ca_file=str(certificate), timeout=2)
    told = stranger.fetch("k").outcome(str).get("error", "") + "".join(stranger.reported)
    assert "invalid username-password pair" in told and "wr0ng" not in told


@every_client
def test_a_server_without_leases_is_named_at_first_use(stock_server, start):
    error = start(stock_server).fetch("k").outcome()["error"]
    assert "leasehold" in error.lower() and stock_server.removeprefix("redis://") in error


@packages
def test_old_and_new_backends_read_each_others_values(cache, start):
    new, old = start(cache), start(cache, stock=True)
    for row in ("é" * 3000, "", None):
        for writer, reader in ((new, old), (old, new)):
            writer.invalidate("k")
            writer.read("k", row)
            assert reader.fetch("k").finish()["value"] == row
    for writer, reader in ((new, old), (old, new)):
        writer.ask("set", key="plain", value=str(id(writer)))
        assert reader.ask("get", key="plain") == str(id(writer))
