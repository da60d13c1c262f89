"""Login with -Y, in the text protocol and by SASL PLAIN."""

import signal
import struct

import pylibmc
import pytest
from harness import eventually

GET, SET, FLUSH, VERSION, STAT, SASL_LIST, SASL_AUTH = 0x00, 0x01, 0x08, 0x0B, 0x10, 0x20, 0x21
OK, NOT_ALLOWED = 0x00, 0x20
REFUSED = "CLIENT_ERROR authentication failure"


@pytest.fixture
def logins(tmp_path):
    path = tmp_path / "logins"
    path.write_bytes(b"\xef\xbb\xbfana:secret\r\n\r\n# Colons and spaces too.\r\nben:a b:c\r\n")
    return path


@pytest.fixture
def server(start_server, io, logins):
    return start_server("--io", io, "-Y", logins)


def logged_in(server, login="ana secret"):
    connection = server.connect()
    assert connection.set("auth", login) == "STORED"
    return connection


def ask_binary(connection, opcode, key=b"", value=b"", extras=b""):
    """Returns the reply's status and body."""
    body = extras + key + value
    header = struct.pack(">BBHB3xI12x", 0x80, opcode, len(key), len(extras), len(body))
    connection.socket.sendall(header + body)
    status, size = struct.unpack(">6xHI12x", connection.reader.read(24))
    return status, connection.reader.read(size)


def test_no_text_command_is_served_before_login(server):
    member, stranger = logged_in(server), server.connect()
    member.set("k", "1")
    requests = "get k|gat 1 k|mg k v|mg new v w0|lease-get k|me k|md k|md k g|delete k|incr k 1"
    requests += "|touch k -1|flush_all|stats|stats reset|lru_crawler metadump all|cache_memlimit 8"
    for request in requests.split("|"):
        assert stranger.ask(request) == "CLIENT_ERROR unauthenticated", request
    for login in ("2", "ana", "ana ", "ana secre", "ana secret ", "ben secret", "a" * 100_000):
        assert stranger.set("k", login) == REFUSED
        assert stranger.ask("get k") == "CLIENT_ERROR unauthenticated"

    assert member.get("k") == "1"
    assert member.get("auth") is None
    stats = member.stats()
    assert (stats["auth_cmds"], stats["auth_errors"], stats["lease_grants"]) == ("8", "7", "0")


def test_requests_may_follow_a_login_without_waiting(server):
    connection = server.connect()
    connection.send("get k", "set auth 0 0 9", "ben a b:c", "get k")
    expected = ["CLIENT_ERROR unauthenticated", "STORED", "END"]
    assert [connection.line() for _ in expected] == expected


def test_no_binary_command_but_version_is_served_before_login(server):
    member = logged_in(server)
    member.set("k", "v")
    for request in [(GET, b"k"), (SET, b"k", b"w", bytes(8)), (FLUSH,), (STAT,)]:
        with server.connect() as stranger:
            assert ask_binary(stranger, VERSION)[0] == OK
            assert ask_binary(stranger, SASL_AUTH, b"PLAIN", b"\0ana\0wrong")[0] == NOT_ALLOWED
            assert ask_binary(stranger, *request)[0] == NOT_ALLOWED
            assert stranger.reader.read() == b""
    assert member.get("k") == "v"


def test_sasl_plain(server):
    logged_in(server).set("k", "v")
    connection = server.connect()
    assert ask_binary(connection, SASL_LIST) == (OK, b"PLAIN")
    assert ask_binary(connection, SASL_AUTH, b"CRAM-MD5", b"\0ana\0secret")[0] == NOT_ALLOWED
    assert ask_binary(connection, SASL_AUTH, b"PLAIN", b"\0ana\0secret") == (OK, b"Authenticated")
    assert ask_binary(connection, GET, b"k") == (OK, bytes(4) + b"v")


def test_libmemcached_logs_in(start_server, logins):
    server = start_server("-Y", logins)
    client = pylibmc.Client([server.address], binary=True, username="ana", password="secret")
    assert client.set("k", b"v")
    assert logged_in(server).get("k") == "v"


def test_reloading_replaces_the_logins_unless_the_file_is_bad(start_server, logins):
    server = start_server("-Y", logins)
    member = logged_in(server)

    logins.write_text("cleo:fresh\nhunter2\n")
    server.process.send_signal(signal.SIGHUP)
    eventually(lambda: f"{logins}:2: expected user:password" in server.log())
    assert "hunter2" not in server.log()
    assert server.connect().set("auth", "cleo fresh") == REFUSED
    logged_in(server)

    logins.write_text("cleo:fresh\n")
    server.process.send_signal(signal.SIGHUP)
    eventually(lambda: "reloaded the logins" in server.log())
    assert server.connect().set("auth", "ana secret") == REFUSED
    logged_in(server, "cleo fresh")
    assert member.ask("mn") == "MN"
