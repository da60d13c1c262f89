"""Each difference from Valkey that docs/redis.md lists, as a conversation.

A case is what one connection sends, Valkey's replies, and ours, both with default settings. In the
replies `|` ends a line, and `...` stands for any text.
"""

from redis_dice import REFUSED_IN_MULTI
from resp import encode

ABORTED = "-EXECABORT Transaction discarded because of previous errors."
UNBALANCED = "-ERR Protocol error: unbalanced quotes in request"
LARGE = b"v" * 1_000_000


def lines(*commands):
    return "".join(f"{command}\r\n" for command in commands).encode("latin-1")


def refused_in_multi(verb):
    argument = {"SCAN": 0, "KEYS": "*", "AUTH": "secret"}.get(verb, "")
    return (
        lines("MULTI", f"{verb} {argument}", "EXEC"),
        "+OK|+QUEUED|*1|...",
        f"+OK|-ERR Command '{verb.lower()}' not allowed inside a transaction|{ABORTED}",
    )


DIFFERENCES = {
    "only strings": (
        lines("HSET k f v", "PING"),
        ":1|+PONG",
        "-ERR unknown command 'HSET': Leasehold is a string cache, and has no hashes|+PONG",
    ),
    "DELEX": (lines("DELEX k IFNE v"), "-ERR unknown command ...", ":0"),
    "a long key": (
        encode("SET", "k" * 4096, "v") + encode("SET", "k" * 4097, "v"),
        "+OK|+OK",
        "+OK|-ERR key is longer than 4096 bytes",
    ),
    "a long pattern": (encode("KEYS", "?" * 8193), "*0", "-ERR pattern is longer than 8192 bytes"),
    "a large value": (
        lines("SET k v") + encode("SET", "k", LARGE * 2) + lines("STRLEN k"),
        "+OK|+OK|:2000000",
        "+OK|-ERR value is larger than 1048576 bytes, the limit set by -I|:0",
    ),
    "a large transaction": (
        lines("MULTI") + encode("SET", "k", LARGE) * 20 + lines("EXEC"),
        "+OK|+QUEUED|...|*20|...",
        "+OK|+QUEUED|...|-ERR a request or transaction, with its reply, ...|-EXECABORT ...",
    ),
    "too many words": (b"*1048577\r\n", "", "-ERR Protocol error: invalid multibulk length"),
    "an endless length": (b"*" + b"1" * 100, "", "-ERR Protocol error: invalid multibulk length"),
    "a distant expiry": (
        lines("SET k v", f"EXPIRE k {5000 * 31_556_952}", "TTL k"),
        "+OK|:1|:157784...",
        "+OK|:1|:126227...",
    ),
    **{f"{verb} in MULTI": refused_in_multi(verb) for verb in map(bytes.decode, REFUSED_IN_MULTI)},
    "INFO in MULTI": (
        lines("MULTI", "SET k v", "INFO keyspace", "EXEC"),
        "...|# Keyspace|db0:keys=1,...",
        "...|# Keyspace|",
    ),
    "a past expiry": (
        lines("SET k v", "EXPIRE k -1", "INFO stats"),
        "...|expired_keys:1|...",
        "...|expired_keys:0|...",
    ),
    "the server's name": (lines("HELLO"), "...|valkey|...", "...|leasehold|..."),
    "eviction": (lines("CONFIG GET maxmemory-policy"), "...|noeviction", "...|allkeys-lfu"),
    "the server's settings": (lines("CONFIG GET hz"), "*2|$2|hz|$2|10", "*0"),
    "a command's description": (lines("COMMAND INFO get"), "...|+@read|...", "...|*0|*0|*0|*0"),
    "stars and the empty key": (lines('SET "" v', "KEYS **"), "+OK|*0", "+OK|*1|$0|"),
    "a range past ASCII": (lines("SET z v", 'KEYS "[a-\\xe9]"'), "+OK|*0", "+OK|*1|$1|z"),
    "a NUL in an option": (encode("SET", "k", "v", "NX\0x"), "+OK", "-ERR syntax error"),
    "0xFF in an inline command": (lines("ECHO a\xff"), "$1|a", "$2|a\xff"),
    "an escaped last quote": (lines('ECHO "a\\"'), "$2|a\\", UNBALANCED),
}
