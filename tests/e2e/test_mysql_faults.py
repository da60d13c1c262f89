"""`leasehold follow` on MySQL and MariaDB through crashes, gaps and invisible commits."""

import contextlib
import threading
import time

import pytest
from following import CHANGE, counted, probe_all, trouble
from harness import eventually, frozen
from mysql_following import EVERY_USER, KEYS
from mysqld import IS_MARIADB, Mysqld, run
from relay import Relay
from traffic import ROWS, Traffic


@pytest.fixture
def scene(mysql_scene):
    return mysql_scene


@contextlib.contextmanager
def invisibly(database, commit):
    """`commit` is logged during the block, and becomes visible at its end."""
    writer = threading.Thread(target=commit)
    with database.semi_synchronous_replica_absent():
        end = database.log_end()
        writer.start()
        eventually(lambda: database.log_end() != end, "the commit to be logged")
        yield
    writer.join()


def name_of_user_1(database):
    return database.value("select name from users where id = 1")


def test_it_waits_for_a_commit_that_awaits_a_semi_synchronous_replica(scene):
    database = scene.database
    follower = scene.follow()
    scene.stock(KEYS)
    with invisibly(database, lambda: database.sql(CHANGE)):
        eventually(lambda: counted(follower, "invisible_commits") == 1)
        scene.kill_stream()
        eventually(lambda: counted(follower, "source_failures_total") == 1)
        eventually(lambda: counted(follower, "lag_seconds") > 1 and counted(follower, "lag_bytes"))
        assert database.value("show status like 'rpl_semi_sync_%_clients'") == "0"
        assert (name_of_user_1(database), scene.absent(KEYS)) == ("v1", "")
    scene.catch_up()
    assert scene.absent(KEYS) == "user:1"
    eventually(lambda: counted(follower, "lag_seconds") == counted(follower, "lag_bytes") == 0)


def test_a_start_does_not_pass_over_an_invisible_commit(scene):
    with invisibly(scene.database, lambda: scene.database.sql(CHANGE)):
        follower = scene.start()
        eventually(lambda: counted(follower, "healthy") and counted(follower, "invisible_commits"))
        scene.stock(KEYS)
        assert name_of_user_1(scene.database) == "v1"
    eventually(lambda: "user:1" in scene.absent(KEYS))


def visible_position(database):
    file, offset = database.sql("show status like 'binlog_snapshot%'")
    return file[1].decode(), int(offset[1])


def require_invalidation_once_visible(scene, commit, is_misleading):
    """Nothing else commits, and the follower gets every chance to act too soon."""
    with invisibly(scene.database, commit):
        eventually(lambda: is_misleading(visible_position(scene.database)))
        if not hasattr(scene, "follower"):
            scene.start()
        eventually(lambda: counted(scene.follower, "healthy"))
        began = time.monotonic()
        eventually(
            lambda: time.monotonic() > began + 0.3
            and not counted(scene.follower, "invisible_commits")
        )
        scene.stock(KEYS)
        assert name_of_user_1(scene.database) == "v1"
    eventually(lambda: "user:1" in scene.absent(KEYS))


@pytest.mark.mariadb
@pytest.mark.parametrize("is_running", [True, False])
def test_a_new_file_moves_the_visible_position_past_an_invisible_commit(
    own_mysql_scene, is_running
):
    scene = own_mysql_scene()
    database = scene.database
    if is_running:
        scene.follow()
    file, _ = database.log_end()
    database.sql("set global max_binlog_size = 4096")
    change = "update users set name = repeat('x', 5000) where id = 1"
    require_invalidation_once_visible(scene, lambda: database.sql(change), lambda at: at[0] != file)


@pytest.mark.mariadb
def test_so_does_a_checkpoint(own_mysql_scene):
    scene = own_mysql_scene(innodb_flush_log_at_timeout=3)
    database = scene.database
    scene.follow()

    def checkpoints():
        events = database.sql("show binlog events in %s", database.log_end()[0])
        return [int(event[4]) for event in events if event[2] == b"Binlog_checkpoint"]

    def has_a_checkpoint_to_come():
        database.sql("update users set email = uuid() where id = 3; flush binary logs")
        return len(checkpoints()) == 1

    def is_at_a_checkpoint(position):
        return position[1] in checkpoints()[1:]

    eventually(has_a_checkpoint_to_come)
    require_invalidation_once_visible(scene, lambda: database.sql(CHANGE), is_at_a_checkpoint)


@pytest.mark.mariadb
def test_an_xa_commit_waits_until_xa_recover_omits_it(scene):
    """The real window is microseconds. An unlogged namesake holds it open."""
    follower = scene.follow()
    scene.stock(KEYS)
    prepare = (
        "xa start 'x'; update users set name = uuid() where id = 1; xa end 'x'; xa prepare 'x'"
    )
    with scene.database.connect() as session:
        with frozen(follower.process.pid):
            run(session, f"{prepare}; xa commit 'x'; set sql_log_bin = 0; {prepare}")
        try:
            eventually(lambda: counted(follower, "invisible_commits") == 1)
            scene.catch_up()
            assert scene.absent(KEYS) == ""
        finally:
            run(session, "xa rollback 'x'")
    eventually(lambda: scene.absent(KEYS) == "user:1")


