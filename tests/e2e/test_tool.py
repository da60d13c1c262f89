"""The `leasehold` tool's get, set, invalidate and stats, as a user runs them."""

import os
import re
import subprocess

import pytest
from harness import TOOL, free_port


def tool(*arguments, stdin=b"", **variables):
    command = [TOOL, *map(str, arguments)]
    return subprocess.run(
        command, input=stdin, capture_output=True, timeout=60, env=os.environ | variables
    )


def output(*arguments, **keywords):
    done = tool(*arguments, **keywords)
    assert (done.returncode, done.stderr) == (0, b"")
    return done.stdout


def complaint(*arguments, **keywords):
    done = tool(*arguments, **keywords)
    assert (done.returncode, done.stdout, done.stderr.count(b"\n")) == (2, b"", 1), done.stderr
    return done.stderr.decode()


def test_version_and_help():
    assert re.fullmatch(rb"leasehold \d+\.\d+\.\d+\n", output("--version"))
    assert b"--embargo" in output("invalidate", "--help")
    bare = tool()
    assert bare.returncode == 2 and b"drill" in bare.stderr


def test_set_get_invalidate(cache):
    at = ["--server", cache.address]
    assert output("set", *at, "user:7", "Ana") == b""
    assert output("get", *at, "user:7") == b"Ana\n"
    assert output("invalidate", *at, "user:7", "never-cached") == b""
    miss = tool("get", *at, "user:7")
    assert (miss.returncode, miss.stdout) == (1, b"") and b"user:7 is not cached" in miss.stderr
    with cache.connect() as connection:
        assert connection.stats()["lease_grants"] == "0"


def test_any_bytes_go_through_standard_input(cache):
    at = ["--server", cache.address]
    value = bytes(range(256)) * 100
    output("set", "a key\r\nflush_all", *at, stdin=value)
    assert output("get", "a key\r\nflush_all", "--raw", *at) == value
    output("set", "empty", "", *at, stdin=b"unread")
    assert output("get", "empty", *at) == b"\n"
    output("set", "negative", *at, "--", "-5")
    assert output("get", "negative", *at) == b"-5\n"


@pytest.mark.parametrize("ttl, seconds", [("2m", 120), ("1000h", 3_600_000)])
def test_ttl(cache, ttl, seconds):
    output("set", "k", "v", "--ttl", ttl, "--server", cache.address)
    with cache.connect() as connection:
        left = int(connection.ask("mg k t").removeprefix("HD t"))
    assert seconds - 60 < left <= seconds + 1


def test_a_version_becomes_the_floor(cache):
    output("invalidate", "k", "--version", "010", "--server", cache.address)
    with cache.connect() as connection:
        assert "V10" in connection.ask("mg k v w0").split()


def test_an_embargo_refuses_fills(cache):
    output("invalidate", "k", "--embargo", "50s", "--server", cache.address)
    with cache.connect() as connection:
        token = re.search(r" c(\d+)", connection.ask("mg k v w0"))[1]
        assert connection.ask(f"ms k 1 C{token}", "x") in ("EX", "NF")


def test_several_servers(start_server):
    servers = [start_server(), start_server()]
    at = [word for server in servers for word in ("--server", server.address)]
    for server in servers:
        with server.connect() as connection:
            connection.set("user:1", "old")
            connection.set("order:1", "kept")
    output("invalidate", "--prefix", "user:", *at)
    output("set", "placed", "once", *at)
    assert output("get", "placed", *at) == b"once\n"
    placed = []
    for server in servers:
        with server.connect() as connection:
            assert (connection.get("user:1"), connection.get("order:1")) == (None, "kept")
            placed.append(connection.get("placed"))
        assert f"{server.address} pid {server.process.pid}\n".encode() in output("stats", *at)
    assert set(placed) == {"once", None}


def test_stats_of_a_group(cache):
    assert f"tcpport {cache.port}\n".encode() in output("stats", "settings", "-s", cache.address)


def test_stock_memcached(memcached):
    at = ["--server", memcached.address]
    output("set", "k", "v", *at)
    assert output("get", "k", *at) == b"v\n"
    output("invalidate", "k", *at)
    assert tool("get", "k", *at).returncode == 1
    assert memcached.address in complaint("invalidate", "--prefix", "k", *at)


def test_login_over_tls(start_server, tmp_path):
    logins, key, certificate = (tmp_path / name for name in ("logins", "key.pem", "cert.pem"))
    logins.write_text("ana:s3cret\n")
    request = "openssl req -x509 -newkey ed25519 -nodes -subj /CN=cache -addext"
    files = ["subjectAltName=DNS:cache", "-keyout", key, "-out", certificate]
    subprocess.run(request.split() + files, check=True, capture_output=True)
    server = start_server("-Y", logins, "-Z", "-o", f"ssl_chain_cert={certificate},ssl_key={key}")
    command = ["set", "k", "v", "--server", server.address, "--user", "ana", "--timeout", "20s"]
    trust = ["--tls-ca", certificate, "--tls-name", "cache"]
    output(*command, *trust, LEASEHOLD_PASSWORD="s3cret")
    assert "wr0ng" not in complaint(*command, *trust, "--password", "wr0ng")
    assert "certificate" in complaint(*command, "--tls", LEASEHOLD_PASSWORD="s3cret")


@pytest.mark.parametrize(
    "command", [["get", "k"], ["set", "k", "v"], ["invalidate", "k"], ["stats"]]
)
def test_a_server_that_is_down_is_an_error(command):
    address = f"127.0.0.1:{free_port()}"
    assert address in complaint(*command, "--server", address)


@pytest.mark.parametrize(
    "arguments, cause",
    [
        (["fetch"], "unknown command 'fetch'"),
        (["get"], "key is required"),
        (["get", "k" * 251], "250"),
        (["get", "k", "--pasword=s3cret"], "unknown option --pasword"),
        (["get", "k", "postgresql://ana:s3cret@localhost/db"], "too many arguments"),
        (["set", "k", "v", "--ttl", "10"], "'10' is not a duration"),
        (["invalidate"], "name a key"),
        (["invalidate", "k", "--version", "-1"], "--version"),
        (["invalidate", "--prefix", ""], "cannot be empty"),
    ],
)
def test_a_mistake_is_named_in_one_line(cache, arguments, cause):
    message = complaint(*arguments, "--server", cache.address)
    assert cause in message and "s3cret" not in message
