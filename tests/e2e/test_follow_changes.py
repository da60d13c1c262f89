"""Which keys each kind of change in PostgreSQL invalidates."""

from following import counted
from harness import eventually

KEYS = "user:1 user:2 user:9 other:1"
ALL_USERS = "user:1 user:2 user:9"


def test_inserts_updates_and_deletes_reach_their_own_keys(scene):
    scene.follow()
    for statement, keys in [
        ("insert into users values (9)", "user:9"),
        ("update users set name = 'v2' where id = 1", "user:1"),
        ("delete from users where id = 9", "user:9"),
        ("update users set id = 9 where id = 2", "user:2 user:9"),
        ("begin; delete from users; rollback", ""),
        ("truncate users", ALL_USERS),
    ]:
        assert scene.invalidated_by(statement, KEYS) == keys, statement


def test_a_change_overtakes_a_lease(scene, client):
    scene.follow()
    token = client.lease("user:1")
    scene.database.sql("update users set name = 'v2' where id = 1")
    scene.catch_up()
    assert client.ask(f"ms user:1 2 C{token}", "v1") in ("EX", "NF")


def test_several_templates_and_old_values_of_other_columns(scene):
    scene.database.sql("alter table users replica identity full")
    scene.follow("users=user:{id}", "users=mail:{email}")
    keys = "user:1 user:2 mail:1@x mail:2@x mail:new mail:"
    change = "update users set email = {} where id = 1"
    assert scene.invalidated_by(change.format("'new'"), keys) == "user:1 mail:1@x mail:new"
    assert scene.invalidated_by(change.format("null"), keys) == "user:1 mail:new"


def test_an_unchanged_toasted_column_is_not_null(scene):
    scene.database.sql(
        """create table pages (slug text, body text, views int) with (toast_tuple_target = 128);
        alter table pages alter slug set storage external, alter body set storage plain,
            replica identity full;
        insert into pages values (repeat('s', 200), repeat('b', 3000), 0)"""
    )
    toast = scene.database.value(
        "select reltoastrelid::regclass from pg_class where relname='pages'"
    )
    assert scene.database.value(f"select count(*) from {toast}") == 1
    scene.follow("pages=page:{slug}:{views}")
    old, new, other = (f"page:{'s' * 200}:{views}" for views in range(3))
    gone = scene.invalidated_by("update pages set views = 1", f"{old} {new} {other}")
    assert gone == f"{old} {new}"


def test_a_large_transaction_invalidates_the_prefix(scene):
    follower = scene.follow(options=["--max-keys", 100])
    statement = "insert into users select generate_series(1000, 1200)"
    assert scene.invalidated_by(statement, KEYS) == ALL_USERS
    assert counted(follower, "key_invalidations_total") == 0


def test_partitions_changed_truncated_attached_and_detached(scene):
    scene.database.sql(
        """create table orders (id int primary key) partition by range (id);
        create table low partition of orders for values from (0) to (10);
        create table high partition of orders for values from (10) to (20);
        create table late (id int primary key); insert into late values (21)"""
    )
    scene.follow("orders=order:{id}")
    keys = "order:1 order:11 order:21"
    assert scene.invalidated_by("insert into orders values (1), (11)", keys) == "order:1 order:11"
    for statement in [
        "alter table orders attach partition late for values from (20) to (30)",
        "alter table orders detach partition high",
        "truncate low",
    ]:
        scene.stock(keys)
        scene.database.sql(statement)
        eventually(lambda: scene.absent(keys) == keys, statement)


def test_a_rewrite_that_sends_no_change_invalidates_the_prefix(scene):
    scene.follow()
    scene.stock(KEYS)
    scene.database.sql("alter table users alter name type text using upper(name)")
    eventually(lambda: scene.absent(KEYS) == ALL_USERS)
