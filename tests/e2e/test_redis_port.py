"""The Redis port over real sockets: beside memcached's, under threads, and with bad neighbours."""

import concurrent.futures
import contextlib
import random
import socket
import ssl
import subprocess

import pytest
from harness import SERVER, check_with_promtool, eventually, free_port, frozen, metrics
from harness import resident_bytes, self_signed, stuck_client
from resp import Error, RedisConnection, encode

MIB = 1 << 20


@pytest.fixture
def server(start_redis_server, io):
    return start_redis_server("--io", io)


def test_database_0_and_its_leases_are_shared_with_memcached(server):
    redis, other, text = server.redis(), server.redis(), server.connect()
    assert other.pipeline(["SELECT", 1], ["SET", "k", "apart"]) == [b"OK", b"OK"]
    token = text.lease("k")
    redis.send("LEASE.GET", "k", "WAIT", 60000)
    eventually(lambda: other.info()["blocked_clients"] == "1")
    assert text.ask(f"ms k 2 C{token} F7", "v1") == "HD"
    assert redis.reply() == [b"hit", b"v1", None, None]

    token = redis("LEASE.GET", "k", "RENEW")[2]
    text.ask("delete k")
    assert redis("LEASE.SET", "k", token, "old") == 0
    assert redis("SET", "k", "v2") == b"OK"
    assert (text.ask("mg k f v"), text.line()) == ("VA 2 f0", "v2")
    assert text.ask("flush_all") == "OK"
    assert (redis("DBSIZE"), other("GET", "k")) == (0, b"apart")


def test_a_request_behind_a_parked_one_ends_the_park_and_a_hang_up_passes_the_lease_on(server):
    holder, reader = server.redis(), server.redis()
    assert holder("LEASE.GET", "k", "LIFETIME", 60000)[0] == b"lease"
    reader.send("LEASE.GET", "k", "WAIT", 60000)
    eventually(lambda: b"flags=b" in holder("CLIENT", "LIST"))
    assert reader("PING") == [b"wait", None, None, None]
    assert reader.reply() == b"PONG"
    reader.send("LEASE.GET", "k", "WAIT", 60000)
    holder.close()
    assert reader.reply()[0] == b"lease"


def test_memcached_lists_keys_that_it_cannot_name(server):
    redis, text = server.redis(), server.connect()
    redis("MSET", "", 1, "k" * 4096, 2, "plain", 3)
    text.send("lru_crawler mgdump all")
    assert [text.line() for _ in range(3)] == ["OK", "mg plain", "EN"]
    text.send("lru_crawler metadump all")
    assert sum(line.startswith(b"key=") for line in iter(text.reader.readline, b"END\r\n")) == 3


def test_a_pipeline_of_every_size_of_request_keeps_its_order(server):
    dice = random.Random(1)
    commands, expected, latest = [], [], {}
    for number in range(300):
        database, value = dice.randrange(3), dice.randbytes(dice.choice([5, 5, 5000, 17000, 90000]))
        commands += [
            ["SELECT", database],
            ["GET", "k"],
            dice.choice([["SET"], ["MSET"]]) + ["k", value],
        ]
        expected += [b"OK", latest.get(database), b"OK"]
        latest[database] = value
        if number % 10 == 0:
            commands += [["MGET", *["k"] * 9], ["KEYS", "*"]]
            expected += [[value] * 9, [b"k"]]
    redis = server.redis()
    with concurrent.futures.ThreadPoolExecutor() as pool:
        pool.submit(redis.socket.sendall, b"".join(encode(*words) for words in commands))
        assert [redis.reply() for _ in commands] == expected


def test_a_pipeline_may_be_sent_whole_before_any_reply_is_read(server):
    redis = server.redis()
    redis.socket.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, 65536)
    small, large = b"v" * 1000, b"V" * 100_000
    commands = [["SET", "k", small], ["GET", "k"]] * 5000 + [["SET", "k", large], ["GET", "k"]] * 60
    assert redis.pipeline(*commands) == [b"OK", small] * 5000 + [b"OK", large] * 60
    eventually(lambda: redis.info()["mem_clients_normal"] == "0", "every buffer to be freed")


