"""A client that makes progress is held back, and never closed."""

import contextlib
import platform
import re
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from harness import eventually, resident_bytes

MIB = 1 << 20
SLOW_WRITERS = 130


def value_of(number, size):
    return (b"%07d." % number * (size // 8 + 1))[:size]


def remote(server):
    """A socket whose kernel buffers are as small as on a real network."""
    client = socket.socket()
    client.settimeout(60)
    client.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 32_768)
    client.setsockopt(socket.IPPROTO_TCP, socket.TCP_MAXSEG, 1448)
    client.connect(("127.0.0.1", server.port))
    return client


def receive(client, expected, rate=None):
    heard = bytearray()
    while len(heard) < len(expected):
        piece = client.recv(min(rate // 20 if rate else MIB, len(expected) - len(heard)))
        assert piece, "closed"
        heard += piece
        if rate:
            time.sleep(len(piece) / rate)
    assert heard == expected


def write(server, number, size, rate=None):
    request = b"set key:%d 0 0 %d\r\n%s\r\n" % (number, size, value_of(number, size))
    step = rate // 20 if rate else len(request)
    with remote(server) as client:
        for start in range(0, len(request), step):
            client.sendall(request[start : start + step])
            if rate:
                time.sleep(0.05)
        receive(client, b"STORED\r\n")


def read(server, number, size, rate=None, times=1):
    with remote(server) as client:
        client.sendall(b"get key:%d\r\n" % number * times)
        reply = b"VALUE key:%d 0 %d\r\n%s\r\nEND\r\n" % (number, size, value_of(number, size))
        receive(client, reply * times, rate)


def together(count, task):
    with ThreadPoolExecutor(count) as pool:
        list(pool.map(task, range(count)))


def stat(server, name):
    with server.connect() as client:
        return int(client.stats()[name])


@pytest.mark.parametrize(
    "readers, size, rate", [(50, 1_000_000, None), (50, 1_000_000, MIB), (180, 300_000, 300_000)]
)
def test_readers_of_distinct_large_values(server, readers, size, rate):
    for number in range(readers):
        write(server, number, size)
    together(readers, lambda number: read(server, number, size, rate))
    assert stat(server, "buffer_kicks") == stat(server, "evictions") == 0


def test_readers_of_long_pipelines(start_server, io):
    server = start_server("--io", io, "-m", 8, "-t", 1)
    write(server, 1, 15_000)
    together(200, lambda _: read(server, 1, 15_000, 500_000, times=40))
    assert stat(server, "buffer_kicks") == 0


@pytest.mark.parametrize("writers, size, rate", [(50, 1_000_000, 1_000_000), (200, 14_000, 10_000)])
def test_steady_writers(start_server, io, writers, size, rate):
    server = start_server("--io", io, "-t", 1)
    together(writers, lambda number: write(server, number, size, rate))
    assert stat(server, "buffer_kicks") == 0
    read(server, writers - 1, size)


@pytest.mark.release_only
def test_huge_values_stay_inside_the_memory_limit(start_server, io):
    server = start_server("--io", io, "-m", 256, "-I", "32m", "-t", 1)
    together(8, lambda number: [write(server, number, 30 * MIB) for _ in range(2)])
    write(server, 9, 30 * MIB)
    with server.connect() as client:
        assert client.ask("append key:9 0 0 1", "!") == "STORED"
        assert client.ask("mg key:9 s") == f"HD s{30 * MIB + 1}"
    assert resident_bytes(server, "VmHWM") < (256 + 16) * MIB


def test_only_those_who_have_stopped_are_closed_and_only_when_others_wait(start_server, io):
    size = 8_000_000  # Far more than the kernel buffers. Three may be on their way.
    server = start_server("--io", io, "-I", "8m")
    for number in range(4):
        write(server, number, size)
    with remote(server) as reader, remote(server) as writer, remote(server) as slow:
        reader.sendall(b"get key:0\r\n")
        writer.sendall(b"set key:1 0 0 %d\r\n" % size + b"x" * (size - 1))
        slow.sendall(b"get key:2\r\n")
        eventually(lambda: stat(server, "buffer_bytes") > 3 * size)
        reply = b"VALUE key:2 0 %d\r\n%s\r\nEND\r\n" % (size, value_of(2, size))
        # Longer than the server's patience, which goes by its own clock.
        receive(slow, reply[:250_000], 100_000)
        assert stat(server, "buffer_kicks") == 0
        with ThreadPoolExecutor(1) as pool:
            waiting = pool.submit(read, server, 3, size)
            receive(slow, reply[250_000:500_000], 100_000)
            waiting.result()
        receive(slow, reply[500_000:])
        assert stat(server, "buffer_kicks") in (1, 2)
    eventually(lambda: stat(server, "buffer_bytes") == 0)
    with server.connect() as client:
        assert client.get("key:1") is None


@contextlib.contextmanager
def transfers_used_up(server):
    """Slow writers take all that `-m 64` lends to large values, and keep moving."""
    done = threading.Event()

    def drip(number):
        with remote(server) as client:
            client.sendall(b"set slow:%d 0 0 1000000\r\n" % number)
            for _ in range(600):
                if done.wait(0.1):
                    return
                client.sendall(b"x" * 100)

    with ThreadPoolExecutor(SLOW_WRITERS) as pool:
        writers = pool.map(drip, range(SLOW_WRITERS))
        try:
            eventually(lambda: stat(server, "transfers_delayed") >= 20)
            yield
        finally:
            done.set()
        list(writers)


def test_a_queue_of_large_values_delays_no_page_and_no_read_without_the_value(server):
    write(server, 1, 200_000)
    write(server, 2, 1_000_000)
    with transfers_used_up(server), server.connect() as client:
        read(server, 1, 200_000)
        write(server, 1, 200_000)
        assert client.ask("mg key:2 s T100") == "HD s1000000"
        assert client.ask("me key:2").startswith("ME key:2 ")
        assert client.ask("metaget key:2").startswith("META key:2 ")


def test_clients_that_give_up_waiting_free_their_connections(server):
    write(server, 1, 1_000_000)
    with transfers_used_up(server), server.connect() as client:
        for _ in range(50):
            with remote(server) as impatient:
                impatient.sendall(b"get key:1\r\n")
        with remote(server) as half_closed:
            half_closed.sendall(b"mg key:1 v\r\n")
            half_closed.shutdown(socket.SHUT_WR)
            receive(half_closed, b"VA 1000000\r\n%s\r\n" % value_of(1, 1_000_000))
        eventually(lambda: int(client.stats()["curr_connections"]) <= SLOW_WRITERS + 1)


def test_a_large_value_with_no_room_is_refused_and_its_body_skipped(start_server, io):
    with start_server("--io", io, "-m", 4, "-M").connect() as client:
        body = "flush_all\r\n" * 90_000
        replies = [client.set(f"key:{number}", body) for number in range(5)]
        assert replies == ["STORED"] * 3 + ["SERVER_ERROR out of memory storing object"] * 2
        assert client.ask(f"replace key:0 0 0 {len(body)}", body) == replies[-1]
        assert client.get("key:0") == body
        assert client.ask("set key:0 0 0 20000", "x" * 20_002) == "CLIENT_ERROR bad data chunk"
        assert client.line() == "CLIENT_ERROR bad command line format"
        assert client.get("key:0") is None
        stats = client.stats()
        assert (stats["store_no_memory"], stats["store_too_large"]) == ("3", "0")


def test_idle_workers_do_not_count_as_waiting_for_io(start_server):
    start_server("--io", "uring", "-t", 16)
    blocked = int(re.search(r"procs_blocked (\d+)", Path("/proc/stat").read_text())[1])
    kernel = tuple(map(int, re.findall(r"\d+", platform.release())[:2]))
    assert blocked < 16 or kernel < (6, 15)  # Earlier kernels offer no way out.
