"""Causes each of the two bugs on a server, through plain commands."""

import contextlib

MARKUP = '<img/src=x/onerror=document.title="run">\\'


def stale_set(server, key):
    with server.connect() as reader, server.connect() as writer:
        assert reader.get(key) is None
        writer.ask(f"delete {key}")
        reader.set(key, "a-secret-value")


def herd(server, key, size=20):
    with contextlib.ExitStack() as stack:
        readers = [stack.enter_context(server.connect()) for _ in range(size)]
        readers[0].set(key, "a-secret-value")
        readers[0].ask(f"delete {key}")
        for reader in readers:
            assert reader.get(key) is None
        for reader in readers:
            reader.set(key, "a-secret-value")
