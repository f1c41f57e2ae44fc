"""`serve` over real HTTP, with a ranker and an API server that the tests steer."""

import json
import queue
import socket
import ssl
import sys
import threading
from contextlib import ExitStack

import pytest
import trustme
import urllib3
from cryptography.hazmat.primitives import serialization

import schedlab
from schedlab.deploy.kubernetes import serving
from schedlab.deploy.kubernetes.watch import connect
from schedlab.traces.pods.model import Machine, Request
from tests.deploy import latency
from tests.deploy.fakes import TightestCpu
from tests.deploy.objects import node, pod
from tests.deploy.programs import SAMPLES, eventually, free_ports, read_metrics, write_kubeconfig

CORES = {"small": 2, "medium": 4, "large": 8}
NODES = {name: node(name, Machine(1000 * cores, 1024)) for name, cores in CORES.items()}


def question(name, cores, nodes=CORES):
    return {"Pod": pod(name, Request(1000 * cores, 1)), "Nodes": None, "NodeNames": list(nodes)}


class Client:
    def __init__(self, url, **tls):
        self.url, self.http = url, urllib3.PoolManager(retries=False, **tls)

    def get(self, path):
        return self.http.request("GET", f"{self.url}/{path}")

    def post(self, verb, body):
        encoded = json.dumps(body) if isinstance(body, dict) else body
        return self.http.request("POST", f"{self.url}/{verb}", body=encoded)

    def scores(self, body):
        return {each["Host"]: each["Score"] for each in self.post("prioritize", body).json()}

    def metrics(self):
        return read_metrics(self.get("metrics").data.decode())


@pytest.fixture
def ranker(monkeypatch):
    made = TightestCpu()
    monkeypatch.setattr(serving, "load_ranker", lambda *_: made)
    return made


@pytest.fixture
def start(api, kubeconfig, ranker, monkeypatch):
    """Starts `serve` in a thread, and gives its socket's address."""
    for each in NODES.values():
        api.put(each)
    servers, make = queue.Queue(), serving._server
    monkeypatch.setattr(serving, "_server", lambda *given: servers.put(made := make(*given)) or made)

    def run(**options):
        options |= {"port": 0, "kubeconfig": kubeconfig}
        thread = threading.Thread(target=schedlab.serve, args=("any",), kwargs=options, daemon=True)
        thread.start()
        server = servers.get(timeout=60)
        stack.callback(thread.join)
        stack.callback(vars(server).update, should_exit=True, force_exit=True)
        eventually(lambda: server.started)
        return "{}:{}".format(*server.servers[0].sockets[0].getsockname())

    with ExitStack() as stack:
        yield run


@pytest.fixture
def client(start):
    return Client(f"http://{start()}")


def test_it_listens_on_loopback_and_is_healthy(client):
    assert client.url.startswith("http://127.0.0.1:")
    assert [client.get(path).status for path in ("healthz", "readyz", "filter", "bind")] == [
        200,
        200,
        405,
        404,
    ]


def test_filter_drops_full_nodes_and_passes_unknown_ones(client):
    answer = client.post("filter", question("p", 3, [*CORES, "new"])).json()
    assert (answer["NodeNames"], list(answer["FailedNodes"])) == (["medium", "large", "new"], ["small"])
    assert (answer["Nodes"], answer["Error"]) == (None, "")


def test_scores_are_ranks(api, client):
    for index in range(12):
        api.put(node(f"n{index}", Machine(9000 + index, 1024)))
    eventually(lambda: client.metrics()["schedlab_nodes"] == 15)
    scores = client.scores(question("p", 3, ["new", "small", *(f"n{index}" for index in range(12))]))
    assert list(scores.values()) == [0, 0, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1, 0, 0]


def test_a_node_that_is_named_twice_counts_once(client):
    assert client.post("filter", question("p", 1, ["small", "small"])).json()["NodeNames"] == ["small"]
    assert client.metrics()["schedlab_assumed_pods"] == 1


def test_whole_nodes_come_back_as_they_were_sent(client):
    body = question("p", 3) | {"Nodes": {"metadata": {}, "items": list(NODES.values())}, "NodeNames": None}
    answer = client.post("filter", body).json()
    assert (answer["Nodes"]["items"], answer["NodeNames"]) == ([NODES["medium"], NODES["large"]], None)
    assert client.scores(body) == {"small": 0, "medium": 10, "large": 9}


def test_no_nodes_give_empty_answers(client):
    for body in (question("p", 1, []), question("p", 1) | {"Nodes": {"items": None}, "NodeNames": None}):
        assert (client.post("filter", body).json()["Error"], client.scores(body)) == ("", {})


def test_a_placed_pod_counts_before_it_is_bound_but_not_against_itself(api, client):
    for _ in range(2):
        assert client.scores(question("first", 2))["small"] == 10
    assert client.scores(question("second", 2)) == {"small": 0, "medium": 10, "large": 9}
    api.put(pod("first", Request(2000, 1), nodeName="large"))
    eventually(lambda: client.metrics()['schedlab_assumptions_total{outcome="overruled"}'] == 1)
    assert client.scores(question("third", 1)) == {"small": 10, "medium": 9, "large": 8}


