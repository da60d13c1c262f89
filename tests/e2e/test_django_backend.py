"""The Python package's Django backend: its own tests in clients/python/tests, and its example."""

import pytest
from python_package import DJANGO_4, NEWEST, build_and_install, check_example, examples, run_tests

pytestmark = [pytest.mark.release_only, pytest.mark.newest]


@pytest.mark.parametrize("environment", [NEWEST, DJANGO_4])
def test_the_backend(start_redis_server, tmp_path, environment):
    run_tests("test_django", environment, start_redis_server, tmp_path)


def test_the_installed_wheel_runs_the_example(start_redis_server, tmp_path):
    site, server = build_and_install(tmp_path), start_redis_server()
    files = {code.split("\n")[0]: code for code in examples(server)}
    (site / "settings.py").write_text(files["# settings.py"])
    check_example(files["# views.py"], NEWEST, site, DJANGO_SETTINGS_MODULE="settings")
    with server.redis() as operator:
        assert operator("KEYS", "*") == [b":1:user:7"]
