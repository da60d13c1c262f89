"""Sends the same random commands to us and to Valkey 9, and compares every reply.

LEASEHOLD_VALKEY names the folder of valkey-server. LEASEHOLD_SEEDS=N tries more seeds.
"""

import contextlib
import os
import re
import time
from pathlib import Path

import pytest
from harness import Service, free_port
from redis_comparison import (
    Difference,
    ExactConnection,
    History,
    Pair,
    all_replies,
    scan,
    without_delex,
)
from redis_dice import Dice, words
from redis_differences import DIFFERENCES
from resp import RedisConnection, encode

pytestmark = pytest.mark.newest

SEEDS = range(int(os.environ.get("LEASEHOLD_SEEDS", 3)))
STEPS = 2500
OUR_OWN = (b"LEASE.", b"LEASEHOLD.")


@pytest.fixture
def start_valkey(tmp_path):
    folder = os.environ.get("LEASEHOLD_VALKEY")
    assert folder, "LEASEHOLD_VALKEY must name the folder of Valkey 9's valkey-server"
    with contextlib.ExitStack() as stack:

        def start(*arguments):
            port = free_port()
            flags = ["--bind", "127.0.0.1", "--port", port, "--save", "", "--dir", tmp_path]
            flags += ["--slowlog-log-slower-than", -1]  # What is slow depends on timing.
            service = Service([Path(folder) / "valkey-server", *flags, *arguments], port)
            stack.callback(service.kill)
            return port

        yield start


@pytest.fixture
def ports(start_valkey, start_redis_server):
    """Valkey's and ours. No random run comes near these limits."""
    return start_valkey(), start_redis_server("-m", 256, "-I", "8m").redis_port


@pytest.fixture
def locked_ports(start_valkey, start_redis_server, tmp_path):
    """Likewise, of servers that require a login."""
    logins = tmp_path / "logins"
    logins.write_text("default:secret\nana:hers\n")
    users = "--requirepass secret --user ana on >hers ~* +@all".split()
    return start_valkey(*users), start_redis_server("-Y", logins).redis_port


def unchanged(command):
    return command


def meet_an_expired_key(dice, pair):
    """Until a command has met an expired key, a server may count it or not."""
    command = words(*dice.about_a_key())
    pair.exchange([words("PEXPIRE", command[1], 1)])
    time.sleep(0.005)
    pair.exchange([command, words("EXISTS", command[1])])


def take_step(dice, pair, other):
    roll = dice.random()
    if roll < 0.7:
        pair.exchange([dice.command()], dice.spelling)
    elif roll < 0.8:
        pair.exchange([dice.command() for _ in range(dice.randint(2, 20))], dice.spelling)
    elif roll < 0.88:
        pair.exchange(dice.transaction(), dice.spelling)
    elif roll < 0.92:
        for command in dice.transaction():
            pair.exchange([command], dice.spelling)
            other.exchange([dice.command()])
    elif roll < 0.98:
        pair.compare_scans(dice.scan_options())
    else:
        meet_an_expired_key(dice, pair)


def run(ports, protocol, seed, rewrite=unchanged, steps=STEPS):
    """Raises Difference, or returns the verbs that succeeded at least once."""
    dice, history = Dice(f"{protocol} {seed}"), History(seed)
    with contextlib.ExitStack() as stack:
        pair, other, auditor = (
            stack.enter_context(contextlib.closing(Pair(ports, [without_delex, rewrite], history)))
            for _ in range(3)
        )
        for step in range(steps):
            if step % 25 == 0:  # A random HELLO or RESET changes the protocol until then.
                pair.exchange([words("HELLO", protocol)])
                auditor.compare_contents()
            take_step(dice, pair, other)
        auditor.compare_contents()
        pair.exchange([words("QUIT"), words("PING")])
    return history.succeeded


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("protocol", [2, 3], ids=["resp2", "resp3"])
def test_random_commands_get_valkeys_replies(ports, protocol, seed):
    succeeded = run(ports, protocol, seed)
    with RedisConnection(ports[1]) as ours:
        offered = {name.upper().split(b"|")[0] for name in ours("COMMAND", "LIST")}
    untried = {name for name in offered - succeeded if not name.startswith(OUR_OWN)}
    assert not untried, f"seed {seed}"


def replacing(old, *new):
    return lambda command: [
        part for word in command for part in (new if word.upper() == old else [word])
    ]


