"""What docs/redis-clients.md shows is what runs."""

import os
import pty
import re
import subprocess

import pytest
from harness import ROOT

EXAMPLE = ROOT / "examples/go"


def block(language):
    page = (ROOT / "docs/redis-clients.md").read_text()
    return re.search(rf"```{language}\n(.*?)```", page, re.DOTALL)[1]


def paste(lines, server):
    """What a terminal shows. Anywhere else, redis-cli would leave out the types."""
    aimed = f'redis-cli() {{ command redis-cli -p {server.redis_port} "$@"; }}'
    screen, terminal = pty.openpty()
    with open(screen) as shown, open(terminal) as output:
        script = "\n".join([aimed, *lines, "echo END"])
        subprocess.run(["bash", "-ec", script], stdout=output, check=True, timeout=60)
        return [line.strip() for line in iter(shown.readline, "END\n")]


def test_the_pasted_stale_set_gets_the_replies_in_its_comments(start_redis_server):
    lines = block("bash").splitlines()
    assert len(lines) == 4
    assert paste(lines, start_redis_server()) == re.findall(r"# (\(.*?):", block("bash"))


def test_without_the_delete_the_same_lines_fill(start_redis_server):
    lines = [line for line in block("bash").splitlines() if " DEL " not in line]
    assert paste(lines, start_redis_server()) == ["(integer) 1", '"100"']


def test_the_go_function_is_the_example_that_is_run():
    assert block("go") == (EXAMPLE / "fetch.go").read_text()


@pytest.mark.release_only
def test_the_go_function(start_redis_server):
    environment = {
        "LEASEHOLD_URL": start_redis_server("--lease-lifetime", "60s").redis_url,
        "GO111MODULE": "off",
        "GOPATH": "/usr/share/gocode",
        "GOCACHE": str(ROOT / "build/go"),
    }
    command = ["go", "test", "-count=1", "-v"]
    done = subprocess.run(
        command, cwd=EXAMPLE, env=os.environ | environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert done.stdout.count("--- PASS") == (EXAMPLE / "fetch_test.go").read_text().count(
        "func Test"
    )
