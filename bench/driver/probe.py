"""How fast `leasehold probe` compares values."""

import json
import statistics
import subprocess
import time

import accounts
from postgres import Postgres

from .follow import fleet_of
from .lab import Lab, Row
from .servers import BenchError

USERS = 20_000


def _checks_per_second(command: list[str], variables: dict[str, str]) -> float:
    started = time.monotonic()
    done = subprocess.run(command, env=variables, capture_output=True, text=True)
    seconds = time.monotonic() - started
    if done.returncode != 0 or json.loads(done.stdout)["checked"] != USERS:
        raise BenchError(f"the probe did not find every key current: {done.stderr}")
    return USERS / seconds


def probe(lab: Lab) -> list[Row]:
    """`leasehold probe --all` on three servers: Django's pickled models, and plain values."""
    with fleet_of(lab, 3) as fleet, Postgres() as database:
        database.sql("create table users (id int primary key, name text)")
        database.sql(
            "insert into users select n, md5(n::text) from generate_series(1, %s) n", USERS
        )
        variables = accounts.environment(database, fleet)
        accounts.call("cache_every_user", variables)
        with fleet[0].connect() as client:
            for number, name in database.sql("select id, name from users"):
                client.set(f"name:{number}", name)

        command = [str(lab.programs.build / "leasehold"), "probe", "--all", "--json"]
        command += [f"--server={server.address}" for server in fleet]
        query = "name:{id}=select name from users where id = $1"
        ways = {
            "Django's comparer": ["--check", ":1:user:{id}", "--comparer", accounts.COMPARER],
            "A query": ["--check", query, "--source", database.url],
        }
        rates: dict[str, list[float]] = {way: [] for way in ways}
        for _ in range(lab.rounds):
            for way, options in ways.items():
                rates[way].append(_checks_per_second(command + options, variables))
    return [
        {"Compared by": way, "Checks a second": f"{statistics.median(each):,.0f}"}
        for way, each in rates.items()
    ]
