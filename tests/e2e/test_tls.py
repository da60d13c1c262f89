"""TLS on the server's side."""

import shutil
import signal
import socket
import ssl
import subprocess
import time
from types import SimpleNamespace

import pytest
from harness import SERVER, Connection, Service, eventually, free_port, self_signed


@pytest.fixture(scope="module")
def certificates(tmp_path_factory):
    """Self-signed certificates, each in one file with its key."""
    folder = tmp_path_factory.mktemp("certificates")
    for name in ("server", "renewed", "client", "stranger"):
        self_signed(folder / name)
    return folder


def connect(server, authority, identity=None, version=ssl.TLSVersion.MAXIMUM_SUPPORTED):
    context = ssl.create_default_context(cafile=authority)
    context.maximum_version = version
    if identity:
        context.load_cert_chain(identity)
    connection = Connection(server.port)
    connection.reader.close()
    connection.socket = context.wrap_socket(connection.socket, server_hostname="localhost")
    connection.reader = connection.socket.makefile("rb")
    return connection


def is_served(*arguments, **options):
    try:
        with connect(*arguments, **options) as connection:
            return connection.ask("mn") == "MN"
    except (ssl.SSLError, ConnectionError):
        return False


@pytest.mark.parametrize("version", [ssl.TLSVersion.TLSv1_2, ssl.TLSVersion.TLSv1_3])
def test_large_values_pipelines_and_parking(start_server, io, certificates, version):
    server = start_server("--io", io, "-Z", "-o", f"ssl_chain_cert={certificates}/server")
    holder, reader = (connect(server, certificates / "server", version=version) for _ in range(2))
    assert holder.ask("mg k v w0 N60").endswith(" W")
    reader.send("mg k v w60000")
    eventually(lambda: "conn_parked" in holder.stats("conns").values())
    value = "".join(f"{number:9} " for number in range(100_000))
    assert holder.set("k", value) == "STORED"
    assert (reader.line(), reader.line()) == ("VA 1000000", value)

    reader.send(*["mg k v"] * 12)
    eventually(lambda: "conn_mwrite" in holder.stats("conns").values(), "back-pressure")
    for _ in range(12):
        assert (reader.line(), reader.line()) == ("VA 1000000", value)


def test_part_of_a_record_is_progress(start_server, certificates):
    server = start_server("-m", 2, "-Z", "-o", f"ssl_chain_cert={certificates}/server")
    incoming, outgoing = ssl.MemoryBIO(), ssl.MemoryBIO()
    context = ssl.create_default_context(cafile=certificates / "server")
    stream = context.wrap_bio(incoming, outgoing, server_hostname="localhost")
    with server.connect() as slow, connect(server, certificates / "server") as waiting:
        while stream.version() is None:
            try:
                stream.do_handshake()
            except ssl.SSLWantReadError:
                slow.socket.sendall(outgoing.read())
                incoming.write(slow.socket.recv(65536))
        stream.write(b"set slow 0 0 490000\r\n")
        slow.socket.sendall(outgoing.read())
        stream.write(b"x" * 490_000)
        with connect(server, certificates / "server") as watcher:
            eventually(lambda: int(watcher.stats()["buffer_bytes"]) > 400_000)
            waiting.send("set other 0 0 500000")
            for _ in range(30):  # Longer than the server's patience, which goes by its own clock.
                slow.socket.sendall(outgoing.read(100))
                time.sleep(0.1)
            stats = watcher.stats()
    assert (stats["transfers_delayed"], stats["buffer_kicks"]) == ("1", "0")


def test_plain_text_is_served_only_on_a_notls_address(start_server, io, certificates):
    plain_port = free_port()
    addresses = f"127.0.0.1,notls:127.0.0.1:{plain_port}"
    server = start_server(
        "--io", io, "-l", addresses, "-Z", "-o", f"ssl_chain_cert={certificates}/server"
    )
    server.connect().send("set k 0 0 1", "v")
    eventually(lambda: "TLS handshake with 127.0.0.1" in server.log())
    secure = connect(server, certificates / "server")
    assert secure.stats()["ssl_handshake_errors"] == "1"
    with socket.create_connection(("127.0.0.1", plain_port), timeout=20) as plain:
        plain.sendall(b"get k\r\n")
        assert plain.recv(100) == b"END\r\n"


@pytest.mark.parametrize("mode, serves_anonymous", [(1, True), (2, False)])
def test_client_certificates(start_server, io, certificates, mode, serves_anonymous):
    options = f"ssl_chain_cert={certificates}/server,ssl_ca_cert={certificates}/client"
    server = start_server("--io", io, "-Z", "-o", f"{options},ssl_verify_mode={mode}")
    authority = certificates / "server"
    assert is_served(server, authority, certificates / "client")
    assert not is_served(server, authority, certificates / "stranger")
    assert is_served(server, authority) == serves_anonymous


