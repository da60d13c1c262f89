"""What `leasehold follow` invalidates for each kind of change in MySQL and MariaDB."""

import contextlib

import pymysql
import pytest
from following import CHANGE, USERS, counted, require_embargo, trouble
from harness import check_with_promtool, eventually, frozen
from mysql_following import EVERY_USER, KEYS
from mysqld import IS_MARIADB, run

BY_EMAIL = ["users=user:{id}", "users=email:{EMAIL}"]
BOTH = ["users=user:{id}", "other=other:{id}"]


@pytest.fixture
def scene(mysql_scene):
    return mysql_scene


def test_a_change_invalidates_the_old_keys_and_the_new_and_no_others(scene):
    follower = scene.follow(*BY_EMAIL)
    keys = f"{KEYS} email:1@x email:2@x email:new"
    for change, invalidated in [
        (CHANGE, "user:1 email:1@x"),
        (
            "update users set id = 4, email = 'new' where id = 1",
            "user:1 user:4 email:1@x email:new",
        ),
        ("delete from users where id = 2", "user:2 email:2@x"),
        ("insert into users values (2, 'v1', null)", "user:2"),
        ("replace into users values (2, 'v2', '2@x')", "user:2 email:2@x"),
        ("begin; delete from users; rollback", ""),
        ("begin; savepoint a; delete from users where id = 3; commit", "user:3"),
    ]:
        assert scene.invalidated_by(change, keys) == invalidated, change
    assert counted(follower, "gaps_total") == 1
    check_with_promtool(follower.port)


def test_it_writes_nothing(scene):
    before = scene.database.log_end()
    assert scene.check().returncode == 0
    follower = scene.start()
    eventually(lambda: counted(follower, "healthy"))
    follower.stop()
    assert scene.tool("follow", "--source", scene.source, "--drop").returncode == 0
    assert scene.database.log_end() == before


def test_what_concerns_no_followed_row_invalidates_nothing(scene):
    scene.follow()
    for statements in [
        "create table users_old (id int); insert into users_old values (1); drop table users_old",
        "drop database if exists test; create database test; use test; create table users (id int);"
        "insert into users values (1); truncate users; drop database test",
        "analyze table users; optimize table users; flush tables; flush logs",
        "grant select on shop.users to probe; alter user probe identified by 'users'",
        "create index name on users (name(3)); drop index name on users",
        "create view users_view as select * from users; drop view users_view",
        "create table orders (user int, foreign key (user) references users (id))",
        "create table copy select * from users",
        "alter table copy add users int, add foreign key (id) references users (id)",
        "drop database if exists `shop-test`; create database `shop-test`; use `shop-test`;"
        "create table users (id int); truncate users; use shop; truncate `shop-test`.users;"
        "drop database `shop-test`",
        "alter table users add index (name(3), id), add unique email (email(9)), algorithm = copy",
    ]:
        assert scene.invalidated_by(statements, KEYS) == "", statements


def test_triggers_and_myisam_tables_log_their_rows(scene):
    scene.database.sql(
        """create table notes (id int primary key) engine MyISAM;
        create table events (user int);
        create trigger touch after insert on events for each row
            update users set name = 'v2' where id = new.user"""
    )
    scene.follow("users=user:{id}", "notes=note:{id}")
    assert scene.invalidated_by("insert into events values (2)", KEYS) == "user:2"
    assert scene.invalidated_by("insert into notes values (7)", "note:7 note:8") == "note:7"


