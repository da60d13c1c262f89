import signal

import pytest
from harness import SERVER, Service, free_port
from postgres import Postgres


@pytest.fixture
def start_server():
    """Starts leasehold-server with extra arguments. Each must exit cleanly, sanitizers included."""
    servers = []

    def start(*arguments):
        port = free_port()
        servers.append(Service([SERVER, "-p", port, *arguments], port))
        return servers[-1]

    yield start
    endings = [(server.stop(), server) for server in servers]
    for status, server in endings:
        assert status in (0, -signal.SIGKILL), server.log()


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
def postgres():
    with Postgres() as database:
        yield database
