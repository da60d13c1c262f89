"""clients/node: its own tests, and its tarball as an application installs it. It must be built."""

import json
import os
import re
import shutil
import subprocess

import pytest
from harness import ROOT

PACKAGE = ROOT / "clients/node"
OWN_TESTS = sorted(PACKAGE.glob("test/*.test.mjs"))

pytestmark = pytest.mark.release_only


class Node:
    """Debian's Node.js with the Redis clients that run on it, or the newest of each."""

    def __init__(self, is_newest):
        self.modules = ROOT / "build" / ("node-newest" if is_newest else "node") / "node_modules"
        self._path = os.environ["PATH"]
        if is_newest:
            self._path = os.environ["LEASEHOLD_NEWEST_CLIENTS"] + os.pathsep + self._path

    def run(self, *command, cwd, **variables):
        environment = os.environ | {"PATH": self._path, "NODE_PATH": ""} | variables
        outcome = subprocess.run(
            command, cwd=cwd, env=environment, capture_output=True, text=True, timeout=120
        )
        assert outcome.returncode == 0, outcome.stdout + outcome.stderr
        return outcome.stdout


@pytest.fixture(params=["debian", pytest.param("newest", marks=pytest.mark.newest)])
def node(request):
    return Node(request.param == "newest")


def test_the_packages_own_tests_pass(node, start_redis_server, tmp_path):
    server = start_redis_server("--lease-lifetime", "50s", "-I", "64k")
    (tmp_path / "logins").write_text("shop:s3cret\n")
    # In one process, since loading the Redis clients costs more than most of the tests.
    imports = "".join(f'import "{path.as_uri()}";' for path in OWN_TESTS)
    (tmp_path / "all.mjs").write_text(imports)
    report = node.run(
        *["node", "--test-reporter=tap", tmp_path / "all.mjs"],
        cwd=PACKAGE,
        NODE_PATH=str(node.modules),
        LEASEHOLD_URL=server.redis_url,
        LEASEHOLD_LOCKED_URL=start_redis_server("-Y", tmp_path / "logins").redis_url,
    )
    count = re.search(r"^# tests ([1-9]\d*)$", report, re.MULTILINE)[1]
    assert f"\n# pass {count}\n" in report, report


def link_clients(node, folder):
    modules = folder / "node_modules"
    modules.mkdir(parents=True, exist_ok=True)
    for name in ("redis", "ioredis"):
        (modules / name).symlink_to(node.modules / name)


def test_the_tarball_installs_alone_and_runs_its_example(start_redis_server, tmp_path):
    node = Node(is_newest=False)
    npm = ["npm", "--offline", "--ignore-scripts", "--cache", tmp_path / "npm"]
    # Some versions of npm run `prepack` regardless, and other tests are reading what it builds.
    source = shutil.copytree(PACKAGE, tmp_path / "source", ignore=lambda *_: ["node_modules"])
    manifest = json.loads((source / "package.json").read_text())
    (source / "package.json").write_text(json.dumps(manifest | {"scripts": {}}))
    (tmp_path / "package.json").write_text("{}")
    # With this flag npm packs the folder and installs the tarball.
    node.run(*npm, "install", "--no-audit", "--install-links", source, cwd=tmp_path)

    [installed] = (tmp_path / "node_modules").glob("[!.]*")
    assert {path.name for path in installed.iterdir()} == {"README.md", "dist", "package.json"}
    declaration = f"project(leasehold VERSION {manifest['version']} "
    assert declaration in (ROOT / "CMakeLists.txt").read_text()

    link_clients(node, tmp_path)
    example = re.search(r"```js\n(.*?)```", (installed / "README.md").read_text(), re.DOTALL)[1]
    (tmp_path / "example.mjs").write_text(example)
    url = start_redis_server().redis_url
    assert node.run("node", "example.mjs", cwd=tmp_path, CACHE_URL=url) == "Ana\nBea\n"
    both = "import('leasehold').then(m => console.log(m.Leasehold === required.Leasehold))"
    program = f"const required = require('leasehold'); {both}"
    assert node.run("node", "-e", program, cwd=tmp_path) == "true\n"


@pytest.mark.newest
def test_typescript_takes_both_kinds_of_module_and_every_client(tmp_path):
    """One run of the compiler, which is slow, serves both sets of clients."""
    node = Node(is_newest=True)
    programs = {"debian/use.cts": Node(is_newest=False), "newest/use.mts": node}
    for name, clients in programs.items():
        link_clients(clients, (tmp_path / name).parent)
        shutil.copy(PACKAGE / "test/consumer.ts", tmp_path / name)
    (tmp_path / "node_modules").mkdir()
    (tmp_path / "node_modules/leasehold").symlink_to(PACKAGE)
    (tmp_path / "node_modules/@types").symlink_to(PACKAGE / "node_modules/@types")

    compiler = ["node", PACKAGE / "node_modules/typescript/bin/tsc", "--strict", "--skipLibCheck"]
    options = ["--module", "node16", "--target", "es2022", "--lib", "es2022", "--types", "node"]
    node.run(*compiler, *options, "--noEmit", *programs, cwd=tmp_path)
