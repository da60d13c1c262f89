"""A value never runs as commands. tests/protocol/malformed_store_test.cpp has every form."""

import pytest

BAD_LINE = "CLIENT_ERROR bad command line format"


@pytest.fixture
def bystander(server):
    with server.connect() as connection:
        connection.set("my", "v")
        yield connection
        assert connection.get("my") == "v"


def test_the_body_is_discarded_after_one_error(server, bystander):
    lines = ["cas foo 0 0 9 ", "set my key here 0 0 9", "set my 7 0 0 9", "add foo 0 9"]
    with server.connect() as connection:
        for line in [*lines, "lease-set foo 0 0 9", "ms my key 9 T0", "ms foo T0 9"]:
            assert connection.ask(line, "flush_all", "mn") == BAD_LINE, line
            assert connection.line() == "MN", line


def test_a_body_whose_end_is_in_doubt_closes_the_connection(server, bystander):
    with server.connect() as connection:
        assert connection.ask("set my 7 0 0 11", "", "flush_all") == BAD_LINE
        assert connection.reader.read() == b""


def test_a_line_with_no_length_does_not_hold_up_the_next_command(client):
    assert client.ask("set foo 0 0") == BAD_LINE
    assert client.ask("mn") == "MN"
