"""What Prometheus' memcached_exporter needs of `stats`. One breach fails its whole scrape."""

import re

import pytest

OPERATIONS = ["get", "delete", "incr", "decr", "cas", "touch"]
HITS = [f"{operation}_hits" for operation in OPERATIONS]

# All that it reads, by group, but for the names of memcached's LRU, crawler, extstore and proxy.
EXPORTED = {
    "": [
        *HITS,
        *(f"{operation}_misses" for operation in OPERATIONS),
        *"uptime time cas_badval cmd_flush cmd_set rusage_user rusage_system bytes".split(),
        *"limit_maxbytes curr_items total_items bytes_read bytes_written evictions".split(),
        *"curr_connections total_connections rejected_connections conn_yields reclaimed".split(),
        *"listen_disabled_num store_too_large store_no_memory accepting_conns".split(),
    ],
    "slabs": [
        "total_malloced",
        *(f"1:{name}" for name in [*HITS, "cas_badval", "cmd_set", "chunk_size", "total_pages"]),
        *"1:chunks_per_page 1:total_chunks 1:used_chunks 1:free_chunks 1:free_chunks_end".split(),
    ],
    "items": [
        f"items:1:{name}"
        for name in "number age mem_requested evicted evicted_time outofmemory reclaimed".split()
        + ["evicted_nonzero", "evicted_unfetched", "expired_unfetched"]
    ],
    "settings": ["maxconns"],
}
# It takes the part before the last colon for a slab class.
NAMES = {"": r"\w+", "slabs": r"(\d+:)?\w+", "items": r"items:\d+:\w+", "settings": r"\w+"}
# It would export the first twice, and the others with a label that they must not have.
FORBIDDEN = {"1:mem_requested", "items:1:store_too_large", "items:1:store_no_memory"}
TEXTS = {"version", "leasehold_version"}


def scrape(connection):
    """Every statistic by name, once the exporter's rules have been checked."""
    found = {}
    for group, names in EXPORTED.items():
        connection.send(f"stats {group}".strip())
        lines = [line.split(" ") for line in iter(connection.line, "END")]
        assert all(len(words) == 3 and words[0] == "STAT" and words[2] for words in lines), lines
        pairs = {name: value for _, name, value in lines}
        assert len(pairs) == len(lines), f"a name is repeated in `stats {group}`"
        assert [name for name in pairs if not re.fullmatch(NAMES[group], name)] == []
        assert [name for name in names if name not in pairs] == []
        if group == "settings":
            # With this on, it would read memcached's LRU settings as well.
            assert pairs.get("lru_crawler") != "yes"
            pairs = {name: pairs[name] for name in names}
        assert not found.keys() & pairs.keys(), "it keeps one value for a name"
        found |= pairs
    assert not FORBIDDEN & found.keys()
    for name in ("rusage_user", "rusage_system"):
        assert re.fullmatch(r"\d+\.\d{6}", found[name])
    return {name: float(value) for name, value in found.items() if name not in TEXTS}


def plain_sets(stats):
    """It derives this counter, which must never fall."""
    return stats["cmd_set"] - stats["cas_hits"] - stats["cas_misses"] - stats["cas_badval"]


@pytest.mark.parametrize("flags", [[], ["-M", "-X", "-F", "-o", "idle_timeout=60"]])
def test_an_empty_server_can_be_scraped(start_server, flags):
    with start_server(*flags).connect() as client:
        stats = scrape(client)
    assert (stats["curr_items"], stats["maxconns"], stats["accepting_conns"]) == (0, 1024, 1)


def test_a_busy_server_can_be_scraped(start_server):
    with start_server("-m", 4).connect() as client:
        for number in range(100):
            assert client.set(f"key:{number}", "v" * 100_000) == "STORED"
        stats = scrape(client)
        assert stats["items:1:evicted"] == stats["evictions"] > 0
        assert stats["items:1:mem_requested"] == stats["bytes"] > 0
        assert client.ask("stats reset") == "RESET"
        assert scrape(client)["evictions"] == 0


def test_compare_and_swaps_and_fills_are_not_counted_as_sets(client):
    client.set("k", "v")
    filled, overtaken = client.lease("filled"), client.lease("overtaken")
    client.ask("delete overtaken")
    for line in ["cas k 0 0 1 7", "cas none 0 0 1 7", f"ms filled 1 C{filled}"]:
        client.ask(line, "v")
        assert plain_sets(scrape(client)) == 1, line
    assert client.ask(f"ms overtaken 1 C{overtaken}", "v") == "EX"
    assert plain_sets(scrape(client)) == 1