def test_generated_and_hidden_columns(scene):
    hidden = "unique (body)" if IS_MARIADB else "index ((id + 1))"
    scene.database.sql(
        f"""create table docs (body text, secret int invisible, id int,
            twice int as (id * 2) virtual, thrice int as (id * 3) stored, {hidden})"""
    )
    scene.follow("docs=doc:{id}", "docs=twice:{twice}", "docs=thrice:{thrice}")
    keys = "doc:1 doc:2 doc:3 twice:2 twice:4 twice:6 thrice:3 thrice:6 thrice:9"
    insert = "insert into docs (body, id) values ('a', 1)"
    assert scene.invalidated_by(insert, keys) == "doc:1 twice:2 thrice:3"
    both = "doc:1 doc:2 twice:2 twice:4 thrice:3 thrice:6"
    assert scene.invalidated_by("update docs set id = 2", keys) == both
    assert scene.invalidated_by("delete from docs", keys) == "doc:2 twice:4 thrice:6"


def test_a_large_row_and_a_large_transaction(scene):
    scene.database.sql("create table files (body longblob, id int primary key)")
    with scene.database.setting("max_allowed_packet", 64 << 20):
        scene.follow("files=file:{id}", "users=user:{id}", options=["--max-keys", "2"])
        large = "insert into files values (repeat('x', 40 << 20), 1)"
        assert scene.invalidated_by(large, "file:1 file:2") == "file:1"
    assert scene.invalidated_by("update users set name = 'v2'", KEYS) == EVERY_USER


def test_each_file_says_whether_it_has_checksums(scene):
    follower = scene.follow()
    with scene.database.setting("binlog_checksum", "NONE"):
        assert scene.invalidated_by(CHANGE, KEYS) == "user:1"
        scene.kill_stream()
        assert scene.invalidated_by("delete from users where id = 2", KEYS) == "user:2"
    assert scene.invalidated_by("delete from users where id = 3", KEYS) == "user:3"
    assert counted(follower, "gaps_total") == 1


def test_compressed_events(scene):
    scene.follow()
    compression = "log_bin_compress" if IS_MARIADB else "binlog_transaction_compression"
    with scene.database.setting(compression, "ON"):
        before = scene.database.log_end()[1]
        change = "update users set name = repeat('v', 60000) where id < 3"
        assert scene.invalidated_by(change, KEYS) == "user:1 user:2"
        assert scene.database.log_end()[1] - before < 20_000
        assert scene.invalidated_by("delete from users where id = 1", KEYS) == "user:1"
        padding = f"/* {'x' * 1000} */"
        assert scene.invalidated_by(f"create {padding} table other (id int)", KEYS) == ""
        assert scene.invalidated_by(f"truncate {padding} users", KEYS) == EVERY_USER
    assert scene.unlogged("unreadable") == 0


@pytest.mark.newest
def test_partial_json_and_a_multi_valued_index(scene):
    scene.database.sql(
        """create table docs (a json, b json, id int primary key,
            index ((cast(a->'$.tags' as unsigned array))));
        insert into docs select json_object('n', 1, 'pad', repeat('x', 99)), '[1]', id from users"""
    )
    scene.follow("docs=doc:{id}")
    change = "update docs set a = json_set(a, '$.n', 2) where id < 3"
    partial = f"set binlog_row_value_options = partial_json; {change}"
    file, offset = scene.database.log_end()
    assert scene.invalidated_by(partial, "doc:1 doc:2 doc:3") == "doc:1 doc:2"
    events = scene.database.sql("show binlog events in %s from %s", file, offset)
    assert b"Update_rows_partial" in [event[2] for event in events]


@pytest.mark.newest
def test_tagged_gtids_are_neither_replayed_nor_lost(own_mysql_scene):
    scene = own_mysql_scene()
    tagged = "set gtid_next = 'automatic:batch'"
    scene.database.sql(f"{tagged}; {CHANGE}; set gtid_next = automatic; flush logs")
    scene.database.sql("purge binary logs to %s", scene.database.log_end()[0])
    scene.follow()
    assert scene.invalidated_by(f"{tagged}; delete from users where id = 2", KEYS) == "user:2"


