"""Starts real servers on loopback and talks to them."""

import collections
import contextlib
import os
import re
import shutil
import signal
import socket
import subprocess
import tempfile
import time
import urllib.error
import urllib.request
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("LEASEHOLD_BUILD", ROOT / "build/release"))
SERVER = str(BUILD / "leasehold-server")
TOOL = str(BUILD / "leasehold")

# Below the kernel's ephemeral range, so no outgoing connection takes a port while its server is
# down, and spread by process, so parallel tests seldom meet.
_ports = (10_000 + (os.getpid() * 211 + step) % 22_000 for step in range(22_000))
# When they do, a port may look free because its server has yet to start, or is restarting. So each
# process holds an abstract Unix socket named after each of its latest ports.
_claims = collections.deque()


def free_port():
    for port in _ports:
        claim = socket.socket(socket.AF_UNIX)
        with socket.socket() as probe:
            try:
                claim.bind(f"\0leasehold-test-port-{port}")
                probe.bind(("127.0.0.1", port))
            except OSError:
                claim.close()
                continue
        _claims.append(claim)
        if len(_claims) > 32:
            _claims.popleft().close()
        if port != 11211:
            return port
    raise RuntimeError("no free port")


def eventually(condition, what="the condition", timeout=30, pause=0.01):
    """Polls until `condition` returns something true, and returns that."""
    deadline = time.monotonic() + timeout
    while not (outcome := condition()):
        assert time.monotonic() < deadline, f"timed out waiting for {what}"
        time.sleep(pause)
    return outcome


def fetch(port, path, **request):
    """The status and text of a page."""
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    address = urllib.request.Request(f"http://127.0.0.1:{port}{path}", **request)
    try:
        with direct.open(address, timeout=20) as response:
            return response.status, response.read().decode()
    except urllib.error.HTTPError as error:
        return error.code, error.read().decode()


def metrics(port):
    lines = fetch(port, "/metrics")[1].splitlines()
    samples = (line.rsplit(" ", 1) for line in lines if not line.startswith("#"))
    return {name: float(value) for name, value in samples}


def check_with_promtool(port):
    text = fetch(port, "/metrics")[1]
    assert "leasehold_" in text
    subprocess.run(["promtool", "check", "metrics"], input=text, text=True, check=True)


def resident_bytes(server, field="VmRSS"):
    status = Path(f"/proc/{server.process.pid}/status").read_text()
    return int(re.search(rf"{field}:\s*(\d+) kB", status)[1]) * 1024


def system_program(name):
    return shutil.which(name, path=f"{os.environ['PATH']}:/usr/sbin") or name


def self_signed(path):
    """Writes a certificate for localhost and 127.0.0.1, in one file with its key."""
    request = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout -"
    subject = ["-subj", f"/CN={path.name}", "-addext", "subjectAltName=DNS:localhost,IP:127.0.0.1"]
    made = subprocess.run(request.split() + subject, check=True, capture_output=True)
    path.write_bytes(made.stdout)
    return path


def run_tool(*arguments):
    command = [TOOL, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=120)


@contextlib.contextmanager
def frozen(process_id):
    def has_stopped():
        threads = Path(f"/proc/{process_id}/task").glob("*/stat")
        return all(thread.read_text().rpartition(") ")[2][0] in "TZ" for thread in threads)

    os.kill(process_id, signal.SIGSTOP)
    try:
        eventually(has_stopped, "the process to stop")
        yield
    finally:
        os.kill(process_id, signal.SIGCONT)


def stuck_client(port, request):
    """Sends as much of the request as the kernel takes, and never reads."""
    client = socket.socket()
    client.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
    # With small segments the kernel buffers little, as on a real network.
    client.setsockopt(socket.IPPROTO_TCP, socket.TCP_MAXSEG, 1400)
    client.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, 1 << 20)
    client.connect(("127.0.0.1", port))
    with contextlib.suppress(ConnectionError):
        client.send(request, socket.MSG_DONTWAIT)
    return client


class Connection:
    """One socket speaking the text or meta protocol."""

    def __init__(self, port, source=None):
        self.socket = socket.create_connection(("127.0.0.1", port), 20, source and (source, 0))
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.reader = self.socket.makefile("rb")

    def send(self, *lines):
        self.socket.sendall("".join(f"{line}\r\n" for line in lines).encode("latin-1"))

    def line(self):
        return self.reader.readline().decode("latin-1").removesuffix("\r\n")

    def ask(self, *lines):
        """Sends the lines and returns the first line of the reply."""
        self.send(*lines)
        return self.line()

    def set(self, key, value, exptime=0):
        return self.ask(f"set {key} 0 {exptime} {len(value)}", value)

    def get(self, key):
        header = self.ask(f"get {key}")
        if header == "END":
            return None
        value = self.reader.read(int(header.split()[3]) + 2)[:-2].decode("latin-1")
        assert self.line() == "END"
        return value

    def lease(self, key):
        """The token of a lease on the key, or None for any other answer."""
        granted = re.match(r"EN c(\d+) .*W", self.ask(f"mg {key} w0"))
        return granted and granted[1]

    def stats(self, group=""):
        self.send(f"stats {group}")
        pairs = {}
        while (line := self.line()) != "END":
            word, name, value = line.split(" ", 2)
            assert word == "STAT", line
            pairs[name] = value
        return pairs

    def close(self):
        self.reader.close()
        self.socket.close()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()


class Service:
    """A process that listens on a loopback port. It can be stopped and started again."""

    def __init__(self, command, port, **popen):
        self._popen = popen
        self.command = [str(word) for word in command]
        self.port = port
        self.address = f"127.0.0.1:{port}"
        self.expected_status = 0
        self._log = tempfile.NamedTemporaryFile()
        self.start()

    def start(self):
        self.process = subprocess.Popen(
            self.command, stdout=self._log, stderr=self._log, **self._popen
        )
        eventually(self._listening, f"{self.command[0]} to listen")

    def _listening(self):
        assert self.process.poll() is None, self.log()
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0

    def stop(self, how=signal.SIGTERM):
        self.process.send_signal(how)
        try:
            return self.process.wait(timeout=20)
        finally:
            self.process.kill()

    def kill(self):
        self.stop(signal.SIGKILL)

    def log(self):
        return Path(self._log.name).read_text(errors="replace")

    def connect(self, source=None):
        """`source` is another loopback address to come from."""
        return Connection(self.port, source)

    def counted(self, name):
        """A number in `stats`."""
        with self.connect() as operator:
            return int(operator.stats()[name])
