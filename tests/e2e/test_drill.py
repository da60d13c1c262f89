"""Short drills. They judge what is counted and cleaned up, never how fast anything ran."""

import contextlib
import itertools
import json
import os
import re
import shutil
import signal
import sqlite3
import subprocess
import time
from pathlib import Path

import pytest
from following import direct_only
from harness import TOOL, eventually

STRATEGIES = "plain lock_key version_check versioned_keys redis_token meta_leases leases".split()
LIGHT = {
    "duration": "300ms",
    "keys": 2,
    "read_rate": 200,
    "query_time": "10ms",
    "readers": 8,
    "timeout": "20s",
}
# Each fill lands several writes after its query began.
SLOW_FILLS = {"duration": "1s", "write_every": "20ms", "query_time": "100ms", "readers": 64}
DRILL_TABLES = "select count(*) from pg_tables where tablename like 'leasehold%%'"


def command(*flags, program=TOOL, **options):
    pairs = [f"--{name.replace('_', '-')}={value}" for name, value in (LIGHT | options).items()]
    return [program, "drill", *pairs, *flags]


def drill(*flags, status=0, env=None, **options):
    done = subprocess.run(
        command(*flags, **options), capture_output=True, text=True, timeout=120, env=env
    )
    assert done.returncode == status, done.stderr
    return done


def measure(**options):
    return json.loads(drill("--json", **options).stdout)


def best_by_the_rule(rows):
    faults = ("stale_reads", "keys_left_stale", "cache_errors")
    left = [name for name, row in rows.items() if not any(row[fault] for fault in faults)]
    for column, scale, slack in (("source_queries", 1, 0), ("p99_ms", 1000, 1000)):
        figures = {name: round(rows[name][column] * scale) for name in left}
        lowest = min(figures.values(), default=0)
        left = [name for name in left if figures[name] - lowest <= max(lowest / 10, slack)]
    return left


def text_row(text, strategy):
    """Its eight figures, and its marks."""
    words = re.search(rf"^{strategy}  +(.*)", text, re.MULTILINE)[1].split()
    return words[:8], [word.rstrip(",") for word in words[8:]]


def html_row(page, strategy):
    row = re.search(rf'<th scope="row"><b>{strategy}</b>.*', page)[0]
    return re.findall(r">([^<]+)</td>", row), re.findall(r">(\w+)</mark>", row)


def cached_keys(server):
    with server.connect() as connection:
        connection.send("lru_crawler metadump hash")
        return [line.split()[0].removeprefix("key=") for line in iter(connection.line, "END")]


def is_running(pid):
    with contextlib.suppress(FileNotFoundError, ProcessLookupError):
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
    return False


@contextlib.contextmanager
def long_drill(**options):
    """A drill that has reached its first herd."""
    words = command(duration="10m", **options)
    pipes = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE, "text": True}
    # A shell's background job inherits an ignored SIGINT, and the drill would honour that.
    with subprocess.Popen(["env", "--default-signal=INT", *words], **pipes) as process:
        try:
            assert process.stderr.readline().startswith("[1/")
            yield process
        finally:
            process.kill()


def test_every_strategy_is_offered_the_same_load():
    result = measure(kill_every="0s")  # A slow run would last until a kill, which costs a read.
    assert list(result["strategies"]) == STRATEGIES and result["left_out"] == {}
    assert result["stale_set"] == {"plain": True, "leases": False}
    for name, row in result["strategies"].items():
        assert (row["reads"], row["invalidations"], row["cache_errors"]) == (60, 6, 0), name
        assert row["queries_per_invalidation"] == pytest.approx(row["source_queries"] / 6)
        assert row["p50_ms"] <= row["p99_ms"]
    for name in ("leases", "meta_leases", "redis_token", "versioned_keys", "version_check"):
        row = result["strategies"][name]
        assert (row["stale_reads"], row["keys_left_stale"]) == (0, 0), name


def test_a_stalled_filler_leaves_plain_stale_but_not_leases():
    """The stall outlasts the run, so the stalled filler's old value is the last one set."""
    faults = {"stall_every": "1ms", "stall_for": "1500ms", "readers": 64, "wait": "100ms"}

    def readers_meet_a_stall():
        rows = measure(strategy="plain,leases", keys=1, **faults)["strategies"]
        plain, leases = rows["plain"], rows["leases"]
        assert (leases["stale_reads"], leases["keys_left_stale"]) == (0, 0)
        herded = plain["source_queries"] > plain["invalidations"]
        return herded and leases["stalled_fillers"] > 0 and leases["fallbacks"] > 0

    eventually(readers_meet_a_stall, "readers to meet a stalled filler")


def test_slow_fills_make_stale_reads_without_leases():
    def plain_reads_stale():
        rows = measure(strategy="plain,leases", **SLOW_FILLS)["strategies"]
        assert rows["leases"]["stale_reads"] == 0
        return rows["plain"]["stale_reads"] > 0

    eventually(plain_reads_stale, "a stale read without leases")


