import numpy as np
import pytest

from schedlab import SchedlabError
from schedlab.envs.pods.state import MIB, NEVER, NONE, PLACE_BITS
from tests.deploy.observers.hosts import Host, observer_for
from tests.pods import node, pod, world_of

NODES = [node(32, 128, 4, "V100")] * 2 + [node(24, 64, 2)] * 3 + [node(16, 64)] * 2
GPU_NODE = {"id": "a", "cpu_milli": 8000, "memory_mib": 8192, "gpus": 2}
HALF = {"id": 1, "cpu_milli": 1000, "memory_mib": 1024, "gpus": 1, "gpu_milli": 500}


@pytest.fixture(scope="module")
def world(tmp_path_factory):
    rng = np.random.default_rng(0)
    pods = [
        pod(
            *rng.integers(0, [7, 20]),
            gpus=rng.choice([0, 0.2, 0.25, 0.5, 0.7, 1, 2]),
            at=at,
            lives=rng.integers(5, 50),
            priority=rng.integers(2),
            models=rng.choice(["", "", "", "T4"]),
        )
        for at in range(200)
    ]
    return world_of(tmp_path_factory.mktemp("pods"), pods, NODES, scenario="timed")


def test_it_shows_what_the_world_does(world):
    host = Host(world, 200)
    state, nodes = host.state, world.workload.nodes.iloc[host.state.nodes["machine"][: len(NODES)]]
    names = list(nodes.name)
    nodes = nodes.drop(columns="extended").rename(columns={"name": "id"})
    observer = observer_for(world, nodes=nodes.to_dict("records"))
    pods, placed = (
        list(world.workload.pods.drop(columns="extended").rename(columns={"job_id": "id"}).itertuples()),
        {},
    )
    while host.is_running:
        for stay in [stay for stay in placed if state.stays[stay].end != NEVER]:
            observer.finished(placed.pop(stay))
        record, stay = pods[state.cluster.pod], state.cluster.stays
        decision = observer.decision(record, pending=state.cluster.pending - 1)
        host.check(decision)
        for option, candidate in zip(decision.options, host.legal, strict=True):
            index, place = divmod(candidate, 1 << PLACE_BITS)
            number = state.gpus[index, place].number if 0 < record.gpu_milli < 1000 else NONE
            assert option == (names[index], None if number == NONE else f"card{number}")
        host.act(index := host.any_index())
        observer.bound(record, decision.options[index].node, f"card{state.stays[stay].gpu}")
        placed[stay] = record.id
    assert state.cluster.evictions > 0
    assert host.never_varied() == {"stop"}


def test_a_pod_that_fits_nowhere_has_no_decision_until_another_leaves(world):
    observer = observer_for(world, nodes=[GPU_NODE])
    observer.bound(HALF, "a", card=0)
    whole = {"id": 2, "cpu_milli": 0, "memory_mib": 0.5 / MIB, "gpus": 2}
    assert observer.decision(whole) is None
    assert observer.decision(HALF | {"id": 3}).options == [("a", 0), ("a", None)]
    observer.finished(1)
    assert observer.decision(whole).options == [("a", None)]


def test_an_extended_resource_runs_out(world):
    slices = {"nvidia.com/mig-1g.10gb": 2}
    observer = observer_for(world, nodes=[GPU_NODE, GPU_NODE | {"id": "b", "extended": slices}])
    sliced = {"id": 1, "cpu_milli": 1, "memory_mib": 1, "extended": slices | {"ephemeral-storage": 2**40}}
    assert observer.decision(sliced).options == [("b", None)]
    assert observer.decision(sliced | {"extended": {"a.io/other": 1}}) is None
    observer.bound(sliced, "b")
    assert observer.decision(sliced | {"id": 2}) is None
    observer.finished(1)
    assert observer.decision(sliced).options == [("b", None)]
    with pytest.raises(SchedlabError, match="pod 1: extended: 'mig' is not a resource like"):
        observer.decision(sliced | {"extended": {"mig": 1}})


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((HALF, "a", 0), "another pod with the id 1"),
        ((HALF | {"id": 3}, "b", 0), "knows no node 'b'"),
        ((HALF | {"id": 3}, "a"), "Say which, with card="),
        ((HALF | {"id": 3, "gpu_milli": 600}, "a", 0), "doesn't fit on node 'a', card 0"),
        ((HALF | {"id": 3}, "a", "a third"), "doesn't fit on node 'a', card 'a third'"),
        ((HALF | {"id": 3, "gpu_milli": None}, "a"), "doesn't fit on node 'a'. Has"),
        ((HALF | {"id": 3, "cpu_milli": 7000}, "a", 0), "doesn't fit"),
        ((HALF | {"id": 3, "gpus": 2}, "a", 0), "pod 3 has gpus 2 and gpu_milli 500"),
        ((HALF | {"id": 3, "gpus": 0}, "a", 0), "pod 3 has gpus 0 and gpu_milli 500"),
    ],
)
def test_an_impossible_binding_is_refused_and_changes_nothing(world, arguments, message):
    observer = observer_for(world, nodes=[GPU_NODE])
    observer.bound(HALF, "a", card=0)
    observer.bound(HALF | {"id": 2}, "a", card=1)
    before = observer.decision(HALF)
    with pytest.raises(SchedlabError, match=message):
        observer.bound(*arguments)
    assert observer.decision(HALF) == before
