"""Runs a client package in a process of its own, and plays its database.

Each program in conformance/ takes its settings as JSON in its first argument, connects to the Unix
socket named there, and serves JSON lines until that closes. Requests run concurrently:

    {"id": 1, "op": "fetch", "key": "k", "options": {"ttl": 60}}     a request
    {"id": 1, "load": ["k"], "floor": null}                          its loader has begun
    {"to": 1, "op": "return", "values": ["v"], "version": null}      or raise, cancel, or a request
    {"id": 1, "value": "v", "origin": "loaded"}                      or {"id": 1, "error": "..."}
    {"reported": "..."}                                              a failure that a call survived

Times are seconds. Versions and floors are decimal strings.
"""

import collections
import contextlib
import dataclasses
import itertools
import json
import os
import queue
import socket
import subprocess
import sys
import tempfile
import threading
from pathlib import Path

from harness import BUILD, ROOT

PROGRAMS = Path(__file__).parent / "conformance"
PATIENCE = 30
NEWEST = "LEASEHOLD_NEWEST_CLIENTS"


@dataclasses.dataclass(frozen=True)
class Flavour:
    """A package on one Redis client or framework."""

    name: str
    # The variable that names a folder of conda-forge's programs. Without one, Debian's are used.
    environment: str = ""

    @property
    def language(self):
        if self.name in ("node-redis", "ioredis", "memjs"):
            return "node"
        return {"cpp": "cpp", "rails": "ruby"}.get(self.name, "python")

    def command(self):
        def newer(program):
            return self.environment and Path(os.environ[self.environment], program)

        return {
            "cpp": [BUILD / "conformance-driver"],
            "python": [newer("python") or sys.executable, PROGRAMS / "python_driver.py"],
            "ruby": ["ruby", "-I", ROOT / "clients/ruby/lib", PROGRAMS / "rails_driver.rb"],
            "node": [newer("node") or "node", PROGRAMS / "node_driver.js"],
        }[self.language]

    def variables(self):
        modules = ROOT / "build" / ("node-newest" if self.environment else "node") / "node_modules"
        return {"PYTHONPATH": str(ROOT / "clients/python/src"), "NODE_PATH": str(modules)}


class Call:
    """One request. A test steps through its loads, or answers them all with `finish`."""

    def __init__(self, driver, number, messages):
        self._driver = driver
        self._id = number
        self._messages = messages

    def _next(self):
        with contextlib.suppress(queue.Empty):
            if message := self._messages.get(timeout=PATIENCE):
                return message
        raise AssertionError(f"the driver did not answer: {self._driver.log()}")

    def load(self):
        """Waits for the loader to begin."""
        message = self._next()
        assert "load" in message, f"the call ended without loading: {message}"
        return message

    def give(self, *values, version=None):
        self._driver.send(to=self._id, op="return", values=values, version=version)
        return self

    def interrupt(self, how):
        """`how` is raise or cancel."""
        self._driver.send(to=self._id, op=how)
        return self

    def nest(self, key, **options):
        """Fetches another key inside the loader."""
        return self._driver.start("fetch", to=self._id, key=key, options=options)

    def outcome(self, query=None):
        """The last message, error or not. `query` gives the value of each key that is loaded."""
        while "load" in (message := self._next()):
            assert query, f"an unexpected load: {message}"
            self.give(*map(query, message["load"]))
        return message

    def finish(self, query=None):
        message = self.outcome(query)
        assert "error" not in message, message["error"]
        return message

    def answer(self, query=None):
        message = self.finish(query)
        return message["value"], message["origin"]


@contextlib.contextmanager
def _listening():
    with tempfile.TemporaryDirectory() as folder, socket.socket(socket.AF_UNIX) as listener:
        listener.bind(f"{folder}/socket")
        listener.listen()
        listener.settimeout(PATIENCE)
        yield listener


class Driver:
    """The near end of a driver's socket. Thread-safe."""

    def __init__(self, connection, process, log):
        self.process = process
        self.reported = []
        self._connection = connection
        self._log = log
        self._numbers = itertools.count(1)
        self._calls = collections.defaultdict(queue.SimpleQueue)
        self._sending = threading.Lock()
        threading.Thread(target=self._receive, daemon=True).start()

    def _receive(self):
        with contextlib.suppress(OSError), self._connection.makefile("rb") as lines:
            for message in map(json.loads, lines):
                if "reported" in message:
                    self.reported.append(message["reported"])
                else:
                    self._calls[message["id"]].put(message)
        for messages in list(self._calls.values()):
            messages.put(None)

    def log(self):
        return Path(self._log.name).read_text(errors="replace")

    def send(self, **message):
        with self._sending:
            self._connection.sendall(json.dumps(message).encode() + b"\n")

    def start(self, op, **fields):
        number = next(self._numbers)
        call = Call(self, number, self._calls[number])
        self.send(id=number, op=op, **fields)
        return call

    def ask(self, op, **fields):
        return self.start(op, **fields).finish().get("value")

    def fetch(self, key, **options):
        return self.start("fetch", key=key, options=options)

    def fetch_many(self, *keys, **options):
        return self.start("fetch_many", keys=keys, options=options)

    def read(self, key, row, **options):
        """The value and origin of a fetch, while the database holds `row`."""
        return self.fetch(key, **options).answer(lambda _: row)

    def invalidation(self, key, prefix=False, version=None):
        return self.start("invalidate", key=key, prefix=prefix, version=version)

    def invalidate(self, key, **how):
        self.invalidation(key, **how).finish()

    @contextlib.contextmanager
    def fork(self):
        with _listening() as listener:
            self.ask("fork", socket=listener.getsockname())
            child = Driver(listener.accept()[0], None, self._log)
        with contextlib.closing(child):
            yield child

    def close(self):
        with contextlib.suppress(OSError), self._connection:
            self._connection.shutdown(socket.SHUT_RDWR)


@contextlib.contextmanager
def running(flavour, urls, launcher=(), **changes):
    """A Driver. Its time-outs are long, so that a busy machine causes no fallback."""
    with tempfile.NamedTemporaryFile() as log, _listening() as listener:
        settings = {
            "socket": listener.getsockname(),
            "flavour": flavour.name,
            "urls": urls,
            "ca_file": None,
            "timeout": 10,
            "wait": 20,
            "pool": 5,
            "max_undelivered": 100_000,
            "stock": False,  # Then Rails and memjs also take memcached:// URLs.
            "store_options": {},  # For Rails' memcached store.
        }
        command = [*launcher, *flavour.command(), json.dumps(settings | changes)]
        process = subprocess.Popen(
            command, env=os.environ | flavour.variables(), stdout=log, stderr=log
        )
        try:
            try:
                connection = listener.accept()[0]
            except TimeoutError:
                raise AssertionError(f"no driver: {Path(log.name).read_text()}") from None
            with contextlib.closing(Driver(connection, process, log)) as driver:
                yield driver
        finally:
            process.kill()
            process.wait()
