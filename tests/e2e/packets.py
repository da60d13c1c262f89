"""The binary protocol, for tests."""

import struct
from typing import NamedTuple

HEADER = struct.Struct(">BBHBxHIIQ")
GET, SET, ADD, REPLACE, DELETE, INCR, DECR, QUIT, FLUSH, GETQ, NOOP, VERSION, GETK = range(13)
GETKQ, APPEND, PREPEND, STAT, SETQ, ADDQ, REPLACEQ, DELETEQ, INCRQ, DECRQ = range(13, 23)
FLUSHQ, APPENDQ, PREPENDQ, TOUCH, GAT, GATQ, GATK, GATKQ = 24, 25, 26, 28, 29, 30, 35, 36


class Response(NamedTuple):
    opcode: int
    status: int
    opaque: int
    cas: int
    extras: bytes
    key: bytes
    value: bytes


def packet(opcode, key=b"", extras=b"", value=b"", cas=0, opaque=0):
    body = extras + key + value
    return HEADER.pack(0x80, opcode, len(key), len(extras), 0, len(body), opaque, cas) + body


def exchange(connection, request):
    """Sends packets, and returns every response to them."""
    connection.socket.sendall(request + packet(NOOP))
    responses = []
    while True:
        header = connection.reader.read(HEADER.size)
        magic, opcode, key_size, extras_size, status, size, opaque, cas = HEADER.unpack(header)
        assert magic == 0x81
        if opcode == NOOP:
            return responses
        extras, key, value = (
            connection.reader.read(part)
            for part in (extras_size, key_size, size - extras_size - key_size)
        )
        responses.append(Response(opcode, status, opaque, cas, extras, key, value))
