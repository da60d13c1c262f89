"""/readyz on the admin ports of the server, the follower and the probe."""

import contextlib
import os
import resource
import signal

from following import direct_only, counted, trouble
from harness import eventually, fetch, stuck_client

READY = (200, "ok\n")


def await_refusal(server, reason):
    eventually(
        lambda: reason in fetch(server.admin_port, "/readyz")[1], f"/readyz to say '{reason}'"
    )
    assert fetch(server.admin_port, "/readyz")[0] == 503
    assert fetch(server.admin_port, "/healthz") == READY


def test_a_probe_may_come_by_any_name(watched):
    server = watched()
    for host in ("10.1.2.3:9150", "cache-0.cache.default.svc"):
        assert fetch(server.admin_port, "/readyz", headers={"Host": host}) == READY


def test_a_full_server_is_not_ready_until_a_client_leaves(watched):
    server = watched("-c", 2)
    with server.connect() as staying:
        eventually(lambda: staying.stats()["curr_connections"] == "1")
        with server.connect():
            await_refusal(server, "all 2 are in use")
        eventually(lambda: fetch(server.admin_port, "/readyz") == READY)


def test_it_still_answers_when_clients_have_taken_the_descriptors(watched):
    server = watched()
    pid = server.process.pid
    limits = resource.prlimit(pid, resource.RLIMIT_NOFILE)
    few = len(os.listdir(f"/proc/{pid}/fd")) + 10
    resource.prlimit(pid, resource.RLIMIT_NOFILE, (few, limits[1]))
    with contextlib.ExitStack() as crowd:
        for _ in range(20):
            crowd.enter_context(server.connect())
        await_refusal(server, "out of file descriptors")
    eventually(lambda: fetch(server.admin_port, "/readyz") == READY)
    resource.prlimit(pid, resource.RLIMIT_NOFILE, limits)


def test_a_draining_server_says_that_it_is_stopping(watched):
    server = watched()
    with server.connect() as client:
        client.set("large", "v" * 500_000)
    with stuck_client(server.port, b"get large\r\n" * 20) as stuck:
        stuck.recv(1)
        server.process.send_signal(signal.SIGTERM)
        eventually(lambda: fetch(server.admin_port, "/readyz") == (503, "stopping\n"))
    assert server.process.wait(timeout=20) == 0


@direct_only
def test_a_spare_follower_is_ready_though_not_healthy(scene):
    assert fetch(scene.follow().port, "/readyz") == READY
    spare = scene.start()
    eventually(lambda: fetch(spare.port, "/readyz") == READY)
    assert trouble(spare)
    assert counted(spare, "spare") == 1


def test_a_running_probe_is_ready(cache, start_tool):
    check = ["--check", "user:{id}", "--compare", "true"]
    assert fetch(start_tool("probe", "-s", cache.address, *check).port, "/readyz") == READY