@pytest.mark.release_only
def test_one_too_long_to_keep_is_closed_and_does_not_hang(start_redis_server, io):
    server = start_redis_server("--io", io, "-m", 16)
    with pytest.raises(ConnectionError):
        server.redis().socket.sendall(encode("ECHO", "v" * 1000) * 100_000)
    eventually(lambda: "send it in batches" in server.log())
    assert server.redis().info()["mem_clients_normal"] == "0"


def test_many_keys_are_never_seen_in_part(server):
    def work(seed):
        dice, redis = random.Random(seed), server.redis()
        keys = [f"k{number}" for number in range(12)]
        for _ in range(60):
            dice.shuffle(keys)
            value = dice.randbytes(dice.choice([4, 4, 20_000]))
            write = dice.choice(
                [
                    [["MSET", *(word for key in keys for word in (key, value))]],
                    [["MULTI"], *(["SET", key, value] for key in keys), ["EXEC"]],
                    [["DEL", *keys]],
                    [["FLUSHDB"], ["CLIENT", "LIST"], ["INFO", "all"]],
                ]
            )
            assert not any(isinstance(reply, Error) for reply in redis.pipeline(*write))
            assert len(set(redis("MGET", *keys))) == 1
            seen = redis.pipeline(["MULTI"], *(["GET", key] for key in keys), ["EXEC"])[-1]
            assert len(seen) == 12 and len(set(seen)) == 1

    with concurrent.futures.ThreadPoolExecutor(6) as pool:
        list(pool.map(work, range(6)))


@pytest.mark.release_only
def test_keys_takes_turns_with_other_connections(start_redis_server):
    server = start_redis_server("-t", 1)
    redis, other = server.redis(), server.redis()
    for first in range(0, 200_000, 10_000):
        redis("MSET", *(word for n in range(first, first + 10_000) for word in (n, "v")))
    with frozen(server.process.pid):  # So that both requests are waiting, with KEYS the first.
        redis.send("KEYS", "19999?")
        other.socket.sendall(encode("PING") * 300 + encode("INFO", "commandstats"))
    replies = [other.reply() for _ in range(301)]
    assert b"cmdstat_mset" in replies[-1] and b"cmdstat_keys" not in replies[-1]
    assert len(redis.reply()) == 10


def test_a_long_reply_that_is_not_read_holds_up_no_one(start_redis_server, io):
    server = start_redis_server("--io", io, "-t", 1)
    redis = server.redis()
    redis("SET", "k", "v" * 15_000)
    with stuck_client(server.redis_port, encode("MGET", *["k"] * 1000)):
        eventually(lambda: int(redis.info()["mem_clients_normal"]) > 14_000_000)
        assert redis("MGET", *["k"] * 100) == [b"v" * 15_000] * 100
        assert redis.info()["evicted_clients"] == "0"


@pytest.mark.release_only
def test_memory_is_bounded_under_every_abuse_at_once(start_redis_server, io):
    server = start_redis_server("--io", io, "-m", 64)
    redis = server.redis()
    for batch in range(100):
        redis.pipeline(*(["SET", f"{batch}:{n}", "x" * 10_000] for n in range(100)))
    requests = [
        encode("MGET", *["99:99"] * 1000) * 5,
        encode("MULTI") + encode("SET", "k", "v") * 30_000,
        encode("MSET", *["k", "v" * 200_000] * 10)[:-9],
        encode("SET", "k", "v" * 1_000_000)[:-9],
        b"*1000000\r\n" + b"$0\r\n\r\n" * 100_000,
        b"x" * 60_000,
    ]
    with contextlib.ExitStack() as crowd:
        for request in requests * 100:
            crowd.enter_context(stuck_client(server.redis_port, request))
        for newcomer in [server.redis() for _ in range(4)]:
            replies = newcomer.pipeline(["MULTI"], ["SET", "a", 1], ["MGET", "a", "a"], ["EXEC"])
            assert replies[-1] == [b"OK", [b"1", b"1"]]
        eventually(lambda: int(redis.info()["evicted_clients"]) > 0)
        assert resident_bytes(server, "VmHWM") < (1.2 * 64 + 16 + 24) * MIB
    eventually(lambda: redis.info()["mem_clients_normal"] == "0", "every buffer to be freed")
    assert redis("MSET", *["k", "v" * 1_000_000] * 10) == b"OK"


