"""Speaks the Redis protocol, keeping the type of each reply."""

import socket


class Status(bytes):
    """A simple string, such as OK."""


class Verbatim(bytes):
    """RESP3's text, without its format."""


class Error(str):
    """An error reply. It is returned, not raised."""


def encode(*words):
    parts = [word if isinstance(word, bytes) else str(word).encode() for word in words]
    return b"*%d\r\n" % len(parts) + b"".join(b"$%d\r\n%s\r\n" % (len(p), p) for p in parts)


class RedisConnection:
    """One socket. Strings are bytes, a null is None, and a map is a dict."""

    def __init__(self, port, wrap=lambda plain: plain):
        plain = socket.create_connection(("127.0.0.1", port), timeout=20)
        plain.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.socket = wrap(plain)
        self.reader = self.socket.makefile("rb")

    def send(self, *words):
        self.socket.sendall(encode(*words))

    def reply(self):
        line = self.reader.readline()
        if not line:
            raise EOFError("the server closed the connection")
        kind, text = line[:1], line[1:-2]
        if kind == b"+":
            return Status(text)
        if kind == b"-":
            return Error(text.decode("latin-1"))
        if kind == b":":
            return int(text)
        if kind == b"_" or text == b"-1":
            return None
        if kind in b"$=":
            body = self.reader.read(int(text) + 2)[:-2]
            return body if kind == b"$" else Verbatim(body[4:])
        if kind == b"%":
            return {self.reply(): self.reply() for _ in range(int(text))}
        assert kind in b"*~", line
        return [self.reply() for _ in range(int(text))]

    def __call__(self, *words):
        self.send(*words)
        return self.reply()

    def pipeline(self, *commands):
        self.socket.sendall(b"".join(encode(*words) for words in commands))
        return [self.reply() for _ in commands]

    def info(self, *sections):
        lines = self("INFO", *sections).decode().splitlines()
        return dict(line.split(":", 1) for line in lines if ":" in line)

    def close(self):
        self.reader.close()
        self.socket.close()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()
