"""`leasehold follow` never makes the application's writes fail or wait."""

import contextlib
import threading

import psycopg2
import pytest
from following import CHANGE, CREATED, counted, direct_only, trouble
from harness import eventually, frozen, run_tool
from pooler import Pooler
from relay import Relay

EVENTS = """
    create table events (id int, day int) partition by list (day);
    create table monday partition of events for values in (1);
    alter table monday replica identity full"""
SLOTS = "select count(*) from pg_replication_slots"


def check(scene, *rules, options=()):
    before = scene.database.sql(CREATED), scene.database.value("select pg_current_xact_id()::text")
    done = run_tool(*scene.arguments(*rules, options=[*options, "--check"]))
    after = scene.database.sql(CREATED), scene.database.value("select pg_current_xact_id()::text")
    assert (after[0], int(after[1])) == (before[0], int(before[1]) + 1), "something was written"
    return done.returncode, done.stdout + done.stderr


def test_check_prints_what_it_would_create_and_each_risk(scene):
    scene.database.sql(EVENTS)
    status, text = check(scene, "users=user:{id}", "events=event:{id}")
    assert status == 0, text
    for words in (
        "create the publication leasehold",
        "publish the table users",
        "publish the table monday",
        "create the replication slot leasehold",
        "invalidate every key under event:",
        "set max_slot_wal_keep_size",
        "dropping the primary key or identity index of users",
        "a new partition of events does not inherit its replica identity",
    ):
        assert words in text

    scene.follow().stop()
    assert "would create nothing" in check(scene)[1]
    text = check(scene, "users=user:{id}", "users=name:{id}")[1]
    assert "every key under name:" in text and "every key under user:" not in text
    assert "unpublish the table users" in check(scene, "events=event:{id}")[1]


def test_check_lists_every_fault_at_once(scene, memcached):
    scene.database.sql("create table bare (id int); create role follower login replication")
    scene.database.sql("alter table bare owner to follower")
    scene.source = scene.database.url_of("follower")
    arguments = scene.arguments("bare=b:{id}", "users=user:{id}", options=["--check"])
    done = run_tool(*arguments, "--server", memcached.address, "--server", "127.0.0.1:1")
    assert done.returncode == 1, done.stderr
    for words in (
        "needs CREATE on the database",
        "bare has no replica identity",
        "the role must own users",
        f"{memcached.address}: only leasehold-server",
        "127.0.0.1:1: cannot connect",
    ):
        assert words in done.stdout


def test_a_role_with_just_the_documented_rights_can_follow(scene):
    scene.database.sql(
        """create role follower login replication; alter table users owner to follower;
        grant create on database postgres to follower"""
    )
    scene.source = scene.database.url_of("follower")
    scene.follow()
    assert scene.invalidated_by(CHANGE, "user:1 user:2") == "user:1"


def test_a_new_partition_takes_writes_and_stops_no_other_table(scene):
    database, rules = scene.database, ["users=user:{id}", "events=event:{id}"]
    database.sql(EVENTS)
    follower = scene.follow(*rules)
    assert "a new partition of events" in follower.log()
    follower.stop()
    database.sql("create table tuesday partition of events for values in (2)")
    database.sql("insert into events values (1, 1), (2, 2); update events set id = id")

    scene.stock("user:1 user:2 event:9")
    database.sql(CHANGE)
    follower.start()
    eventually(lambda: scene.absent("user:1 user:2 event:9") == "user:1 event:9")
    eventually(lambda: "ALTER TABLE tuesday REPLICA IDENTITY FULL" in trouble(follower))

    # Its writes are not streamed, but they are counted.
    scene.stock("event:2")
    database.sql("update tuesday set id = id")
    eventually(lambda: scene.absent("event:2"))

    database.sql("alter table tuesday replica identity full")
    scene.catch_up()
    assert scene.published() == "monday tuesday users"
    assert scene.invalidated_by("update tuesday set id = id", "event:1 event:2") == "event:2"
    assert scene.absent("user:2") == ""


def test_a_table_that_loses_its_identity_is_unpublished_until_it_has_one(scene):
    follower = scene.follow()
    scene.database.sql("alter table users drop constraint users_pkey")
    eventually(lambda: "users has no replica identity" in trouble(follower))
    assert scene.published() == ""
    scene.stock("user:1")
    scene.database.sql(CHANGE)
    scene.database.sql("alter table users add primary key (id)")
    eventually(lambda: scene.published() == "users")
    eventually(lambda: scene.absent("user:1"))


