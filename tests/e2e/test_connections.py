"""Listening, and the limits on connections."""

import os
import resource
import socket
import stat
import subprocess
import sys
import time
from pathlib import Path

import pytest
from harness import SERVER, Service, eventually, free_port

# Runs a program under a seccomp filter that refuses io_uring_setup, as container runtimes do.
WITHOUT_URING = """
import ctypes, os, struct, sys
rules = [(0x20, 0, 0, 0), (0x15, 0, 1, 425), (6, 0, 0, 0x50001), (6, 0, 0, 0x7FFF0000)]
code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *rule) for rule in rules))
prctl = ctypes.CDLL(None).prctl
assert prctl(38, 1, 0, 0, 0) == 0  # PR_SET_NO_NEW_PRIVS
assert prctl(22, 2, struct.pack("HP", len(rules), ctypes.addressof(code))) == 0  # PR_SET_SECCOMP
os.execv(sys.argv[1], sys.argv[1:])
"""


def answers(family, address):
    with socket.socket(family) as client:
        client.settimeout(20)
        if client.connect_ex(address) != 0:
            return False
        client.sendall(b"mn\r\n")
        return client.recv(100) == b"MN\r\n"


def refusal_of(*command):
    ended = subprocess.run(list(map(str, command)), capture_output=True, text=True, timeout=60)
    assert ended.returncode == 1
    (line,) = ended.stderr.splitlines()
    return line


def cpu_seconds(process):
    fields = Path(f"/proc/{process.pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def test_several_addresses_and_ipv6(start_server, io):
    other_port = free_port()
    server = start_server("--io", io, "-l", "127.0.0.1,::1", "-l", f"127.0.0.2:{other_port}")
    assert answers(socket.AF_INET, ("127.0.0.1", server.port))
    assert answers(socket.AF_INET6, ("::1", server.port))
    assert answers(socket.AF_INET, ("127.0.0.2", other_port))
    assert f"tcp6:[::1]:{server.port}" in server.connect().stats("conns").values()


def test_a_unix_socket_replaces_only_an_abandoned_one(tmp_path, io):
    path = tmp_path / "s"
    path.write_text("precious")
    assert "Address already in use" in refusal_of(SERVER, "-s", path)
    assert path.read_text() == "precious"
    path.unlink()
    with socket.socket(socket.AF_UNIX) as abandoned:
        abandoned.bind(str(path))

    process = subprocess.Popen([SERVER, "--io", io, "-s", path, "-a", "0660"])
    try:
        eventually(lambda: answers(socket.AF_UNIX, str(path)))
        assert stat.S_IMODE(path.stat().st_mode) == 0o660
        assert "Address already in use" in refusal_of(SERVER, "-s", path)
        assert answers(socket.AF_UNIX, str(path))
    finally:
        process.terminate()
    assert process.wait(20) == 0
    assert not path.exists()


def test_epoll_steps_in_where_the_kernel_refuses_io_uring():
    port = free_port()
    command = [sys.executable, "-c", WITHOUT_URING, SERVER, "-p", port]
    assert "refuses io_uring" in refusal_of(*command, "--io", "uring")
    server = Service(command, port)
    try:
        assert server.connect().ask("mn") == "MN"
        eventually(lambda: "epoll" in server.log())
    finally:
        assert server.stop() == 0


def test_a_connection_beyond_the_limit_is_told_so(start_server, io):
    server = start_server("--io", io, "-c", 3)
    observer = server.connect()
    eventually(lambda: observer.stats()["curr_connections"] == "1")
    others = [server.connect(), server.connect()]
    assert server.connect().reader.read() == b"ERROR Too many open connections\r\n"
    assert observer.stats()["rejected_connections"] == "1"

    others[0].send("quit")
    assert others[0].reader.read() == b""
    assert server.connect().ask("mn") == "MN"


def test_an_idle_connection_is_closed_but_a_parked_one_is_not(start_server, io):
    server = start_server("--io", io, "-o", "idle_timeout=1")
    holder = server.connect()
    assert holder.ask("mg k v w0 N60").endswith(" W")
    parked = server.connect()
    parked.send("mg k v w60000")
    assert holder.reader.read() == b""
    assert parked.line().endswith(" W")
    assert int(parked.stats()["idle_kicks"]) >= 1


# UBSan opens a pipe to check an object's type, and reports a fault when it cannot.
@pytest.mark.release_only
def test_running_out_of_descriptors_neither_spins_nor_crashes(server):
    observer = server.connect()
    eventually(lambda: observer.stats()["curr_connections"] == "1")
    pid = server.process.pid
    limits = resource.prlimit(pid, resource.RLIMIT_NOFILE)
    resource.prlimit(
        pid, resource.RLIMIT_NOFILE, (len(os.listdir(f"/proc/{pid}/fd")) + 5, limits[1])
    )
    crowd = [server.connect() for _ in range(20)]
    eventually(lambda: "must wait" in server.log())

    before = cpu_seconds(server.process)
    time.sleep(0.4)
    assert cpu_seconds(server.process) - before < 0.15
    assert observer.ask("mn") == "MN"

    for connection in crowd:  # Each that leaves lets another in.
        assert connection.ask("mn") == "MN"
        connection.close()
    resource.prlimit(pid, resource.RLIMIT_NOFILE, limits)
    assert int(observer.stats()["listen_disabled_num"]) >= 1


def test_stats_reset_clears_the_traffic_counters(server):
    connection = server.connect()
    connection.set("k", "v" * 10_000)
    assert int(connection.stats()["bytes_read"]) > 10_000
    assert connection.ask("stats reset") == "RESET"
    assert int(connection.stats()["bytes_read"]) < 100
