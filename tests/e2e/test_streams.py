"""What a connection carries: bad input, large values, long pipelines and listings."""

import random
import socket
import struct
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from harness import eventually


def noise(size, seed=0):
    return random.Random(seed).randbytes(size).decode("latin-1")


def send_meanwhile(connection, text):
    """Sends from another thread, since the server stops reading when its replies are not read."""
    sender = threading.Thread(target=connection.socket.sendall, args=(text.encode("latin-1"),))
    sender.start()
    return sender


def test_bad_requests_are_refused_and_the_framing_is_kept(server):
    connection = server.connect()
    for request, refusal in [
        (["frobnicate"], "ERROR"),
        (["get " + "k" * 251], "CLIENT_ERROR bad command line format"),
        (["set k 0 0 -1"], "CLIENT_ERROR bad command line format"),
        (["incr k 18446744073709551616"], "CLIENT_ERROR invalid numeric delta argument"),
        (["set k 0 0 3000000", "x" * 3_000_000], "SERVER_ERROR object too large for cache"),
    ]:
        assert connection.ask(*request) == refusal
        assert connection.ask("mn") == "MN"


def test_a_body_of_absurd_length_is_never_read_as_commands(server):
    connection = server.connect()
    assert connection.ask("set k 0 0 " + "9" * 20, "mn") == "CLIENT_ERROR bad command line format"
    assert connection.line() == ""


def test_an_endless_line_closes_that_connection_alone(server):
    bystander, connection = server.connect(), server.connect()
    connection.socket.sendall(b"x" * 4000)
    assert connection.reader.read() in (b"", b"CLIENT_ERROR line too long\r\n")
    assert bystander.ask("mn") == "MN"


def test_random_bytes_harm_no_one_else(server):
    bystander = server.connect()
    bystander.set("k", "v")
    for seed in range(40):
        with server.connect() as connection:
            connection.send(("\x80" if seed % 2 else "") + noise(3000, seed))
    eventually(lambda: bystander.stats()["curr_connections"] == "1")
    assert bystander.get("k") == "v"


@pytest.mark.parametrize("reset", [False, True], ids=["closed", "reset"])
def test_a_set_cut_short_removes_the_old_value(server, reset):
    observer = server.connect()
    for size in (10, 500_000):
        observer.set("k", "old")
        with server.connect() as writer:
            writer.socket.setsockopt(
                socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", reset, 0)
            )
            assert writer.ask("mn", f"set k 0 0 {size}", "new") == "MN"
        eventually(lambda: observer.get("k") is None, "the old value to go")


def test_a_request_may_arrive_a_byte_at_a_time(server):
    connection, observer = server.connect(), server.connect()
    for byte in b"set k 0 0 2\r\nhi\r\nget k nothing k\r\n":
        connection.socket.sendall(bytes([byte]))
        observer.ask("mn")
    expected = ["STORED"] + ["VALUE k 0 2", "hi"] * 2 + ["END"]
    assert [connection.line() for _ in expected] == expected


def test_what_came_before_the_end_of_input_is_answered(server):
    connection = server.connect()
    connection.send(*["mn"] * 2000)
    connection.socket.shutdown(socket.SHUT_WR)
    assert connection.reader.read() == b"MN\r\n" * 2000


def test_nothing_after_quit_is_executed(server):
    connection = server.connect()
    connection.send("set k 0 0 1", "v", "quit", "delete k")
    assert connection.reader.read() == b"STORED\r\n"
    assert server.connect().get("k") == "v"


def test_values_of_every_size_come_back_intact(start_server, io):
    connection = start_server("--io", io, "-I", "20m").connect()
    for size in (0, 1, 4090, 8256, 15_361, 16_384, 100_000, 1_048_576, 20_000_000):
        value = noise(size)
        assert connection.set("k", value) == "STORED"
        assert connection.get("k") == value, size


def test_a_long_pipeline_of_large_replies_keeps_its_order(server):
    connection = server.connect()
    values = {"small": "s", "medium": noise(12_000), "large": noise(150_000)}
    for key, value in values.items():
        connection.set(key, value)
    connection.set("count", "0")
    rounds = 200
    sender = send_meanwhile(connection, f"get {' '.join(values)}\r\nincr count 1\r\n" * rounds)
    reply = "".join(f"VALUE {k} 0 {len(v)}\r\n{v}\r\n" for k, v in values.items()) + "END\r\n"
    for count in range(1, rounds + 1):
        assert connection.reader.read(len(reply)).decode("latin-1") == reply
        assert connection.line() == str(count)
    sender.join()


def test_a_multiget_has_no_length_limit(server):
    connection = server.connect()
    connection.set("last", "v")
    assert connection.ask("get " + "absent:key " * 20_000 + "last") == "VALUE last 0 1"


def test_more_large_writes_at_once_than_the_budget_holds_all_succeed(server):
    def write_and_read(index):
        value = noise(1_000_000, index)
        with server.connect() as connection:
            return connection.set(f"k{index}", value), connection.get(f"k{index}") == value

    with ThreadPoolExecutor(24) as pool:
        assert set(pool.map(write_and_read, range(24))) == {("STORED", True)}


def test_a_flood_takes_turns_with_other_connections(start_server, io):
    server = start_server("--io", io, "-t", 1)
    flooder = server.connect()
    assert flooder.ask(*["mg k q v"] * 5000, "mn") == "MN"
    assert int(flooder.stats()["conn_yields"]) > 0


def test_a_listing_waits_for_its_reader_and_holds_back_what_follows(server):
    observer, reader = server.connect(), server.connect()
    keys = [f"{index:%>240}" for index in range(10_000)]  # Over 7 MB once percent-encoded.
    assert observer.ask(*(f"ms {key} 1 q\r\nv" for key in keys), "mn") == "MN"

    reader.socket.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 65536)
    reader.send("lru_crawler metadump all", "set after 0 0 1", "v")
    eventually(lambda: "conn_mwrite" in observer.stats("conns").values(), "back-pressure")
    assert int(observer.stats()["buffer_bytes"]) < 1_000_000
    assert observer.get("after") is None

    listed = {line.split()[0].decode() for line in iter(reader.reader.readline, b"END\r\n")}
    assert listed == {"key=" + key.replace("%", "%25") for key in keys}
    assert reader.line() == "STORED"
