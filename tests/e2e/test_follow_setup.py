"""What `leasehold follow` checks, creates, says and removes."""

import pytest
from following import CREATED, catch_up, counted, direct_only
from harness import check_with_promtool, eventually, fetch, run_tool


def refusal(database, rule="users=user:{id}", url=None):
    done = run_tool(
        "follow", "--source", url or database.url, "--server", "127.0.0.1:1", "--key", rule
    )
    assert done.returncode == 2, done.stderr
    assert database.sql(CREATED) == [(0, 0)]
    return done.stderr


def test_a_table_that_cannot_be_followed_is_refused_with_the_remedy(scene):
    scene.database.sql(
        """create table bare (id int);
        create table made (id int primary key, twice int generated always as (id * 2) stored);
        create unlogged table fleeting (id int primary key);
        create table parted (id int primary key, tag text) partition by hash (id);
        create table leaf partition of parted for values with (modulus 1, remainder 0);
        alter table parted replica identity full"""
    )
    for rule, remedy in {
        "bare=b:{id}": "ALTER TABLE bare REPLICA IDENTITY FULL",
        "users=u:{email}": "ALTER TABLE users REPLICA IDENTITY FULL",
        "parted=p:{tag}": "ALTER TABLE leaf REPLICA IDENTITY FULL",
        "made=m:{twice}": "'twice'",
        "fleeting=f:{id}": "not an ordinary, logged table",
        "users=u:{ID}": "no column 'ID', only id, name, email",
        "nowhere=n:{id}": "there is no such table",
    }.items():
        assert remedy in refusal(scene.database, rule)
    scene.database.sql("update bare set id = 1")


def test_a_server_that_cannot_be_followed_is_refused_with_the_remedy(scene):
    database = scene.database
    database.sql("create role plain login")
    as_plain = database.url.replace("postgres@", "plain@")
    assert "ALTER ROLE plain REPLICATION" in refusal(database, url=as_plain)
    with database.replica() as replica:
        assert "follow its primary" in refusal(replica)
    with database.synchronous_standby_absent("*"):
        assert "would count the follower as a standby" in refusal(database)
    database.restart(wal_level="replica")
    assert "ALTER SYSTEM SET wal_level = logical" in refusal(database)


def test_it_warns_of_the_slot_and_drop_removes_it(scene):
    follower = scene.follow()
    assert "retains WAL" in follower.log()
    drop = ["follow", "--source", scene.database.url, "--drop"]
    assert "another follower" in run_tool(*drop).stderr
    assert follower.stop() == 0
    assert scene.database.sql(CREATED) == [(1, 1)]
    eventually(lambda: run_tool(*drop).returncode == 0)
    assert scene.database.sql(CREATED) == [(0, 0)]


def test_idle_tables_retain_no_wal(scene):
    follower = scene.follow()
    scene.database.sql("create table busy as select generate_series(1, 20000)")
    scene.catch_up()
    assert counted(follower, "rows_total") == 0
    assert fetch(follower.port, "/healthz") == (200, "ok\n")
    check_with_promtool(follower.port)


@direct_only
@pytest.mark.parametrize(
    "start, newline", [("", "\n"), ("\ufeff", "\r\n")], ids=["unix", "windows"]
)
def test_settings_from_toml_and_no_password_in_the_log(scene, start_tool, tmp_path, start, newline):
    scene.database.sql("create role guarded login superuser password 'hunter2'")
    url = scene.database.url.replace("postgres@", "guarded:hunter2@")
    lines = [f'source = "{url}"', f'Server = ["{scene.cache.address}"]', "max_keys = 50"]
    lines += ['key = ["users=user:{id}"]', 'placement = "ALL"', 'max_hold_bytes = "1gb"']
    (path := tmp_path / "follow.toml").write_bytes((start + newline.join(lines)).encode())
    scene.stock("user:1")
    follower = start_tool("follow", "--config", path)
    eventually(lambda: scene.absent("user:1"))
    catch_up(follower, scene.database)
    assert "guarded@" in follower.log() and "hunter2" not in follower.log()

    wrong = run_tool("follow", "--config", path, "--source", url.replace("hunter2", "hunter3"))
    assert wrong.returncode == 2 and "password authentication failed" in wrong.stderr
    assert "hunter" not in wrong.stderr


def test_a_bad_setting_names_its_line(tmp_path):
    (path := tmp_path / "follow.toml").write_text('versions = true\nsorce = "x"\n')
    done = run_tool("follow", "--config", path)
    assert done.returncode == 2 and "line 2: 'sorce' is not a setting" in done.stderr


@pytest.mark.parametrize(
    "option, value, cause",
    [
        ("--max-hold-bytes", "-5", "cannot be negative"),
        ("--max-hold", "5", "not a duration"),
        ("--placement", "modula", "neither all nor ketama"),
    ],
)
def test_a_bad_option_is_named(option, value, cause):
    done = run_tool("follow", f"{option}={value}")
    assert done.returncode == 2 and option in done.stderr and cause in done.stderr
