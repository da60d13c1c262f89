"""When bookkeeping runs short of memory, other keys are unharmed and the operator is told."""

import json

import pytest
from harness import eventually, fetch, free_port


def run(connection, lines):
    connection.send(*lines, "mn")
    return list(iter(connection.line, "MN"))


@pytest.mark.parametrize("threads", [1, 4])
def test_a_flood_of_prefixes_is_answered_in_order_and_loses_no_other_key(start_server, io, threads):
    server = start_server("--io", io, "-m", 2, "-t", threads, "-F", "-M")
    with server.connect() as client:
        run(client, (f"ms tenant:{number}:name 1 q\r\nv" for number in range(6000)))
        flood = (f"md tenant:{number}: g O{number}" for number in range(3000))
        assert run(client, flood) == [f"HD O{number}" for number in range(3000)]
        reads = run(client, (f"mg tenant:{number}:name" for number in range(6000)))
        assert reads == ["EN"] * 3000 + ["HD"] * 3000
        # One turn overfills the reserve. Only a sweep on another thread could keep up with it.
        if threads == 1:
            assert int(client.stats()["prefix_invalidations_delayed"]) > 0
        eventually(lambda: client.stats()["pending_prefixes"] == "0")


def test_widened_floors_are_logged_once_and_shown_on_the_dashboard(start_server):
    admin = free_port()
    server = start_server("-m", 2, "--admin-port", admin)
    title = "Floors and embargoes do not fit in memory"
    with server.connect() as client:
        for first in range(0, 10_000, 1000):
            run(client, (f"md user:{first + number} V7" for number in range(1000)))

    def titles():
        return [
            card["title"] for card in json.loads(fetch(admin, "/dashboard.json")[1])["verdicts"]
        ]

    eventually(lambda: title in titles() and title in server.log())
    assert server.log().count(title) == 1


def test_without_eviction_a_touch_that_finds_no_room_says_so_and_keeps_the_item(start_server):
    full = "SERVER_ERROR out of memory storing object"
    with start_server("-m", 2, "-M").connect() as client:
        for first in range(0, 20_000, 1000):
            run(client, (f"ms key:{first + number} 100 q\r\n{'v' * 100}" for number in range(1000)))
        touches = run(client, (f"touch key:{number} 3600" for number in range(0, 9000, 3)))
        assert set(touches) <= {"TOUCHED", full}
        ttls = run(client, (f"mg key:{number} t" for number in range(0, 9000, 3)))
        assert [ttl == "HD t-1" for ttl in ttls] == [reply == full for reply in touches]
        assert "EN" not in ttls
        refused = f"key:{3 * touches.index(full)}"
        assert client.ask(f"gat 60 {refused}") == client.ask(f"mg {refused} T60 v") == full
