"""The Python package: its own tests in clients/python/tests, and its wheel and README."""

import re

import pytest
from harness import ROOT
from python_package import DJANGO_4, NEWEST, build_and_install, check_example, examples, run_tests

pytestmark = pytest.mark.release_only


@pytest.mark.parametrize(
    "environment",
    [
        pytest.param(None, id="debian"),
        *(pytest.param(name, marks=pytest.mark.newest) for name in (NEWEST, DJANGO_4)),
    ],
)
def test_threads_and_asyncio(start_redis_server, tmp_path, environment):
    run_tests("test_cache", environment, start_redis_server, tmp_path)


def test_the_wheel_installs_and_runs_the_examples(start_redis_server, tmp_path):
    site = build_and_install(tmp_path)
    version = re.search(r"leasehold VERSION (\S+)", (ROOT / "CMakeLists.txt").read_text())[1]
    assert (site / f"leasehold-{version}.dist-info").is_dir()
    assert (site / "leasehold/py.typed").is_file()

    found = [code for code in examples(start_redis_server()) if "import leasehold" in code]
    assert len(found) == 3
    for code in found:
        check_example(code, None, site)
