"""Debian's redis-cli, redis-benchmark and redis_exporter, unchanged."""

import csv
import re
import subprocess

import pytest
from harness import Service, free_port, metrics
from resp import encode


@pytest.fixture
def cache(start_redis_server):
    return start_redis_server()


@pytest.fixture
def operator(cache):
    with cache.redis() as connection:
        yield connection


def output_of(tool, cache, *arguments, given=b""):
    command = [tool, "-h", "127.0.0.1", "-p", *map(str, [cache.redis_port, *arguments])]
    done = subprocess.run(command, input=given, capture_output=True, timeout=120)
    assert (done.returncode, done.stderr) == (0, b""), done.stdout
    return done.stdout.decode()


def cli(cache, *arguments, **options):
    return output_of("redis-cli", cache, *arguments, **options)


@pytest.mark.parametrize("protocol", ["-2", "-3"])
def test_redis_cli_holds_a_conversation(cache, protocol):
    conversation = [
        ('set a "two words" ex 100', "OK"),
        ("mget a none", '1) "two words"\n2) (nil)'),
        ("incr a", "(error) ERR value is not an integer or out of range"),
        ("multi", "OK"),
        ("incrby n 5", "QUEUED"),
        ("del a", "QUEUED"),
        ("exec", "1) (integer) 5\n2) (integer) 1"),
        ("lease.get n", '1) "hit"\n2) "5"\n3) (nil)\n4) (nil)'),
        ("select 1", "OK"),
        ("get n", "(nil)"),
    ]
    typed, shown = ("".join(f"{line}\n" for line in side) for side in zip(*conversation))
    assert cli(cache, protocol, "--no-raw", given=typed.encode()) == shown


def test_redis_cli_shows_resp3s_maps_and_text(cache):
    assert '"proto" => (integer) 3\n' in cli(cache, "-3", "--no-raw", "hello")
    assert "\nrole:master\r\n" in cli(cache, "-3", "info", "replication")


def test_redis_cli_loads_lists_and_measures_keys(cache, operator):
    values = {f"user:{number}": "v" for number in range(5000)} | {"page": "x" * 70_000}
    load = b"".join(encode("SET", *pair) for pair in values.items())
    assert "errors: 0, replies: 5001" in cli(cache, "-n", 1, "--pipe", given=load)

    assert cli(cache, "--scan") == ""
    assert set(cli(cache, "-n", 1, "--scan").split()) == set(values)
    listed = cli(cache, "-n", 1, "--scan", "--pattern", "user:12?").split()
    assert set(listed) == {f"user:{number}" for number in range(120, 130)}

    report = cli(cache, "-n", 1, "--bigkeys")
    assert """Biggest string found '"page"' has 70000 bytes""" in report
    assert "5001 strings with 75000 bytes" in report
    report = cli(cache, "-n", 1, "--memkeys")
    assert re.search(r"""Biggest string found '"page"' has [78]\d{4} bytes""", report)
    assert operator.info("unsupported") == {}


@pytest.mark.parametrize("options", [[], ["-P", 20, "-3"]], ids=["single", "pipelined"])
def test_redis_benchmark(cache, operator, options):
    load = ["-t", "ping,set,get,incr,mset", "-n", 2000, "-c", 10, "-d", 100, "--dbnum", 1]
    report = output_of("redis-benchmark", cache, *load, *options, "--csv")
    tests = [row["test"] for row in csv.DictReader(report.splitlines())]
    assert tests == ["PING_INLINE", "PING_MBULK", "SET", "GET", "INCR", "MSET (10 keys)"]
    operator("SELECT", 1)
    assert operator("GET", "counter:__rand_int__") == b"2000"
    assert operator("STRLEN", "key:__rand_int__") == 100
    assert operator.info("unsupported") == {}


def test_redis_exporter_reports_true_values(start_redis_server):
    cache = start_redis_server("-m", 32, "-c", 500)
    port = free_port()
    options = ["-redis.addr", cache.redis_url, "-web.listen-address", f"127.0.0.1:{port}"]
    exporter = Service(["prometheus-redis-exporter", *options], port)
    try:
        with cache.redis() as client:
            client.pipeline(("SET", "a", 1), ("SET", "b", "x" * 500_000, "EX", 1000))
            client.pipeline(*[("GET", "a")] * 5, *[("GET", "none")] * 3)
            client.pipeline(("SELECT", 3), ("SET", "c", 1))
            found = metrics(port)
            assert client.info("unsupported") == {}
    finally:
        exporter.kill()

    expected = {
        "redis_up": 1,
        'redis_exporter_last_scrape_error{err=""}': 0,
        'redis_db_keys{db="db0"}': 2,
        'redis_db_keys_expiring{db="db0"}': 1,
        'redis_db_keys{db="db1"}': 0,
        'redis_db_keys{db="db3"}': 1,
        "redis_keyspace_hits_total": 5,
        "redis_keyspace_misses_total": 3,
        "redis_evicted_keys_total": 0,
        'redis_commands_total{cmd="get"}': 8,
        'redis_commands_total{cmd="set"}': 3,
        "redis_connected_clients": 2,
        "redis_config_maxclients": 500,
        "redis_memory_max_bytes": 32 << 20,
    }
    assert {name: found.get(name) for name in expected} == expected
    assert 500_000 < found["redis_memory_used_bytes"] < 32 << 20
    assert 500_000 < found["redis_net_input_bytes_total"] < 510_000
    assert found["redis_commands_processed_total"] >= 12
    assert found["redis_uptime_in_seconds"] < 180
    assert "level=error" not in exporter.log()