def test_a_minimal_image_costs_only_the_prefixes_whose_columns_it_lacks(scene):
    scene.follow(*BY_EMAIL)
    change = f"set binlog_row_image = minimal; {CHANGE}"
    assert scene.invalidated_by(change, f"{KEYS} email:2@x") == "user:1 email:2@x"
    eventually(lambda: scene.unlogged("unreadable") == 1)
    assert "shop.users.EMAIL was left out of the log" in scene.follower.log()


def test_rows_without_names_cost_their_prefix_and_the_setting_is_named(scene):
    follower = scene.follow()
    with scene.database.setting("binlog_row_metadata", "MINIMAL"):
        scene.stock(KEYS)
        scene.database.sql(CHANGE)
        eventually(lambda: scene.absent(KEYS) == EVERY_USER)
        eventually(lambda: "binlog_row_metadata is MINIMAL" in trouble(follower))
    eventually(lambda: not trouble(follower))


def test_a_statement_in_the_log_costs_every_prefix(scene):
    scene.database.sql("create view people as select * from users; create table other (id int)")
    follower = scene.follow(*BOTH)
    with scene.database.setting("binlog_format", "STATEMENT"):
        old_session = scene.database.connect()
    with old_session:
        scene.stock(KEYS)
        run(old_session, "update people set name = 's3cret' where id = 1")
    scene.catch_up()
    assert scene.absent(KEYS) == KEYS
    eventually(lambda: scene.unlogged("statement") == 1)
    assert "binlog_format" in follower.log() and "s3cret" not in follower.log()


def test_the_housekeeping_of_rds_is_ignored(own_mysql_scene):
    scene = own_mysql_scene()
    scene.database.sql("create table mysql.rds_heartbeat2 (id int primary key, value bigint)")
    scene.follow()
    statements = """set binlog_format = statement;
        INSERT INTO mysql.rds_heartbeat2(id, value) values (1, 5) ON DUPLICATE KEY UPDATE value = 5;
        use mysql; DELETE FROM `rds_heartbeat2`"""
    if IS_MARIADB:
        statements += "; SET STATEMENT max_statement_time=60 FOR replace rds_heartbeat2 set id = 1"
    assert scene.invalidated_by(statements, KEYS) == ""


def test_ddl_costs_the_prefixes_of_the_tables_that_it_names(scene):
    scene.database.sql(
        "create table other (id int primary key) partition by hash (id) partitions 2"
    )
    scene.follow(*BOTH)
    for ddl, invalidated in [
        ("/* a migration */ ALTER TABLE `users` ADD age INT FIRST", EVERY_USER),
        (CHANGE, "user:1"),
        ("insert into other values (1)", "other:1"),
        ("alter table other truncate partition p1", "other:1"),
        ("use mysql; truncate shop.users", EVERY_USER),
    ]:
        assert scene.invalidated_by(ddl, KEYS) == invalidated, ddl
    eventually(lambda: scene.unlogged("ddl") == 3)


def test_rows_right_after_ddl_are_spelled_by_the_new_definition(scene):
    follower = scene.follow()
    scene.database.sql("alter table users modify id int unsigned")
    scene.catch_up()
    insert = "insert into users (id) values (4000000000)"
    assert scene.invalidated_by(insert, "user:1 user:4000000000") == "user:4000000000"

    scene.database.sql("set sql_log_bin = 0; alter table users modify id int(12) zerofill")
    scene.stock(KEYS)
    eventually(lambda: scene.absent(KEYS) == EVERY_USER, "an unlogged change to be noticed")
    assert scene.invalidated_by(CHANGE, "user:000000000001") == "user:000000000001"
    assert counted(follower, "gaps_total") == 1


def test_a_restore_that_is_not_logged_is_noticed_and_a_logged_rebuild_is_not_one(scene):
    """mysqldump turns sql_log_bin off by itself where there are GTIDs."""
    scene.database.sql("create table other (id int primary key)")
    scene.follow(*BOTH)
    scene.stock(KEYS)
    second = scene.database.value("select now()")
    eventually(lambda: scene.database.value("select now() - interval 1 second") > second)
    scene.database.sql(f"optimize table other; set sql_log_bin = 0; drop table users; {USERS}")
    eventually(lambda: scene.absent(KEYS))
    scene.catch_up()
    assert scene.absent(KEYS) == EVERY_USER


