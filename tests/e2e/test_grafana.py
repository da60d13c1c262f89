"""Every query of examples/grafana, in a real Prometheus that scrapes a small fleet."""

import json
import math
import re
import string
import time
import urllib.parse

import pytest
from following import addresses, direct_only
from harness import ROOT, Service, eventually, fetch, free_port

pytestmark = [pytest.mark.release_only, direct_only]

DASHBOARD = json.loads((ROOT / "examples/grafana/leasehold.json").read_text())
PANELS = {panel["title"]: panel for panel in DASHBOARD["panels"] if panel["type"] != "row"}
TARGETS = [target for panel in DASHBOARD["panels"] for target in panel.get("targets", ())]


class Prometheus(Service):
    def __init__(self, folder, ports_by_job):
        jobs = [
            {"job_name": job, "static_configs": [{"targets": [f"127.0.0.1:{p}" for p in ports]}]}
            for job, ports in ports_by_job.items()
        ]
        settings = folder / "prometheus.yml"
        settings.write_text(
            json.dumps({"global": {"scrape_interval": "500ms"}, "scrape_configs": jobs})
        )
        port = free_port()
        flags = [f"--config.file={settings}", f"--storage.tsdb.path={folder}/data"]
        super().__init__(["prometheus", *flags, f"--web.listen-address=127.0.0.1:{port}"], port)
        eventually(lambda: fetch(port, "/-/ready")[0] == 200, "Prometheus to be ready")

    def _ask(self, path, parameters):
        status, text = fetch(self.port, f"/api/v1/{path}?{urllib.parse.urlencode(parameters)}")
        assert status == 200, (parameters, text)
        return json.loads(text)["data"]

    def query(self, expression):
        return self._ask("query", {"query": expression})["result"]

    def metric_names(self):
        return set(self._ask("label/__name__/values", {}))

    def label_values(self, query):
        """Grafana's function of that name, which asks in this way."""
        series, label = re.fullmatch(r"label_values\((.+), (\w+)\)", query).groups()
        return self._ask(f"label/{label}/values", {"match[]": series})


def expand(text, variables):
    return string.Template(text).substitute(variables)


def choose_variables(prometheus):
    """As the dashboard opens: all the values if it offers that, or else the first."""
    chosen = {"__rate_interval": "1m"}
    for variable in DASHBOARD["templating"]["list"]:
        if variable["type"] == "datasource":
            chosen[variable["name"]] = variable["query"]
        else:
            query = expand(variable["query"], chosen)
            values = eventually(lambda: prometheus.label_values(query), query)
            chosen[variable["name"]] = variable.get("allValue", values[0])
    return chosen


def make_trouble(server, turn):
    """A herd, a stale set, a possible one, a wait, a refused command and evictions."""
    with server.connect() as reader, server.connect() as other, server.connect() as writer:
        assert reader.get(f"feed:{turn}") is other.get(f"feed:{turn}") is None
        reader.set(f"feed:{turn}", "v1")

        for key, filler in ((f"post:{turn}", reader), (f"cart:{turn}", other)):
            assert reader.get(key) is None
            writer.ask(f"delete {key}")
            filler.set(key, "old")

        assert reader.lease(f"price:{turn}")
        other.ask(f"mg price:{turn} w1")

        for number in range(20):
            writer.set(f"page:{turn}-{number}", "x" * 100_000)
    with server.redis() as client:
        client("LPUSH", "jobs", "1")


def read_calmly(server):
    """Hits and misses. A cache with room to spare predicts its misses after 10,000."""
    with server.connect() as client:
        client.set("user:1", "v1")
        client.send(*["mg user:1", "mg absent:1"] * 1000)
        assert [client.line() for _ in range(2000)].count("HD") == 1000


@pytest.fixture
def servers(start_redis_server):
    """By their admin ports."""
    ports = free_port(), free_port()
    return {port: start_redis_server("-m", 8, "--admin-port", port) for port in ports}


@pytest.fixture
def prometheus(servers, scene, start_tool, tmp_path):
    fleet = addresses(*servers.values())
    source = ["--source", scene.database.url]
    follower = start_tool("follow", *source, *fleet, "--key", "users=user:{id}")
    check = "user:{id}=select name from users where id = $1"
    with scene.cache.connect() as client:
        client.set("user:1", "not what the database has")
    probe = start_tool(
        "probe", *source, *addresses(scene.cache), "--check", check, "--recheck", "10ms"
    )
    probe.expected_status = 1
    jobs = {"cache": servers, "follower": [follower.port], "probe": [probe.port]}
    service = Prometheus(tmp_path, jobs)
    yield service
    service.kill()


def test_every_query_has_data_and_the_headlines_show_trouble(prometheus, servers):
    variables = choose_variables(prometheus)
    for panel in PANELS.values():
        assert expand(panel["datasource"]["uid"], variables) == "prometheus"

    def values(target):
        results = prometheus.query(expand(target["expr"], variables))
        for label in re.findall(r"{{(\w+)}}", target.get("legendFormat", "")):
            assert all(label in result["metric"] for result in results), target
        numbers = (float(result["value"][1]) for result in results)
        return [number for number in numbers if math.isfinite(number)]

    def first(title):
        return values(PANELS[title]["targets"][0])

    # A rate needs its counter to rise between two scrapes, so the traffic goes on until all have.
    troubled, calm = servers
    empty = TARGETS
    for turn in range(200):
        make_trouble(servers[troubled], turn)
        read_calmly(servers[calm])
        if not (empty := [target for target in empty if not values(target)]):
            break
        time.sleep(0.1)
    assert [target["expr"] for target in empty] == []

    # One side of an `or` could name no metric, and the query still have data.
    named = set(re.findall(r"leasehold_\w+|\w+(?={)", " ".join(t["expr"] for t in TARGETS)))
    assert named - prometheus.metric_names() == set()

    # On a busy machine a scrape may time out, so none of these need hold at once.
    for title in ("Stale sets, 5 min", "Possible stale sets, 5 min", "Herd misses", "Stale keys"):
        eventually(lambda: sum(first(title)) > 0, title)
    eventually(lambda: 0 < sum(first("Hit rate")) < 1, "a hit rate")
    eventually(lambda: first("Servers down") == first("Refusals, 5 min") == [0], "all to be up")
    eventually(lambda: first("Follower's health") == [1], "a healthy follower")

    servers[troubled].stop()
    eventually(lambda: first("Servers down") == [1], "a server to be down")
    eventually(lambda: first("Follower's health") == [0], "an unhealthy follower")
    variables["instance"] = f"127.0.0.1:{calm}"
    eventually(lambda: first("Servers down") == first("Stale sets, 5 min") == [0], "the calm one")
