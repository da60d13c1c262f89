"""A follower resumes from the slot, publication and comment of format 1 (commit 61d2a8b)."""

import pytest
import xxhash
from following import CHANGE, addresses

PARTED = """
    create table orders (id int primary key) partition by range (id);
    create table low partition of orders for values from (0) to (10)"""
RULES = {"users": "user:{id}", "orders": "order:{id}"}
KEYS = "user:1 user:2 order:1 order:2"

# What format 1 digests for a table and its partitions.
SHAPE = """
    with recursive member(id, link) as (
        select %s::regclass::oid, '' union
        select inhrelid, pg_inherits.xmin::text from member join pg_inherits on inhparent = id)
    select string_agg(concat_ws(' ', c.oid, relfilenode, link, listed.oid, publication.xmin, (
        select string_agg(concat_ws(':', attnum, attname, atttypid, atttypmod), ',' order by attnum)
        from pg_attribute where attrelid = c.oid and attnum > 0 and not attisdropped
    )) || ';', '' order by c.oid)
    from member join pg_class c on c.oid = id cross join pg_publication publication
    left join pg_publication_rel listed on prrelid = c.oid"""


def format_1_comment(database, servers):
    system = database.value("select system_identifier from pg_control_system()")
    surroundings = " ".join([f"{system}/1", *sorted(server.address for server in servers)])
    receipts = (
        str(xxhash.xxh3_64_intdigest(f"{surroundings}\n{key}\n{database.value(SHAPE, table)}"))
        for table, key in RULES.items()
    )
    return " ".join(["Kept by leasehold follow. In step:", *sorted(receipts)])


def leave_format_1(database, servers):
    database.sql(
        """create publication leasehold for table only orders, only users with
        (publish = 'insert, update, delete, truncate', publish_via_partition_root = false)"""
    )
    database.sql("select pg_create_logical_replication_slot('leasehold', 'pgoutput')")
    database.sql("comment on publication leasehold is %s", format_1_comment(database, servers))


@pytest.mark.parametrize(
    "others, options, gone",
    [
        (0, [], "user:1 order:1"),
        (2, ["--placement", "ketama"], "user:1 order:1"),
        (2, [], KEYS),  # It sent each key to one server, so the others may hold old values.
    ],
)
def test_it_resumes(scene, start_server, others, options, gone):
    servers = [scene.cache, *(start_server("-t", 1) for _ in range(others))]
    scene.database.sql(PARTED)
    leave_format_1(scene.database, servers)
    for key in KEYS.split():
        assert scene.tool("set", key, "old", *addresses(*servers[1:])).returncode == 0
    scene.database.sql(f"{CHANGE}; insert into orders values (1)")

    def absent():
        places = addresses(*servers[1:])
        return " ".join(key for key in KEYS.split() if scene.tool("get", key, *places).returncode)

    rules = [f"{table}={key}" for table, key in RULES.items()]
    for _ in range(2):
        follower = scene.follow(*rules, options=[*addresses(*servers[1:]), *options])
        assert absent() == gone and "creating the replication slot" not in follower.log()
        follower.stop()


@pytest.mark.newest
def test_it_mends_a_publication_that_made_writes_fail(scene):
    database = scene.database
    database.sql(PARTED)
    database.sql(
        "alter table users replica identity full, add n int generated always as (id) stored"
    )
    leave_format_1(database, [scene.cache])
    with pytest.raises(Exception, match="cannot update table"):
        database.sql(CHANGE)
    scene.follow(*(f"{table}={key}" for table, key in RULES.items()))
    assert scene.invalidated_by(CHANGE, KEYS) == "user:1"
    assert database.value("select failover from pg_replication_slots")
