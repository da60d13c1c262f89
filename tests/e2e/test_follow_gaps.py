"""What `leasehold follow` cannot decode or account for is a gap, never a loop or a silence."""

import contextlib
import os
import signal
import subprocess

import pytest
from following import CHANGE, USERS, Scene, counted, direct_only, trouble
from harness import eventually, frozen
from postgres import program

SENDER = "select active_pid from pg_replication_slots"
RECREATE = """select pg_drop_replication_slot('leasehold');
    select pg_create_logical_replication_slot('leasehold', 'pgoutput')"""
ADVANCE = "select pg_replication_slot_advance('leasehold', pg_current_wal_lsn())"


def stop(scene, how=signal.SIGTERM):
    scene.follower.stop(how)
    eventually(lambda: scene.database.value(SENDER) is None)


@pytest.fixture
def scene_in(postgres, cache, start_tool):
    def make(encoding):
        postgres.use_new_database(encoding)
        postgres.sql(f"{USERS}; insert into users values (1), (2)")
        return Scene(postgres, cache, start_tool)

    return make


def test_a_restore_while_stopped(scene, tmp_path):
    database = scene.database
    scene.follow()
    dump = tmp_path / "dump"
    subprocess.run([program("pg_dump"), "-Fc", "-f", dump, database.direct_url], check=True)
    stop(scene)
    scene.stock("user:2")
    subprocess.run([program("pg_restore"), "--clean", "-d", database.direct_url, dump], check=True)
    scene.follower.start()
    scene.catch_up()
    assert scene.absent("user:2")
    if database.value("select current_setting('server_version_num')::int < 180000"):
        assert 'publication "leasehold" does not exist' in scene.follower.log()
    assert scene.invalidated_by(CHANGE, "user:1 user:2") == "user:1"


def test_a_stray_byte_in_sql_ascii_is_followed_like_any_other(scene_in):
    scene = scene_in("SQL_ASCII")
    follower = scene.follow()
    change = r"update users set name = E'caf\xe9' where id = 1"
    assert scene.invalidated_by(change, "user:1 user:2") == "user:1"
    assert counted(follower, "source_failures_total") == 0


def test_a_change_that_cannot_be_decoded_is_named_and_then_a_gap(scene_in):
    scene = scene_in("WIN1252")
    follower = scene.follow()
    change = r"update users set name = E'\x81' where id = 1"
    assert scene.invalidated_by(change, "user:1 user:2 other:1") == "user:1 user:2"
    assert "has no equivalent in encoding" in follower.log()
    assert scene.invalidated_by("insert into users values (3)", "user:2 user:3") == "user:3"


@pytest.mark.parametrize("meddling", [ADVANCE, RECREATE], ids=["advanced", "recreated"])
@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGKILL], ids=["stopped", "killed"])
def test_a_slot_moved_by_others(scene, meddling, how):
    scene.follow()
    stop(scene, how)
    scene.stock("user:1")
    scene.database.sql(CHANGE)
    if how == signal.SIGKILL:
        scene.database.sql("create table filler as select generate_series(1, 5000)")
    scene.database.sql(meddling)
    scene.follower.start()
    scene.catch_up()
    assert scene.absent("user:1")
    assert "advanced or recreated" in scene.follower.log()


def test_a_killed_follower_resumes_without_a_gap(scene):
    scene.follow()
    for _ in range(3):
        scene.database.sql("create table filler as select generate_series(1, 9000)")
        scene.database.sql("drop table filler")
        scene.catch_up()
    stop(scene, signal.SIGKILL)
    scene.stock("user:1 user:2")
    scene.database.sql(CHANGE)
    scene.follower.start()
    scene.catch_up()
    assert scene.absent("user:1 user:2") == "user:1"


def test_a_silent_stream_is_unhealthy(scene):
    follower = scene.follow()
    with frozen(scene.database.value(SENDER)):
        eventually(lambda: "fallen silent" in trouble(follower))
    assert scene.invalidated_by(CHANGE, "user:1 user:2") == "user:1"