def test_a_pod_with_one_node_left_is_assumed_by_the_filter(client):
    assert client.post("filter", question("first", 6)).json()["NodeNames"] == ["large"]
    answer = client.post("filter", question("second", 6)).json()
    assert (answer["NodeNames"], "no room yet" in answer["Error"]) == ([], True)


def test_an_assumption_lasts_as_long_as_the_option_says(start):
    client = Client(f"http://{start(assume_seconds=0.01)}")
    client.scores(question("p", 2))
    eventually(lambda: client.metrics()['schedlab_assumptions_total{outcome="expired"}'] == 1)
    assert client.scores(question("q", 2))["small"] == 10


def test_nothing_is_placed_while_the_view_is_out_of_sync(api, client):
    api.status["list"] = 500
    api.end_watches("cut")
    eventually(lambda: client.metrics()['schedlab_synced{resource="pods"}'] == 0)
    assert [client.get(path).status for path in ("healthz", "readyz")] == [200, 503]
    assert [client.post(verb, question("p", 1)).status for verb in ("filter", "prioritize")] == [503, 503]
    api.status["list"] = 200
    eventually(lambda: client.get("readyz").status == 200)
    assert client.metrics()['schedlab_watch_breaks_total{resource="pods"}'] == 1
    assert client.scores(question("p", 1))["small"] == 10


def test_a_failing_policy_costs_one_answer(client, ranker, caplog):
    ranker.best = lambda *_: 1 / 0
    assert client.post("prioritize", question("p", 1)).status == 500
    del ranker.best
    assert client.scores(question("q", 2))["small"] == 10
    assert "ZeroDivisionError" in caplog.text
    metrics = client.metrics()
    assert metrics['schedlab_requests_total{code="500",verb="prioritize"}'] == 1
    assert metrics['schedlab_request_seconds_count{verb="prioritize"}'] == 2


def test_bad_bodies_get_400_and_a_reason(client):
    good = json.dumps(question("p", 1)).encode()
    bodies = [
        (b"", "truncated"),
        (good[:-9], "truncated"),
        (b"[]", "Expected `object`"),
        (b"{}", "`Pod`"),
        (good.replace(b"small", b"\xff"), "UTF-8"),
        (good.replace(b"1000m", b"plenty"), "cpu"),
        (good.replace(b"1000m", b"-1"), "cpu"),
        (b'{"Other": ' + b"[" * 100_000, "recursion"),
        (question("p", 1) | {"Pod": {}}, "neither a uid nor a name"),
        (question("p", 1) | {"NodeNames": None}, "neither Nodes nor NodeNames"),
        (question("p", 1) | {"NodeNames": [1]}, "NodeNames[0]"),
        (question("p", 1) | {"Nodes": {"items": [{"metadata": {}}]}, "NodeNames": None}, "`name`"),
    ]
    for verb in ("filter", "prioritize"):
        for body, reason in bodies:
            answer = client.post(verb, body)
            assert answer.status == 400
            assert reason.lower() in answer.json()["Error"].lower()
    assert client.metrics()["schedlab_assumed_pods"] == 0


@pytest.mark.parametrize("chunked", [False, True])
def test_a_body_past_the_limit_gets_413(start, chunked):
    client = Client(f"http://{start(max_body_mib=1)}")
    for size, status in ((2**20, 200), (2**20 + 1, 413)):
        body = json.dumps(question("p", 1)).encode().ljust(size)
        assert client.post("filter", iter([body[:9], body[9:]]) if chunked else body).status == status
    assert client.metrics()['schedlab_requests_total{code="413",verb="filter"}'] == 1


def test_five_thousand_whole_nodes_fit_in_a_body(client):
    images = {"images": [{"names": ["x" * 10_000]}]}
    items = [{"metadata": {"name": f"n{index}"}, "status": images} for index in range(5000)]
    answer = client.post("filter", question("p", 1) | {"Nodes": {"items": items}, "NodeNames": None})
    assert answer.json()["Nodes"]["items"] == items


@pytest.fixture
def authority(tmp_path):
    made = trustme.CA()
    made.cert_pem.write_to_path(tmp_path / "ca.pem")
    server = made.issue_cert("127.0.0.1")
    server.cert_chain_pems[0].write_to_path(tmp_path / "tls.crt")
    server.private_key_pem.write_to_path(tmp_path / "tls.key")
    return made


def tls_client(address, authority, signer=None):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    authority.configure_trust(context)
    if signer:
        signer.issue_cert("scheduler").configure_cert(context)
    return Client(f"https://{address}", ssl_context=context)


def test_tls(start, authority, tmp_path):
    address = start(tls_cert=tmp_path / "tls.crt", tls_key=tmp_path / "tls.key")
    assert tls_client(address, authority).scores(question("p", 1))["small"] == 10
    with pytest.raises(urllib3.exceptions.HTTPError):
        Client(f"http://{address}").get("healthz")


