"""What the tests share. tests/e2e runs them, against the two servers named in LEASEHOLD_URLS."""

import contextlib
import os
import signal
import socket
import time
import unittest
from concurrent.futures import ThreadPoolExecutor
from threading import Event

import redis

# The second server has --guard exclusive.
URL, OTHER_URL = os.environ["LEASEHOLD_URLS"].split()
PATIENCE = 20


def eventually(condition):
    deadline = time.monotonic() + PATIENCE
    while not (outcome := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.005)
    return outcome


def never():
    raise AssertionError("an unexpected load")


class ServerTest(unittest.TestCase):
    """Leases outlast any test, so one that is not given back fails it."""

    def setUp(self):
        self.operator, self.other_operator = map(redis.Redis.from_url, (URL, OTHER_URL))
        for operator in (self.operator, self.other_operator):
            self.addCleanup(operator.connection_pool.disconnect)
            operator.flushall()
        self.threads = ThreadPoolExecutor(64)
        self.addCleanup(self.threads.shutdown)

    def lease(self, key):
        """The token of a lease, or None while another caller holds it."""
        return self.operator.execute_command("LEASE.GET", key)[2]

    def dead_url(self):
        """Of a port that is ours, and refuses connections."""
        reserved = socket.socket()
        self.addCleanup(reserved.close)
        reserved.bind(("127.0.0.1", 0))
        return f"redis://127.0.0.1:{reserved.getsockname()[1]}"

    def clients(self, field):
        return self.operator.info("clients")[f"{field}_clients"]

    def await_parked(self, count):
        eventually(lambda: self.clients("blocked") >= count)

    def slow_load(self, read_through, key, value, **options):
        """Starts a call, and returns a function that ends its load and gives its answer."""
        began, ended = Event(), Event()
        self.addCleanup(ended.set)

        def load():
            began.set()
            ended.wait(PATIENCE)
            return value

        call = self.threads.submit(read_through, key, load, **options)
        self.assertTrue(began.wait(PATIENCE))
        return lambda: ended.set() or call.result()

    @contextlib.contextmanager
    def frozen(self):
        pid = self.operator.info("server")["process_id"]
        os.kill(pid, signal.SIGSTOP)
        try:
            eventually(lambda: _is_stopped(pid))
            yield
        finally:
            os.kill(pid, signal.SIGCONT)


def _is_stopped(pid):
    def state(thread):
        with open(f"/proc/{pid}/task/{thread}/stat") as status:
            return status.read().rpartition(")")[2].split()[0]

    return all(state(thread) == "T" for thread in os.listdir(f"/proc/{pid}/task"))