LARGE = "create table other (id int primary key); insert into other select seq from seq_1_to_9999"


@contextlib.contextmanager
def migrating_other(scene):
    """During the block, a slow migration keeps even the catalogue from the large table."""
    slow = "add hash char(64) as (sha2(repeat(id, 999999), 256)) stored, lock = exclusive"
    with scene.database.connect() as migration:
        migration._execute_command(pymysql.constants.COMMAND.COM_QUERY, f"alter table other {slow}")
        try:
            eventually(lambda: "check shop.other later" in scene.check(*BOTH).stdout)
            yield
        finally:
            scene.database.sql(f"kill {migration.thread_id()}")
    scene.database.sql("select 1 from other limit 1")  # Waits for the lock.


@pytest.mark.mariadb
def test_a_table_that_a_migration_locks_holds_up_no_other(scene):
    scene.database.sql(LARGE)
    scene.follow(*BOTH)
    with migrating_other(scene):
        assert scene.invalidated_by("alter table users add age int", KEYS) == EVERY_USER
        scene.follower.stop()
        follower = scene.follow(*BOTH)
        assert scene.invalidated_by(CHANGE, KEYS) == "user:1"
    eventually(lambda: scene.absent("other:1"), "its definition to be read")
    assert scene.invalidated_by("delete from other where id = 1", "other:1 other:2") == "other:1"
    assert counted(follower, "source_failures_total") == 0


@pytest.mark.mariadb
def test_a_table_still_locked_after_its_ddl_is_read_again_with_the_next_commit(scene):
    """DDL is logged a moment before it unlocks its table. A second migration holds that open."""
    scene.database.sql(LARGE)
    follower = scene.follow(*BOTH)
    with contextlib.ExitStack() as lock:
        with frozen(follower.process.pid):
            scene.database.sql("alter table other modify id int unsigned")
            lock.enter_context(migrating_other(scene))
        scene.catch_up()
    scene.catch_up()
    insert = "insert into other values (4000000000)"
    assert scene.invalidated_by(insert, "other:1 other:4000000000") == "other:4000000000"


def test_an_online_migration_costs_the_prefix_only_at_its_swap(scene):
    scene.follow()
    shadow = """create table _users_gho like users; alter table _users_gho add age int first;
        insert into _users_gho select 0, users.* from users"""
    assert scene.invalidated_by(shadow, KEYS) == ""
    swap = "rename table users to _users_del, _users_gho to users"
    assert scene.invalidated_by(swap, KEYS) == EVERY_USER
    assert scene.invalidated_by("delete from _users_del; drop table _users_del", KEYS) == ""
    assert scene.invalidated_by(CHANGE, KEYS) == "user:1"


def test_a_table_that_vanishes_stops_no_other(scene):
    scene.database.sql("create table other (id int primary key)")
    follower = scene.follow(*BOTH)
    assert scene.invalidated_by("drop table other", KEYS) == "other:1"
    eventually(lambda: "shop.other does not exist" in trouble(follower))
    assert scene.invalidated_by(CHANGE, KEYS) == "user:1"
    scene.database.sql("create table other (id int primary key)")
    eventually(lambda: not trouble(follower))
    scene.catch_up()
    assert scene.invalidated_by("insert into other values (1)", "other:1 other:2") == "other:1"


FAMILY = """
    create table posts (id int primary key, user int, title text,
        foreign key (user) references users (id) on delete cascade on update cascade);
    create table comments (id int primary key, post int,
        constraint of_post foreign key (post) references posts (id) on delete cascade);
    create table likes (id int primary key, user int,
        foreign key (user) references users (id) on delete set null on update cascade);
    insert into posts values (1, 1, ''), (2, 2, ''); insert into comments values (1, 1), (2, 2);
    insert into likes values (1, 1), (2, 2)"""