def test_client_certificates(start, authority, tmp_path):
    files = {"tls_cert": "tls.crt", "tls_key": "tls.key", "tls_client_ca": "ca.pem"}
    address = start(**{option: tmp_path / name for option, name in files.items()})
    assert tls_client(address, authority, authority).get("healthz").status == 200
    for signer in (None, trustme.CA()):
        with pytest.raises(urllib3.exceptions.HTTPError):
            tls_client(address, authority, signer).get("healthz")


def refusal(cli, *flags):
    status, _, errors = cli("serve", "any", *(() if "--port" in flags else ("--port", 0)), *flags)
    assert (status, errors.count("\n")) == (2, 1), errors
    return errors


@pytest.mark.parametrize(
    ("flags", "reason"),
    [
        ("--port 70000", "--port can't be"),
        ("--tls-key tls.key", "need --tls-cert"),
        ("--tls-client-ca ca.pem", "need --tls-cert"),
        ("--tls-cert absent.crt", "can't read absent.crt"),
        ("--tls-cert tls.crt", "must be a PEM pair"),
        ("--tls-cert ca.pem --tls-key tls.key", "mismatch"),
        ("--tls-cert tls.crt --tls-key locked.key", "passphrase"),
        ("--tls-cert tls.crt --tls-key tls.key --tls-client-ca tls.key", "--tls-client-ca must be"),
        ("--kubeconfig absent", "can't read the kubeconfig absent"),
        ("--kubeconfig tls.crt", "can't use tls.crt as a kubeconfig"),
        ("", "no cluster is configured"),
    ],
)
def test_mistaken_options(cli, no_cluster, authority, tmp_path, flags, reason):
    key = serialization.load_pem_private_key((tmp_path / "tls.key").read_bytes(), None)
    locking = serialization.BestAvailableEncryption(b"word")
    locked = key.private_bytes(serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, locking)
    (tmp_path / "locked.key").write_bytes(locked)
    assert reason in refusal(cli, *flags.split())


def test_a_port_in_use(cli, kubeconfig):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "already in use" in refusal(cli, "--kubeconfig", kubeconfig, "--port", taken.getsockname()[1])


@pytest.mark.parametrize(
    ("verb", "status", "reason"),
    [("list", 401, "credentials"), ("list", 403, "rbac.yaml"), ("watch", 403, "rbac.yaml")],
)
def test_an_api_server_that_refuses(cli, api, kubeconfig, ranker, verb, status, reason):
    api.status[verb] = status
    assert reason in refusal(cli, "--kubeconfig", kubeconfig)


def test_an_api_server_that_is_away(cli, no_cluster, ranker, tmp_path):
    away = write_kubeconfig(tmp_path / "away", f"http://127.0.0.1:{free_ports(1)[0]}")
    assert "Connection refused" in refusal(cli, "--kubeconfig", away)


def test_a_run_of_another_world(cli, kubeconfig):
    status, _, errors = cli("serve", SAMPLES / "es", "--port", 0, "--kubeconfig", kubeconfig)
    assert (status, "batch" in errors, "pods" in errors) == (2, True, True)


@pytest.mark.parametrize("policy", [SAMPLES / "pods-mechanisms", SAMPLES / "pods-mixture", "stratus"])
def test_a_policy_that_needs_mechanisms(cli, kubeconfig, policy):
    status, _, errors = cli("serve", policy, "--port", 0, "--kubeconfig", kubeconfig)
    assert (status, "scenario" in errors) == (2, True), errors


def test_without_the_extra_it_says_what_to_install(cli, no_cluster, monkeypatch):
    monkeypatch.delitem(sys.modules, "schedlab.deploy.kubernetes.serving")
    monkeypatch.delitem(vars(schedlab), "serve", raising=False)
    monkeypatch.setitem(sys.modules, "uvicorn", None)
    assert "pip install 'schedlab[kubernetes]'" in refusal(cli)


def test_where_the_cluster_is_looked_for(no_cluster, monkeypatch, tmp_path):
    def server(named=None):
        return connect(named).api_client.configuration.host

    monkeypatch.setenv("KUBERNETES_SERVICE_HOST", "127.0.0.1")
    with pytest.raises(schedlab.SchedlabError, match="the pod's service account"):
        server()
    (tmp_path / ".kube").mkdir()
    write_kubeconfig(tmp_path / ".kube" / "config", "http://127.0.0.1:1")
    assert server() == "http://127.0.0.1:1"
    monkeypatch.setenv("KUBECONFIG", str(tmp_path / "second"))
    with pytest.raises(schedlab.SchedlabError, match="no such file"):
        server()
    write_kubeconfig(tmp_path / "second", "http://127.0.0.1:2")
    assert server() == "http://127.0.0.1:2"
    assert server(str(write_kubeconfig(tmp_path / "third", "http://127.0.0.1:3"))) == "http://127.0.0.1:3"


@pytest.mark.slow
def test_the_benchmark_runs_the_real_command(no_cluster, capsys):
    latency.main(["--nodes", "20", "--pods", "5"])
    rows = [line.split() for line in capsys.readouterr().out.splitlines()[2:]]
    assert [(row[0], len(row)) for row in rows] == [("filter", 4), ("prioritize", 4), ("both", 4)]