def test_writes_do_not_fail_for_as_long_as_a_new_key_is_being_built(scene):
    database = scene.database
    database.sql("create table orders (id int primary key)")
    follower = scene.follow("users=user:{id}", "orders=order:{id}")
    with contextlib.closing(database.connect(autocommit=False)) as builder:
        with frozen(follower.process.pid):
            database.sql("alter table users drop constraint users_pkey")
            builder.cursor().execute("lock users in share update exclusive mode")
        eventually(lambda: scene.published() == "orders")
        database.sql(CHANGE)
        scene.stock("order:1")
        database.sql("insert into orders values (1)")
        eventually(lambda: scene.absent("order:1"))
    database.sql("alter table users add primary key (id)")
    eventually(lambda: scene.published() == "orders users")
    scene.catch_up()
    assert scene.invalidated_by(CHANGE, "user:1 user:2") == "user:1"


def test_a_database_that_refuses_its_comment_retains_no_wal(scene):
    database = scene.database
    follower = scene.follow()
    database.sql(
        """create function refuse() returns event_trigger language plpgsql
            as $$ begin raise 'no comments'; end $$;
        create event trigger refuse on ddl_command_start when tag in ('COMMENT')
            execute function refuse()"""
    )
    change = f"create table filler as select generate_series(1, 9000); {CHANGE}"
    assert scene.invalidated_by(change, "user:1 user:2") == "user:1"
    assert "no comments" in follower.log() and counted(follower, "source_failures_total") == 0
    follower.stop()
    follower.start()
    scene.catch_up()
    assert scene.absent("user:2")


def test_it_leaves_the_publication_to_a_restore_under_way(scene):
    follower = scene.follow()
    with contextlib.closing(scene.database.connect()) as restore:
        cursor = restore.cursor()
        cursor.execute("set application_name = pg_restore; drop publication leasehold")
        eventually(lambda: "waiting for pg_restore" in trouble(follower))
        cursor.execute("create publication leasehold")
        eventually(lambda: "once pg_restore has ended" in trouble(follower))
        cursor.execute("alter publication leasehold add table users")
    scene.catch_up()
    assert scene.invalidated_by(CHANGE, "user:1 user:2") == "user:1"


def test_a_forbidden_schema_stops_no_other_table(scene):
    scene.database.sql(
        """create role follower login replication; grant create on database postgres to follower;
        create schema "Shop"; create table "Shop".orders (id int primary key);
        grant usage on schema "Shop" to follower;
        alter table users owner to follower; alter table "Shop".orders owner to follower"""
    )
    scene.source = scene.database.url_of("follower")
    follower = scene.follow("users=user:{id}", '"Shop".orders=order:{id}')
    scene.database.sql('revoke usage on schema "Shop" from follower')
    eventually(lambda: "may not use its schema" in trouble(follower))
    scene.stock("user:1")
    scene.database.sql(CHANGE)
    eventually(lambda: scene.absent("user:1"))
    assert counted(follower, "source_failures_total") == 0


@direct_only
def test_a_spare_follower_outlasts_a_restart_and_takes_over(scene):
    first, spare = scene.follow(), scene.start()
    eventually(lambda: "another follower" in trouble(spare))
    scene.database.stop()
    eventually(lambda: "another follower" not in trouble(spare))
    first.stop()
    scene.database.start()
    assert scene.invalidated_by(CHANGE, "user:1") == "user:1"


def test_changed_rules_wait_for_no_lock_and_the_stream_goes_on(scene):
    database = scene.database
    database.sql("create table orders (id int primary key); create table carts (like orders)")
    database.sql("alter table carts add primary key (id)")
    scene.follow("users=user:{id}", "carts=cart:{id}").stop()
    scene.stock("user:1 user:2 cart:1")
    database.sql("insert into carts values (1)")

    # Each index waits for this transaction, and meanwhile holds the lock that publishing needs.
    with contextlib.closing(database.connect(autocommit=False)) as blocker:
        blocker.cursor().execute("lock users, orders, carts in row exclusive mode")
        builds = [
            threading.Thread(target=database.sql, args=[f"create index concurrently on {t} (id)"])
            for t in ("users", "orders", "carts")
        ]
        for build in builds:
            build.start()
        eventually(
            lambda: database.value("select count(*) from pg_stat_progress_create_index") == 3
        )

        follower = scene.start("users=user:{id}", "orders=order:{id}")
        eventually(lambda: "will be published once" in follower.log())
        database.sql(CHANGE)
        eventually(lambda: scene.absent("user:1"))
        eventually(lambda: "once another session's lock" in trouble(follower))
    for build in builds:
        build.join()
    scene.catch_up()
    assert scene.published() == "orders users"
    assert scene.absent("user:2 cart:1") == ""
    assert counted(follower, "source_failures_total") == 0


