"""--watch-config. tests/base has each way in which a file can be caught changing."""

import os
import signal
import subprocess

from harness import SERVER, eventually


def publish(volume, version, text):
    """Updates policy.toml as the kubelet updates a ConfigMap's volume."""
    (volume / version).mkdir(parents=True)
    (volume / version / "policy.toml").write_text(text)
    (volume / "..data_tmp").symlink_to(version)
    (volume / "..data_tmp").rename(volume / "..data")
    if not (volume / "policy.toml").is_symlink():
        (volume / "policy.toml").symlink_to("..data/policy.toml")


def guard_of(server):
    with server.connect() as client:
        return client.stats("settings")["guard"]


def test_only_a_good_change_to_a_watched_file_replaces_the_policy(start_server, tmp_path):
    def start(name, *flags):
        publish(tmp_path / name, "..1", 'guard = "off"')
        return start_server("-t", 1, "--config", tmp_path / name / "policy.toml", *flags)

    # Side by side, since a change takes up to two seconds. The quiet ones get theirs first.
    unwatched = start("unwatched")
    same, signalled, good, bad, empty = (
        start(name, "--watch-config") for name in ("same", "signalled", "good", "bad", "empty")
    )
    publish(tmp_path / "same", "..2", 'guard = "off"')
    for name in ("unwatched", "signalled", "good"):
        publish(tmp_path / name, "..2", 'guard = "observe"')
    signalled.process.send_signal(signal.SIGHUP)
    publish(tmp_path / "bad", "..2", '[prefix."user:"]\n[prefix."user:"]\n')
    publish(tmp_path / "empty", "..2", "")

    eventually(lambda: "reloaded the policy" in good.log())
    eventually(lambda: """table 'prefix."user:"'; keeping the old policy""" in bad.log())
    eventually(lambda: "policy.toml is empty; keeping the old policy" in empty.log())
    assert {guard_of(server) for server in (good, signalled)} == {"observe"}
    assert {guard_of(server) for server in (unwatched, same, bad, empty)} == {"off"}
    assert "policy" not in unwatched.log() + same.log()
    assert signalled.log().count("reloaded") == 1


def test_it_needs_a_file_to_watch(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    for flags, said in [([], "needs --config"), (["--config", tmp_path / "pipe"], "regular file")]:
        command = [SERVER, "--watch-config", *flags]
        done = subprocess.run(command, capture_output=True, text=True, timeout=20)
        assert done.returncode == 1 and said in done.stderr
