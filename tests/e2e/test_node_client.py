"""clients/node: its own tests, and its tarball as an application installs it. It must be built."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from harness import ROOT

PACKAGE = ROOT / "clients/node"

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


@pytest.mark.parametrize("name", sorted(path.name for path in PACKAGE.glob("test/*.test.mjs")))
def test_the_packages_own_tests_pass(node, start_redis_server, tmp_path, name):
    server = start_redis_server("--lease-lifetime", "50s", "-I", "64k")
    (tmp_path / "logins").write_text("shop:s3cret\n")
    report = node.run(
        *["node", "--test-reporter=tap", Path("test", name)],
        cwd=PACKAGE,
        NODE_PATH=str(node.modules),
        LEASEHOLD_URL=server.redis_url,
        LEASEHOLD_LOCKED_URL=start_redis_server("-Y", tmp_path / "logins").redis_url,
    )
    count = re.search(r"^# tests ([1-9]\d*)$", report, re.MULTILINE)[1]
    assert f"\n# pass {count}\n" in report, report


def install(node, folder):
    """Makes `folder` an application that has the packed package and both Redis clients."""
    npm = ["npm", "--offline", "--ignore-scripts", "--cache", folder / "npm"]
    # Some versions of npm run `prepack` regardless, and other tests are reading what it builds.
    source = shutil.copytree(PACKAGE, folder / "source", ignore=lambda *_: ["node_modules"])
    manifest = json.loads((source / "package.json").read_text())
    (source / "package.json").write_text(json.dumps(manifest | {"scripts": {}}))
    tarball = node.run(*npm, "pack", cwd=source).split()[-1]
    (folder / "package.json").write_text("{}")
    node.run(*npm, "install", "--no-audit", source / tarball, cwd=folder)
    modules = folder / "node_modules"
    assert [path.name for path in modules.glob("[!.]*")] == ["leasehold"]
    for name in ("redis", "ioredis"):
        (modules / name).symlink_to(node.modules / name)
    (modules / "@types").symlink_to(PACKAGE / "node_modules/@types")
    return modules / "leasehold"


def test_the_tarball_runs_its_example_and_serves_both_kinds_of_module(
    node, start_redis_server, tmp_path
):
    url = start_redis_server().redis_url
    installed = install(node, tmp_path)
    assert {path.name for path in installed.iterdir()} == {"README.md", "dist", "package.json"}
    version = json.loads((installed / "package.json").read_text())["version"]
    assert f"project(leasehold VERSION {version} " in (ROOT / "CMakeLists.txt").read_text()

    example = re.search(r"```js\n(.*?)```", (installed / "README.md").read_text(), re.DOTALL)[1]
    (tmp_path / "example.mjs").write_text(example)
    assert node.run("node", "example.mjs", cwd=tmp_path, CACHE_URL=url) == "Ana\nBea\n"

    sources = [shutil.copy(PACKAGE / "test/consumer.ts", tmp_path / f"use.{k}ts") for k in "mc"]
    compiler = ["node", PACKAGE / "node_modules/typescript/bin/tsc", "--strict", "--skipLibCheck"]
    options = ["--module", "node16", "--target", "es2022", "--lib", "es2022", "--types", "node"]
    node.run(*compiler, *options, *sources, cwd=tmp_path)
    for program in ("use.mjs", "use.cjs"):
        node.run("node", program, url, cwd=tmp_path)
