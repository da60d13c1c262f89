"""The package and the installed tree, used from outside the checkout."""

import json
import os
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest
from harness import BUILD, ROOT, Service, free_port

pytestmark = [pytest.mark.release_only, pytest.mark.timeout(600)]

# The project has no licence yet, and its maintainers no address.
AWAITING_THE_OWNER = {
    "no-copyright-file",
    "malformed-contact",
    "bogus-mail-host-in-debian-changelog",
}


def run(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def check_server_and_drill(root):
    """Runs the service's own command line, with every example in the policy file switched on."""
    policy = root / "etc/leasehold/policy.toml"
    policy.write_text(re.sub(r"(?m)^#(?=\S)", "", policy.read_text()))
    (options,) = re.findall(r'(?m)^OPTIONS="(.*)"', (root / "etc/leasehold/server.env").read_text())
    port = free_port()
    options = options.replace("/etc/", f"{root}/etc/").replace("11211", str(port))
    server = Service([root / "usr/bin/leasehold-server", *options.split()], port)
    try:
        with server.connect() as reader, server.connect() as writer:
            assert reader.get("user:7") is None
            assert writer.ask("delete user:7") == "NOT_FOUND"
            assert reader.set("user:7", "old") == "STORED"
            assert writer.get("user:7") is None
    finally:
        assert server.stop() == 0, server.log()

    drill = "drill --json --duration 500ms --read-rate 200 --strategy leases".split()
    report = json.loads(run(root / "usr/bin/leasehold", *drill, cwd=root))
    assert report["strategies"]["leases"]["stale_reads"] == 0
    assert report["strategies"]["leases"]["peak_source_qps"] > 0


def check_manual_pages(root):
    def page(name):
        path = root / f"usr/share/man/man1/{name}.1.gz"
        roff = run("gzip", "-dc", path)
        assert not subprocess.run(
            ["groff", "-man", "-ww", "-z"], input=roff, capture_output=True, text=True
        ).stderr
        return run("groff", "-man", "-Tascii", "-P-cbou", input=roff)

    assert "--lease-lifetime TIME" in page("leasehold-server")
    assert "--embargo TIME" in page("leasehold")


def check_unit(root):
    unit = root / "usr/lib/systemd/system/leasehold.service"
    run("systemd-analyze", "security", "--offline=true", "--threshold=20", unit)
    unit.write_text(unit.read_text().replace("ExecStart=", f"ExecStart={root}/usr/bin/"))
    verdict = subprocess.run(
        ["systemd-analyze", "verify", "--man=no", unit], capture_output=True, text=True
    )
    assert verdict.returncode == 0 and "leasehold" not in verdict.stderr, verdict.stderr


def check_dependencies(package, root):
    """Each program of the unit and the scripts is in the package, or in one that it names."""
    depends = re.findall(r"(?:^|, )([^\s,]+)", run("dpkg-deb", "--field", package, "Depends"))
    assert {"libc6", "libssl3", "liburing2", "libpq5", "libmariadb3", "libsqlite3-0"} <= set(
        depends
    )

    unit = (root / "usr/lib/systemd/system/leasehold.service").read_text()
    programs = set(re.findall(r"(?m)^Exec\w+=(\S+)", unit))
    for name in ("postinst", "prerm", "postrm"):
        script = (root / "DEBIAN" / name).read_text()
        assert script == (ROOT / "packaging/debian" / name).read_text()
        programs |= set(re.findall(r"deb-systemd-\w+", script))
    provided = run("dpkg-query", "--listfiles", *depends).split() + list(root.glob("usr/bin/*"))
    assert programs <= {Path(path).name for path in provided if Path(path).parent.name == "bin"}


def check_lintian(package):
    report = run("lintian", "--no-cfg", "--fail-on=none", package)
    assert set(re.findall(r"(?m)^[EW]: leasehold: (\S+)", report)) == AWAITING_THE_OWNER, report


def check_pkg_config_paths(root):
    (description,) = root.rglob("leasehold.pc")
    for variable, held in (("libdir", "libleasehold_client.a"), ("includedir", "leasehold")):
        assert Path(run("pkg-config", "--variable", variable, description).strip(), held).exists()


def test_the_debian_package_works_where_it_is_unpacked(tmp_path):
    run("cpack", "--config", BUILD / "CPackConfig.cmake", "-B", tmp_path, cwd=tmp_path)
    (package,) = tmp_path.glob("leasehold_*.deb")
    check_lintian(package)

    root = tmp_path / "root"
    run("dpkg-deb", "--raw-extract", package, root)
    settings = {f"/{path.relative_to(root)}" for path in root.glob("etc/*/*")}
    assert settings == set((root / "DEBIAN/conffiles").read_text().split())
    check_dependencies(package, root)
    check_pkg_config_paths(root)
    check_server_and_drill(root)
    check_manual_pages(root)
    check_unit(root)


@pytest.fixture
def consumer(tmp_path):
    return shutil.copytree(ROOT / "tests/e2e/consumer", tmp_path / "consumer")


@pytest.fixture
def prefix(tmp_path):
    """An installed tree that has since been moved."""
    run("cmake", "--install", BUILD, "--prefix", tmp_path / "first")
    return (tmp_path / "first").rename(tmp_path / "moved")


def build_with_cmake(consumer, setting):
    run("cmake", "-S", consumer, "-B", consumer / "build", setting)
    run("cmake", "--build", consumer / "build")
    return consumer / "build/consumer"


def check_reads_through(program, server):
    assert run(program, server.address).split() == ["Ana", "Ana"]


def test_find_package(consumer, prefix, start_server):
    program = build_with_cmake(consumer, f"-DCMAKE_PREFIX_PATH={prefix}")
    check_reads_through(program, start_server())


def test_pkg_config(consumer, prefix, start_server):
    (description,) = prefix.rglob("leasehold.pc")
    environment = os.environ | {"PKG_CONFIG_PATH": str(description.parent)}
    flags = shlex.split(run("pkg-config", "--cflags", "--libs", "leasehold", env=environment))
    run("c++", "-std=c++20", "consumer.cpp", "-o", "consumer", *flags, cwd=consumer)
    check_reads_through(consumer / "consumer", start_server())


def test_fetch_content_builds_only_the_library(consumer, tmp_path, start_server):
    repository = tmp_path / "repository"
    for folder in ("cmake", "include", "packaging", "src"):
        shutil.copytree(ROOT / folder, repository / folder)
    shutil.copy(ROOT / "CMakeLists.txt", repository)
    git = ["git", "-C", repository, "-c", "user.name=test", "-c", "user.email=test@localhost"]
    run(*git, "init", "--initial-branch=main")
    run(*git, "add", ".")
    run(*git, "commit", "--no-gpg-sign", "--message=Everything")

    program = build_with_cmake(consumer, f"-DREPOSITORY={repository.as_uri()}")
    check_reads_through(program, start_server())
    assert [path.name for path in consumer.rglob("*.a")] == ["libleasehold_client.a"]
