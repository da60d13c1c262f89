"""`leasehold advise`, and the verdicts that only a whole server can give."""

import json
import shlex
import signal

import pytest
from bugs import herd, stale_set
from harness import eventually, fetch, free_port, run_tool


def advise(*servers):
    return run_tool("advise", *(word for server in servers for word in ("-s", server.address)))


def said(*servers):
    """The comments, as one line."""
    return " ".join(advise(*servers).stdout.replace("#", "").split())


def reload(server, outcome):
    before = server.log().count(outcome)
    server.process.send_signal(signal.SIGHUP)
    eventually(lambda: server.log().count(outcome) > before, outcome)


def test_one_file_serves_a_fleet(start_server, tmp_path):
    first, second = start_server(), start_server()
    stale_set(first, "user:1")
    herd(second, "user:2")
    with second.connect() as client:
        client.set("user:2:visits", "0")
        client.ask("incr user:2:visits 1")
    advice = advise(first, second)
    assert advice.returncode == 1
    assert "restart with --config" in said(first, second)

    (policy := tmp_path / "policy.toml").write_text(advice.stdout)
    advised = start_server("--config", policy)
    with advised.connect() as operator:
        rules = operator.stats("policy")
        operator.get("user:1")
    assert (rules["user:*:guard"], rules["user:*:visits*:guard"]) == ("exclusive", "off")
    assert advise(advised).returncode == 0 and "No change is advised" in said(advised)


@pytest.mark.parametrize("by_database", [False, True])
def test_its_command_removes_what_stale_sets_left(start_redis_server, tmp_path, by_database):
    (policy := tmp_path / "policy.toml").write_text("")
    server = start_redis_server("--config", policy)
    keys = [f"user:{number}" for number in range(40)]
    for key in keys:
        stale_set(server, key)
    policy.write_text(advise(server).stdout)
    reload(server, "reloaded the policy")
    assert "Old values are still served" in said(server)

    address = f"redis://127.0.0.1:{server.redis_port}/3" if by_database else server.address
    command = run_tool("advise", "-s", address).stdout.split("#     leasehold ")[1].splitlines()[0]
    with server.redis() as bystander:
        bystander("SELECT", "3")
        bystander("SET", keys[0], "kept")
        assert run_tool(*shlex.split(command)).returncode == 0
        assert bystander("EXISTS", keys[0]) == 1
    with server.connect() as client:
        assert not any(map(client.get, keys))
    assert advise(server).returncode == 0


def test_no_advice_is_given_unless_every_server_answers(start_server, memcached):
    server, dead = start_server(), f"127.0.0.1:{free_port()}"
    for other, cause in [(dead, "refused"), (memcached.address, "not a leasehold-server")]:
        advice = run_tool("advise", "-s", server.address, "-s", other)
        assert (advice.returncode, advice.stdout) == (2, "")
        assert other in advice.stderr and cause in advice.stderr


def test_a_rejected_reload_is_named_until_the_file_is_mended(start_server, tmp_path):
    (policy := tmp_path / "policy.toml").write_text("")
    server = start_server("--config", policy)
    policy.write_text('guard = "exclusve"')
    reload(server, "keeping the old policy")
    assert "The policy could not be reloaded" in said(server) and "exclusve" in said(server)
    policy.write_text("")
    reload(server, "reloaded the policy")
    assert "could not be reloaded" not in said(server)


def test_writes_that_are_refused_for_memory_are_named(start_server):
    server = start_server("-M", "-m", 8)
    with server.connect() as client:
        replies = {client.set(f"page:{number}", "x" * 100_000) for number in range(200)}
    assert len(replies) == 2
    eventually(lambda: "Writes are refused for want of memory" in said(server), "the verdict")


def test_a_refused_script_is_named(start_redis_server):
    server = start_redis_server()
    assert "EVAL" not in said(server)
    with server.redis() as redis:
        redis("EVAL", "return 1", "0")
    assert "1 refused EVAL" in said(server)


def test_with_keys_hidden_no_name_is_shown(watched):
    server = watched("-X")
    for key in ["ana@example.com:cart", "benjamin:cart:1", "user:cleopatra"]:
        stale_set(server, key)
        herd(server, key)
    for number in range(40):
        stale_set(server, f"user:{number}")
    page = fetch(server.admin_port, "/dashboard.json")[1]
    assert json.loads(page)["verdicts"][0]["title"] == "You have stale sets on “user:”"
    for name in ("example", "benjamin", "cleopatra", "user:39"):
        assert name not in page + said(server)
