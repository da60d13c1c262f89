import contextlib
import os
import shutil
import signal

import pytest
from following import POOLED, USERS, Scene
from harness import SERVER, TOOL, Service, eventually, free_port
from application import require_unharmed
from mysql_following import MysqlScene
from mysqld import Mysqld
from pooler import Pooler
from postgres import Postgres
from resp import RedisConnection
from selenium import webdriver
from twemproxy import start_twemproxy


def starter(command_for, announcement=""):
    """Yields a function that starts services. Each must exit cleanly, sanitizers included.

    One with several ports is ready only once it has logged `announcement`.
    """
    services = []

    def start(*arguments):
        port = free_port()
        service = Service(command_for(port, arguments), port)
        services.append(service)
        eventually(lambda: announcement in service.log(), f"'{announcement}' in the log")
        return service

    yield start
    endings = [(service.stop(), service) for service in services]
    for status, service in endings:
        assert status in (0, -signal.SIGKILL, service.expected_status), service.log()


@pytest.fixture
def start_server():
    """Starts leasehold-server with extra arguments."""
    yield from starter(lambda port, arguments: [SERVER, "-p", port, *arguments], "listening on")


@pytest.fixture
def start_redis_server(start_server):
    """Likewise, with a Redis port too. `redis()` connects to that."""

    def start(*arguments):
        port = free_port()
        service = start_server("--redis-port", port, *arguments)
        service.redis_port = port
        service.redis_url = f"redis://127.0.0.1:{port}"
        service.redis = lambda: RedisConnection(port)
        return service

    return start


@pytest.fixture
def watched(start_redis_server):
    """Likewise, with an `admin_port` too."""

    def start(*arguments):
        port = free_port()
        server = start_redis_server("--admin-port", port, *arguments)
        server.admin_port = port
        return server

    return start


@pytest.fixture
def start_tool():
    """Starts `leasehold probe` or `leasehold follow`. Its port is the admin port."""
    yield from starter(lambda port, arguments: [TOOL, *arguments, "--admin-port", port])


@pytest.fixture
def cache(start_server):
    return start_server()


@pytest.fixture
def client(cache):
    with cache.connect() as connection:
        yield connection


@pytest.fixture(params=["uring", "epoll"])
def io(request):
    return request.param


@pytest.fixture
def server(start_server, io):
    """A server with default settings, once on each I/O backend."""
    return start_server("--io", io)


@pytest.fixture
def memcached():
    port = free_port()
    service = Service(["memcached", "-l", "127.0.0.1", "-p", port, "-u", "nobody"], port)
    yield service
    service.kill()


@pytest.fixture
def stock_redis():
    port = free_port()
    service = Service(["redis-server", "--bind", "127.0.0.1", "--save", "", "--port", port], port)
    yield service
    service.kill()


@pytest.fixture
def browser():
    options = webdriver.ChromeOptions()
    flags = "headless disable-gpu disable-quic no-first-run disable-background-networking"
    flags += " disable-component-update disable-sync disable-dev-shm-usage window-size=1280,1200"
    for flag in flags.split() + ["no-sandbox"] * (os.geteuid() == 0):
        options.add_argument(f"--{flag}")
    options.binary_location = shutil.which("chromium")
    service = webdriver.chrome.service.Service(shutil.which("chromedriver"))
    with webdriver.Chrome(service=service, options=options) as driver:
        yield driver


@pytest.fixture
def start_proxy(tmp_path):
    """Starts examples/twemproxy before three servers."""
    with contextlib.ExitStack() as stack:

        def start(*arguments):
            proxy = start_twemproxy(tmp_path, *arguments)
            stack.callback(proxy.kill)
            return proxy

        yield start


@pytest.fixture(params=["direct", POOLED])
def route(request):
    return request.param


@pytest.fixture
def postgres(route):
    """The tools reach it directly, and through PgBouncer. They must leave it fit for writing."""
    with Postgres() as database:
        with Pooler(database) if route == "pooled" else contextlib.nullcontext():
            yield database
            require_unharmed(database)


@pytest.fixture
def scene(postgres, cache, start_tool):
    """A cache, and a database of three users that no one follows yet."""
    postgres.sql(USERS)
    postgres.sql("insert into users select n, 'v1', n || '@x' from generate_series(1, 3) n")
    return Scene(postgres, cache, start_tool)


@pytest.fixture(scope="session")
def shared_mysqld():
    with Mysqld() as database:
        yield database


@pytest.fixture
def mysqld(shared_mysqld):
    """MariaDB or MySQL, with an empty `shop`. Later tests use it too, so leave it as it was."""
    shared_mysqld.renew_shop()
    return shared_mysqld


@pytest.fixture
def mysql_scene(mysqld, cache, start_tool):
    return MysqlScene(mysqld, cache, start_tool)


@pytest.fixture
def own_mysql_scene(cache, start_tool):
    """Makes a scene on a server of the test's own. Keywords are its settings."""
    with contextlib.ExitStack() as stack:
        yield lambda **settings: MysqlScene(
            stack.enter_context(Mysqld(**settings)), cache, start_tool
        )
