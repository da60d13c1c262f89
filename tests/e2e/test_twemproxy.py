"""examples/twemproxy with Debian's nutcracker, on ports of the test's own."""

import pytest
from harness import eventually

KEYS = [f"user:{number}" for number in range(60)]


@pytest.fixture
def servers(start_server):
    return [start_server("--guard", "pooled", "-t", 1) for _ in range(3)]


def keys_on(server):
    with server.connect() as direct:
        return [key for key in KEYS if direct.ask(f"mg {key} p") == "HD"]


def write_all(client, value):
    assert {client.set(key, value) for key in KEYS} == {"STORED"}


def test_a_stale_set_through_the_proxy_is_short_lived(start_proxy, servers):
    proxy = start_proxy(servers)
    with proxy.connect() as reader, proxy.connect() as writer:
        assert reader.get("calm") is None
        assert reader.set("calm", "kept") == "STORED"
        assert reader.get("raced") is None
        assert writer.ask("delete raced") == "NOT_FOUND"
        assert reader.set("raced", "old") == "STORED"
        eventually(lambda: writer.get("raced") is None, "the old value to expire")
        assert writer.get("calm") == "kept"


def test_a_killed_server_keeps_its_keys_and_returns_without_old_values(start_proxy, servers):
    with start_proxy(servers).connect() as client:
        write_all(client, "v1")
        shares = [keys_on(server) for server in servers]
        assert all(shares) and sorted(sum(shares, [])) == sorted(KEYS)

        servers[0].kill()
        for key in KEYS:
            assert client.set(key, "v2").startswith("SERVER_ERROR") == (key in shares[0])
        assert [keys_on(server) for server in servers[1:]] == shares[1:]

        servers[0].start()
        for key in KEYS:
            assert client.get(key) == (None if key in shares[0] else "v2")
        write_all(client, "v3")
        assert [keys_on(server) for server in servers] == shares


def test_ejecting_and_readmitting_would_serve_an_old_value(start_proxy, servers):
    proxy = start_proxy(
        servers, "auto_eject_hosts: true\n  server_failure_limit: 1\n  server_retry_timeout: 300"
    )
    with proxy.connect() as client:
        write_all(client, "v0")
        key = keys_on(servers[0])[0]
        servers[0].kill()
        eventually(lambda: client.set(key, "v1") == "STORED", "a stand-in to take the key")
        servers[0].start()
        eventually(lambda: client.get(key) is None, "the key to move back")
        assert client.set(key, "v2") == "STORED"
        servers[0].kill()
        eventually(lambda: client.ask(f"get {key}").startswith("VALUE"), "the stand-in")
        assert client.line() == "v1"
