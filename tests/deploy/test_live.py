"""The extender and the export, under a real kube-scheduler with the shipped configuration and roles."""

import os
import random
import re
import signal
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from types import SimpleNamespace

import pytest
import trustme
import urllib3
import yaml

import schedlab
from schedlab.agents.lookup import find_one
from schedlab.agents.pods import kube
from schedlab.agents.pods.stock_settings import BALANCE, FIT, configuration
from schedlab.deploy.kubernetes.ranking import load_ranker
from schedlab.envs.registry import make_world
from schedlab.traces.pods.model import Machine, Request
from tests.deploy.control_plane import EXAMPLES, LEASES, PODS, PROGRAMS, ControlPlane
from tests.deploy.objects import MACHINES, draw_request, node, pod
from tests.deploy.programs import SAMPLES, Served, eventually, free_ports

RUN, SCORING_RUN = SAMPLES / "pods-es", SAMPLES / "pods-learn-to-score"
BUMPY = ((0, 0), (20, 7), (40, 0), (60, 3), (80, 10), (100, 4))

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("no_cluster")]


@pytest.fixture(scope="module")
def control_plane(tmp_path_factory):
    if not os.environ.get("SCHEDLAB_KUBERNETES"):
        pytest.skip(f"set SCHEDLAB_KUBERNETES to the folder that holds {', '.join(PROGRAMS)}")
    programs = Path(os.environ["SCHEDLAB_KUBERNETES"]).resolve()
    for name in PROGRAMS:
        assert (programs / name).is_file(), f"{programs / name} is missing"
    with ExitStack() as stack:
        yield ControlPlane(programs, tmp_path_factory.mktemp("kubernetes"), stack)


@pytest.fixture
def cluster(control_plane):
    control_plane.empty()
    return control_plane


@pytest.fixture
def stack():
    with ExitStack() as programs:
        yield programs


def shipped_config(**extender):
    config = yaml.safe_load((EXAMPLES / "scheduler.yaml").read_text())
    config["extenders"][0] |= extender
    return config


def add_nodes(cluster, count):
    machines = {f"n{index:02}": MACHINES[index % len(MACHINES)] for index in range(count)}
    for name, machine in machines.items():
        cluster.create(node(name, machine))
    return machines


def await_bound(cluster, names, *programs):
    return eventually(lambda: (homes := cluster.homes()).keys() >= set(names) and homes, *programs)


def decision_order(scheduler):
    """From the scheduler's log. Bindings run side by side, so their order may differ."""
    attempts = re.findall(r'"Attempting to schedule pod" pod="default/(\S+)"', scheduler.output)
    return list(dict.fromkeys(reversed(attempts)))[::-1]


def first_choices(machines, requests, order, ends, bound=()):
    """What a ranker of our own picks, pod by pod. `ends` lists the pods that end after so many decisions."""
    ranker, homes, running = load_ranker(RUN), dict(bound), set(bound)
    for name in order:
        running.difference_update(ends.get(len(homes), ()))
        for each, machine in machines.items():
            ranker.set_node(each, machine, [requests[other] for other in running if homes[other] == each])
        [homes[name]] = ranker.best(requests[name], sorted(machines), 1)
        running.add(name)
    return homes


def test_200_pods_go_where_the_policy_says_though_the_extender_is_killed(cluster, stack, tmp_path):
    rng, [port] = random.Random(0), free_ports(1)
    machines = add_nodes(cluster, 50)
    requests = {f"p{index:03}": draw_request(rng) for index in range(200)}
    names, kubeconfig = list(requests), cluster.kubeconfig("schedlab-extender")

    def start_extender():
        extender = stack.enter_context(Served(tmp_path / "extender.log", RUN, kubeconfig, port))
        extender.await_ready()
        return extender

    def create(burst):
        with ThreadPoolExecutor(4) as threads:
            list(threads.map(lambda name: cluster.create(pod(name, requests[name])), burst))

    def await_settled(extender, bound):
        eventually(lambda: extender.metrics()["schedlab_bound_pods"] == bound, extender)
        return extender.metrics()['schedlab_assumptions_total{outcome="confirmed"}']

    extender = start_extender()
    # Slow bindings leave many pods of a burst placed, but not yet bound.
    config = shipped_config(urlPrefix=extender.url)
    scheduler = stack.enter_context(cluster.start_scheduler(config, "-v=3", qps=30, burst=1))
    for name in names[:20]:
        create([name])
        await_bound(cluster, [name], scheduler, extender)
    await_settled(extender, 20)
    ends = {20: names[:20:2], 100: names[21:100:4]}
    for name in ends[20]:
        cluster.call("PATCH", f"{PODS}/{name}/status", {"status": {"phase": "Succeeded"}})
    await_settled(extender, 10)
    create(names[20:100])
    homes = await_bound(cluster, names[:100], scheduler, extender)
    assert await_settled(extender, 90) == 100

    extender.kill()
    assert extender.process.returncode == -signal.SIGKILL
    for name in ends[100]:
        cluster.delete_pod(name)
    create(names[100:130])
    eventually(lambda: set(decision_order(scheduler)) == set(names[:130]), scheduler)
    assert not cluster.homes().keys() & names[100:130]

    extender = start_extender()
    create(names[130:])
    homes |= await_bound(cluster, names[100:], scheduler, extender)
    assert await_settled(extender, 170) == 100
    assert len(homes) == 200
    assert homes == first_choices(machines, requests, decision_order(scheduler), ends)


