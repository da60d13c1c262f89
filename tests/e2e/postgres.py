"""Starts real PostgreSQL servers in temporary folders, on loopback.

They are Debian's, or those in the folder that LEASEHOLD_POSTGRES names.
"""

import atexit
import contextlib
import functools
import os
import pwd
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

import psycopg2
from harness import eventually, free_port

DEFAULTS = {
    "listen_addresses": "127.0.0.1",
    "unix_socket_directories": "",
    "wal_level": "logical",
    "password_encryption": "scram-sha-256",
    "fsync": "off",
    "autovacuum": "off",
    "shared_buffers": "16MB",
    "dynamic_shared_memory_type": "mmap",
    "wal_retrieve_retry_interval": "50ms",
}


def account():
    """PostgreSQL refuses to run as root."""
    if os.geteuid() != 0:
        return {}
    nobody = pwd.getpwnam("nobody")
    return {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}


def program(name):
    if folder := os.environ.get("LEASEHOLD_POSTGRES"):
        return Path(folder) / name
    versions = Path("/usr/lib/postgresql").glob(f"*/bin/{name}")
    return max(versions, key=lambda path: float(path.parents[1].name))


def _run(*command):
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL, cwd="/", **account())


def new_folder():
    folder = Path(tempfile.mkdtemp(prefix="leasehold-postgres-"))
    if owner := account():
        os.chown(folder, owner["user"], owner["group"])
    return folder


def _initdb(data):
    flags = "-U postgres -A trust -E UTF8 --no-locale --no-sync --wal-segsize=1"
    _run(program("initdb"), "-D", data, *flags.split())
    rules = data / "pg_hba.conf"
    rules.write_text("host all guarded 127.0.0.1/32 scram-sha-256\n" + rules.read_text())


@functools.cache
def _pristine():
    folder = new_folder()
    atexit.register(shutil.rmtree, folder)
    _initdb(folder / "data")
    return folder / "data"


def _copy_pristine(data):
    _run("cp", "-a", _pristine(), data)


class Postgres:
    """A running server; keywords are its settings. Leaving a `with` block removes it.

    Every role logs in without a password, except one named `guarded`. `url` is for the tools, and
    may lead through a pooler; the methods here connect directly.
    """

    def __init__(self, create=_copy_pristine, **settings):
        self.port = self.tool_port = free_port()
        self.name = "postgres"
        self.settings = DEFAULTS | settings
        self._folder = new_folder()
        self._data = self._folder / "data"
        create(self._data)
        self.start()

    @property
    def url(self):
        return self.url_of("postgres", self.tool_port)

    @property
    def direct_url(self):
        return self.url_of("postgres", self.port)

    def url_of(self, role, port=None):
        return f"postgresql://{role}@127.0.0.1:{port or self.tool_port}/{self.name}"

    def use_new_database(self, encoding):
        self.sql(f"create database shop template template0 encoding '{encoding}'")
        self.name = "shop"

    def start(self):
        command = [program("postgres"), "-D", self._data, "-p", str(self.port)]
        command += [f"--{name}={value}" for name, value in self.settings.items()]
        with open(self._folder / "log", "ab") as log:
            self.process = subprocess.Popen(command, stdout=log, stderr=log, cwd="/", **account())
        eventually(self._ready, "PostgreSQL to start", timeout=60)

    def _ready(self):
        assert self.process.poll() is None, self.log()
        with contextlib.suppress(psycopg2.OperationalError):
            return self.sql("select 1")

    def stop(self, crash=False):
        """With `crash` there is no checkpoint, and the next start recovers from the WAL."""
        self.process.send_signal(signal.SIGQUIT if crash else signal.SIGINT)
        self.process.wait(timeout=60)

    def restart(self, crash=False, **settings):
        self.stop(crash)
        self.settings |= settings
        self.start()

    def replace_cluster(self):
        """Puts an empty cluster with another system identifier at the same address."""
        self.stop(crash=True)
        shutil.rmtree(self._data)
        _initdb(self._data)
        self.start()

    def restart_on_a_new_timeline(self):
        """Comes back as a standby and is promoted, as after a failover. Slots survive."""
        self.restart_as_a_replica()
        self.promote()

    def restart_as_a_replica(self):
        self.stop()
        _run("touch", self._data / "standby.signal")
        self.start()

    def promote(self):
        assert self.value("select pg_promote()")

    def log(self):
        return (self._folder / "log").read_text(errors="replace")

    def connect(self, autocommit=True):
        connection = psycopg2.connect(self.direct_url, client_encoding="UTF8")
        connection.autocommit = autocommit
        return connection

    def sql(self, statement, *parameters):
        """Runs on a connection of its own, and returns the rows if there are any."""
        with contextlib.closing(self.connect()) as connection:
            cursor = connection.cursor()
            cursor.execute(statement, parameters or None)
            return cursor.fetchall() if cursor.description else None

    def value(self, query, *parameters):
        """The first column of the first row, or None."""
        rows = self.sql(query, *parameters)
        return rows[0][0] if rows else None

    def configure(self, name, value):
        """Changes a reloadable setting that was not given at the start."""
        self.sql(f"alter system set {name} = %s", value)
        self.sql("select pg_reload_conf()")
        eventually(lambda: self.value(f"show {name}") == value, f"{name} to change")

    def replica(self):
        """A streaming replica, which is a Postgres too."""

        def backup(data):
            flags = "--write-recovery-conf --checkpoint=fast --no-sync --no-manifest"
            _run(program("pg_basebackup"), "-d", self.direct_url, "-D", data, *flags.split())

        return Postgres(backup, **self.settings)

    def catch_up_with(self, primary):
        target = primary.value("select pg_current_wal_lsn()")
        replayed = "select pg_last_wal_replay_lsn() >= %s"
        eventually(lambda: self.value(replayed, target), "the replica to catch up")

    def pause_replay(self):
        """Nothing that is written from now on is replayed."""
        self.sql("select pg_wal_replay_pause()")

    def resume_replay(self):
        self.sql("select pg_wal_replay_resume()")

    @contextlib.contextmanager
    def synchronous_standby_absent(self, names="absent"):
        """Inside the block, commits are written and streamed but stay invisible and unanswered."""
        self.configure("synchronous_standby_names", names)
        # Commits begin to wait once the checkpointer has read the setting.
        self.sql("checkpoint")
        try:
            yield
        finally:
            self.configure("synchronous_standby_names", "")

    def close(self):
        self.stop(crash=True)
        shutil.rmtree(self._folder)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()
