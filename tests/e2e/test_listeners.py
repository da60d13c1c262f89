"""Listening: memcached's forms of -l and -p, the port file, and pauses."""

import os
import re
import resource
import subprocess

import packets
import pytest
from harness import SERVER, Connection, eventually, free_port


def speaks(port):
    """The protocols that this port answers."""
    answered = []
    for name, request in [("text", b"mn\r\n"), ("binary", packets.packet(packets.STAT))]:
        with Connection(port) as connection:
            connection.socket.sendall(request)
            answered += [name] * len(connection.reader.read(1))
    return answered


def test_each_address_may_have_its_own_protocol(start_server):
    binary, both, tagged = free_port(), free_port(), free_port()
    addresses = f"proto[binary]:tag[services]:127.0.0.1:{binary};tag_tools_:127.0.0.1:{tagged}"
    server = start_server(
        "-B", "ascii", "-l", f"127.0.0.1,{addresses}", "-l", f"proto[negotiating]:127.0.0.1:{both}"
    )
    assert speaks(server.port) == speaks(tagged) == ["text"]
    assert speaks(binary) == ["binary"]
    assert speaks(both) == ["text", "binary"]


def test_the_port_file_names_each_port_that_was_chosen(tmp_path):
    path = tmp_path / "ports"
    command = [SERVER, "-p", "-1", "-l", "127.0.0.1,proto[ascii]:127.0.0.1:-1"]
    with subprocess.Popen(command, env={**os.environ, "MEMCACHED_PORT_FILENAME": path}) as server:
        try:
            eventually(path.exists, "the port file")
            ports = re.fullmatch(r"TCP INET: (\d+)\nTCP INET: (\d+)\n", path.read_text()).groups()
            assert [speaks(int(port)) for port in ports] == [["text", "binary"], ["text"]]
        finally:
            server.terminate()
    assert server.returncode == 0 and list(tmp_path.iterdir()) == [path]


# UBSan opens a pipe to check an object's type, and reports a fault when it cannot.
@pytest.mark.release_only
def test_the_time_that_newcomers_had_to_wait_is_counted(cache, client):
    assert client.stats()["time_in_listen_disabled_us"] == "0"
    limits = resource.prlimit(cache.process.pid, resource.RLIMIT_NOFILE)
    resource.prlimit(cache.process.pid, resource.RLIMIT_NOFILE, (3, limits[1]))
    with cache.connect() as newcomer:
        eventually(lambda: client.stats()["accepting_conns"] == "0")
        resource.prlimit(cache.process.pid, resource.RLIMIT_NOFILE, limits)
        assert int(newcomer.stats()["time_in_listen_disabled_us"]) >= 1000