def test_whole_nodes_mutual_tls_preemption_and_a_lost_api_server(cluster, stack, tmp_path):
    authority, [port] = trustme.CA(), free_ports(1)
    authority_file, pair = str(tmp_path / "ca.pem"), str(tmp_path / "pair.pem")
    authority.cert_pem.write_to_path(authority_file)
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(pair)
    http = urllib3.PoolManager(ca_certs=authority_file, cert_file=pair)
    flags = ("--tls-cert", pair, "--tls-client-ca", authority_file)
    kubeconfig = cluster.kubeconfig("schedlab-extender")
    extender = stack.enter_context(
        Served(tmp_path / "extender.log", RUN, kubeconfig, port, *flags, http=http)
    )
    for name in ("a", "b"):
        cluster.create(node(name, Machine(4000, 4096)))
    extender.await_ready()

    cluster.api_server.kill()
    eventually(lambda: http.request("GET", f"{extender.url}/readyz").status == 503, extender)
    cluster.start_api_server()
    cluster.create(node("c", Machine(4000, 4096)))
    extender.await_ready()
    eventually(lambda: extender.metrics()["schedlab_nodes"] == 3, extender)

    tls = {"caFile": authority_file, "certFile": pair, "keyFile": pair}
    config = shipped_config(urlPrefix=extender.url, nodeCacheCapable=False, enableHTTPS=True, tlsConfig=tls)
    scheduler = stack.enter_context(cluster.start_scheduler(config))
    humble = [f"humble-{index}" for index in range(3)]
    for name in humble:
        cluster.create(pod(name, Request(3000, 1024), terminationGracePeriodSeconds=0))
    assert sorted(await_bound(cluster, humble, scheduler, extender).values()) == ["a", "b", "c"]
    cluster.create(pod("urgent", Request(3000, 1024), priorityClassName="system-cluster-critical"))
    assert sorted(await_bound(cluster, ["urgent"], scheduler, extender).values()) == ["a", "b", "c"]
    eventually(lambda: extender.metrics()['schedlab_assumptions_total{outcome="confirmed"}'] == 4, extender)

    extender.process.send_signal(signal.SIGINT)
    assert (extender.process.wait(60), "Traceback" in extender.output) == (130, False)


def start_two_copies(cluster, stack, configs, **leaders_rate):
    """The first leads."""
    copies = []
    for config, says in zip(configs, ("acquired lease", "lock is held by"), strict=True):
        name, rate = ("standby", {}) if copies else ("leader", leaders_rate)
        copies.append(stack.enter_context(cluster.start_scheduler(config, "-v=4", name=name, **rate)))
        eventually(lambda says=says: says in copies[-1].output, *copies)
    return copies


def test_two_copies_of_an_export_fill_no_node_twice(cluster, stack, tmp_path):
    exported = schedlab.export(SCORING_RUN, out=tmp_path / "exported.yaml", scheduler_name="Our_Scores")
    names = [f"p{index:02}" for index in range(12)]
    for name in names:
        cluster.create(node(name, Machine(4000, 4096)))
    config = yaml.safe_load(exported.read_text())
    leader, standby = start_two_copies(cluster, stack, [config] * 2)
    for name in names:
        cluster.create(pod(name, Request(3000, 1024), schedulerName="Our_Scores"))
    assert sorted(await_bound(cluster, names, leader, standby).values()) == names
    assert (decision_order(leader), decision_order(standby)) == (names, [])
    assert len(cluster.call("GET", LEASES)["items"]) == 1

    leader.process.terminate()
    cluster.delete_pod(names[0])
    cluster.create(pod("later", Request(3000, 1024), schedulerName="Our_Scores"))
    assert sorted(await_bound(cluster, ["later"], standby).values()) == names


