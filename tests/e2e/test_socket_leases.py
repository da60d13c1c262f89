"""Leases over real sockets. Consecutive connections land on different workers."""

import signal
import socket

import pytest
from harness import eventually

FOREVER = "w60000 N60"


def token_in(reply):
    assert reply.endswith(" W"), reply
    return next(flag[1:] for flag in reply.split() if flag[0] == "c")


def await_parked(observer, count):
    # Not `stats conns`, which can still show a reader as parked after its answer has arrived.
    eventually(lambda: observer.stats()["parked_readers"] == str(count), f"{count} parked readers")


def park(server, observer, already=0, request=f"mg k v {FOREVER}"):
    reader = server.connect()
    reader.send(request)
    await_parked(observer, already + 1)
    return reader


class Own:
    def lease(self, connection):
        return token_in(connection.ask(f"mg k v {FOREVER}"))

    def fill(self, connection, token, value):
        reply = connection.ask(f"ms k {len(value)} C{token}", value)
        return {"HD": True, "EX": False, "NF": False}[reply]


class Memcached(Own):
    def lease(self, connection):
        token = token_in(connection.ask("mg k v c N30"))
        assert connection.line() == ""
        return token


class Mcrouter:
    def lease(self, connection):
        def attempt():
            word, _, token, *_ = connection.ask("lease-get k").split()
            assert word == "LVALUE"
            connection.line()
            assert connection.line() == "END"
            return token != "1" and token

        return eventually(attempt, "a token")

    def fill(self, connection, token, value):
        reply = connection.ask(f"lease-set k {token} 0 0 {len(value)}", value)
        return {"STORED": True, "NOT_STORED": False}[reply]


@pytest.mark.parametrize(
    "dialect", [Own(), Memcached(), Mcrouter()], ids=lambda d: type(d).__name__
)
def test_the_four_step_stale_set_is_refused(server, dialect):
    slow, writer, quick = (server.connect() for _ in range(3))
    old = dialect.lease(slow)  # Misses, and reads v1 from the database.
    writer.ask("delete k")  # After committing v2.
    assert dialect.fill(quick, dialect.lease(quick), "v2")
    assert not dialect.fill(slow, old, "v1")
    assert writer.get("k") == "v2"


def test_one_fill_wakes_readers_on_every_worker(server):
    holder = server.connect()
    token = Own().lease(holder)
    readers = [park(server, holder, count) for count in range(9)]
    value = "v" * 100_000
    assert Own().fill(holder, token, value)
    for reader in readers:
        assert (reader.line(), reader.line()) == ("VA 100000", value)
    assert holder.stats()["lease_grants"] == "1"


def test_a_refused_fill_answers_only_those_who_came_before_the_write(server):
    holder = server.connect()
    token = Own().lease(holder)
    early = park(server, holder)
    holder.ask("delete k")
    second_token = token_in(early.line())  # The longest waiter gets the next lease.
    before_second_write = park(server, holder)
    holder.ask("delete k")
    after_second_write = park(server, holder, 1)

    assert not Own().fill(early, second_token, "v2")
    assert (before_second_write.line(), before_second_write.line()) == ("VA 2", "v2")
    assert not Own().fill(holder, token, "v1")
    assert Own().fill(after_second_write, token_in(after_second_write.line()), "v3")
    assert holder.stats()["fills_handed_off"] == "1"


@pytest.mark.parametrize("ending", ["release", "disconnect"])
def test_the_longest_waiter_takes_over_from_a_holder_who_gives_up(server, ending):
    holder, observer = server.connect(), server.connect()
    token = Own().lease(holder)
    first, second = park(server, observer), park(server, observer, 1)
    if ending == "release":
        assert holder.ask(f"md k C{token} r") == "HD"
    else:
        holder.close()
    assert Own().fill(first, token_in(first.line()), "v")
    assert (second.line(), second.line()) == ("VA 1", "v")


def test_a_waiter_who_left_is_passed_over(server):
    holder = server.connect()
    token = Own().lease(holder)
    gone, staying = park(server, holder), park(server, holder, 1)
    gone.close()
    await_parked(holder, 1)
    assert holder.ask(f"md k C{token} r") == "HD"
    token_in(staying.line())


def test_a_wait_ends_at_its_deadline_and_a_lease_at_its_lifetime(server):
    holder, reader = server.connect(), server.connect()
    Own().lease(holder)
    assert reader.ask("mg k v w30") == "EN Z"
    token_in(holder.ask("mg brief v w0 N1"))
    token_in(reader.ask("mg brief v w60000"))


def test_a_parked_read_never_holds_up_its_connection(server):
    holder = server.connect()
    Own().lease(holder)
    reader = park(server, holder)
    assert (reader.ask("mn"), reader.line()) == ("EN Z", "MN")
    assert (reader.ask(f"mg k v {FOREVER}", "mn"), reader.line()) == ("EN Z", "MN")

    reader.send(f"mg k v {FOREVER}")
    reader.socket.shutdown(socket.SHUT_WR)
    assert reader.reader.read() == b"EN Z\r\n"


def test_a_parked_answer_keeps_its_key_and_opaque(server):
    holder = server.connect()
    token = Own().lease(holder)
    reader = park(server, holder, request=f"mg aw== b Oabc k v {FOREVER}")
    for _ in range(300):  # Reuses every receive buffer.
        holder.ask("version")
    assert Own().fill(holder, token, "v")
    assert sorted(reader.line().split()) == sorted("VA 1 Oabc kaw== b".split())


def test_sigterm_answers_parked_readers(server):
    holder = server.connect()
    Own().lease(holder)
    readers = [park(server, holder, count) for count in range(5)]
    assert server.stop(signal.SIGTERM) == 0
    for reader in readers:
        assert reader.reader.read() == b"EN Z\r\n"


def test_a_stopping_server_passes_no_lease_on(start_server, io):
    # Workers stop one by one, so some holders are closed while their readers are still parked.
    server = start_server("--io", io, "-t", "16")
    holders = [server.connect() for _ in range(15)]
    readers = []
    for count, holder in enumerate(holders):
        request = f"mg k{count} v {FOREVER}"
        token_in(holder.ask(request))
        readers.append(park(server, holder, count, request))
    assert server.stop(signal.SIGTERM) == 0
    assert [reader.reader.read() for reader in readers] == [b"EN Z\r\n"] * len(readers)


def test_a_token_does_not_outlive_a_restart(server):
    old = Own().lease(server.connect())
    server.kill()
    server.start()
    connection = server.connect()
    assert Own().lease(connection) != old
    assert not Own().fill(connection, old, "v1")
