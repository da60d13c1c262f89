"""A loopback port that stands for another, as an address does for a machine."""

import contextlib
import socket
import threading

from harness import free_port


def carry(source, sink):
    with contextlib.suppress(OSError):
        while data := source.recv(65536):
            sink.sendall(data)
    cut(source, sink)


def cut(*sockets):
    for each in sockets:
        with contextlib.suppress(OSError):
            each.shutdown(socket.SHUT_RDWR)


class Relay:
    """Each new connection goes to the port in `target`. Those already open stay where they are."""

    def __init__(self, target):
        self.target = target
        self.port = free_port()
        self.address = f"127.0.0.1:{self.port}"
        self.accepted = 0
        self._open = set()
        self._listener = socket.create_server(("127.0.0.1", self.port))
        threading.Thread(target=self._accept, daemon=True).start()

    def _accept(self):
        with contextlib.suppress(OSError), self._listener:
            while True:
                near = self._listener.accept()[0]
                self.accepted += 1
                threading.Thread(target=self._serve, args=[near], daemon=True).start()

    def _serve(self, near):
        self._open.add(near)
        near.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        with contextlib.suppress(OSError), near:
            self.serve(near)
        self._open.discard(near)

    def serve(self, near):
        self.join(near, self.target)

    def join(self, near, port, greeting=b"", carry_replies=carry):
        with socket.create_connection(("127.0.0.1", port)) as far:
            far.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            far.sendall(greeting)
            replies = threading.Thread(target=carry_replies, args=[far, near], daemon=True)
            replies.start()
            carry(near, far)
            replies.join()

    def cut_connections(self):
        cut(*self._open.copy())

    def __enter__(self):
        return self

    def __exit__(self, *_):
        cut(self._listener)
        self.cut_connections()
