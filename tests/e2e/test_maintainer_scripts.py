"""What dpkg does to the service, in a private root folder with a stand-in for systemd."""

import os
import re
import shutil
import subprocess

import pytest
from harness import ROOT

pytestmark = pytest.mark.release_only

FIXTURES = ROOT / "tests/e2e/debian"
UNIT = "leasehold.service"
SYSTEMD_IS_RUNNING = r'(\[ -z "\$DPKG_ROOT" \] && )?\[ -d /run/systemd/system \]'
CONTROL = (
    "Package: leasehold\nVersion: {}\nArchitecture: all\nMaintainer: none\nDescription: test\n"
)


def build_package(folder, scripts, version):
    """Only the unit, the settings and the scripts, which are told that systemd is running."""
    for path in ("DEBIAN", "etc/leasehold", "usr/lib/systemd/system"):
        (folder / path).mkdir(parents=True)
    (folder / "DEBIAN").chmod(0o755)
    (folder / "DEBIAN/control").write_text(CONTROL.format(version))
    shutil.copy(ROOT / "packaging/debian/conffiles", folder / "DEBIAN")
    shutil.copy(ROOT / "packaging" / UNIT, folder / "usr/lib/systemd/system")
    for name in ("policy.toml", "server.env"):
        shutil.copy(ROOT / "packaging" / name, folder / "etc/leasehold")
    for name in ("postinst", "prerm", "postrm"):
        script = folder / "DEBIAN" / name
        script.write_text(re.sub(SYSTEMD_IS_RUNNING, "true", (scripts / name).read_text()))
        script.chmod(0o755)
    subprocess.run(["dpkg-deb", "--root-owner-group", "--build", folder], check=True)
    return folder.with_suffix(".deb")


@pytest.fixture(scope="module")
def current(tmp_path_factory):
    return build_package(tmp_path_factory.mktemp("current"), ROOT / "packaging/debian", "2")


@pytest.fixture(scope="module")
def released(tmp_path_factory):
    """With the scripts of 0.1.0's first package."""
    return build_package(tmp_path_factory.mktemp("released"), FIXTURES / "released", "1")


class Machine:
    def __init__(self, root):
        self.root = root
        (root / "var/lib/dpkg").mkdir(parents=True)
        path = f"{FIXTURES}:{os.environ['PATH']}:/usr/sbin:/sbin"
        self._environment = os.environ | {"PATH": path, "DPKG_ROOT": str(root)}

    def dpkg(self, *arguments):
        private = [f"--root={self.root}", f"--log={self.root}/dpkg.log"]
        command = ["dpkg", *private, "--force-not-root,script-chrootless,unsafe-io", *arguments]
        subprocess.run(command, env=self._environment, check=True)

    def systemctl(self, verb):
        command = [FIXTURES / "systemctl", verb, UNIT]
        done = subprocess.run(command, env=self._environment, stdout=subprocess.PIPE, text=True)
        return done.stdout.strip()

    def server(self):
        """Differs after each start, and is None while the service is stopped."""
        running = self.root / "running"
        return running.read_text() if running.exists() else None


@pytest.fixture
def machine(tmp_path):
    return Machine(tmp_path)


@pytest.fixture(params=["reinstall", "upgrade", "remove-then-install"])
def install_again(request, machine, current, released):
    """Installs a package, and returns what replaces it with the current one."""
    machine.dpkg("--install", released if request.param == "upgrade" else current)

    def replace():
        if request.param == "remove-then-install":
            machine.dpkg("--remove", "leasehold")
            assert not machine.server()
        machine.dpkg("--install", current)

    return replace


def test_a_first_installation_enables_and_starts_nothing(machine, current):
    machine.dpkg("--install", current)
    assert (machine.systemctl("is-enabled"), machine.server()) == ("disabled", None)


def test_an_enabled_service_stays_so_and_runs_the_new_server(machine, install_again):
    machine.systemctl("enable")
    machine.systemctl("start")
    old = machine.server()
    install_again()
    assert machine.systemctl("is-enabled") == "enabled"
    assert machine.server() not in (old, None)


@pytest.mark.parametrize("choice, state", [("disable", "disabled"), ("mask", "masked")])
def test_a_service_that_was_turned_off_stays_off(machine, install_again, choice, state):
    machine.systemctl("enable")
    machine.systemctl(choice)
    install_again()
    assert (machine.systemctl("is-enabled"), machine.server()) == (state, None)


def test_an_upgrade_restarts_a_server_that_was_started_by_hand(machine, current, released):
    machine.dpkg("--install", released)
    machine.systemctl("start")
    old = machine.server()
    machine.dpkg("--install", current)
    assert machine.systemctl("is-enabled") == "disabled"
    assert machine.server() not in (old, None)


def test_a_purge_leaves_nothing(machine, install_again):
    def traces():
        return [
            path for top in ("etc", "var") for path in machine.root.glob(f"{top}/**/leasehold*")
        ]

    machine.systemctl("enable")
    install_again()
    assert machine.root / "etc/systemd/system/multi-user.target.wants" / UNIT in traces()
    machine.dpkg("--purge", "leasehold")
    assert traces() == []
