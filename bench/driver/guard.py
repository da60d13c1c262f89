"""Unchanged clients behind pools: the guard's modes, beside the stock server."""

import statistics

from drivers import Flavour, running
from race import Score, race

from .lab import Lab, Row
from .servers import LEASEHOLD_RESP, Setup

# Each one's driver, protocol and connections.
CLIENTS = {
    "Rails on Dalli, a pool of 5": ("rails", "memcached", 5),
    "Rails on Redis, a pool of 5": ("rails", "redis", 5),
    "Rails on Redis, one connection": ("rails", "redis", 1),
    "memjs, three sockets": ("memjs", "memcached", 3),
    "node-redis": ("node-redis", "redis", 1),
    "ioredis": ("ioredis", "redis", 1),
}
MODES = ("stock", "pooled", "pooled-strict")


def _race(lab: Lab, client: str, mode: str, seed: int) -> Score:
    flavour, protocol, pool = CLIENTS[client]
    stock, ours = ("valkey", LEASEHOLD_RESP) if protocol == "redis" else ("memcached", "leasehold")
    name = stock if mode == "stock" else ours
    with lab.programs.start(name, Setup(leasehold_flags=["--guard", mode])) as server:
        urls = [f"{protocol}://127.0.0.1:{server.port}"]
        with running(Flavour(flavour), urls, stock=True, pool=pool) as application:
            return race([application], seed=seed)


def guard(lab: Lab) -> list[Row]:
    """Stock Rails and Node: twelve readers and 200 writes on eight keys, in each pooled mode."""
    rows = []
    for client in CLIENTS:
        scores: list[list[Score]] = [[] for _ in MODES]
        for number, mode in lab.turns(len(MODES)):
            scores[mode].append(_race(lab, client, MODES[mode], seed=number + 1))
        for name, own in zip(MODES, scores):
            ratios = [ours.queries / stock.queries for ours, stock in zip(own, scores[0])]
            querying = statistics.median(score.queries / score.reads for score in own)
            rows.append(
                {
                    "Client": client,
                    "Server": name,
                    "Reads": f"{statistics.median_low(score.reads for score in own):,}",
                    "Stale reads": f"{statistics.median_low(score.stale_reads for score in own):,}",
                    "At most": f"{max(score.stale_reads for score in own):,}",
                    "Queries": f"{statistics.median_low(score.queries for score in own):,}",
                    "× stock": f"{statistics.median(ratios):.2f}",
                    "Reads that query": f"{querying:.0%}",
                }
            )
    return rows
