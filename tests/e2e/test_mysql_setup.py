"""What `leasehold follow` says of a MySQL or MariaDB that is not ready, and how it connects."""

import pytest
from following import CHANGE, trouble
from harness import eventually, free_port, run_tool, self_signed
from mysql_following import KEYS
from mysqld import IS_MARIADB

pytestmark = pytest.mark.release_only


@pytest.fixture
def scene(mysql_scene):
    return mysql_scene


def refusal(scene, *rules):
    """What --check and a start both say is wrong."""
    check = scene.check(*rules)
    start = run_tool(*scene.arguments(*rules))
    assert (check.returncode, start.returncode) == (1, 2), check.stderr + start.stderr
    faults = check.stdout.partition("Mend these first:\n")[2].splitlines()[:-1]
    assert faults and all(fault.removeprefix("  - ") in start.stderr for fault in faults)
    assert "f0llow" not in check.stdout + start.stderr and start.stderr.count("\n") == 1
    return "\n".join(faults)


def test_each_missing_grant_is_named_in_words_that_mend_it(scene):
    scene.database.sql("drop user follower; create user follower identified by 'f0llow'")
    granted = []
    while scene.check().returncode:
        grant = refusal(scene).splitlines()[0].partition("GRANT ")[2]
        assert grant not in granted
        granted.append(grant)
        scene.database.sql(f"grant {grant}")
    assert [grant.removesuffix(" TO 'follower'@'%'") for grant in granted] == [
        "REPLICATION CLIENT ON *.*",
        "REPLICATION SLAVE ON *.*",
        "REFERENCES ON `shop`.*",
    ]
    scene.follow()
    assert scene.invalidated_by(CHANGE, KEYS) == "user:1"


@pytest.mark.parametrize(
    "privileges",
    ["select on shop.*", pytest.param("references on shop.posts", marks=pytest.mark.mariadb)],
)
def test_foreign_keys_that_may_be_hidden_are_a_fault(scene, privileges):
    scene.database.sql(
        f"""create table posts (id int, user int,
            foreign key (user) references users (id) on delete cascade);
        revoke references on shop.* from follower; grant {privileges} to follower;
        grant references on shop.marks to follower; grant references on shop.users to follower"""
    )
    assert "GRANT REFERENCES ON `shop`.*" in refusal(scene, "posts=post:{id}")


@pytest.mark.parametrize(
    "name, value, remedy",
    [
        ("binlog_format", "MIXED", "binlog_format = ROW"),
        ("binlog_row_image", "NOBLOB", "binlog_row_image = FULL"),
        ("binlog_row_metadata", "MINIMAL", "binlog_row_metadata = FULL"),
        ("read_only", "ON", "give the primary"),
    ],
)
def test_a_wrong_setting_is_named(scene, name, value, remedy):
    with scene.database.setting(name, value):
        fault = refusal(scene)
    assert f"{name} is {value}" in fault and remedy in fault and "\n" not in fault


def test_a_server_as_it_is_installed(own_mysql_scene):
    unset = dict.fromkeys(["log_bin", "binlog_format", "binlog_row_metadata"])
    scene = own_mysql_scene(**unset, **({} if IS_MARIADB else {"gtid_mode": "OFF"}))
    wanted = ["log_bin is OFF", "binlog_format is MIXED"] if IS_MARIADB else ["gtid_mode is OFF"]
    faults = refusal(scene)
    assert all(fault in faults for fault in [*wanted, "binlog_row_metadata is"]), faults
    assert "GRANT" not in faults

    scene.database.sql("drop user follower; create user follower identified by 'f0llow'")
    faults = refusal(scene)
    grants = ["GRANT REPLICATION CLIENT", "GRANT REPLICATION SLAVE", "GRANT REFERENCES"]
    assert all(fault in faults for fault in [*wanted, *grants]), faults


def test_a_log_with_holes(own_mysql_scene):
    scene = own_mysql_scene(binlog_ignore_db="test", log_slave_updates="OFF")
    itself = f"_host = '127.0.0.1', {{0}}_port = {scene.database.port}, {{0}}_user = 'root'"
    if IS_MARIADB:
        scene.database.sql(f"change master to master{itself.format('master')}")
    else:
        scene.database.sql(f"change replication source to source{itself.format('source')}")
    scene.database.sql("start replica sql_thread")
    faults = refusal(scene)
    assert "binlog-ignore-db" in faults and "log_slave_updates" in faults


def test_each_rule_that_cannot_be_followed_is_named(scene):
    scene.database.sql("create view people as select * from users; create table t (x double)")
    faults = refusal(scene, "absent=a:{id}", "people=p:{id}", "users=u:{age}", "t=t:{x}")
    for fault in ["shop.absent does not exist", "is a view", "no column age", "it is double"]:
        assert fault in faults


