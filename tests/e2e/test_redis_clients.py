"""Redis libraries and frameworks, unchanged. Each program in redis_clients/ checks its own answers,
and ends by flushing its database."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from harness import ROOT, self_signed

PROGRAMS = Path(__file__).parent / "redis_clients"
INTERPRETERS = {".py": sys.executable, ".rb": "ruby", ".php": "php", ".js": "node"}


def debian(line, *expected):
    return pytest.param(line, False, *expected, id=line)


def newest(line, *expected):
    return pytest.param(line, True, *expected, id=f"newest {line}", marks=pytest.mark.newest)


def run(line, is_newest, url, **environment):
    name, *options = line.split()
    program = PROGRAMS / name
    interpreter = INTERPRETERS[program.suffix]
    if is_newest:
        interpreter = Path(os.environ["LEASEHOLD_NEWEST_CLIENTS"], Path(interpreter).name)
    modules = ROOT / "build" / ("node-newest" if is_newest else "node") / "node_modules"
    return subprocess.run(
        [interpreter, program, url, *options],
        env={**os.environ, "NODE_PATH": str(modules), **environment},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=120,
    )


def require_success(outcome):
    assert outcome.returncode == 0 and outcome.stdout.endswith("done\n"), outcome.stdout


def missed_commands(operator):
    return {name.removeprefix("unsupported_") for name in operator.info("unsupported")}


@pytest.mark.parametrize(
    "line, is_newest",
    [
        debian("redis_py.py"),
        debian("django_cache.py django-redis"),
        debian("flask_cache.py"),
        debian("dogpile_cache.py"),
        debian("rails.rb"),
        debian("symfony.php"),
        debian("laravel.php"),
        debian("node_redis.js"),
        debian("io_redis.js"),
        debian("keyv_redis.js"),
        newest("redis_py.py"),
        newest("redis_py.py resp3"),
        newest("django_cache.py"),
        newest("django_cache.py django-redis"),
        newest("node_redis.js"),
        newest("io_redis.js"),
    ],
)
def test_a_client_works_in_database_1_and_spares_the_others(start_redis_server, line, is_newest):
    server = start_redis_server()
    # Some program deletes each of these, by name or by pattern.
    keys = ["a", "page:1", ":1:page:1", "shop:views/1", "shop:view.1", "shop::page"]
    with server.redis() as operator:
        for database in (0, 2):
            assert operator("SELECT", database) == b"OK"
            assert operator.pipeline(*(("SET", key, key) for key in keys)) == [b"OK"] * len(keys)
        operator.pipeline(("SELECT", 1), ("SET", "leftover", 1))

        require_success(run(line, is_newest, f"{server.redis_url}/1"))

        assert missed_commands(operator) == set()
        assert operator("DBSIZE") == 0
        for database in (0, 2):
            operator("SELECT", database)
            assert operator("MGET", *keys) == [key.encode() for key in keys]
            assert operator("DBSIZE") == len(keys)


@pytest.mark.parametrize(
    "line, is_newest, login",
    [
        debian("redis_py.py", "shop:secret"),
        debian("rails.rb", "shop:secret"),
        debian("symfony.php", "other"),
        debian("node_redis.js", "shop:secret"),
        debian("io_redis.js", ":other"),
        newest("redis_py.py resp3", "shop:secret"),
        newest("django_cache.py", ":other"),
        newest("node_redis.js", ":other"),
        newest("io_redis.js", "shop:secret"),
    ],
)
def test_a_client_logs_in_over_tls(start_redis_server, tmp_path, line, is_newest, login):
    logins, certificate = tmp_path / "logins", str(self_signed(tmp_path / "certificate"))
    logins.write_text("shop:secret\ndefault:other\n")
    tls = f"ssl_chain_cert={certificate}"
    address = f"127.0.0.1:{start_redis_server('-Y', logins, '-Z', '-o', tls).redis_port}"
    trust = {"SSL_CERT_FILE": certificate, "NODE_EXTRA_CA_CERTS": certificate}

    require_success(run(line, is_newest, f"rediss://{login}@{address}/1", **trust))

    refused = run(line, is_newest, f"rediss://{login}-not@{address}/1", **trust)
    assert refused.returncode != 0
    assert "invalid username-password pair" in refused.stdout


@pytest.mark.release_only
@pytest.mark.parametrize(
    "line, is_newest, missed, failure",
    [
        debian("django_cache.py django-redis incr", {"eval"}, None),
        debian("django_cache.py django-redis lock", {"evalsha"}, "is a string cache"),
        debian("dogpile_cache.py lock", {"evalsha"}, "is a string cache"),
        # It gives up on seeing an eviction policy, before its first SADD.
        debian("symfony.php redis-tags", set(), "expected true, got false"),
        debian("laravel.php add", {"eval"}, "got [false,false]"),
        debian("laravel.php lock", {"eval"}, "got [true,false]"),
        # phpredis misreads any error in reply to SSCAN.
        debian("laravel.php tags", {"sadd", "sscan"}, "RedisException"),
        newest("django_cache.py django-redis incr", {"eval"}, None),
        newest("django_cache.py django-redis lock", {"evalsha"}, "is a string cache"),
    ],
)
def test_a_feature_that_needs_more_than_strings_ends_as_the_manual_says(
    start_redis_server, line, is_newest, missed, failure
):
    server = start_redis_server()
    outcome = run(line, is_newest, server.redis_url)
    if failure:
        assert outcome.returncode != 0 and failure in outcome.stdout, outcome.stdout
    else:
        require_success(outcome)
    with server.redis() as operator:
        assert missed_commands(operator) == missed