@pytest.fixture
def three_ports(start_server, certificates):
    """Starts a server with a btls: and an mtls: address too, and returns all three."""

    def start(mode):
        basic, mutual = free_port(), free_port()
        addresses = f"127.0.0.1,btls:127.0.0.1:{basic},mtls:proto[ascii]:127.0.0.1:{mutual}"
        options = f"ssl_chain_cert={certificates}/server,ssl_ca_cert={certificates}/client"
        server = start_server("-l", addresses, "-Z", "-o", f"{options},ssl_verify_mode={mode}")
        return server, SimpleNamespace(port=basic), SimpleNamespace(port=mutual)

    return start


@pytest.mark.parametrize("mode", [0, 2])
def test_an_address_may_have_its_own_rule_for_certificates(three_ports, certificates, mode):
    standard, basic, mutual = three_ports(mode)
    authority = certificates / "server"
    assert is_served(standard, authority) == (mode == 0)
    assert is_served(basic, authority)
    assert not is_served(mutual, authority)
    assert not is_served(mutual, authority, certificates / "stranger")
    assert is_served(mutual, authority, certificates / "client")


@pytest.mark.parametrize("version", [ssl.TLSVersion.TLSv1_2, ssl.TLSVersion.TLSv1_3])
def test_an_anonymous_session_is_not_resumed_on_mtls(three_ports, certificates, version):
    _, basic, mutual = three_ports(0)
    context = ssl.create_default_context(cafile=certificates / "server")
    context.maximum_version = version

    def visit(port, session=None):
        plain = socket.create_connection(("127.0.0.1", port), timeout=20)
        with context.wrap_socket(plain, server_hostname="localhost", session=session) as secure:
            secure.sendall(b"mn\r\n")
            if secure.recv(4) != b"MN\r\n":
                raise ConnectionError
            return secure.session, secure.session_reused

    session, _ = visit(basic.port)
    assert visit(basic.port, session)[1]
    with pytest.raises((ssl.SSLError, ConnectionError)):
        visit(mutual.port, session)


def test_mtls_without_authorities_warns_and_serves_nobody(start_server, certificates):
    authority = certificates / "server"
    server = start_server("-l", "mtls:127.0.0.1", "-Z", "-o", f"ssl_chain_cert={authority}")
    assert "ssl_ca_cert" in server.log()
    assert not is_served(server, authority, certificates / "client")


def test_the_settings_are_shown_as_memcached_shows_them(start_server, certificates):
    chain, client = certificates / "server", certificates / "client"
    options = f"ssl_chain_cert={chain},ssl_key={chain},ssl_ca_cert={client},ssl_verify_mode=2"
    flags = ["-Z", "-o", f"{options},ssl_ciphers=HIGH:!aNULL,ssl_min_version=3"]

    def shown(server):
        with connect(server, chain, client) as connection:
            settings = connection.stats("settings")
        return {name: value for name, value in settings.items() if name.startswith("ssl_")}

    port = free_port()
    theirs = Service(["memcached", "-l", "127.0.0.1", "-p", port, "-u", "root", *flags], port)
    try:
        assert shown(start_server(*flags)) == shown(theirs)
    finally:
        theirs.kill()


def test_the_minimum_version_is_enforced(start_server, certificates):
    server = start_server("-Z", "-o", f"ssl_chain_cert={certificates}/server,ssl_min_version=3")
    assert is_served(server, certificates / "server")
    assert not is_served(server, certificates / "server", version=ssl.TLSVersion.TLSv1_2)


def test_reloading_keeps_connections_and_survives_a_bad_file(start_server, certificates, tmp_path):
    chain = shutil.copy(certificates / "server", tmp_path / "chain")
    server = start_server("-Z", "-o", f"ssl_chain_cert={chain}")
    connection = connect(server, certificates / "server")

    chain.write_text("half written")
    assert connection.ask("refresh_certs").startswith("SERVER_ERROR cannot use the TLS certificate")
    assert is_served(server, certificates / "server")

    shutil.copy(certificates / "renewed", chain)
    server.process.send_signal(signal.SIGHUP)
    eventually(lambda: is_served(server, certificates / "renewed"))

    shutil.copy(certificates / "server", chain)
    eventually(lambda: connection.stats()["time_since_server_cert_refresh"] != "0")
    assert connection.ask("refresh_certs") == "OK"
    assert connection.stats()["time_since_server_cert_refresh"] == "0"
    assert is_served(server, certificates / "server")


def test_a_key_that_does_not_match_is_named(certificates):
    options = f"ssl_chain_cert={certificates}/server,ssl_key={certificates}/stranger"
    ended = subprocess.run(
        [SERVER, "-p", "0", "-Z", "-o", options], capture_output=True, text=True, timeout=60
    )
    assert ended.returncode == 1
    assert f"cannot use the TLS key {certificates}/stranger: key values mismatch" in ended.stderr
