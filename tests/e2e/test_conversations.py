"""Whole conversations over a socket, sent at once and then a byte at a time."""

import re
import struct

import packets as op
import pytest


def lines(text):
    return text.replace("|", "\r\n").encode()


def response(opcode, status=0, extras=b"", key=b"", value=b""):
    body = extras + key + value
    header = op.HEADER.pack(0x81, opcode, len(key), len(extras), status, len(body), 0, 0)
    return re.escape(header[:-8]) + b".{8}" + re.escape(body)


# Name: what is sent, and a pattern for all that comes back.
CONVERSATIONS = {
    "text": (
        lines(
            "set a 5 0 4||||add a 0 0 1|x|set n 0 0 1 noreply|9|incr n 1|get a  none n |"
            "bogus|set a x 0 2|mn|gat 9 a n|delete n 0|quit|"
        ),
        lines(
            "STORED|NOT_STORED|10|VALUE a 5 4||||VALUE n 0 2|10|END|"
            "ERROR|CLIENT_ERROR bad command line format|VALUE n 0 2|10|END|DELETED|"
        ),
    ),
    "meta": (
        lines(
            "mg YSBi b v w0 k|ms a 1 F3 q|7|ma a v|mg a v f O1|ms a 2 m|mn|mg a q|"
            "md a q|mg a N9|mn|quit|"
        ),
        lines(r"EN kYSBi b c\d+ W|VA 1|8|VA 1 f3 O1|8|CLIENT_ERROR invalid flag|NF|HD W|MN|"),
    ),
    "what mcrouter sends a backend": (
        lines(
            "version|lease-get a|lease-get a|lease-set a 2 0 0 1|v|set a 4294967299 0 1|v|"
            "lease-get a|gats 1000 a|metaget a|touch a 4294967295|metaget a|delete a 10|"
            "flush_all 60|quit|"
        ),
        lines(
            r"VERSION 1\.6\.45|LVALUE a \d\d+ 0 0||END|LVALUE a 1 0 0||END|NOT_STORED|STORED|"
            r"VALUE a 3 1|v|END|VALUE a 3 1 \d+|v|END|"
            r"META a age: unknown; exptime: \d{10}; from: unknown|END|TOUCHED|END|NOT_FOUND|OK|"
        ),
    ),
    "binary": (
        op.packet(op.SETQ, b"a", struct.pack(">II", 5, 0), b"9")
        + op.packet(op.INCR, b"a", struct.pack(">QQI", 1, 0, 0))
        + op.packet(op.GETKQ, b"none")
        + op.packet(op.GETKQ, b"a")
        + op.packet(0x60, b"key", value=b"body")
        + op.packet(op.QUIT),
        response(op.INCR, value=struct.pack(">Q", 10))
        + response(op.GETKQ, extras=struct.pack(">I", 5), key=b"a", value=b"10")
        + response(0x60, status=0x81, value=b"Unknown command")
        + response(op.QUIT),
    ),
}


@pytest.mark.parametrize("name", CONVERSATIONS)
def test_conversation_whole(server, name):
    sent, expected = CONVERSATIONS[name]
    with server.connect() as connection:
        connection.socket.sendall(sent)
        assert re.fullmatch(expected, connection.reader.read(), re.DOTALL)


@pytest.mark.parametrize("name", CONVERSATIONS)
def test_conversation_split_at_every_byte(start_server, io, name):
    sent, expected = CONVERSATIONS[name]
    server = start_server("--io", io, "-t", 1)
    with server.connect() as connection, server.connect() as other:
        for byte in sent:
            connection.socket.sendall(bytes([byte]))
            # The only worker answers this once it has taken a turn, so the bytes arrive apart.
            assert other.ask("mn") == "MN"
        assert re.fullmatch(expected, connection.reader.read(), re.DOTALL)
