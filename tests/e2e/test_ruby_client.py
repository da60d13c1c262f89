"""The gem: its own tests, its signatures, and its README's example once it is installed."""

import os
import re
import subprocess

import pytest
from harness import ROOT

pytestmark = pytest.mark.release_only

GEM = ROOT / "clients/ruby"
# Ruby's rbs checks each call against the signatures, as it is made.
SIGNATURE_CHECKS = {
    "RBS_TEST_TARGET": "Leasehold::*,ActiveSupport::Cache::LeaseholdStore",
    "RBS_TEST_OPT": "-r monitor -I sig -I test/sig",
    "RBS_TEST_LOGLEVEL": "error",
}


def run(*command, folder=GEM, **environment):
    return subprocess.run(
        command,
        cwd=folder,
        env=os.environ | environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=300,
    )


def output_of(*command, **how):
    outcome = run(*command, **how)
    assert outcome.returncode == 0, outcome.stdout
    return outcome.stdout


def test_the_gems_tests_pass_and_keep_to_its_signatures(start_redis_server):
    urls = [start_redis_server("--lease-lifetime", "50s").redis_url for _ in range(2)]
    tests = [f"-r{file}" for file in GEM.glob("test/*_test.rb")]
    command = ["ruby", "-Ilib", "-rrbs/test/setup", *tests, "-e", ""]
    output = output_of(*command, LEASEHOLD_URLS=" ".join(urls), **SIGNATURE_CHECKS)
    assert re.search(r"^[1-9]\d* runs, .* 0 failures, 0 errors, 0 skips$", output, re.M), output


def test_a_call_that_breaks_a_signature_is_caught():
    command = ["ruby", "-Ilib", "-rrbs/test/setup", "-rleasehold", "-e"]
    outcome = run(*command, "Leasehold::RecentKeys.new(1.5)", **SIGNATURE_CHECKS)
    assert outcome.returncode != 0 and "expected `::Integer`" in outcome.stdout, outcome.stdout


def test_the_installed_gem_runs_the_readmes_example(start_redis_server, tmp_path):
    version = re.search(r"project\(leasehold VERSION (\S+)", (ROOT / "CMakeLists.txt").read_text())
    readme = (GEM / "README.md").read_text()
    package = tmp_path / f"leasehold-{version[1]}.gem"
    assert package.name in readme
    home = {"folder": tmp_path, "GEM_HOME": str(tmp_path / "gems")}
    assert f"Version: {version[1]}\n" in output_of("gem", "build", "-o", package)
    output_of("gem", "install", "--local", "--no-document", package, **home)

    blocks = re.findall(r"```ruby\n(.*?)```", readme, re.S)
    example = next(block for block in blocks if block.startswith("require"))
    url = start_redis_server().redis_url
    assert output_of("ruby", "-e", example, REDIS_URL=f"{url}/0", **home) == "120\n"
    stock = example.replace(":leasehold_store", ":redis_cache_store")
    assert output_of("ruby", "-e", stock, REDIS_URL=f"{url}/1", **home) == "100\n"