def test_it_resumes_from_memory_but_a_restart_is_a_gap(scene):
    follower = scene.follow()
    scene.stock(KEYS)
    with frozen(follower.process.pid):
        for session, _ in scene.database.sessions_of("follower"):
            scene.database.sql(f"kill {session}")
        scene.database.sql(f"flush logs; {CHANGE}; flush logs")
    scene.catch_up()
    assert scene.absent(KEYS) == "user:1"

    follower.stop()
    scene.follow()
    assert scene.absent(KEYS) == EVERY_USER


def test_two_followers_do_not_evict_each_other(scene):
    followers = [scene.follow(), scene.follow()]
    seen = [counted(follower, "rows_total") for follower in followers]
    scene.database.sql("insert into users (id) values (4), (5), (6), (7), (8), (9), (10), (11)")
    for follower, before in zip(followers, seen):
        eventually(lambda: counted(follower, "rows_total") >= before + 8)
        assert counted(follower, "source_failures_total") == 0


def test_a_purged_or_reset_log_is_a_gap(own_mysql_scene):
    scene = own_mysql_scene()
    database = scene.database

    def purge():
        database.sql("flush logs")
        database.sql("purge binary logs to %s", database.log_end()[0])
        return len(database.sql("show binary logs")) == 1

    def reset():
        database.sql("reset master" if IS_MARIADB else "reset binary logs and gtids")
        return True

    follower = scene.follow()
    for gaps, lose_log in enumerate([purge, reset], 2):
        scene.stock(KEYS)
        with frozen(follower.process.pid):
            scene.kill_stream()
            eventually(lambda: len(database.sessions_of("follower")) == 1)
            eventually(lose_log)
        eventually(lambda: counted(follower, "gaps_total") == gaps)
        scene.catch_up()
        assert scene.absent(KEYS) == EVERY_USER
    assert scene.invalidated_by(CHANGE, KEYS) == "user:1"


@pytest.mark.newest
def test_a_log_that_is_reset_under_the_stream_is_a_gap(own_mysql_scene):
    scene = own_mysql_scene()
    scene.follow()
    scene.stock(KEYS)
    scene.database.sql(f"reset binary logs and gtids; {CHANGE}")
    eventually(lambda: scene.absent(KEYS) == EVERY_USER)


@pytest.mark.release_only
def test_after_a_switchover_it_finds_the_new_primary_at_the_old_name(scene):
    with Relay(scene.database.port) as name, Mysqld(server_id=2) as successor:
        successor.sql("create table users (id int primary key); create table marks (id int)")
        scene.source = scene.source.replace(str(scene.database.port), str(name.port))
        follower = scene.follow()
        scene.stock(KEYS)
        with scene.database.setting("read_only", "ON"):
            eventually(lambda: "read_only is ON" in trouble(follower))
            name.target = successor.port
            eventually(lambda: not trouble(follower))
        assert scene.absent(KEYS) == EVERY_USER
        scene.database = successor
        assert scene.invalidated_by("insert into users values (2)", KEYS) == "user:2"


@pytest.mark.release_only
def test_a_frozen_server_is_not_healthy(scene):
    follower = scene.follow()
    with frozen(scene.database.process.pid):
        eventually(lambda: trouble(follower))
    eventually(lambda: not trouble(follower))
    assert scene.invalidated_by(CHANGE, KEYS) == "user:1"


def test_no_key_stays_stale_through_the_death_of_each_party(own_mysql_scene):
    scene = own_mysql_scene()
    rows = ", ".join(f"({row}, 'v1')" for row in range(4, ROWS + 1))
    scene.database.sql(f"insert into users (id, name) values {rows}")
    follower = scene.follow()

    def stale_keys():
        scene.catch_up()
        with Traffic(scene) as traffic:
            traffic.go_on()
        scene.catch_up()
        status, report = probe_all(scene.database, scene.cache)
        assert report["checked"] > 10 and status == bool(report["stale_keys"])
        return report["stale_keys"]

    with Traffic(scene) as traffic:
        traffic.go_on()
        follower.kill()
        traffic.go_on()
        follower.start()
        eventually(lambda: counted(follower, "healthy"))
        traffic.go_on()
        scene.cache.kill()
        scene.cache.start()
        traffic.go_on()
        scene.database.restart(crash=True)
        traffic.go_on()
    assert stale_keys() == []
    eventually(lambda: counted(follower, "gaps_total") == 3)

    follower.kill()
    with Traffic(scene) as traffic:
        traffic.go_on()
    assert probe_all(scene.database, scene.cache)[0] == 1, "without the follower"
    follower.start()
    assert stale_keys() == []