FAMILY_RULES = ["comments=comment:{id}", "likes=like:{id}"]
FAMILY_KEYS = "comment:1 comment:2 like:1 like:2"


def test_a_cascade_invalidates_what_it_may_reach(scene):
    scene.database.sql(FAMILY)
    is_logged = scene.database.value("show variables like 'innodb_native_foreign_keys'") == "OFF"
    assert ("when a row of shop.users is deleted" in scene.check(*FAMILY_RULES).stdout) != is_logged
    scene.follow(*FAMILY_RULES)
    for change, by_prefix, by_key in [
        (f"{CHANGE}; update posts set title = 'new'; insert into users (id) values (9)", "", ""),
        ("update users set id = 7 where id = 1", "like:1 like:2", "like:1"),
        ("delete from users where id = 7", FAMILY_KEYS, "comment:1 like:1"),
    ]:
        assert scene.invalidated_by(change, FAMILY_KEYS) == (by_key if is_logged else by_prefix)
    eventually(lambda: scene.unlogged("cascade") == (0 if is_logged else 2))


def test_a_foreign_key_that_is_added_later(scene):
    scene.database.sql(f"{FAMILY}; alter table comments drop foreign key of_post")
    scene.follow(*FAMILY_RULES)
    assert scene.invalidated_by("delete from posts where id = 2", FAMILY_KEYS) == ""
    scene.database.sql(
        """delete from comments where id = 2;
        alter table comments add foreign key (post) references posts (id) on delete cascade"""
    )
    scene.catch_up()
    assert "comment:1" in scene.invalidated_by("delete from posts", FAMILY_KEYS)


@pytest.mark.mariadb
def test_system_versioning_hides_columns_and_logs_a_delete_as_an_update(scene):
    scene.database.sql(
        """create table teams (name text, id int primary key) with system versioning;
        create table members (id int primary key, team int,
            foreign key (team) references teams (id) on delete cascade);
        insert into teams values ('a', 1), ('b', 2); insert into members values (1, 1)"""
    )
    scene.follow("teams=team:{id}", "members=member:{id}")
    keys = "team:1 team:2 member:1"
    assert scene.invalidated_by("delete from teams where id = 1", keys) == "team:1 member:1"


def test_xa_invalidates_at_the_commit(scene):
    scene.follow()
    for xid, ending, invalidated in [
        ("'a', 'b', 7", "commit", "user:1"),
        ("'a', 'b', 7", "rollback", ""),
        ("x'00ff'", "commit", "user:1"),
    ]:
        scene.stock(KEYS)
        with scene.database.connect() as session:
            change = "update users set name = uuid() where id = 1"
            run(session, f"xa start {xid}; {change}; xa end {xid}; xa prepare {xid}")
            scene.catch_up()
            assert scene.absent(KEYS) == ""
            run(session, f"xa {ending} {xid}")
        scene.catch_up()
        assert scene.absent(KEYS) == invalidated
    one_phase = f"xa start 'c'; {CHANGE}; xa end 'c'; xa commit 'c' one phase"
    assert scene.invalidated_by(one_phase, KEYS) == "user:1"


def test_an_xa_transaction_from_before_the_start_costs_every_prefix(scene):
    with scene.database.connect() as session:
        run(session, f"xa start 'old'; {CHANGE}; xa end 'old'; xa prepare 'old'")
        try:
            scene.follow()
            scene.stock(KEYS)
        finally:
            run(session, "xa commit 'old'")
    eventually(lambda: scene.absent(KEYS) == EVERY_USER)


def test_an_embargo_refuses_fills_for_its_time(scene, client):
    scene.follow(options=["--embargo", "1s"])
    require_embargo(scene, client)
