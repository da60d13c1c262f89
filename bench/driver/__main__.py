"""The command line of scripts/bench."""

import argparse
import resource
import shutil
import sys
import time
from collections.abc import Callable
from pathlib import Path

from . import (
    follow,
    frameworks,
    guard,
    memory,
    prediction,
    prefixes,
    probe,
    recency,
    speed,
    threads,
    valkey_benchmark,
)
from .lab import SERVERS, Lab, Row, markdown
from .servers import BenchError, Programs

ROOT = Path(__file__).resolve().parents[2]


SCENARIOS: dict[str, Callable[[Lab], list[Row]]] = {
    scenario.__name__.replace("_", "-"): scenario
    for scenario in (
        speed.main,
        valkey_benchmark.valkey_benchmark,
        memory.trace,
        prediction.prediction,
        recency.recency,
        memory.churn,
        speed.lease_cost,
        speed.guard_cost,
        speed.ten_million,
        prefixes.prefix_cost,
        prefixes.prefix_storm,
        speed.twitter,
        speed.hot_key,
        speed.multiget,
        speed.large_values,
        memory.shift,
        speed.connections,
        speed.two_workers,
        threads.threads,
        threads.policy_cost,
        speed.epoll,
        memory.evicting,
        follow.follow,
        follow.follow_mysql,
        probe.probe,
        frameworks.frameworks,
        frameworks.framework_hits,
        guard.guard,
    )
}

NEED_A_TRACE = ("trace", "prediction")


def count(text: str) -> int:
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


def counts(text: str) -> list[int]:
    return [count(word) for word in text.split(",")]


def duration(text: str) -> float:
    if not 0 < float(text) <= 3600:
        raise ValueError(text)
    return float(text)


def server_names(text: str) -> list[str]:
    if not set(names := text.lower().split(",")) <= set(SERVERS):
        raise argparse.ArgumentTypeError(f"choose from {','.join(SERVERS)}")
    return names


def parse_arguments() -> argparse.Namespace:
    listing = "".join(f"\n  {name:18}{scenario.__doc__}" for name, scenario in SCENARIOS.items())
    listing += f"\n  {'all':18}Each of them; trace and prediction only with a trace."
    parser = argparse.ArgumentParser(
        prog="scripts/bench",
        description="Measures Leasehold beside its peers and prints Markdown tables.",
        epilog=f"scenarios:{listing}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("words", nargs="*", metavar="SCENARIO|TRACE", help="default: main, and trace if given one")
    add("--servers", type=server_names, default=SERVERS, help=f"default: {','.join(SERVERS)}")
    add("--seconds", type=duration, help="of each turn (default: 2 in main, 1 elsewhere)")
    add("--rounds", type=count, help="turns for each server (default: 5 in main, 3 elsewhere)")
    add("--depths", type=counts, default=[1, 32], help="pipeline depths (default: 1,32)")
    add("--keys", type=count, default=1_000_000, help="default: a million")
    add("--valkey", metavar="PROGRAM", help="default: valkey-server, else redis-server")
    add("--memcached", metavar="PROGRAM", default="memcached")
    add("--baseline", metavar="PROGRAM", help="another build of leasehold-server, to run beside")
    add("--build", metavar="FOLDER", type=Path, default=ROOT / "build/release")
    arguments = parser.parse_intermixed_args()

    if not arguments.baseline:
        arguments.servers = [name for name in arguments.servers if name != "baseline"]
    names = [word for word in arguments.words if word in SCENARIOS or word == "all"]
    paths = [Path(word) for word in arguments.words if word not in names]
    for path in paths:
        if not path.is_file():
            parser.error(f"{path} is neither a scenario nor a trace file")
    replaying = [name for name in names if name in NEED_A_TRACE]
    if len(paths) > 1 or (replaying and not paths):
        parser.error(f"the {(replaying or NEED_A_TRACE)[0]} scenario takes the path of one trace")
    if "all" in names:
        names = [name for name in SCENARIOS if paths or name not in NEED_A_TRACE]
    names = names or ["main"]
    arguments.names = names + ["trace"] if paths and not set(names) & set(NEED_A_TRACE) else names
    arguments.trace = paths[0] if paths else None
    return arguments


def main() -> None:
    arguments = parse_arguments()
    valkey = arguments.valkey or shutil.which("valkey-server") or "redis-server"
    programs = Programs(arguments.build.resolve(), valkey, arguments.memcached, arguments.baseline)
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))

    failed = False
    for name in arguments.names:
        seconds, rounds = (2, 5) if name == "main" else (1, 3)
        lab = Lab(
            programs,
            arguments.servers,
            arguments.seconds or seconds,
            arguments.rounds or rounds,
            arguments.keys,
            arguments.depths,
            arguments.trace,
        )
        print(f"### {name}\n\n{SCENARIOS[name].__doc__}\n", flush=True)
        started = time.monotonic()
        try:
            rows = SCENARIOS[name](lab)
            print(f"{markdown(rows)}\n" if rows else "", flush=True)
            print(f"({name} took {time.monotonic() - started:.0f} s)\n", file=sys.stderr)
        except BenchError as error:
            print(f"scripts/bench: {name}: {error}\n", file=sys.stderr)
            failed = True
    sys.exit(failed)


if __name__ == "__main__":
    main()
