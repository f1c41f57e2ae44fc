"""Resources beside CPU, memory and GPUs, and what pinned pods hold of their nodes."""

import json

import pytest

from schedlab import SchedlabError, convert_trace, inspect_trace
from schedlab.agents.catalogue import baselines
from schedlab.envs.pods.timed.audit import audit
from schedlab.envs.registry import make_world
from schedlab.traces.pods.fitting import UNSTATED_DISK
from tests.plain import play_plainly
from tests.pods import cluster_of, jobs_under, node, pod, replayed, with_traits, world_of
from tests.traces.pods import objects

MIG = "nvidia.com/mig-1g.10gb"
OTHER_NAMES = {MIG: 7, "nvidia.com/gpu.shared": 4, "aliyun.com/gpu-mem": 16}


def sliced(count, *shape, **traits):
    return pod(*shape or [1], **traits) | {"extended": f"{MIG}={count}"}


def with_slices(count, cores=8):
    return node(cores) | {"extended": f"{MIG}={count}"}


def from_kubectl(folder, *items, **options):
    (file := folder / "cluster.json").write_text(json.dumps(objects.listing(*items)))
    return make_world("pods", {"trace": file, "nodes": file} | options)


def wanting(name, amounts):
    return objects.pod(name, containers=objects.asking(amounts), status=objects.ran(0, 10))


def schedule_of(world):
    return play_plainly(world, baselines("pods")["best-fit"]).schedule(0)


def test_slices_and_shared_gpus_fit_no_node_without_them(tmp_path):
    pods = [wanting(f"p{number}", {name: 1}) for number, name in enumerate(OTHER_NAMES)]
    nodes = objects.node("no-cards"), objects.node("cards", allocatable=OTHER_NAMES | {"cpu": 64})
    world = from_kubectl(tmp_path, *pods, *nodes)
    assert list(schedule_of(world).node.dropna()) == ["cards"] * sum(OTHER_NAMES.values())
    facts = inspect_trace(tmp_path / "cluster.json", nodes=tmp_path / "cluster.json")
    assert (facts["asked"][MIG], facts["load"]) == (1, 1 / 4)
    with pytest.raises(SchedlabError, match=f"1 .wants {MIG}, and no node has any"):
        from_kubectl(tmp_path, *pods, nodes[0])


def test_inspect_shows_them_by_name(cli, tmp_path):
    from_kubectl(tmp_path, wanting("p", {MIG: 1}), objects.node(allocatable={MIG: 4}))
    printed = cli("trace", "inspect", tmp_path / "cluster.json", "--nodes", tmp_path / "cluster.json")[1]
    printed = " ".join(printed.split())
    assert (f"1 GiB, 1 {MIG}" in printed, f"0.25 of the {MIG}" in printed) == (True, True)


def test_a_pod_waits_for_a_slice_or_evicts_for_it(tmp_path):
    pods = [sliced(2), sliced(1, at=1), pod(1, at=1), sliced(2, at=2, lives=3, priority=1)]
    world = world_of(tmp_path, pods, [node(8), with_slices(2)], scenario="timed")
    jobs = replayed(world).schedule(0)
    assert jobs[["start", "end", "evictions"]].to_numpy().tolist() == [
        [0, 13, 1],
        [13, 23, 0],
        [1, 11, 0],
        [2, 5, 0],
    ]


def test_nodes_that_differ_only_in_slices_are_not_identical(tmp_path):
    world = world_of(
        tmp_path, [sliced(3), sliced(2), sliced(1)], [with_slices(n) for n in (1, 2, 3)], scenario="timed"
    )
    assert list(schedule_of(world).node) == ["c", "b", "a"]


def test_the_audit_finds_a_slice_that_is_held_twice(tmp_path):
    world = world_of(tmp_path, [sliced(1), sliced(1)], [with_slices(2)], scenario="timed")
    played, (pods, nodes, *_) = replayed(world), world.workload
    faults = audit(played.timeline(0), pods, nodes.assign(**{MIG: 1}), played.episodes[0], guard_hours=0)
    assert faults == [f"a node has more {MIG} in use than it has"]


