"""`follow`, `probe`, `invalidate` and `get` on several servers, however keys are spread."""

import json
import socket
import subprocess
import sys
import threading

import packets
import pytest
from following import CHANGE, CREATED, addresses, counted, direct_only, probe_all, trouble
from harness import check_with_promtool, eventually, frozen, metrics, run_tool
from relay import Relay

KEYS = sorted(f"user:{row}" for row in range(1, 301))

# Each reads the keys of a JSON object, fills its misses from it, and prints the values it used.
PYMEMCACHE = """
import json, sys
from pymemcache import HashClient
cache, rows = HashClient(sys.argv[1:], default_noreply=False), json.load(sys.stdin)
hits = {key: value.decode() for key, value in cache.get_many(rows).items()}
assert not cache.set_many({key: rows[key] for key in rows.keys() - hits.keys()})
print(json.dumps(rows | hits))
"""
DALLI = """
require 'dalli'
require 'json'
cache = Dalli::Client.new(ARGV, socket_timeout: 20)
rows = JSON.parse($stdin.read)
puts JSON.generate(rows.to_h { |key, name| [key, cache.fetch(key, 0, raw: true) { name }] })
"""
PHP = """
$cache = new Memcached();
foreach (array_slice($argv, 1) as $server) $cache->addServer(...explode(':', $server));
$rows = json_decode(stream_get_contents(STDIN), true);
$hits = $cache->getMulti(array_keys($rows));
$cache->setMulti(array_diff_key($rows, $hits));
echo json_encode($hits + $rows);
"""
PROGRAMS = {
    "pymemcache": [sys.executable, "-c", PYMEMCACHE],
    "dalli": ["ruby", "-e", DALLI],
    "php": ["php", "-r", PHP],
    "twemproxy": [sys.executable, "-c", PYMEMCACHE],
}


@pytest.fixture
def fleet(scene, start_server):
    scene.database.sql("insert into users select generate_series(4, 300), 'v1'")
    return [scene.cache, start_server("-t", 1), start_server("-t", 1)]


def stale_reads(client, places, database):
    """The keys that the application reads wrongly. Afterwards every key is cached."""
    rows = dict(database.sql("select 'user:' || id, name from users"))
    command = [*PROGRAMS[client], *(place.address for place in places)]
    read = json.loads(subprocess.check_output(command, input=json.dumps(rows), text=True))
    return [key for key in KEYS if read[key] != rows[key]]


def invalidations(server):
    with server.connect() as connection:
        stats = connection.stats()
    return int(stats["delete_hits"]) + int(stats["delete_misses"])


def of_server(follower, name, server):
    return metrics(follower.port)[f'leasehold_follow_server_{name}{{server="{server.address}"}}']


def is_acknowledged(database, position):
    return database.value("select confirmed_flush_lsn >= %s from pg_replication_slots", position)


def receipts(database):
    """How many pairs of a server and a rule are recorded as in step."""
    comment = database.value("select obj_description(oid, 'pg_publication') from pg_publication")
    return sum(word.isdigit() for word in comment.split())


@pytest.mark.parametrize("client", PROGRAMS)
def test_no_key_stays_stale_however_the_application_spreads_them(scene, fleet, start_proxy, client):
    database = scene.database
    places = [start_proxy(fleet)] if client == "twemproxy" else fleet
    assert stale_reads(client, places, database) == []
    database.sql("update users set name = 'v2' where id % 3 > 0")
    planted = stale_reads(client, places, database)
    status, report = probe_all(database, *fleet)
    assert (status, report["stale_keys"], len(planted)) == (1, planted, 200)
    assert (report["seen"], report["checked"], report["skipped"]) == (300, 300, 0)
    assert {each["server"] for each in report["stale"]} == {server.address for server in fleet}
    assert all(run_tool("get", *addresses(*fleet), key).stdout == "v1\n" for key in KEYS[:6])

    assert run_tool("invalidate", *addresses(*fleet), *planted).returncode == 0
    assert stale_reads(client, places, database) == []

    follower = scene.follow(options=addresses(*fleet[1:]))
    assert stale_reads(client, places, database) == []
    database.sql("update users set name = 'v3'")
    scene.catch_up()
    assert stale_reads(client, places, database) == []

    with frozen(fleet[1].process.pid):
        database.sql("update users set name = 'v4'")
        eventually(lambda: fleet[1].address in trouble(follower))
    scene.catch_up()
    assert stale_reads(client, places, database) == []
    assert probe_all(database, *fleet)[0] == 0
    assert counted(follower, "prefix_invalidations_total") == 3, "those of the first start"


