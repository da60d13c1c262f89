"""PgBouncer in transaction mode, between the tools and a database."""

import contextlib
import shutil
import socket
import struct
import subprocess

from harness import Service, free_port, system_program
from postgres import account, new_folder
from relay import Relay, carry

ROLES = "postgres app follower plain"
# Every client shares one session, so whatever a tool leaves in it, the application meets.
SETTINGS = """
[databases]
* = host=127.0.0.1 port={database}
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = {port}
unix_socket_dir =
auth_type = trust
auth_file = {folder}/users
pool_mode = transaction
default_pool_size = {sessions}
server_login_retry = 0.1
server_fast_close = 1
"""


def read_exactly(source, size):
    data = source.recv(size, socket.MSG_WAITALL) if size else b""
    if len(data) < size:
        raise ConnectionResetError
    return data


def invent_process_id(source, sink):
    with contextlib.suppress(OSError):
        kind = None
        while kind != b"Z":
            kind, size = struct.unpack(">cI", head := read_exactly(source, 5))
            body = read_exactly(source, size - 4)
            sink.sendall(head + (b"\x7f\0\0\1" + body[4:] if kind == b"K" else body))
    carry(source, sink)


class ReplicationBypass(Relay):
    """Passes replication as PgBouncer does from 1.23: unshared, and with an invented process id."""

    def __init__(self, pooler_port, database_port):
        self.database_port = database_port
        super().__init__(pooler_port)

    def serve(self, near):
        while True:
            head = read_exactly(near, 4)
            greeting = head + read_exactly(near, int.from_bytes(head, "big") - 4)
            if len(greeting) != 8:
                break
            near.sendall(b"N")  # No encryption.
        if b"\0replication\0" in greeting:
            self.join(near, self.database_port, greeting, invent_process_id)
        else:
            self.join(near, self.target, greeting)


class Pooler(contextlib.ExitStack):
    """Points the database's `url` at PgBouncer. Debian's is 1.18, and gets the bypass above."""

    def __init__(self, database, bypass=True):
        super().__init__()
        program = system_program("pgbouncer")
        version = subprocess.check_output([program, "--version"], text=True).split()[1]
        self.passes_replication = int(version.split(".")[1]) >= 23
        folder, port = new_folder(), free_port()
        self.callback(shutil.rmtree, folder)
        (folder / "users").write_text("".join(f'"{role}" ""\n' for role in ROLES.split()))
        sessions = 1 + self.passes_replication
        settings = SETTINGS.format(
            database=database.port, port=port, folder=folder, sessions=sessions
        )
        (folder / "pgbouncer.ini").write_text(settings)
        self.callback(Service([program, folder / "pgbouncer.ini"], port, **account()).kill)
        if bypass and not self.passes_replication:
            port = self.enter_context(ReplicationBypass(port, database.port)).port
        self.callback(setattr, database, "tool_port", database.tool_port)
        database.tool_port = port