def test_a_restart_of_the_database_is_no_gap(scene):
    scene.follow()
    scene.stock("user:2")
    scene.database.restart()
    assert scene.invalidated_by(CHANGE, "user:1") == "user:1"
    assert not scene.absent("user:2")


@pytest.mark.parametrize("victim", ["everything", "one process"])
def test_a_crash_may_lose_an_asynchronous_commit_that_was_cached(scene, victim):
    database = scene.database
    scene.follow()
    scene.stock("user:1")
    if victim == "everything":
        database.restart(crash=True)
    else:
        with contextlib.closing(database.connect()) as session:
            os.kill(session.get_backend_pid(), signal.SIGKILL)
    eventually(lambda: scene.absent("user:1"))


def test_an_enum_value_renamed_is_a_gap_and_one_added_is_not(scene):
    database = scene.database
    database.sql(
        """create type mood as enum ('calm'); create domain moods as mood[];
        alter table users add moods moods; create table orders (id int primary key)"""
    )
    follower = scene.follow("users=user:{id}", "orders=order:{id}")
    keys = "user:1 order:1"
    scene.stock(keys)
    comment = "select obj_description(oid, 'pg_publication') from pg_publication"
    before = database.value(comment)
    database.sql("alter type mood add value 'glad'")
    eventually(lambda: database.value(comment) != before)
    assert counted(follower, "gaps_total") == 1

    database.sql("alter type mood rename value 'calm' to 'quiet'")
    eventually(lambda: scene.absent(keys) == "user:1")
    scene.catch_up()
    stop(scene)
    scene.stock(keys)
    database.sql("alter type mood rename value 'quiet' to 'still'")
    follower.start()
    eventually(lambda: scene.absent(keys) == "user:1")


@pytest.mark.parametrize("style", ["SQL, MDY", "SQL, DMY", "German, DMY", "Postgres, DMY"])
def test_dates_are_invalidated_in_iso_form_and_in_the_servers_own(scene, style):
    database = scene.database
    database.restart(DateStyle=style)
    database.sql("create table days (day date primary key); create table hours (at timestamp)")
    database.sql("alter table hours replica identity full")
    scene.follow("days=day:{day}", "hours=at:{at}", "users=user:{id}")

    def own(literal):
        with contextlib.closing(database.connect()) as connection:
            cursor = connection.cursor()
            cursor.execute(f"set datestyle = '{style}'; select ({literal})::text")
            return cursor.fetchone()[0]

    both = f"day:2026-12-29 day:{own('date $$2026-12-29$$')}"
    change = "insert into days values ('2026-12-29')"
    assert scene.invalidated_by(change, f"{both} day:2026-12-30 user:1") == both

    moment = "2026-12-29 10:30:00.5"
    keys = [f"at:{moment}", f"at:{own(f'timestamp $${moment}$$')}"]
    for key in keys:
        assert scene.tool("set", key, "old").returncode == 0
    database.sql("insert into hours values (%s)", moment)
    scene.catch_up()
    assert [scene.tool("get", key).returncode for key in keys] == [1, 1]


@direct_only
def test_a_change_of_date_style_is_a_gap_for_keys_with_dates(scene):
    scene.database.sql("create table days (day date primary key)")
    scene.follow("days=day:{day}", "users=user:{id}")
    scene.stock("day:1 user:1")
    scene.database.sql("alter system set DateStyle = 'German'")
    scene.database.sql("select pg_reload_conf()")
    eventually(lambda: scene.absent("day:1 user:1") == "day:1")
    both = "day:2026-12-29 day:29.12.2026"
    assert scene.invalidated_by("insert into days values ('2026-12-29')", both) == both


def test_a_partition_that_came_and_went_concerns_only_its_table(scene):
    scene.database.sql("create table orders (id int primary key) partition by list (id)")
    follower = scene.follow("users=user:{id}", "orders=order:{id}")
    stop(scene)
    scene.database.sql("create table one partition of orders default; insert into one values (1)")
    scene.stock("order:1 user:1")
    scene.database.sql("drop table one")
    follower.start()
    scene.catch_up()
    assert scene.absent("order:1 user:1") == "order:1"