@direct_only
def test_a_frozen_server_delays_no_other_and_gets_its_keys_after_ten_seconds(scene, fleet):
    # A follower that waited for the frozen one would sit out this time-out.
    follower = scene.follow(options=[*addresses(*fleet[1:]), "--timeout", "10m"])
    scene.stock("user:1 user:2 user:3", fleet[1])
    with frozen(fleet[1].process.pid):
        for row in (1, 2):
            scene.stock(f"user:{row}")
            scene.database.sql("update users set name = 'v2' where id = %s", row)
            eventually(lambda: scene.absent(f"user:{row}"))
        committed = scene.database.value("select pg_current_wal_lsn()")
        assert not is_acknowledged(scene.database, committed)
        eventually(lambda: is_acknowledged(scene.database, committed))
        eventually(lambda: of_server(follower, "owed", fleet[1]))
        assert of_server(follower, "lag_seconds", fleet[1]) >= 10
        assert fleet[1].address in trouble(follower)
        check_with_promtool(follower.port)
    scene.catch_up()
    assert scene.absent("user:1 user:2 user:3", fleet[1]) == "user:1 user:2"


@pytest.mark.parametrize(
    "bound", [["--max-hold", "100ms"], ["--max-hold", "1h", "--max-hold-bytes", "10KB"]]
)
def test_a_debt_outlives_the_follower_and_is_one_servers_for_one_rule(scene, fleet, bound):
    scene.database.sql("create table orders (id int primary key)")
    rules = ["users=user:{id}", "orders=order:{id}"]
    follower = scene.follow(*rules, options=[*addresses(*fleet[1:]), *bound])
    keys = "user:1 user:2 order:1 session:1"
    for server in fleet:
        scene.stock(keys, server)
    with frozen(fleet[1].process.pid):
        eventually(lambda: fleet[1].address in trouble(follower))
        scene.database.sql(CHANGE)
        scene.database.sql("create table filler as select generate_series(1, 1000)")
        committed = scene.database.value("select pg_current_wal_lsn()")
        eventually(lambda: is_acknowledged(scene.database, committed))
        # A healthy server that was slow to answer is owed too, until its receipt is written again.
        eventually(lambda: receipts(scene.database) >= len(fleet) * len(rules) - 1)
        follower.kill()
    assert scene.absent(keys, fleet[1]) == ""

    follower.start()
    scene.catch_up()
    assert [scene.absent(keys, server) for server in fleet] == ["user:1", "user:1 user:2", "user:1"]


@direct_only
def test_ketama_sends_each_key_to_the_server_that_the_library_picks(scene, fleet):
    scene.follow(options=[*addresses(*fleet[1:]), "--placement", "Ketama"])
    keys = KEYS[:20]
    for key in keys:
        assert run_tool("set", *addresses(*fleet), key, "old").returncode == 0
    before = sum(map(invalidations, fleet))
    scene.database.sql("update users set name = 'v2'")
    scene.catch_up()
    assert [scene.absent(" ".join(keys), server).split() for server in fleet] == [keys] * 3
    assert (
        run_tool("invalidate", "--placement", "ketama", *addresses(*fleet), *keys).returncode == 0
    )
    assert sum(map(invalidations, fleet)) - before == 300 + 20


@direct_only
def test_a_server_added_to_the_list_is_the_only_one_with_a_gap(scene, fleet):
    scene.follow().stop()
    for server in fleet:
        scene.stock("user:1", server)
    scene.follow(options=addresses(fleet[1]))
    assert [scene.absent("user:1", server) for server in fleet] == ["", "user:1", ""]


