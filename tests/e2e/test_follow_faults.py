"""`leasehold follow` through crashes, gaps, lagging replicas and invisible commits."""

import threading

import pytest
from following import CHANGE, USERS, counted, probe_all, require_embargo
from harness import eventually, fetch
from traffic import ROWS, Traffic


def test_the_first_start_and_a_new_rule_are_gaps_but_a_restart_is_not(scene):
    keys = "user:1 user:2 name:1 other:1"
    scene.stock(keys)
    scene.follow().stop()
    assert scene.absent(keys) == "user:1 user:2"

    scene.stock(keys)
    scene.database.sql(CHANGE)
    scene.follow().stop()
    assert scene.absent(keys) == "user:1"

    scene.stock(keys)
    scene.follow("users=user:{id}", "users=name:{id}")
    eventually(lambda: scene.absent(keys) == "name:1")


def test_nothing_is_acknowledged_while_the_cache_is_away(scene):
    follower = scene.follow()
    scene.cache.kill()
    scene.database.sql(CHANGE)
    committed = scene.database.value("select pg_current_wal_lsn()")
    eventually(lambda: counted(follower, "cache_failures_total") > 1)
    eventually(lambda: counted(follower, "lag_seconds") > 0.3)
    assert fetch(follower.port, "/healthz")[0] == 503
    behind = "select confirmed_flush_lsn < %s from pg_replication_slots"
    assert scene.database.value(behind, committed)

    follower.kill()
    scene.cache.start()
    scene.stock("user:1 user:2")
    follower.start()
    scene.catch_up()
    assert scene.absent("user:1 user:2") == "user:1"


def test_a_lost_slot_is_a_gap(scene):
    database = scene.database
    scene.follow().stop()
    scene.stock("user:2")
    database.configure("max_slot_wal_keep_size", "1MB")

    def lost():
        database.sql("create table filler as select generate_series(1, 20000); drop table filler")
        database.sql("checkpoint")
        return database.value("select wal_status from pg_replication_slots") == "lost"

    eventually(lost)
    scene.follower.start()
    eventually(lambda: scene.absent("user:2"))
    assert "the slot has lost WAL" in scene.follower.log()
    assert scene.invalidated_by(CHANGE, "user:1") == "user:1"


def test_another_cluster_at_the_same_address_is_a_gap(scene):
    scene.follow()
    scene.stock("user:2")
    scene.database.replace_cluster()
    scene.database.sql(USERS)
    eventually(lambda: scene.absent("user:2"))


def test_a_new_timeline_is_a_gap(scene):
    scene.follow()
    scene.stock("user:2")
    scene.database.restart_on_a_new_timeline()
    eventually(lambda: scene.absent("user:2"))


def test_it_waits_until_a_commit_is_visible_and_keeps_its_stream_alive(scene):
    database = scene.database
    database.configure("wal_sender_timeout", "2s")
    follower = scene.follow()
    scene.stock("user:1")
    writer = threading.Thread(target=database.sql, args=[CHANGE])
    with database.synchronous_standby_absent():
        writer.start()
        eventually(lambda: counted(follower, "invisible_commits") == 1)
        # A later commit that is visible proves nothing about the earlier one.
        scene.stock("user:2")
        database.sql("set synchronous_commit = local; update users set name = 'v2' where id = 2")
        eventually(lambda: scene.absent("user:2"))
        eventually(lambda: counted(follower, "lag_seconds") > 2.5)
        assert database.value("select name from users where id = 1") == "v1"
        assert not scene.absent("user:1")
    writer.join()
    eventually(lambda: scene.absent("user:1"))
    assert counted(follower, "source_failures_total") == 0


@pytest.mark.parametrize("options, reply", [([], "HD"), (["--versions"], "EX")])
def test_a_fill_from_a_paused_replica(scene, client, options, reply):
    def fill_from(replica):
        token = eventually(lambda: client.lease("user:1"))
        position = replica.value("select pg_last_wal_replay_lsn() - '0/0'")
        name = replica.value("select name from users where id = 1")
        return name, client.ask(f"ms user:1 2 C{token} V{position}", name).replace("NF", "EX")

    scene.follow(options=options)
    with scene.database.replica() as replica:
        replica.catch_up_with(scene.database)
        replica.pause_replay()
        scene.database.sql(CHANGE)
        scene.catch_up()
        assert fill_from(replica) == ("v1", reply)

        replica.resume_replay()
        replica.catch_up_with(scene.database)
        client.ask("delete user:1")
        assert fill_from(replica) == ("v2", "HD")


def test_an_embargo_refuses_fills_for_its_time(scene, client):
    scene.follow(options=["--embargo", "1s"])
    require_embargo(scene, client)


@pytest.fixture
def shop(scene):
    scene.database.sql(f"insert into users select generate_series(4, {ROWS}), 'v1'")
    return scene


def test_no_key_stays_stale_through_the_death_of_each_party(shop):
    follower = shop.follow()
    with Traffic(shop) as traffic:
        traffic.go_on()
        shop.cache.kill()
        shop.cache.start()
        traffic.go_on()
        shop.database.restart(crash=True)
        traffic.go_on()
        follower.kill()
        traffic.go_on()
    assert probe_all(shop.database, shop.cache)[0] == 1, "without the follower"

    def checks_enough_keys():  # A follower that catches up after the traffic may leave few or none.
        with Traffic(shop) as traffic:
            traffic.go_on()
        shop.catch_up()
        status, report = probe_all(shop.database, shop.cache)
        assert (status, report["stale_keys"]) == (0, [])
        return report["checked"] > 10

    follower.start()
    eventually(checks_enough_keys, "the probe to find keys to check")
