"""The servers under test: how each is started, loaded and weighed."""

import json
import os
import re
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

# Arguments of the generator; bench/load/plan.h lists them.
Plan = Mapping[str, int | float | str]

LEASEHOLD_RESP = "leasehold-resp"  # A leasehold-server of its own, loaded through its Redis port.


class BenchError(Exception):
    """A run that cannot give a true figure."""


@dataclass(frozen=True)
class Tally:
    """What the generator reports. Latencies are in microseconds."""

    operations: int
    hits: int
    misses: int
    repeats: int
    refused: int
    seconds: float
    server_cpu_seconds: float
    p50: float
    p99: float
    p999: float
    longest: float

    @property
    def per_cpu_second(self) -> float:
        return self.operations / self.server_cpu_seconds

    @property
    def per_second(self) -> float:
        return self.operations / self.seconds

    @property
    def miss_ratio(self) -> float:
        return self.misses / (self.hits + self.misses)


@dataclass(frozen=True)
class Setup:
    """All that a scenario changes in the servers' default settings."""

    megabytes: int = 1024
    workers: int = 1
    connections: int = 1024
    evicting: bool = False
    leasehold_flags: Sequence[str] = ()


@dataclass(frozen=True)
class Server:
    name: str  # leasehold, leasehold-resp, baseline, valkey, memcached or floor.
    label: str
    pid: int
    port: int
    generator: Sequence[object]
    client_cores: Sequence[int]

    def run_client(self, command: Sequence[object]) -> str:
        """The output of a program that loads this server."""
        done = subprocess.run(_pinned(self.client_cores, command), capture_output=True, text=True)
        if done.returncode != 0:
            raise BenchError(f"{self.label}: {done.stderr.strip()}")
        return done.stdout

    def run(self, plan: Plan) -> Tally:
        arguments = [f"{name}={value}" for name, value in plan.items()]
        return Tally(**json.loads(self.run_client([*self.generator, *arguments])))

    def store_all(self, plan: Plan) -> Tally:
        """Writes each of the plan's keys once."""
        writes: Plan = {"order": "sequence", "gets": 0, "deletes": 0, "keys_per_get": 1}
        return self.run({**plan, **writes, "connections": 4, "depth": 32})

    def cpu_seconds(self) -> float:
        threads = Path(f"/proc/{self.pid}/task").glob("*/schedstat")
        return sum(int(thread.read_text().split()[0]) for thread in threads) / 1e9

    def resident_bytes(self) -> int:
        rollup = Path(f"/proc/{self.pid}/smaps_rollup").read_text()
        return int(re.findall(r"^Rss:\s+(\d+) kB", rollup, re.MULTILINE)[0]) * 1024


@dataclass(frozen=True)
class Programs:
    build: Path
    valkey: str
    memcached: str
    baseline: str | None  # Another build of leasehold-server.

    def label(self, name: str) -> str:
        if name == "valkey":
            product, number = re.findall(r"(\w+) server v=(\S+)", _output(self.valkey, "-v"))[0]
            return f"{product} {number}"
        if name == "memcached":
            return _output(self.memcached, "-V")
        return "Leasehold, RESP" if name == LEASEHOLD_RESP else name.capitalize()

    def command(self, name: str, port: int, setup: Setup) -> list[object]:
        if name == "floor":
            return [self.build / "leasehold-bench-floor", port, 100]
        if name == "valkey":
            # A cache takes no snapshots, and evicts only when told to. It keeps its one thread:
            # its I/O threads spin, and slow it down on cores that the generator shares.
            flags: list[object] = ["--port", port, "--bind", "127.0.0.1", "--save", ""]
            flags += ["--maxclients", max(setup.connections, 10_000)]
            if setup.evicting:
                flags += ["--maxmemory", f"{setup.megabytes}mb"]
                flags += ["--maxmemory-policy", "allkeys-lru"]
            return [self.valkey, *flags]
        flags = (
            ["--redis-port", port, "-p", _free_port(besides=port)]
            if name == LEASEHOLD_RESP
            else ["-p", port]
        )
        flags += ["-l", "127.0.0.1", "-m", setup.megabytes]
        flags += ["-t", setup.workers, "-c", setup.connections]
        if name == "memcached":
            return [self.memcached, *flags, "-u", "nobody"]
        program = self.baseline if name == "baseline" else self.build / "leasehold-server"
        return [program, *flags, *setup.leasehold_flags]

    @contextmanager
    def start(self, name: str, setup: Setup) -> Iterator[Server]:
        """Runs a server on one core for each worker. The generator gets the next core, if any."""
        cores = sorted(os.sched_getaffinity(0))
        own_core = len(cores) > setup.workers
        port = _free_port()
        command = _pinned(cores[: setup.workers], self.command(name, port, setup))
        with tempfile.TemporaryFile("w+") as log:
            process = subprocess.Popen(command, stdout=log, stderr=log)
            try:
                if not _comes_up(process, port):
                    log.seek(0)
                    raise BenchError(f"{name} did not start: {log.read().strip()}")
                generator = [
                    self.build / "leasehold-bench-load",
                    f"port={port}",
                    f"server_pid={process.pid}",
                    f"dialect={'resp' if name in ('valkey', LEASEHOLD_RESP) else 'text'}",
                    f"spin={int(own_core)}",
                ]
                where = [cores[setup.workers]] if own_core else cores
                yield Server(name, self.label(name), process.pid, port, generator, where)
            finally:
                process.kill()
                process.wait()


def _output(*command: str) -> str:
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout.strip()


def _pinned(cores: Sequence[int], command: Sequence[object]) -> list[str]:
    return ["taskset", "-c", ",".join(map(str, cores)), *map(str, command)]


def _free_port(besides: int = 0) -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = int(probe.getsockname()[1])
        return _free_port() if port == besides else port


def _comes_up(process: subprocess.Popen[bytes], port: int) -> bool:
    deadline = time.monotonic() + 30
    while process.poll() is None and time.monotonic() < deadline:
        with socket.socket() as probe:
            if probe.connect_ex(("127.0.0.1", port)) == 0:
                time.sleep(0.1)  # Some listen before their threads and tables exist.
                return True
        time.sleep(0.01)
    return False
