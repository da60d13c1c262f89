"""Starts real MariaDB and MySQL servers in temporary folders, on loopback.

They are Debian's MariaDB, or the MySQL in the folder that LEASEHOLD_MYSQL names.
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

import pymysql
from harness import eventually, free_port, system_program

IS_MARIADB = "LEASEHOLD_MYSQL" not in os.environ

SMALL = {
    "innodb_buffer_pool_size": "32M",
    "innodb_flush_log_at_trx_commit": 2,
    "innodb_use_native_aio": "OFF",
    "innodb_log_file_size" if IS_MARIADB else "innodb_redo_log_capacity": "16M",
}
DEFAULTS = SMALL | {
    "bind_address": "127.0.0.1",
    "skip_name_resolve": "ON",
    "server_id": 1,
    "log_bin": "binlog",
    "sync_binlog": 0,
    "binlog_row_metadata": "FULL",
    "default_time_zone": "+00:00",
    "character_set_server": "utf8mb4",
}
if IS_MARIADB:
    DEFAULTS |= {"binlog_format": "ROW"}
else:
    DEFAULTS |= {"gtid_mode": "ON", "enforce_gtid_consistency": "ON", "mysqlx": "OFF"}

# The tools' users have what the manual tells an operator to grant, and no more.
SHOP = """
    drop database if exists shop; create database shop;
    drop user if exists follower, probe;
    create user follower identified by 'f0llow', probe identified by 'pr0be';
    grant replication slave, replication client on *.* to follower;
    grant references on shop.* to follower;
    grant select on shop.* to probe"""


def _server():
    if IS_MARIADB:
        return system_program("mariadbd")
    return Path(os.environ["LEASEHOLD_MYSQL"]) / "mysqld"


def _flags(data, settings):
    user = pwd.getpwuid(os.geteuid()).pw_name  # As root, it wants to be told so.
    settings = {"datadir": data, "tmpdir": data.parent, "user": user} | settings
    chosen = (f"--{name}={value}" for name, value in settings.items() if value is not None)
    return ["--no-defaults", *chosen]


@functools.cache
def _pristine():
    folder = Path(tempfile.mkdtemp(prefix="leasehold-mysql-"))
    atexit.register(shutil.rmtree, folder)
    flags = _flags(folder / "data", SMALL)
    if IS_MARIADB:
        command = ["mariadb-install-db", *flags, "--auth-root-authentication-method=normal"]
        command += ["--skip-test-db", "--skip-name-resolve"]
    else:
        (folder / "root.sql").write_text(
            "create user root@'%';\ngrant all on *.* to root@'%' with grant option;\n"
        )
        command = [_server(), *flags, "--initialize-insecure", f"--init-file={folder}/root.sql"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return folder / "data"


class Mysqld:
    """A running server with an empty database `shop`. Leaving a `with` block removes it.

    Keywords are its settings, and None leaves one at the server's own default.
    """

    def __init__(self, **settings):
        self.port = free_port()
        self.settings = DEFAULTS | settings
        self.folder = Path(tempfile.mkdtemp(prefix="leasehold-mysql-"))
        shutil.copytree(_pristine(), self.folder / "data")
        self.start()
        self.renew_shop()

    def renew_shop(self):
        self.sql(SHOP, database=None)

    def url_of(self, login):
        return f"mysql://{login}@127.0.0.1:{self.port}/shop"

    @property
    def follower_url(self):
        return self.url_of("follower:f0llow")

    @property
    def url(self):
        return self.url_of("probe:pr0be")

    def start(self):
        where = {"port": self.port, "socket": self.folder / "socket"}
        command = [_server(), *_flags(self.folder / "data", where | self.settings)]
        with open(self.folder / "log", "ab") as log:
            self.process = subprocess.Popen(command, stdout=log, stderr=log)
        eventually(self._ready, "the database to start", timeout=90)

    def _ready(self):
        assert self.process.poll() is None, (self.folder / "log").read_text(errors="replace")
        with contextlib.suppress(pymysql.OperationalError):
            return self.sql("select 1", database=None)

    def stop(self, crash=False):
        self.process.send_signal(signal.SIGKILL if crash else signal.SIGTERM)
        self.process.wait(timeout=90)

    def restart(self, crash=False, **settings):
        self.stop(crash)
        self.settings |= settings
        self.start()

    def connect(self, database="shop", **options):
        """Its results are the server's own bytes, in UTF-8."""
        return pymysql.connect(
            host="127.0.0.1",
            port=self.port,
            user="root",
            database=database,
            autocommit=True,
            client_flag=pymysql.constants.CLIENT.MULTI_STATEMENTS,
            conv=pymysql.converters.encoders,
            use_unicode=False,
            **options,
        )

    def sql(self, statements, *parameters, database="shop"):
        """Runs on a connection of its own, and returns the last statement's rows."""
        with self.connect(database) as connection:
            return run(connection, statements, *parameters)

    def value(self, query, *parameters):
        """The last column of the first row as text, or None."""
        rows = self.sql(query, *parameters)
        return rows[0][-1].decode() if rows and rows[0][-1] is not None else None

    @contextlib.contextmanager
    def setting(self, name, value):
        """Holds for the sessions that begin inside the block."""
        former = self.value(f"select @@global.{name}")
        self.sql(f"set global {name} = {value}")
        try:
            yield
        finally:
            self.sql(f"set global {name} = {former if former.isdigit() else repr(former)}")

    @contextlib.contextmanager
    def semi_synchronous_replica_absent(self):
        """Inside the block, commits are logged and streamed but stay invisible and unanswered."""
        name = "rpl_semi_sync_master" if IS_MARIADB else "rpl_semi_sync_source"
        if not self.value(f"show variables like '{name}_enabled'"):
            self.sql(f"install plugin {name} soname 'semisync_source.so'")
        self.sql(f"set global {name}_wait_point = AFTER_SYNC, global {name}_timeout = 120000")
        with self.setting(f"{name}_enabled", "ON"):
            yield

    def sessions_of(self, user):
        """The id and the command of each."""
        rows = self.sql("show processlist")
        return [(int(row[0]), row[4].decode()) for row in rows if row[1].decode() == user]

    def log_end(self):
        status = "show master status" if IS_MARIADB else "show binary log status"
        file, offset = self.sql(status)[0][:2]
        return file.decode(), int(offset)

    def close(self):
        self.stop(crash=True)
        shutil.rmtree(self.folder)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()


def run(connection, statements, *parameters):
    cursor = connection.cursor()
    cursor.execute(statements, parameters or None)
    rows = cursor.fetchall()
    while cursor.nextset():
        rows = cursor.fetchall()
    return rows