@direct_only
def test_a_key_too_long_to_be_sent_is_invalidated_by_its_beginning(scene, client):
    def store(*keys):
        for key in keys:
            request = packets.packet(packets.SET, key.encode(), bytes(8), b"old")
            assert packets.exchange(client, request)[0].status == 0

    def is_cached(key):
        return packets.exchange(client, packets.packet(packets.GET, key.encode()))[0].status == 0

    scene.database.sql("create table pages (title text primary key)")
    scene.follow("pages=page:{title}")
    spaced, endless, other = "a b" * 65, "c" * 1000, "page:" + "d e" * 65
    shortened = f"page:{endless}"[:212] + ":md5:" + "0" * 32  # As Dalli does it.
    store(f"page:{spaced}", shortened, other)
    scene.database.sql("insert into pages values (%s), (%s)", spaced, endless)
    scene.catch_up()
    assert [is_cached(key) for key in (f"page:{spaced}", shortened, other)] == [False, False, True]
    assert run_tool("invalidate", *addresses(scene.cache), other).returncode == 0
    assert not is_cached(other)


@direct_only
def test_another_machine_at_an_address_is_a_gap_and_a_cut_socket_is_not(scene, fleet):
    with Relay(fleet[1].port) as address:
        follower = scene.follow(options=addresses(address))
        for server in fleet:
            scene.stock("user:1 session:1", server)
        connections = address.accepted
        address.cut_connections()
        eventually(lambda: address.accepted > connections)
        scene.database.sql("update users set name = 'v2' where id = 2")
        scene.catch_up()
        assert counted(follower, "gaps_total") == 1

        address.target = fleet[2].port
        eventually(lambda: scene.absent("user:1", fleet[2]))
        gone = [scene.absent("user:1 session:1", server) for server in fleet]
        assert gone == ["", "", "user:1"]


@direct_only
def test_a_restarted_server_gets_its_floors_back(scene):
    scene.follow(options=["--versions"])
    before = int(scene.database.value("select pg_current_wal_lsn() - '0/0'"))
    scene.database.sql(CHANGE)
    scene.catch_up()
    scene.cache.stop()
    scene.cache.start()
    with scene.cache.connect() as client:
        eventually(lambda: client.stats()["prefix_invalidations"] == "1")
        assert client.ask(f"ms user:1 2 C{client.lease('user:1')} V{before}", "v1") in ("EX", "NF")


@direct_only
def test_every_command_names_a_proxy(scene, fleet, start_proxy):
    proxy = addresses(start_proxy(fleet))
    source = ["--source", scene.database.url]
    for command in (
        ["get", "k"],
        ["set", "k", "v"],
        ["stats"],
        ["invalidate", "k"],
        ["invalidate", "--prefix", "k"],
        ["probe", *source, "--check", "user:{id}=select $1", "--all"],
        ["follow", *source, "--key", "users=user:{id}"],
    ):
        done = run_tool(*command, *proxy)
        assert done.returncode == 2 and "this is a proxy" in done.stderr, command
    assert scene.database.sql(CREATED) == [(0, 0)]


@pytest.mark.parametrize("statistic", ["commandargs -p 5000", "proxy_conn_requests 7"])
def test_a_proxy_that_answers_is_known_by_its_statistics(statistic):
    def answer(listener):
        with listener.accept()[0] as connection:
            assert connection.recv(100).startswith(b"stats")
            connection.sendall(f"STAT pid 1\r\nSTAT {statistic}\r\nEND\r\n".encode())

    with socket.create_server(("127.0.0.1", 0)) as listener:
        (proxy := threading.Thread(target=answer, args=[listener])).start()
        address = f"127.0.0.1:{listener.getsockname()[1]}"
        done = run_tool("invalidate", "--prefix", "k", "--server", address, "--timeout", "20s")
        proxy.join()
    assert done.returncode == 2 and "this is a proxy" in done.stderr


def test_get_and_invalidate_serve_the_servers_that_are_up(start_server):
    servers = [start_server("-t", 1) for _ in range(3)]
    for server, value in zip(servers[1:], ["one", "two"]):
        with server.connect() as connection:
            connection.set("k", value)
            connection.set("user:1", value)
    servers[0].kill()
    places = addresses(*servers)
    found = run_tool("get", "k", *places)
    assert found.returncode == 0 and found.stdout in ("one\n", "two\n")
    assert "has another" in found.stderr and servers[0].address in found.stderr

    failed = run_tool("invalidate", "k", "--prefix", "user:", *places)
    assert failed.returncode == 2 and servers[0].address in failed.stderr
    for key in ("k", "user:1"):
        assert run_tool("get", key, *places).returncode == 2, "it may be on the dead one"
        assert run_tool("get", key, *places[2:]).returncode == 1