FAULTS = {
    "a lost option": replacing(b"KEEPTTL"),
    "another error text": replacing(b"SUBSTR", b"GETRANGE"),
    "the wrong unit": replacing(b"PTTL", b"TTL"),
    "the wrong condition": replacing(b"GT", b"LT"),
    "a flush of too much": replacing(b"FLUSHDB", b"FLUSHALL"),
    "a scan that stops filtering": lambda command: command[: 2 if command[0] == b"SCAN" else None],
    "a changed byte in a large value": lambda command: [
        word[:-1] + b"?" if len(word) > 100_000 else word for word in command
    ],
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_faulty_server_is_found_out(start_valkey, fault):
    with pytest.raises(Difference, match="Seed 0"):
        ports = start_valkey(), start_valkey()
        run(ports, 2, 0, lambda command: FAULTS[fault](without_delex(command)))


@pytest.mark.parametrize("seed", SEEDS)
def test_damaged_requests_get_valkeys_replies(ports, seed):
    dice = Dice(seed)
    for _ in range(500):
        stream = b"FLUSHALL\r\n" + dice.damaged_stream()
        theirs, ours = (all_replies(port, stream) for port in ports)
        assert ours == theirs, f"seed {seed}: {stream}"


ODD_STREAMS = [
    *(b"*0\r\n", b"*-1\r\n", b"*-10\r\n", b"*\r\n", b"*3000000000\r\n", b"*1\rx", b"\r\n\n \n"),
    *(b"*1\r\n$-1\r\n", b"*1\r\n$2000000000\r\n", b"*1\r\n*1\r\n", b"*1\r\n+PING\r\n"),
    *(b"*1\r\n$4\r\nPINGxx", b"*1\r\n\r\n", b"$4\r\nPING\r\n", b"*1\r\n$0\r\n\r\n"),
    *(b'ECHO "a"b\r\n', b"ECHO a'b c'd\r\n", b'ECHO "\\x4"\r\n', b'ECHO "a\r\n', b"ECHO '\\n'\r\n"),
    *(b"POST / HTTP/1.1\r\n", b"Host: localhost\r\n", b"MULTI\r\nQUIT\r\n", b"MULTI\r\n*x\r\n"),
]
ENDLESS_LINE = b"x" * 65_537


def test_odd_requests_get_valkeys_replies(ports):
    for stream in [*(odd + b"PING\r\n" for odd in ODD_STREAMS), ENDLESS_LINE]:
        theirs, ours = (all_replies(port, stream) for port in ports)
        assert ours == theirs, stream[:50]


@pytest.mark.parametrize("seed", SEEDS)
def test_logins_get_valkeys_replies(locked_ports, seed):
    dice, history = Dice(seed), History(seed)
    for _ in range(40):
        with contextlib.closing(Pair(locked_ports, [unchanged, unchanged], history)) as pair:
            for _ in range(10):
                pair.exchange([dice.login_step()], dice.spelling)


def test_ttl_rounds_to_the_nearest_second(ports):
    for port in ports:
        with RedisConnection(port) as connection:
            for lifetime in range(100_000, 101_000, 100):
                steps = (
                    ("SET", "k", "v", "PX", lifetime),
                    ("PTTL", "k"),
                    ("TTL", "k"),
                    ("PTTL", "k"),
                )
                _, before, seconds, after = connection.pipeline(*steps)
                assert (after + 500) // 1000 <= seconds <= (before + 500) // 1000


@pytest.mark.parametrize("name", DIFFERENCES)
def test_listed_difference(start_valkey, start_redis_server, name):
    stream, theirs, ours = DIFFERENCES[name]
    for port, expected in ((start_valkey(), theirs), (start_redis_server().redis_port, ours)):
        replies = all_replies(port, stream).decode("latin-1").removesuffix("\r\n")
        pattern = ".*".join(map(re.escape, expected.split("...")))
        assert re.fullmatch(pattern, replies.replace("\r\n", "|"), re.DOTALL)


def test_requests_before_a_login_have_other_limits(locked_ports):
    theirs, ours = (all_replies(port, encode("MGET", *range(10))) for port in locked_ports)
    assert theirs == b"-ERR Protocol error: unauthenticated multibulk length\r\n"
    assert ours == b"-NOAUTH Authentication required.\r\n"
    for port in locked_ports:
        refusal = all_replies(port, b"*2\r\n$4\r\nAUTH\r\n$30000\r\n")
        assert refusal == b"-ERR Protocol error: unauthenticated bulk length\r\n"


def test_scans_find_the_same_keys_in_their_own_order(ports):
    keys = [b"key:%d" % number for number in range(3000)]
    found = []
    for port in ports:
        with ExactConnection(port) as connection:
            connection.pipeline(*(("SET", key, "v") for key in keys))
            found.append([key.content for key in scan(connection, ["COUNT", 7])])
    assert set(found[0]) == set(found[1]) == set(keys)
    assert found[0] != found[1]