def test_login_tls_and_the_limit_on_connections_are_the_servers(start_redis_server, io, tmp_path):
    self_signed(tmp_path / "certificate")
    (tmp_path / "logins").write_text("ana:sesame\n")
    chain = f"ssl_chain_cert={tmp_path}/certificate"
    server = start_redis_server("--io", io, "-Y", tmp_path / "logins", "-Z", "-o", chain)
    context = ssl.create_default_context(cafile=tmp_path / "certificate")
    redis = RedisConnection(
        server.redis_port, lambda plain: context.wrap_socket(plain, server_hostname="localhost")
    )
    assert redis("GET", "k").startswith("NOAUTH")
    assert redis("AUTH", "sesame").startswith("WRONGPASS")
    assert redis("HELLO", 3, "AUTH", "ana", "sesame")[b"proto"] == 3
    value = random.randbytes(900_000)
    assert redis.pipeline(["SET", "a", value, "EX", 9], ["MSET", "b", value]) == [b"OK", b"OK"]
    assert redis("MGET", "a", "b") == [value, value]
    assert redis.info()["acl_access_denied_auth"] == "1"
    with pytest.raises((EOFError, ConnectionError, AssertionError)):
        server.redis()("PING")

    crowded = start_redis_server("--io", io, "-c", 1)

    def admitted():
        connection = crowded.redis()
        with contextlib.suppress(ConnectionError):
            return connection("PING") == b"PONG" and connection

    with eventually(admitted):
        assert crowded.redis().reply() == "ERR max number of clients reached"


def test_an_operator_sees_what_was_used_and_what_was_missing(start_redis_server):
    admin = free_port()
    server = start_redis_server("--admin-port", admin, "--guard", "exclusive")
    redis, writer = server.redis(), server.redis()
    key = b"\xff\n" * 1000
    for words in (["SELECT", 2], ["SET", "a", 1, "EX", 100], ["GET", "a"], ["GET", key]):
        redis(*words)
    writer.pipeline(["SELECT", 2], ["DEL", key])
    redis.pipeline(["SET", key, "old"], ["EVAL", "x", 0], ["EVAL", "y", 0], ['odd"\n'], ["INCR"])

    info = redis.info("all")
    assert (info["keyspace_hits"], info["keyspace_misses"]) == ("1", "1")
    assert info["db2"].startswith("keys=1,expires=1,avg_ttl=9") and "db0" not in info
    assert info["cmdstat_get"].startswith("calls=2,") and "rejected_calls=1" in info["cmdstat_incr"]
    assert redis.info("unsupported") == {"unsupported_eval": "2", "unsupported_unknown": "1"}
    assert server.connect().stats("unsupported") == {"eval": "2", "unknown": "1"}
    assert metrics(admin)['leasehold_redis_unsupported_total{command="eval"}'] == 2
    check_with_promtool(admin)
    assert server.log().count("has no Lua") == 1
    assert "... in database 2: " in eventually(lambda: "stale set" in server.log() and server.log())
    assert redis("CONFIG", "RESETSTAT") == b"OK"
    assert redis.info("unsupported") == {}


def test_the_port_is_refused_where_it_cannot_be_served(tmp_path):
    port = str(free_port())
    for arguments, cause in ((["-s", tmp_path / "socket"], "-s"), (["-p", port], port)):
        command = [SERVER, "--redis-port", port, *arguments]
        outcome = subprocess.run(command, capture_output=True, text=True, timeout=20)
        assert outcome.returncode != 0 and cause in outcome.stderr