def test_one_makers_gpus_are_no_use_to_anothers_pods(tmp_path):
    makers = {"nvidia": {"nvidia.com/gpu": 1}, "amd": {"amd.com/gpu": 1}}
    pods = [wanting(name, makers[name.rstrip("12")]) for name in ("amd1", "amd2", "nvidia")]
    nodes = [objects.node(name, allocatable=gpus) for name, gpus in makers.items()]
    jobs = schedule_of(from_kubectl(tmp_path, *pods, *nodes, scenario="timed"))
    assert (list(jobs.node), list(jobs.pending_s)) == (["amd", "amd", "nvidia"], [0, 10, 0])


def test_the_disk_counts_where_nodes_give_theirs(tmp_path):
    pods = [wanting(name, {"ephemeral-storage": "3Ti"}) for name in "ab"]
    small = objects.node(allocatable={"ephemeral-storage": "4Ti"})
    assert list(schedule_of(from_kubectl(tmp_path, *pods, small, scenario="timed")).pending_s) == [0, 10]
    unstated = from_kubectl(tmp_path, *pods, objects.node(), scenario="timed")
    assert (list(schedule_of(unstated).pending_s), UNSTATED_DISK in unstated.caveats) == ([0, 0], True)


def test_more_kinds_than_the_rules_hold_are_refused(tmp_path):
    many = {f"a.io/{number}": 1 for number in range(17)}
    with pytest.raises(SchedlabError, match="17 extended resources, past the limit of 16"):
        from_kubectl(tmp_path, wanting("p", many), objects.node(allocatable=many))


@pytest.mark.filterwarnings("ignore:some pods were dropped")
def test_a_daemon_holds_a_part_of_its_node_also_after_converting(tmp_path):
    owned = {"metadata": {"ownerReferences": [{"kind": "DaemonSet"}]}, "containers": objects.asking({MIG: 1})}
    daemons = [
        objects.pod("on-a", nodeName="a", **owned),
        objects.pod("ended", nodeName="a", status=objects.ran(0, 5), **owned),
        objects.pod("on-full", nodeName="full", **owned),
    ]
    nodes = objects.node("a", allocatable={MIG: 3}), objects.node("full", allocatable={"cpu": 1})
    world = from_kubectl(tmp_path, wanting("web", {MIG: 1}), *daemons, *nodes)
    left = world.workload.nodes[["name", "cpu_milli", "memory_mib", "max_pods", MIG]]
    assert left.to_numpy().tolist() == [["a", 6910, 29696, 109, 2]]
    assert "what 2 pods hold of their given nodes is taken off those." in world.caveats
    (tmp_path / "nodes.json").write_text(json.dumps(objects.listing(*nodes)))
    sources = {"trace": "cluster.json", "nodes": "nodes.json"}
    files = {
        key: convert_trace(tmp_path / name, out=tmp_path / f"{key}.csv") for key, name in sources.items()
    }
    again = make_world("pods", files)
    assert (again.workload_id, again.workload_details) == (world.workload_id, world.workload_details)


@pytest.mark.parametrize("mechanism", ["prices", "devices", "schedulers"])
def test_every_way_to_a_node_needs_the_slice(tmp_path, mechanism):
    nodes = [{"cpus": 8, "gpus": 2}, {"cpus": 8, "gpus": 2, "extended": {MIG: 1}}]
    world = cluster_of(tmp_path, [sliced(1, 1, 1, 1), sliced(1, 1, 1, 1)], nodes, mechanism)
    if mechanism == "devices":
        with_traits(world, cpu_pace=1)
    jobs = jobs_under(world, "kube-default")
    assert list(jobs.node) == ["b", "b"]
    assert jobs.start[1] >= jobs.end[0]


def test_a_cluster_files_misnamed_resource_is_refused(tmp_path):
    with pytest.raises(SchedlabError, match="the nodes 'a', key extended: 'mig' is not a resource"):
        cluster_of(tmp_path, [pod(1)], [{"cpus": 8, "extended": {"mig": 1}}])
