"""The server's flags and policy file, as deployments and operators use them."""

import os
import shlex
import signal
import socket
import subprocess
from pathlib import Path

import pytest
from harness import SERVER, Connection, eventually, free_port

DEPLOYMENTS = {
    "debian": ("-m 64 -u nobody -l 127.0.0.1", {"maxbytes": 64 << 20}),
    "systemd": ("-u nobody -m 128 -c 512", {"maxconns": 512}),
    "bitnami": ("-u nobody -v -m 256 -c 2048 -t 2 -I 2m", {"item_size_max": 2 << 20}),
    "loki": (
        "'-m 8192' --extended=modern,track_sizes '-I 5m' '-c 4096' -v",
        {"maxbytes": 8192 << 20, "item_size_max": 5 << 20},
    ),
    "tuned": ("-U 0 -b 77 -B ascii -M -f 1.1 -o modern", {"tcp_backlog": 77, "evictions": "off"}),
}


def refusal(*arguments):
    done = subprocess.run(
        [SERVER, *map(str, arguments)], capture_output=True, text=True, timeout=20
    )
    assert done.returncode != 0 and done.stderr.count("\n") == 1, done.stderr
    return done.stderr


@pytest.mark.parametrize("name", DEPLOYMENTS)
def test_deployments_start_unchanged(start_server, name):
    flags, expected = DEPLOYMENTS[name]
    server = start_server(*shlex.split(flags))
    with server.connect() as client:
        settings = client.stats("settings")
    assert {name: settings[name] for name in expected} == {n: str(v) for n, v in expected.items()}
    assert server.log().count("ignoring") == (name in ("loki", "tuned"))


@pytest.mark.parametrize(
    "flags, cause",
    [
        ("-U 11211", "UDP"),
        ("-o ext_path=/data:5G", "extstore"),
        ("-o proxy_config=routes.lua", "proxy"),
        ("-o nonsense", "nonsense: unknown option"),
        ("--nonsense", "--nonsense is not an option"),
        ("-m lots", "'lots'"),
        ("-m", "-m needs a value"),
        ("-t 0", "from 1 to 256"),
        ("-m 1 -I 1m", "-I"),
        ("--guard sometimes", "exclusive"),
        ("--stale-for 5", "--stale-for"),
        ("--delete-again-after 25h", "at most 24h"),
        ("--flush-after-stall 100ms", "at least 250ms"),
        ("--config /no/such.toml", "/no/such.toml"),
        ("-Z", "ssl_chain_cert"),
        ("-U -1", "UDP"),
        ("-p -2", "'-2'"),
        ("-l mtls:127.0.0.1", "need -Z"),
        ("-l btls:127.0.0.1", "need -Z"),
        ("-l proto[proxy]:127.0.0.1", "proxy is not supported"),
        ("-l proto[http]:127.0.0.1", "'http'"),
        ("-l tag[open:127.0.0.1:1", "'tag[open:127.0.0.1:1'"),
    ],
)
def test_a_bad_flag_is_one_clear_line(flags, cause):
    assert cause in refusal("-p", "0", *flags.split())


@pytest.mark.parametrize("flag", ["-p", "--admin-port"])
def test_a_port_in_use_is_one_clear_line(flag):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert "in use" in (said := refusal("-p", "0", flag, port)) and str(port) in said


@pytest.mark.parametrize("flag", ["-h", "-V"])
def test_under_memcacheds_name_it_gives_memcacheds_version(tmp_path, flag):
    (link := tmp_path / "memcached").symlink_to(SERVER)
    assert subprocess.check_output([link, flag], text=True).startswith("memcached 1.6.45\n")
    assert "leasehold-server" in subprocess.check_output([SERVER, flag], text=True).split("\n")[0]


def test_a_daemon_is_serving_when_its_parent_returns(tmp_path):
    port, pid_file = free_port(), tmp_path / "pid"
    subprocess.run([SERVER, "-d", "-p", str(port), "-P", pid_file], check=True, timeout=20)
    pid = int(pid_file.read_text())
    try:
        with Connection(port) as client:
            assert client.stats()["pid"] == str(pid)
    finally:
        os.kill(pid, signal.SIGTERM)
    eventually(lambda: not Path(pid_file).exists())


def test_the_longest_prefix_wins_in_a_file_saved_on_windows(start_server, tmp_path):
    text = (
        '\ufeffStale_For = "3s"\n[prefix."a:"]\nguard = "Exclusive"\n[prefix."a:b:"]\nguard = "off"'
    )
    (path := tmp_path / "policy.toml").write_bytes(text.replace("\n", "\r\n").encode())
    server = start_server("--config", path)
    with server.connect() as reader, server.connect() as writer:
        assert reader.stats("policy")["a:b:*:stale-for"] == "3s"
        for key, survivor in {"a:1": None, "a:b:1": "old", "z": "old"}.items():
            reader.get(key)
            writer.ask(f"delete {key}")
            assert (reader.set(key, "old"), writer.get(key)) == ("STORED", survivor)


@pytest.mark.parametrize(
    "line, cause",
    [
        ('gaurd = "off"', "unknown setting 'gaurd'"),
        ("stale-for = 5", "in quotes"),
        ('guard = "off', ""),
        ('[prefix."user:*"]', "not a pattern"),
        ('[pattern."**"]', "matches everything"),
        ('pattern = "user:*"', '[pattern.":*:user:"]'),
        ('flush-after-stall = "1s"', "unknown setting"),
        (
            "pattern = { " + ", ".join(f"p{number} = {{}}" for number in range(101)) + " }",
            "100 patterns",
        ),
    ],
)
def test_a_bad_policy_names_its_line(tmp_path, line, cause):
    (path := tmp_path / "policy.toml").write_text(f"# Policy\n{line}\n")
    assert "policy.toml:2: " in (said := refusal("-p", "0", "--config", path)) and cause in said


def test_reloading_applies_a_good_policy_and_survives_a_bad_one(start_server, tmp_path):
    (path := tmp_path / "policy.toml").write_text('guard = "off"')
    server = start_server("--config", path)
    with server.connect() as client:
        client.set("kept", "v")
        for text, said in [('guard = "pooled"', "reloaded"), ("\nguard = 1", "policy.toml:2")]:
            path.write_text(text)
            server.process.send_signal(signal.SIGHUP)
            eventually(lambda: said in server.log())
            assert client.stats("settings")["guard"] == "pooled"
        assert client.get("kept") == "v"
