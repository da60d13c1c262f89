"""Builds clients/python, and runs its tests and examples on each interpreter."""

import contextlib
import os
import re
import shutil
import socket
import subprocess
import sys
import threading
from pathlib import Path

from harness import ROOT
from relay import carry, cut

PACKAGE = ROOT / "clients/python"
NEWEST, DJANGO_4 = "LEASEHOLD_NEWEST_CLIENTS", "LEASEHOLD_DJANGO_4"


def python(environment, *arguments, cwd, **variables):
    """`environment` is the variable that names a folder of programs, or None for Debian's."""
    program = Path(os.environ[environment], "python") if environment else sys.executable
    outcome = subprocess.run(
        [program, *arguments],
        cwd=cwd,
        env=os.environ | {name: str(value) for name, value in variables.items()},
        capture_output=True,
        text=True,
        timeout=120,
    )
    assert outcome.returncode == 0, outcome.stdout + outcome.stderr
    return outcome


@contextlib.contextmanager
def unix_relay(path, port):
    """The Redis port has no Unix socket of its own, but a local proxy may."""

    def accept():
        with contextlib.suppress(OSError):
            while True:
                ends = listener.accept()[0], socket.create_connection(("127.0.0.1", port))
                for source, sink in (ends, ends[::-1]):
                    threading.Thread(target=carry, args=[source, sink], daemon=True).start()

    with socket.create_server(str(path), family=socket.AF_UNIX) as listener:
        threading.Thread(target=accept, daemon=True).start()
        yield path
        cut(listener)


def run_tests(module, environment, start_redis_server, folder):
    servers = [
        start_redis_server("--lease-lifetime", "50s", "--guard", guard)
        for guard in ("observe", "exclusive")
    ]
    with unix_relay(folder / "socket", servers[0].redis_port) as path:
        outcome = python(
            environment,
            *("-m", "unittest", module),
            cwd=PACKAGE / "tests",
            PYTHONPATH=PACKAGE / "src",
            LEASEHOLD_URLS=" ".join(server.redis_url for server in servers),
            LEASEHOLD_SOCKET=path,
        )
    # A warning, or an exception in a task that nobody awaits, would be printed among the dots.
    assert re.fullmatch(r"\.+\n-+\nRan .*\n\nOK\n", outcome.stderr), outcome.stderr


def build_and_install(folder):
    """Builds from a copy, which keeps the checkout clean. Returns where the wheel is installed."""
    shutil.copytree(PACKAGE, folder / "source", ignore=shutil.ignore_patterns("__pycache__"))
    python(None, "-m", "build", "--wheel", "--no-isolation", "-o", "dist", "source", cwd=folder)
    (wheel,) = folder.glob("dist/*.whl")
    install = ["-m", "pip", "install", "--no-index", "--no-deps", "--target", "site", wheel]
    python(None, *install, cwd=folder)
    return folder / "site"


def examples(server):
    text = (PACKAGE / "README.md").read_text().replace("redis://127.0.0.1:6379", server.redis_url)
    return re.findall(r"```python\n(.*?)```", text, re.DOTALL)


def check_example(code, environment, site, **variables):
    """Each print() is followed by its output, in a comment."""
    outcome = python(environment, "-c", code, cwd=site.parent, PYTHONPATH=site, **variables)
    assert outcome.stdout.splitlines() == re.findall(r"print\(.*  # (.*)", code) != []
    assert outcome.stderr == ""