def test_a_standby_and_its_extender_go_on_where_a_killed_leader_stopped(cluster, stack, tmp_path):
    rng, kubeconfig = random.Random(1), cluster.kubeconfig("schedlab-extender")
    machines = add_nodes(cluster, 20)
    requests = {f"p{index:02}": draw_request(rng) for index in range(40)}
    first, second = extenders = [
        stack.enter_context(Served(tmp_path / f"{port}.log", RUN, kubeconfig, port)) for port in free_ports(2)
    ]
    first.await_ready(), second.await_ready()
    configs = [shipped_config(urlPrefix=each.url) for each in extenders]
    # The leader's start and its first few bindings use up the burst.
    leader, standby = start_two_copies(cluster, stack, configs, qps=1, burst=25)
    for name, request in requests.items():
        cluster.create(pod(name, request))
    eventually(lambda: len(decision_order(leader)) == 40 and len(cluster.homes()) >= 5, leader, standby)
    leader.kill()
    assert not decision_order(standby)

    cluster.end_leases()
    homes, taken_over = await_bound(cluster, requests, standby, second), decision_order(standby)
    assert 0 < len(taken_over) <= 35
    earlier = {name: home for name, home in homes.items() if name not in taken_over}
    assert homes == first_choices(machines, requests, taken_over, {}, earlier)
    for each in extenders:
        eventually(lambda each=each: each.metrics()["schedlab_bound_pods"] == 40, each)
        assert each.metrics()["schedlab_assumed_pods"] == 0


def test_an_account_without_the_role_is_told_so(cluster, cli):
    metadata = {"name": "nobody", "namespace": "kube-system"}
    cluster.create({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": metadata})
    status, _, errors = cli("serve", RUN, "--port", 0, "--kubeconfig", cluster.kubeconfig("nobody"))
    assert (status, "forbids this account to list and watch nodes" in errors) == (2, True)


def plugin_scores(profile, machine, held, request):
    """Our two weighted scores, for a pod on a node that holds others. None where it doesn't fit."""
    pods = [*held, request]
    cpu, memory, gpus = (machine[field] - sum(each[field] for each in pods) for field in range(3))
    if min(cpu, memory, gpus) < 0:
        return None
    candidate = SimpleNamespace(
        cpu=machine.cpu_milli,
        memory=machine.memory_mib,
        gpus=machine.gpus,
        cpu_left=cpu,
        memory_left=memory,
        gpu_left=1000 * gpus,
        without_cpu=sum(not each.cpu_milli for each in pods),
        without_memory=sum(not each.memory_mib for each in pods),
    )
    asked = SimpleNamespace(cpu=request.cpu_milli, memory=request.memory_mib, gpu=1000 * request.gpus)
    settings = SimpleNamespace(**profile._asdict(), curve=profile.as_record()["curve"][0])
    fit, balance = (score(candidate, asked, settings) for score in (kube.fit_score, kube.balanced_score))
    return {FIT: profile.fit * fit, BALANCE: profile.balance * balance}


def test_the_export_loads_and_scores_as_we_simulate_it(cluster, stack, tmp_path):
    config = yaml.safe_load(schedlab.export(SCORING_RUN, out=tmp_path / "exported.yaml").read_text())
    profiles = {
        "schedlab": find_one(make_world("pods", {}), SCORING_RUN).profile,
        "bumpy": kube.Profile(kube.RATIO, 3, 17, 40, 7, 3, True, BUMPY),
        "unbalanced": kube.Profile(kube.RATIO, 100, 1, 9, 10, 0, False, BUMPY),
    }
    for name in ("bumpy", "unbalanced"):
        config["profiles"] += configuration(profiles[name], name)["profiles"]
    config["profiles"].append({"schedulerName": "stock"})
    profiles["stock"] = kube.Profile()

    rng, machines, pods = random.Random(0), add_nodes(cluster, 25), {}
    for index in range(100):
        unnamed = rng.sample(["cpu_milli", "memory_mib"], rng.choice([0, 0, 0, 0, 1, 2]))
        request = draw_request(rng)._replace(**dict.fromkeys(unnamed, 0))
        pods[f"p{index:03}"] = request, (profile := list(profiles)[index % len(profiles)])
        cluster.create(pod(f"p{index:03}", request, schedulerName=profile))
    scheduler = stack.enter_context(cluster.start_scheduler(config, "--vmodule=schedule_one=10"))
    homes, logged = await_bound(cluster, pods, scheduler), defaultdict(dict)
    line = r'"Plugin scored node for pod" pod="default/(\S+)" plugin="(\w+)" node="(\S+)" score=(\d+)'
    for name, plugin, each, score in re.findall(line, scheduler.output):
        logged[name, each][plugin] = int(score)

    held, compared = defaultdict(list), 0
    for name in decision_order(scheduler):
        request, profile = pods[name]
        ours = {
            each: plugin_scores(profiles[profile], machines[each], held[each], request) for each in machines
        }
        ours = {each: scores for each, scores in ours.items() if scores}
        assert sum(ours[homes[name]].values()) == max(sum(scores.values()) for scores in ours.values())
        for each in ours if len(ours) > 1 else ():
            assert {plugin: logged[name, each].get(plugin, 0) for plugin in (FIT, BALANCE)} == ours[each]
            compared += 1
        held[homes[name]].append(request)
    assert compared > 1000