def test_killed_fillers_are_replaced():
    """The doomed reader must win a lease. Many keys, written slower than the pace, give it room."""
    faults = {"kill_every": "50ms", "keys": 8, "write_every": "200ms", "wait": "30s"}

    def kills_a_filler():
        row = measure(strategy="leases", **faults)["strategies"]["leases"]
        assert row["reads"] + row["killed_fillers"] == 60
        assert (row["fallbacks"], row["stale_reads"]) == (0, 0)
        return row["killed_fillers"] > 0

    eventually(kills_a_filler, "a filler to be killed", timeout=60)


def test_latency_counts_from_when_a_read_was_due():
    """One reader is held up for a second, so the reads queued behind it are late too."""
    faults = {"stall_every": "1ms", "stall_for": "1s", "readers": 1}

    def most_are_late():  # Not if the only write is itself so late that most reads precede it.
        row = measure(strategy="plain", keys=1, write_every="1h", **faults)["strategies"]["plain"]
        assert row["stalled_fillers"] <= 1
        return row["stalled_fillers"] == 1 and row["p50_ms"] > 500

    eventually(most_are_late, "the median read to be late")


def test_the_story_the_table_and_the_report(tmp_path):
    source, report = tmp_path / "<b>&shop.db", tmp_path / "report.html"
    with contextlib.closing(sqlite3.connect(source)) as database:
        database.execute("create table users (id)")
        done = drill(strategy="Plain,leases", source=f"sqlite:{source}", report=report)
        assert database.execute("select name from sqlite_master").fetchall() == [("users",)]
    page = report.read_text()
    for words in ("The cache stores it", "says 11, but readers get 10", "The cache refuses it"):
        assert words in done.stdout and words in page
    assert html_row(page, "leases") == text_row(done.stdout, "leases")
    assert "<svg" in page and "&#60;b&#62;&#38;shop.db" in page
    assert "src=" not in page and "href=" not in page


def test_the_best_follow_from_the_figures_and_every_row_is_explained(tmp_path):
    report = tmp_path / "report.html"
    result = measure(report=report)
    page, best = report.read_text(), result["best"]
    assert best == best_by_the_rule(result["strategies"])
    heading = re.search(r'"verdict"><h2>(.*?) in this run: (.*?)</h2>', page)
    assert heading[1] == ("Best" if len(best) == 1 else "Tied for best")
    assert re.split(", | and ", heading[2]) == best
    for name, row in result["strategies"].items():
        earned = {
            "best": name in best,
            "stale": row["stale_reads"] + row["keys_left_stale"] > 0,
            "herd": row["queries_per_invalidation"] >= 2,
        }
        assert html_row(page, name)[1] == [mark for mark in earned if earned[mark]]
    assert len(set(re.findall(r"<p>([^<]+)</p></th>", page))) == len(STRATEGIES)


def test_equal_figures_tie_and_luck_is_not_praised():
    """Without writes, no strategy queries the source or can go stale."""

    def both_are_best():
        text = drill(strategy="plain,leases", write_every="0s", kill_every="0s").stdout
        assert "plain had none this time, but cannot prevent them." in text
        assert "Best means no stale value" in text and "One reader takes a lock" not in text
        assert re.search(r"^  plain +Look-aside: every reader", text, re.MULTILINE)
        return "Tied for best in this run: plain and leases." in text

    eventually(both_are_best, "a tie", timeout=60)


def test_one_strategy_alone_is_not_ranked(tmp_path):
    report = tmp_path / "report.html"
    assert measure(strategy="leases", duration="100ms", report=report)["best"] == []
    assert "best" not in report.read_text().partition("</style>")[2].lower()


def test_a_lock_is_marked_stale_and_never_best(tmp_path):
    report = tmp_path / "report.html"

    def both_are_stale():
        text = drill(strategy="plain,lock_key", report=report, **SLOW_FILLS).stdout
        return "Stale values got through under plain and lock_key." in text and text

    text, page = eventually(both_are_stale, "stale reads", timeout=60), report.read_text()
    assert "None was best" in text and "None was best" in page
    assert text_row(text, "lock_key")[1] == html_row(page, "lock_key")[1] == ["stale"]
    assert re.search(r'<b>lock_key</b>.*<td data-heading="stale reads" class="stale">', page)


@pytest.mark.parametrize("flags", [[], ["--json"]])
def test_a_busy_machine_is_the_first_thing_on_the_page_and_the_last_in_the_terminal(
    tmp_path, flags
):
    report = tmp_path / "report.html"
    words = command(*flags, strategy="leases", duration="1s", readers=64, report=report)
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    with subprocess.Popen(words, **pipes) as process:
        while process.poll() is None:
            for how in (signal.SIGSTOP, signal.SIGCONT):
                process.send_signal(how)
                time.sleep(0.05)
        *_, warning, where = process.stdout.read().splitlines()
    assert warning.startswith("WARNING: The machine was too busy") and str(report) in where
    assert "too busy" in report.read_text().split("<section")[1]


