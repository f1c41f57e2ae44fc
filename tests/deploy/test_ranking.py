import numpy as np
import pytest

from schedlab import SchedlabError, heuristic
from schedlab.agents.catalogue import playable
from schedlab.agents.lookup import find_one
from schedlab.agents.policy import OwnCode
from schedlab.agents.scorer import as_policy
from schedlab.agents.start.baselines import as_start
from schedlab.deploy.kubernetes.ranking import Ranker, load_ranker
from schedlab.traces.pods.model import Machine, Request
from tests.agents.test_start import corrected
from tests.pods import files_of, node, pod, replayed, world_of
from tests.test_samples import SAMPLES

SMALL = Request(1000, 1024)


@pytest.fixture(scope="module")
def best_fit():
    return load_ranker("best-fit")


@pytest.fixture
def ranker(best_fit):
    best_fit.clear()
    return best_fit


def correcting_borg(world):
    """Its lags are relative to the other nodes, so it picks alike only if it is shown them all."""
    return as_policy(corrected(world, as_start(world, playable(world)["borg"])))


@pytest.mark.parametrize("policy", ["fgd", SAMPLES / "pods-es", correcting_borg])
def test_it_picks_what_the_policy_picks_in_the_world(tmp_path, policy):
    rng = np.random.default_rng(0)
    pods = [pod(rng.integers(0, 9), rng.integers(0, 30), rng.choice([0, 1, 1, 2])) for _ in range(60)]
    world = world_of(tmp_path, pods, [node(32, 128, 8)] * 3 + [node(24, 64, 2)] * 3 + [node(16, 64)] * 2)
    policy = policy(world) if callable(policy) else find_one(world, policy)
    jobs, ranker = replayed(world, policy).schedule(0), Ranker(world, policy, world.mix)
    # Named in the episode's order, since that settles ties.
    listed = world.workload.nodes.set_index("name").loc[jobs.node.cat.categories]
    machines = {str(index): Machine(*row) for index, row in enumerate(listed.itertuples(index=False))}
    tenants = {name: [] for name in machines}
    for job, code in zip(jobs.itertuples(), jobs.node.cat.codes, strict=True):
        for name, machine in machines.items():
            ranker.set_node(name, machine, tenants[name])
        request = Request(job.cpu_milli, job.memory_mib, job.gpus, job.gpu_milli)
        assert ranker.best(request, list(machines), 1) == ([str(code)] if code >= 0 else [])
        assert any(ranker.fitting(request, list(machines))) == (code >= 0)
        tenants.get(str(code), []).append(request)
    assert 0 < jobs.node.isna().sum() < 30


def test_it_ranks_only_the_offered_nodes_that_fit(ranker):
    for name, cores in {"d": 8, "c": 8, "b": 4, "a": 16, "tight": 1, "full": 1}.items():
        ranker.set_node(name, Machine(1000 * cores, 4096), [SMALL] * (name == "full"))
    offered = ["full", "unknown", "d", "a", "c", "b"]
    assert ranker.fitting(SMALL, offered) == [False, False, True, True, True, True]
    assert (ranker.best(SMALL, offered, 10), ranker.best(SMALL, offered, 2)) == (list("bcda"), list("bc"))


def test_nodes_come_and_go_and_the_cluster_outgrows_its_arrays(ranker):
    names = [f"n{index:03}" for index in range(300)]
    for index, name in enumerate(names):
        ranker.set_node(name, Machine(9000 - index, 4096, 16 * (index == 200)), ())
    for name in [*names[:100], *names[250:], "unknown"]:
        ranker.remove_node(name)
    assert ranker.fitting(SMALL, names) == [False] * 100 + [True] * 150 + [False] * 50
    assert ranker.best(Request(1000, 1, 16, 1000), names, 5) == ["n200"]


def test_an_overcommitted_node_still_takes_a_pod_that_asks_for_nothing(ranker):
    ranker.set_node("a", Machine(1000, 1024, 1), [Request(5000, 9000, 3, 1000)])
    assert (ranker.best(Request(0, 0), ["a"], 1), ranker.best(SMALL, ["a"], 1)) == (["a"], [])


def test_a_slice_goes_only_where_one_is_free(ranker):
    sliced, names = SMALL._replace(extended="nvidia.com/mig-1g.10gb=1"), ["no-cards", "taken", "free"]
    ranker.set_node("no-cards", Machine(2000, 4096), ())
    assert ranker.fitting(sliced, names[:1]) == [True], "no node lists it, so the scheduler knows best"
    ranker.set_node("taken", Machine(4000, 4096, extended=sliced.extended), [sliced])
    ranker.set_node("free", Machine(8000, 4096, extended=sliced.extended), ())
    assert (ranker.fitting(sliced, names), ranker.best(sliced, names, 3)) == ([False, False, True], ["free"])
    ranker.set_node("taken", Machine(4000, 4096, extended=sliced.extended), ())
    assert ranker.best(sliced, names, 3) == ["taken", "free"]


def test_a_trace_replaces_the_mix(tmp_path):
    """A card beside 1,500 millicores is of use only to the trace's pods."""
    least_fragmented = heuristic(lambda node, pod: node.fragmentation_change)
    trace = files_of(tmp_path, [pod(1, gpus=1)], [node(1)])["trace"]
    picks = []
    for ranker in (load_ranker(least_fragmented), load_ranker(least_fragmented, trace=trace)):
        ranker.set_node("a", Machine(21_500, 4096, 1), ())
        ranker.set_node("b", Machine(64_000, 4096, 1), ())
        picks += ranker.best(Request(20_000, 1), ["a", "b"], 1)
    assert picks == ["b", "a"]


def test_a_policy_that_draws_does_so_for_each_pod():
    ranker, names = load_ranker("random"), list("abcd")
    for cores, name in enumerate(names, 2):
        ranker.set_node(name, Machine(1000 * cores, 4096), ())
    assert {ranker.best(SMALL, names, 1)[0] for _ in range(40)} == set(names)


def test_a_run_of_another_world_is_refused():
    with pytest.raises(SchedlabError, match="trained in the batch world, not in pods"):
        load_ranker(SAMPLES / "es")


def test_a_policy_may_read_a_feature_of_the_users(tmp_path):
    (tmp_path / "mine.py").write_text(
        "from schedlab.worlds import feature\n"
        "@feature('cores', over='mean')\n"
        "def oddness(node, pod, other): return abs(node.cpu - other.cpu)\n"
    )
    ranker = load_ranker(lambda node, pod: node.oddness, OwnCode(extend=f"{tmp_path}/mine.py:oddness"))
    for name, cores in {"small": 2, "middling": 8, "large": 64}.items():
        ranker.set_node(name, Machine(1000 * cores, 1024), ())
    assert ranker.best(Request(100, 1), ["large", "middling", "small"], 1) == ["middling"]
