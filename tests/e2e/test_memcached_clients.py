"""Debian's memcached clients and tools, unchanged."""

import json
import subprocess

import pylibmc
import pymemcache
import pytest
from pymemcache.exceptions import MemcacheServerError

PHP = """
$cache = new Memcached();
$cache->setOption(Memcached::OPT_BINARY_PROTOCOL, $argv[2] == 'binary');
$cache->setOption(Memcached::OPT_TCP_NODELAY, true);
$cache->addServer('127.0.0.1', (int) $argv[1]);
$cache->setMulti(['row' => ['id' => 7], 'count' => 1, 'large' => $large = random_bytes(300000)]);
$token = $cache->get('row', null, Memcached::GET_EXTENDED)['cas'];
echo json_encode([
    'many' => $cache->getMulti(['row', 'none', 'count']),
    'large' => $cache->get('large') === $large,
    'add' => [$cache->add('row', 1), $cache->add('new', 1)],
    'cas' => [$cache->cas($token, 'row', 'b'), $cache->cas($token, 'row', 'c'), $cache->get('row')],
    'count' => [$cache->increment('count', 5), $cache->decrement('count', 9)],
    'touch' => [$cache->touch('row', 100), $cache->touch('none', 100)],
    'delete' => [$cache->delete('row'), $cache->delete('row')],
    'items' => current($cache->getStats())['curr_items'],
    'version' => current($cache->getVersion()),
    'flush' => [$cache->flush(), $cache->get('new')],
]);
"""

RUBY = """
cache = Dalli::Client.new("127.0.0.1:#{ARGV[0]}", socket_timeout: 20)
large = Random.bytes(300_000)
cache.multi { cache.set('row', { 'id' => 7 }); cache.set('large', large); cache.delete('none') }
puts JSON.generate(
  many: cache.get_multi('row', 'none'),
  large: cache.get('large') == large,
  add: [!!cache.add('row', 1), !!cache.add('new', 1)],
  cas: [!!cache.cas('row') { |row| row['id'] + 1 }, cache.get('row')],
  count: [cache.incr('count', 1, 0, 10), cache.incr('count', 5), cache.decr('count', 99)],
  fetch: [cache.fetch('page') { 'first' }, cache.fetch('page') { 'second' }],
  touch: [!!cache.touch('row', 100), !!cache.touch('none', 100), cache.gat('row', 100)],
  delete: [!!cache.delete('row'), !!cache.delete('row')],
  items: cache.stats.values.first['curr_items'],
  version: cache.version.values.first
)
"""


def output_of(*command):
    done = subprocess.run([str(word) for word in command], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture
def stocked(start_server):
    server = start_server()
    with server.connect() as connection:
        assert connection.ask("set user:7 3 0 3", "ana") == "STORED"
        assert connection.set("user:8", "ben", exptime=1000) == "STORED"
    return server


def test_memccapable_passes_every_check(server):
    report = output_of("memccapable", "-h", "127.0.0.1", "-p", server.port, "-t", 20)
    assert report.count("[pass]") == 54, report


def test_pymemcache(start_server):
    cache = pymemcache.Client(start_server().address, default_noreply=False)
    large = bytes(range(256)) * 4000
    assert cache.set_many({"a": b"1", "large": large}) == []
    assert cache.get_many(["a", "none", "large"]) == {"a": b"1", "large": large}
    assert (cache.add("a", b"2"), cache.replace("none", b"2")) == (False, False)
    assert cache.append("a", b"0") and cache.prepend("a", b"2")
    assert (cache.incr("a", 5), cache.decr("a", 999), cache.incr("none", 1)) == (215, 0, None)
    _, token = cache.gets("a")
    assert [cache.cas(key, b"x", token) for key in ("a", "a", "none")] == [True, False, None]
    assert (cache.touch("a", 100), cache.delete("a"), cache.delete("a")) == (True, True, False)

    many = {f"key:{number}": b"v" for number in range(2000)}
    cache.set_many(many, noreply=True)
    assert cache.get_many(many) == many
    assert cache.stats()[b"curr_items"] == 2001
    assert cache.version() == b"1.6.45"

    with pytest.raises(MemcacheServerError, match="too large"):
        cache.set("large", large * 2)
    assert cache.get("large") is None
    assert cache.flush_all() and cache.get("key:1") is None


@pytest.mark.parametrize("binary", [False, True], ids=["text", "binary"])
def test_pylibmc(start_server, binary):
    behaviors = {"cas": True, "tcp_nodelay": True}
    cache = pylibmc.Client([start_server().address], binary=binary, behaviors=behaviors)
    rows = {"row": {"id": 7}, "count": 1, "large": b"x" * 300_000}
    assert cache.set_multi(rows) == []
    assert cache.get_multi([*rows, "none"]) == rows
    assert (cache.add("row", 1), cache.add("text", "b")) == (False, True)
    assert cache.append("text", "c") and cache.prepend("text", "a")
    value, token = cache.gets("text")
    assert value == "abc"
    assert (cache.cas("text", "d", token), cache.cas("text", "e", token)) == (True, False)
    assert (cache.incr("count", 5), cache.decr("count", 9)) == (6, 0)
    assert cache.touch("row", 100) and cache.delete("row") and not cache.delete("row")
    assert int(cache.get_stats()[0][1]["curr_items"]) == 3
    with pytest.raises(pylibmc.TooBig):
        cache.set("large", b"x" * 2_000_000)
    assert cache.get("large") is None


@pytest.mark.parametrize("protocol", ["text", "binary"])
def test_php_memcached(start_server, protocol):
    assert json.loads(output_of("php", "-r", PHP, start_server().port, protocol)) == {
        "many": {"row": {"id": 7}, "count": 1},
        "large": True,
        "add": [False, True],
        "cas": [True, False, "b"],
        "count": [6, 0],
        "touch": [True, False],
        "delete": [True, False],
        "items": 3,
        "version": "1.6.45",
        "flush": [True, False],
    }


def test_dalli(start_server):
    assert json.loads(output_of("ruby", "-rdalli", "-rjson", "-e", RUBY, start_server().port)) == {
        "many": {"row": {"id": 7}},
        "large": True,
        "add": [False, True],
        "cas": [True, 8],
        "count": [10, 15, 0],
        "fetch": ["first", "first"],
        "touch": [True, False, 8],
        "delete": [True, False],
        "items": "4",
        "version": "1.6.45",
    }


def test_memcached_tool(stocked):
    def tool(mode):
        return output_of("/usr/share/memcached/scripts/memcached-tool", stocked.address, mode)

    def rows(mode):
        return [line.split() for line in tool(mode).splitlines()]

    header, slab_class = rows("display")
    assert dict(zip(header, slab_class))["Count"] == "2"
    assert ["curr_items", "2"] in rows("stats")
    assert ["maxbytes", str(64 << 20)] in rows("settings")
    dump = tool("dump")
    assert "add user:7 3 0 3\nana\n" in dump and "\nben\n" in dump


def test_memcdump(stocked):
    keys = output_of("memcdump", f"--servers={stocked.address}").split()
    assert sorted(keys) == ["user:7", "user:8"]


@pytest.mark.parametrize("flags", [[], ["--binary"]], ids=["text", "binary"])
def test_memcstat(stocked, flags):
    assert "\tcurr_items: 2\n" in output_of("memcstat", f"--servers={stocked.address}", *flags)