@pytest.mark.release_only
def test_the_report_is_legible_at_every_width(tmp_path, browser):
    def boxes(selector):
        every = f"[...document.querySelectorAll('{selector}')]"
        return browser.execute_script(
            f"return {every}.map(e => e.getBoundingClientRect().toJSON())"
        )

    def overlap(one, other):
        sides = (("left", "right"), ("top", "bottom"))
        return all(max(one[a], other[a]) < min(one[b], other[b]) for a, b in sides)

    report = tmp_path / "report.html"
    drill(report=report)
    browser.get(report.as_uri())
    for width in (340, 390, 920, 1280):
        screen = {"width": width, "height": 800, "deviceScaleFactor": 1, "mobile": False}
        browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", screen)
        labels = boxes("svg text")
        assert min(label["height"] for label in labels) >= 12, width
        assert not any(overlap(*pair) for pair in itertools.combinations(labels, 2)), width
        for box in labels + boxes("section, td, mark"):
            assert 0 <= box["left"] < box["right"] <= width


def test_without_redis_it_says_what_was_left_out():
    bare = os.environ | {"PATH": "/nonexistent"}
    assert (
        "redis_token was left out: cannot start redis-server"
        in drill(duration="100ms", env=bare).stdout
    )
    assert "redis_token cannot run" in drill(strategy="redis_token", env=bare, status=2).stderr


@direct_only
def test_real_servers_keep_only_what_was_theirs(start_server, postgres):
    server = start_server()
    with server.connect() as connection:
        connection.set("theirs", "kept")
    postgres.sql("create role guarded login superuser password 's3cret'")
    url = postgres.url.replace("postgres@", "guarded:s3cret@")
    done = drill(
        "--json", strategy="lock_key,versioned_keys,leases", server=server.address, source=url
    )
    assert "s3cret" not in done.stdout + done.stderr
    assert json.loads(done.stdout)["strategies"]["leases"]["stale_reads"] == 0
    assert cached_keys(server) == ["theirs"]
    assert postgres.value(DRILL_TABLES) == 0

    refused = drill(source=url.replace("s3cret", "wr0ng"), strategy="plain", status=2).stderr
    assert "password authentication failed" in refused and "wr0ng" not in refused


def test_stock_memcached_and_redis(memcached, stock_redis):
    result = measure(server=memcached.address, redis=stock_redis.address, duration="100ms")
    with stock_redis.connect() as connection:
        assert connection.ask("dbsize") == ":0"
    assert list(result["strategies"]) == STRATEGIES[:-1]
    assert "not a leasehold-server" in result["left_out"]["leases"]
    assert cached_keys(memcached) == []


def test_ctrl_c_removes_the_table_and_the_keys(start_server, postgres):
    server = start_server()
    with long_drill(server=server.address, source=postgres.url) as process:
        assert postgres.value(DRILL_TABLES) == 1 and cached_keys(server)
        process.send_signal(signal.SIGINT)
        assert process.wait(timeout=60) == -signal.SIGINT
    assert postgres.value(DRILL_TABLES) == 0 and cached_keys(server) == []


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGKILL])
def test_its_servers_end_with_it(how):
    with long_drill() as process:
        children = Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split()
        assert len(children) == 2
        process.send_signal(how)
        assert process.wait(timeout=60) == -how
    eventually(lambda: not any(map(is_running, children)), "the servers to end")


def test_a_cache_that_dies_ends_the_drill(start_server):
    server = start_server()
    with long_drill(server=server.address, strategy="leases") as process:
        server.kill()
        assert process.wait(timeout=60) == 2
        assert server.address in process.stderr.read()


def test_the_server_is_sought_beside_the_tool(tmp_path):
    alone = shutil.copy(TOOL, tmp_path)
    assert f"{tmp_path}/leasehold-server: not found" in drill(program=alone, status=2).stderr


@pytest.mark.parametrize(
    "options, cause",
    [
        ({"keys": 0}, "--keys must be from 1"),
        ({"read_rate": "many"}, "'many' is not a whole number"),
        ({"duration": "0s"}, "--duration must be"),
        ({"duration": "1h", "read_rate": 100_000}, "ten million"),
        ({"lease_lifetime": "500ms"}, "whole number of seconds"),
        ({"strategy": "magic"}, "'magic' is not one of plain,"),
        ({"report": "/nonexistent/report.html"}, "cannot write /nonexistent/report.html"),
        ({"source": "oracle://ana:s3cret@localhost/shop"}, "must be postgresql://"),
        ({"server": "redis://127.0.0.1:1/x"}, "the number of a database"),
    ],
)
def test_a_mistake_is_named_before_anything_runs(options, cause):
    done = drill(status=2, **options)
    assert cause in done.stderr and done.stderr.count("\n") == 1 and "s3cret" not in done.stderr
    assert done.stdout == ""
