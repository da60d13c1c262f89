"""Memory stays bounded, and others are served, whatever some clients do."""

import contextlib
import re
import resource

import pytest
from harness import eventually, resident_bytes, stuck_client

pytestmark = pytest.mark.release_only

MIB = 1 << 20


def write_mebibytes(connection, prefix, mebibytes):
    for batch in range(mebibytes):
        size = (1000, 10_000, 250_000)[batch % 3]
        value = "x" * size
        sets = (f"ms {prefix}{batch}:{n} {size} q\r\n{value}" for n in range(MIB // size + 1))
        assert connection.ask(*sets, "mn") == "MN"


def abandon_leases(server, count):
    with server.connect() as connection:
        for first in range(0, count, 2000):
            connection.send(*(f"mg abandoned:{first + n} v w0" for n in range(2000)), "mn")
            replies = b""
            while not replies.endswith(b"MN\r\n"):
                replies += connection.reader.read1()
            assert replies.count(b" W\r\n") == 2000


def test_memory_is_bounded_under_every_abuse_at_once(start_server, io):
    server = start_server("--io", io, "-m", 64)
    client = server.connect()
    token = re.search(r" c(\d+)", client.ask("mg victim v w0"))[1]
    client.ask("delete victim")

    write_mebibytes(client, "before", 320)
    stuck = []
    for n in range(150):
        assert client.set(f"large{n}", "L" * 900_000) == "STORED"
        assert client.set("medium", "m" * 15_000) == "STORED"
        requests = [
            f"get large{n}\r\n" * 20_000,
            "get medium\r\n" * 20_000,
            f"set unfinished{n} 0 0 1000000\r\n" + "u" * 900_000,
            "lru_crawler metadump all\r\n" * 100 if n % 2 else "get unfinished-line",
        ]
        stuck += [stuck_client(server.port, request.encode()) for request in requests[:2]]
        if n % 50 == 49:  # In crowds, so that they queue for memory.
            stuck += [stuck_client(server.port, request.encode()) for request in requests[2:] * 50]
    abandon_leases(server, 1_000_000)
    write_mebibytes(client, "after", 320)

    for newcomer in [server.connect() for _ in range(4)]:
        assert newcomer.set("k", "v" * 1_000_000) == "STORED"
        assert newcomer.get("k") == "v" * 1_000_000
    assert client.ask(f"ms victim 3 C{token}", "old") in ("EX", "NF")
    assert client.get("victim") is None
    assert int(client.stats()["buffer_kicks"]) > 0
    assert resident_bytes(server, "VmHWM") < (1.2 * 64 + 16) * MIB

    for connection in stuck:
        connection.close()
    eventually(lambda: client.stats()["buffer_bytes"] == "0", "every buffer to be freed")


def test_idle_connections_hold_no_buffers(start_server, io):
    count = 3000
    most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    server = start_server("--io", io, "-c", count + 10, "-t", 1)
    first = server.connect()
    for _ in range(200):  # Touches the worker's own buffers.
        first.set("k", "v" * 10_000)
    before = resident_bytes(server)
    with contextlib.ExitStack() as stack:
        crowd = [stack.enter_context(server.connect()) for _ in range(count)]
        for connection in crowd:
            connection.send("mg k v")
        for connection in crowd:
            assert connection.line() == "VA 10000"
        assert (resident_bytes(server) - before) / count < 1500


def test_a_key_parks_only_so_many_readers(start_server):
    most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    server = start_server("-c", 5000)
    holder = server.connect()
    assert holder.ask("mg k v w0 N60").endswith(" W")
    with contextlib.ExitStack() as stack:
        crowd = [stack.enter_context(server.connect()) for _ in range(4096)]
        for reader in crowd:
            reader.send("mg k v w60000")
        eventually(lambda: holder.stats()["lease_parks"] == "4096")
        assert server.connect().ask("mg k v w60000") == "EN Z"
        assert holder.set("k", "v") == "STORED"
        assert {reader.line() for reader in crowd} == {"VA 1"}