@direct_only
def test_a_pooler_that_cannot_pass_replication_is_named(scene):
    with Pooler(scene.database, bypass=False) as pooler:
        status, text = check(scene)
    refused = not pooler.passes_replication
    assert (status, "use PgBouncer 1.23 or later" in text) == (refused, refused)


@direct_only
def test_a_first_start_that_is_stopped_leaves_nothing(scene):
    database = scene.database
    with contextlib.closing(database.connect(autocommit=False)) as writer:
        writer.cursor().execute(CHANGE)
        follower = scene.start()
        eventually(lambda: "waits for open transactions" in follower.log())
        assert follower.stop() == 0
    assert database.sql(CREATED) == [(0, 0)]


def test_a_few_commits_cost_no_write_of_its_own(scene):
    follower = scene.follow()
    first = int(scene.database.value("select pg_current_xact_id()::text"))
    for _ in range(5):
        scene.database.sql(CHANGE)
        scene.catch_up()
    assert int(scene.database.value("select pg_current_xact_id()::text")) == first + 5 + 1
    assert counted(follower, "gaps_total") == 1


@direct_only
def test_after_a_switchover_the_old_slot_is_named_and_can_be_dropped_there(scene):
    old = scene.database
    with Relay(old.port) as address:
        old.tool_port = address.port
        follower = scene.follow()
        old.tool_port = old.port
        scene.stock("user:2")
        with old.replica() as new:
            old.stop()
            new.promote()
            address.target = new.port
            eventually(lambda: scene.absent("user:2"))
            assert "the primary has changed" in follower.log() and "--drop" in follower.log()
            follower.stop()

    old.start()
    old.restart_as_a_replica()
    refused = run_tool(*scene.arguments())
    assert refused.returncode == 2 and "on this replica retains all WAL" in refused.stderr
    dropped = run_tool("follow", "--source", old.url, "--drop")
    assert dropped.returncode == 0 and "the publication is its primary's" in dropped.stderr
    assert old.sql(CREATED) == [(0, 1)]


def test_it_removes_its_slot_from_a_primary_that_has_become_a_replica(scene):
    follower = scene.follow()
    scene.database.restart_as_a_replica()
    eventually(lambda: scene.database.value(SLOTS) == 0)
    eventually(lambda: "the source is a replica" in trouble(follower))


@pytest.mark.newest
@direct_only
def test_the_slot_is_copied_to_a_standby_and_a_copy_left_behind_is_named(scene):
    scene.follow()
    scene.database.sql("select pg_create_physical_replication_slot('standby')")
    with scene.database.replica() as standby:
        standby.restart(
            primary_conninfo=scene.database.url,
            primary_slot_name="standby",
            hot_standby_feedback="on",
        )

        def is_copied():
            scene.database.sql("select pg_log_standby_snapshot()")
            with contextlib.suppress(psycopg2.Error):  # Until the standby has caught up.
                standby.sql("select pg_sync_replication_slots()")
            return standby.value("select synced and not temporary from pg_replication_slots")

        eventually(is_copied)
        done = run_tool("follow", "--source", standby.url, "--drop")
        assert done.returncode == 2 and "turn on sync_replication_slots" in done.stderr


@pytest.mark.newest
def test_a_stored_generated_column_is_published(scene):
    scene.database.sql(
        """alter table users replica identity full,
        add twice int generated always as (id * 2) stored"""
    )
    scene.follow("users=user:{id}", "users=twice:{twice}")
    keys = "user:1 user:2 twice:2 twice:4 twice:18"
    change = "update users set id = 9 where id = 1"
    assert scene.invalidated_by(change, keys) == "user:1 twice:2 twice:18"


@pytest.mark.newest
def test_a_virtual_generated_column_is_refused_or_unpublished(scene):
    add = "alter table users add twice int generated always as (id * 2) virtual"
    scene.database.sql(f"alter table users replica identity full; {add}")
    refused = run_tool(*scene.arguments())
    assert refused.returncode == 2 and "virtual generated column 'twice'" in refused.stderr
    assert scene.database.sql(CREATED) == [(0, 0)]

    scene.database.sql("alter table users drop twice")
    assert "adding a virtual generated column to users" in check(scene)[1]
    follower = scene.follow()
    scene.database.sql(add)
    eventually(lambda: "virtual generated column" in trouble(follower))
    scene.database.sql(CHANGE)
