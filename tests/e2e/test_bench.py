"""The benchmark harness runs, counts truly, and accepts no wrong reply. No speed is judged."""

import json
import os
import socket
import struct
import subprocess
import sys

import pytest
from harness import BUILD, ROOT, SERVER

pytestmark = pytest.mark.release_only


def tables(*arguments):
    command = [sys.executable, "-m", "driver", "--build", BUILD, *arguments]
    environment = os.environ | {"PYTHONPATH": f"{ROOT}/bench:{ROOT}/tests/e2e"}
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    lines = [line.strip("|").split("|") for line in done.stdout.splitlines() if line[:1] == "|"]
    header, _, *rows = [[cell.strip() for cell in line] for line in lines]
    return [dict(zip(header, row)) for row in rows]


def names(rows):
    """The servers, without their versions."""
    return [row["Server"].rstrip(" .0123456789") for row in rows]


def generator(port, *arguments):
    command = [BUILD / "leasehold-bench-load", f"port={port}", "spin=0", *arguments]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)


def test_the_main_table_has_a_row_for_each_server_and_depth():
    rows = tables(*"--keys 1000 --seconds 0.05 --rounds 1 --valkey redis-server".split())
    servers = ["Leasehold", "Leasehold, RESP", "Redis", "memcached", "Floor"]
    assert names(rows) == servers * 2
    assert [row["× Redis"] for row in rows[2::5]] == ["1.00", "1.00"]
    assert [bool(row["Bytes per item"]) for row in rows[:5]] == [True] * 4 + [False]


def test_a_baseline_needs_no_redis_port(tmp_path):
    older = tmp_path / "older-server"
    older.write_text(
        f'#!/bin/sh\ncase "$*" in *--redis-port*) exit 2;; esac\nexec "{SERVER}" "$@"\n'
    )
    older.chmod(0o755)
    options = "--keys 1000 --seconds 0.05 --rounds 1 --depths 1 --servers leasehold-resp,baseline"
    rows = tables(*options.split(), "--baseline", older)
    assert names(rows) == ["Leasehold, RESP", "Baseline"]
    assert rows[1]["× Baseline"] == "1.00"


def test_valkey_benchmark_is_run_on_both_servers():
    rows = tables(*"valkey-benchmark --seconds 0.05 --rounds 1 --valkey redis-server".split())
    assert names(rows) == ["Leasehold, RESP", "Redis"] * 4
    cases = [(row["Pipeline"], row["Command"]) for row in rows[::2]]
    assert cases == [("1", "SET"), ("1", "GET"), ("32", "SET"), ("32", "GET")]
    for pair in zip(rows[::2], rows[1::2]):
        ours, theirs = (float(row["Requests/s"].replace(",", "")) for row in pair)
        assert float(pair[0]["× Redis"]) == pytest.approx(ours / theirs, abs=0.01)


def test_the_cache_is_measured_from_one_thread_and_from_two():
    rows = tables(*"threads --keys 1000 --seconds 0.05 --rounds 1".split())
    assert [row["Keys"] for row in rows] == ["Uniform", "One hot key"]
    for row in rows:
        one, two = (float(row[name].replace(",", "")) for name in ("One thread", "Two threads"))
        assert float(row["× one"]) == pytest.approx(two / one, abs=0.01)


@pytest.mark.newest
def test_each_frameworks_hit_is_timed_beside_its_stock_backend():
    rows = tables(*"framework-hits --seconds 0.01 --rounds 1 --valkey redis-server".split())
    assert {"Django", "Rails", "node-redis", "ioredis"} <= {row["Client"] for row in rows}
    for row in rows:
        assert all(float(row[name]) > 0 for name in ("× stock, same server", "× stock on Redis"))


def test_a_replay_that_fits_misses_each_key_once_despite_pipelining(tmp_path):
    trace = tmp_path / "trace"
    keys = [number // 3 % 100 + 2**31 for number in range(1000)]
    trace.write_bytes(struct.pack(">1000I", *keys))
    rows = tables("trace", trace)
    assert len(rows) >= 2
    assert {(row["Misses"], row["Miss ratio"]) for row in rows} == {("100", "0.1000")}


def test_predictions_are_set_beside_real_runs(tmp_path):
    trace = tmp_path / "trace"
    trace.write_bytes(struct.pack(">12000I", *(number % 1200 for number in range(12000))))
    rows = tables("prediction", trace, "--rounds", "1")
    assert {(row["Predicted"], row["Real"]) for row in rows} == {("10.00%", "10.00%")}


def test_zipf_keys_are_as_skewed_as_asked(start_server):
    plan = "order=zipf zipf=1.2 keys=1000 gets=100 connections=1 rate=20000 seconds=0.5".split()
    server = start_server()
    with server.connect() as connection:
        hottest = f"{2_654_435_761 % 1000:010}"
        assert connection.set(hottest, hottest) == "STORED"
    output, errors = generator(server.port, *plan, "key_bytes=10", "value_bytes=10").communicate()
    tally = json.loads(output or errors)
    assert tally["operations"] == 10_000
    expected = 1 / sum(rank**-1.2 for rank in range(1, 1001))
    assert tally["hits"] / 10_000 == pytest.approx(expected, abs=0.02)


@pytest.mark.parametrize(
    "dialect, reply, right",
    [
        ("text", "VALUE 0000000007 0 10\r\n0000000007\r\nEND\r\n", True),
        ("text", "VALUE 0000000007 0 10\r\n0000000008\r\nEND\r\n", False),
        ("text", "VALUE 0000000008 0 10\r\n0000000007\r\nEND\r\n", False),
        ("text", "VALUE 0000000007 0 11\r\n0000000007x\r\nEND\r\n", False),
        ("text", "SERVER_ERROR out of memory\r\n", False),
        ("leased", "VA 10\r\n0000000007\r\n", True),
        ("leased", "VA 10 X\r\n0000000007\r\n", False),
        ("resp", "$10\r\n0000000007\r\n", True),
        ("resp", "$10\r\n0000000008\r\n", False),
        ("resp", "-ERR\r\n", False),
    ],
)
def test_every_reply_is_checked(dialect, reply, right):
    plan = "order=sequence first_key=7 keys=1 key_bytes=10 value_bytes=10 gets=100 connections=1"
    with socket.create_server(("127.0.0.1", 0)) as listener:
        process = generator(listener.getsockname()[1], f"dialect={dialect}", *plan.split())
        with listener.accept()[0] as connection:
            assert b"0000000007" in connection.recv(100)
            connection.sendall(reply.encode())
            output, errors = process.communicate()
    if right:
        assert json.loads(output)["hits"] == 1
    else:
        assert process.returncode == 1 and "wrong reply for key 0000000007" in errors
