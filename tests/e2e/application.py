"""What the application must still be able to do, whatever a tool has done."""

import contextlib

import psycopg2
from harness import eventually

TABLES = """
    select oid::regclass, (select quote_ident(attname) from pg_attribute
        where attrelid = pg_class.oid and attnum > 0 and not attisdropped order by attnum limit 1)
    from pg_class where relkind = 'r' and relnamespace = 'public'::regnamespace"""
# A pooler itself sets these four for each client. A language's own appear when it is first used.
SETTINGS = """
    select name, setting from pg_settings where lower(name) not in
        ('application_name', 'client_encoding', 'datestyle', 'timezone')
        and (name !~ '^plpgsql' or source <> 'default')"""


def connect(url):
    with contextlib.suppress(psycopg2.OperationalError):
        connection = psycopg2.connect(url)
        connection.autocommit = True
        connection.cursor().execute("select")
        return contextlib.closing(connection)


def settings_at(url):
    with eventually(lambda: connect(url)) as connection:
        cursor = connection.cursor()
        cursor.execute(SETTINGS)
        return dict(cursor.fetchall())


def require_unharmed(database):
    """Under the tools' own role, whose sessions a pooler shares, and under an ordinary one."""
    if database.process.poll() is not None:
        database.start()
    if database.value("select pg_is_in_recovery()"):
        database.promote()
    assert database.sql("select setconfig from pg_db_role_setting") == []
    database.sql(
        """create table canary (id int primary key); create role app login;
        grant all on all tables in schema public to app"""
    )
    for role in ("postgres", "app"):
        url = database.url_of(role)
        assert settings_at(url) == settings_at(database.url_of(role, database.port))
        with connect(url) as connection:
            cursor = connection.cursor()
            cursor.execute("insert into canary values (1); update canary set id = 2")
            cursor.execute("delete from canary where id = 2")
            assert cursor.rowcount == 1
            # PostgreSQL refuses these for a publication's sake before it looks for a row.
            for table, column in database.sql(TABLES):
                cursor.execute(f"insert into {table} ({column}) select null where false")
                cursor.execute(f"update {table} set {column} = {column} where false")
                cursor.execute(f"delete from {table} where false")
