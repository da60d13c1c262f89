"""Runs the programs as examples/kubernetes would, on loopback and without Kubernetes."""

import contextlib
import json
import os
import re

import pytest
import yaml
from following import CHANGE, USERS, catch_up, direct_only
from harness import BUILD, ROOT, Service, eventually, fetch, free_port

pytestmark = pytest.mark.release_only

OBJECTS = {
    (each["kind"], each["metadata"]["name"]): each
    for path in (ROOT / "examples/kubernetes").glob("*.yaml")
    for each in yaml.safe_load_all(path.read_text())
}
SERVERS = OBJECTS["StatefulSet", "leasehold"]["spec"]
FOLLOWER = OBJECTS["Deployment", "leasehold-follow"]["spec"]
NAMES = [f"leasehold-{n}.{SERVERS['serviceName']}" for n in range(SERVERS["replicas"])]
SECRETS = {"leasehold-follow": {"password": "sesame"}}


def container_of(workload):
    (container,) = workload["template"]["spec"]["containers"]
    return container


def ports_of(workload):
    return {port["name"]: port["containerPort"] for port in container_of(workload)["ports"]}


def selects(labels, workload):
    return labels.items() <= workload["template"]["metadata"]["labels"].items()


def rewrite(text, replacements):
    for old, new in replacements.items():
        assert old in text
        text = text.replace(old, new)
    return text


class Pod(Service):
    """A workload's container, with free loopback ports and `folder` for its ConfigMap."""

    def __init__(self, workload, folder, edits):
        self.container, self.folder = container_of(workload), folder
        (mount,), (volume,) = (
            self.container["volumeMounts"],
            workload["template"]["spec"]["volumes"],
        )
        assert mount["name"] == volume["name"] and "subPath" not in mount
        self._files = OBJECTS["ConfigMap", volume["configMap"]["name"]]["data"]
        self.project(edits)

        self.ports = {name: free_port() for name in ports_of(workload)}
        local = {f"port={ports_of(workload)[n]} ": f"port={p} " for n, p in self.ports.items()}
        arguments = rewrite(
            " ".join(self.container["args"]) + " ", local | {mount["mountPath"]: str(folder)}
        )
        arguments = re.sub(r"listen=(\*|0\.0\.0\.0)", "listen=127.0.0.1", arguments)
        program, *words = self.container["command"]
        environment = dict(os.environ)
        for variable in self.container.get("env", ()):
            secret = variable["valueFrom"]["secretKeyRef"]
            environment[variable["name"]] = SECRETS[secret["name"]][secret["key"]]
        port = self.ports.get("memcached", self.ports["admin"])
        super().__init__([BUILD / program, *words, *arguments.split()], port, env=environment)

    def project(self, edits):
        """Writes the files as the kubelet does: into a new folder, then swapping a link to it."""
        version = self.folder / f"..{len(list(self.folder.glob('..*')))}"
        version.mkdir(parents=True)
        for name, text in self._files.items():
            (version / name).write_text(rewrite(text, edits))
            with contextlib.suppress(FileExistsError):
                (self.folder / name).symlink_to(f"..data/{name}")
        (self.folder / "..new").symlink_to(version.name)
        (self.folder / "..new").replace(self.folder / "..data")

    def passes(self, probe):
        request = self.container[probe]["httpGet"]
        try:
            return fetch(self.ports[request["port"]], request["path"])[0] == 200
        except OSError:  # The admin port is bound after the cache's.
            return False


@pytest.fixture
def start_pod(tmp_path):
    """Each must exit cleanly, having logged only JSON."""
    pods = []

    def start(workload, edits=None):
        pods.append(Pod(workload, tmp_path / str(len(pods)), edits or {}))
        eventually(lambda: pods[-1].passes("readinessProbe"), "the pod to be ready")
        return pods[-1]

    yield start
    for status, pod in [(pod.stop(), pod) for pod in pods]:
        assert status == 0, pod.log()
        assert {json.loads(line)["level"] for line in pod.log().splitlines()} <= {"info", "warning"}


def test_each_server_keeps_a_name_that_the_follower_and_prometheus_can_reach():
    service = OBJECTS["Service", SERVERS["serviceName"]]["spec"]
    assert service["clusterIP"] == "None" and service["publishNotReadyAddresses"]
    assert selects(service["selector"], SERVERS) and not selects(service["selector"], FOLLOWER)

    rules = OBJECTS["NetworkPolicy", "leasehold"]["spec"]["ingress"]
    (clients,) = next(rule["from"] for rule in rules if {"port": "memcached"} in rule["ports"])
    assert selects(clients["podSelector"]["matchLabels"], FOLLOWER)

    jobs = yaml.safe_load((ROOT / "examples/prometheus/prometheus.yml").read_text())
    scraped = {j["job_name"]: j["static_configs"][0]["targets"] for j in jobs["scrape_configs"]}
    assert scraped == {
        "leasehold": [f"{name}.default:{ports_of(SERVERS)['admin']}" for name in NAMES],
        "leasehold-follow": [f"leasehold-follow.default:{ports_of(FOLLOWER)['admin']}"],
    }


def test_a_server_fits_its_memory_limit_and_follows_its_config_map(start_pod):
    server = start_pod(SERVERS)
    assert server.passes("livenessProbe")
    limit = int(server.container["resources"]["limits"]["memory"].removesuffix("Mi")) << 20
    connections = server.counted("max_connections") * (28 << 10)
    assert 1.2 * server.counted("limit_maxbytes") + (16 << 20) + connections < limit

    with server.connect() as client:
        assert "exclusive" not in client.stats("policy").values()
        server.project({'"observe"': '"exclusive"'})
        eventually(lambda: "exclusive" in client.stats("policy").values(), "the new policy")


@direct_only
def test_the_follower_reaches_every_server_through_an_update_and_an_outage(start_pod, postgres):
    def check_a_change_reaches(servers):
        with contextlib.ExitStack() as stack:
            clients = [stack.enter_context(server.connect()) for server in servers]
            assert {client.set("user:1", "old") for client in clients} == {"STORED"}
            postgres.sql(CHANGE)
            eventually(lambda: not any(client.get("user:1") for client in clients), "the delete")

    password = SECRETS["leasehold-follow"]["password"]
    postgres.sql("create role guarded superuser login password %s", password)
    postgres.sql(f"{USERS}; insert into users values (1, 'v1')")
    servers = [start_pod(SERVERS) for _ in NAMES]
    edits = {name: server.address for name, server in zip(NAMES, servers)}
    edits["postgresql://follower@postgres/shop"] = postgres.url_of("guarded")
    old = start_pod(FOLLOWER, edits)
    catch_up(old, postgres)
    check_a_change_reaches(servers)

    # A rolling update stops the old one only once the new one is ready, as a spare.
    new = start_pod(FOLLOWER, edits)
    assert fetch(new.port, "/healthz")[0] != 200 and new.passes("livenessProbe")
    old.stop()
    catch_up(new, postgres)

    servers.pop().stop()
    eventually(lambda: fetch(new.port, "/healthz")[0] != 200, "the outage to be noticed")
    assert new.passes("livenessProbe")
    check_a_change_reaches(servers)