def test_a_table_whose_changes_may_come_from_nowhere(scene):
    scene.database.sql(
        """create table part (id int) engine MyISAM;
        create table whole (id int) engine MRG_MyISAM union (part); set foreign_key_checks = 0;
        create table orphans (id int, foreign key (id) references gone (id) on delete cascade)"""
    )
    assert "shop.whole has no rows of its own" in refusal(scene, "whole=w:{id}")
    if scene.database.value("show variables like 'innodb_native_foreign_keys'") != "OFF":
        assert "a foreign key of shop.orphans" in refusal(scene, "orphans=o:{id}")


def test_a_name_that_only_the_catalogue_would_match(scene):
    assert "shop " in refusal(scene, "shop .users=user:{id}")


def test_check_warns_of_a_column_that_ignores_letter_case(scene):
    done = scene.check("users=email:{email}")
    assert done.returncode == 0 and "another letter case" in done.stdout


@pytest.mark.mariadb
def test_times_in_the_old_format(scene):
    with scene.database.setting("mysql56_temporal_format", "OFF"):
        scene.database.sql("create table old (at datetime(3), id int)")
    assert "ALTER TABLE ... FORCE" in refusal(scene, "old=old:{id}")


def test_mistakes_in_the_options(scene):
    for rule, options, cause in [
        ("users=user:{id}", ["--versions"], "Use --embargo"),
        ("users=user:{id}", ["--embargo", "25h"], "at most 24h"),
        ("a.b.c=user:{id}", [], "is not TABLE or DATABASE.TABLE"),
    ]:
        done = run_tool(*scene.arguments(rule, options=options))
        assert done.returncode == 2 and cause in done.stderr
    scene.source = scene.source.removesuffix("/shop")
    assert "DATABASE.users" in scene.check().stderr
    scene.source = scene.database.url_of("follower:wr0ng")
    denied = scene.check().stderr
    assert "Access denied" in denied and "wr0ng" not in denied


def test_names_that_need_quotes(scene):
    table = "`it's.a ``täble```"
    scene.database.sql(f"create table {table} (`Order` int)")
    scene.follow(f"`shop`.{table}=odd:{{order}}")
    assert scene.invalidated_by(f"insert into {table} values (1)", "odd:1 odd:2") == "odd:1"
    assert scene.invalidated_by(f"truncate {table}", "odd:1 odd:2") == "odd:1 odd:2"


@pytest.mark.mariadb
def test_a_server_that_ignores_letter_case(own_mysql_scene):
    scene = own_mysql_scene(lower_case_table_names=1)
    scene.database.sql("create table Ärzte (id int)")
    assert "write shop.ärzte" in refusal(scene, "Ärzte=a:{id}")
    scene.follow("Shop.Users=user:{id}")
    assert scene.invalidated_by("delete from USERS where id = 2", KEYS) == "user:2"


def test_a_revoked_privilege_is_noticed(scene):
    follower = scene.follow()
    scene.database.sql("revoke references on shop.* from follower")
    eventually(lambda: "GRANT REFERENCES" in trouble(follower))


def test_ways_to_connect(scene, monkeypatch):
    database = scene.database
    database.sql("alter user follower identified by 'p@ss/w?rd'")
    login = "follower:p%40ss%2Fw?rd"
    for scene.source in [
        f"mariadb://{login}@localhost:{database.port}/shop?ssl-mode=DISABLED",
        f"mysql2://{login}@/shop?socket={database.folder}/socket",
    ]:
        assert scene.check().returncode == 0, scene.check().stderr
    monkeypatch.setenv("MYSQL_PWD", "p@ss/w?rd")
    scene.source = database.url_of("follower")
    assert scene.check().returncode == 0


def test_a_server_that_is_not_there(scene, tmp_path):
    for scene.source in [
        f"mysql://follower@127.0.0.1:{free_port()}/shop",
        f"mysql://follower@/shop?socket={tmp_path}/socket",
    ]:
        done = scene.check()
        assert done.returncode == 2 and "is the server running" in done.stderr, done.stderr


def test_tls(own_mysql_scene, tmp_path):
    ours, other = self_signed(tmp_path / "ours.pem"), self_signed(tmp_path / "other.pem")
    scene = own_mysql_scene(ssl_cert=ours, ssl_key=ours)
    scene.database.sql("alter user follower require ssl")
    url = scene.source
    for query, status in [
        ("", 0),
        ("?ssl-mode=required", 0),
        ("?ssl-mode=disabled", 2),
        ("?ssl-mode=verify_identity", 2),
        (f"?ssl-ca={other}", 2),
        (f"?ssl-ca={ours}", 0),
    ]:
        scene.source = url + query
        assert scene.check().returncode == status, query
    scene.follow()
    assert scene.invalidated_by(CHANGE, KEYS) == "user:1"


@pytest.mark.mariadb
def test_tls_is_not_quietly_left_out(scene):
    scene.source += "?ssl-mode=required"
    done = scene.check()
    assert done.returncode == 2 and ("TLS" in done.stderr or "SSL" in done.stderr)
