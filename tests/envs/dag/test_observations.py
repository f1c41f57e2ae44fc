import gymnasium
import numpy as np
import pytest
from stable_baselines3.common.env_checker import check_env

from schedlab.envs.dag.features import Cluster, Limit, Picked, Stage
from schedlab.envs.engine.simulator import Simulator
from schedlab.envs.gym_env import SchedulingEnv, SchedulingVectorEnv
from tests.dags import world_of

DIAMOND = ["x,,a,,4,10", "x,,b,a,2,3", "x,,c,a,1,20", "x,,d,b c,1,1"]


def begun(world, envs=1):
    simulator = Simulator(world, envs, world.splits.jobs, shows_graph=True)
    simulator.reset(np.tile(world.splits.full_replay("all"), envs))
    return simulator


def described(simulator, candidate, context):
    seen = simulator.describe()
    rows = [candidate(*row[1 : 1 + len(candidate._fields)]) for row in seen.candidates if not row[0]]
    return rows, context(*seen.context[0][: len(context._fields)])


def test_features_through_a_round(tmp_path):
    simulator = begun(world_of(tmp_path, [*DIAMOND, "y,,a,,3,2"], executors=6))
    (a, small), cluster = described(simulator, Stage, Cluster)
    assert (a.tasks, a.task_time, a.work, a.path, a.job_work, a.job_stages) == (4, 10, 40, 61, 67, 4)
    assert (a.job_rank, small.job_rank, small.job_order) == (1, 0, 1)
    assert cluster == pytest.approx(Cluster(6, 1, 0, 1, 2, 3, 73 / 6, 6))

    simulator.step([0])
    limits, picked = described(simulator, Limit, Picked)
    assert [(limit.grant, limit.leaves) for limit in limits] == [(4, 2), (3, 3), (2, 4), (1, 5)]
    assert (picked.work, limits[2].waves) == (40, 2)

    simulator.step([0])  # All of its tasks are provided for, so its children can be picked.
    (b, c, small), cluster = described(simulator, Stage, Cluster)
    assert (b.runnable, b.until_runnable, b.job_executors, c.task_time, cluster.group) == (0, 10, 4, 20, 2)


def test_the_graph_holds_unfinished_stages(tmp_path):
    simulator = begun(world_of(tmp_path, [*DIAMOND, "y,,a,,3,2"], executors=2), envs=2)
    graph = simulator.observe().graph
    assert graph.edges.T.tolist()[:5] == [[0, 1], [0, 2], [1, 3], [2, 3], [5, 6]]
    assert graph.part.tolist() == [0, 0, 0, 0, 1, 2, 2, 2, 2, 3]
    assert (graph.owner.tolist(), graph.anchors.tolist()) == ([0, 0, 1, 1], [0, 4, 5, 9])
    np.testing.assert_allclose(graph.nodes[0], np.log2([5, 101, 41, 1, 1]), atol=1e-5)
    while len(graph.nodes) == 10:
        simulator.step([0, 0])
        graph = simulator.observe().graph
    assert graph.edges.T.tolist() == [[0, 2], [1, 2], [4, 6], [5, 6]]


def test_a_digest_changes_with_a_parts_features_or_edges(tmp_path):
    parents = {"chain": ("a", "b"), "again": ("a", "b"), "fork": ("a", "a")}
    rows = [
        f"{job},,{stage},{above},2,1"
        for job, each in parents.items()
        for stage, above in zip("abc", ("", *each), strict=True)
    ]
    simulator = begun(world_of(tmp_path, rows, executors=4))
    chain, again, fork = simulator.observe().graph.digests
    assert chain == again != fork
    simulator.step([0])
    simulator.step([0])
    assert (simulator.observe().graph.digests == [chain, again, fork]).tolist() == [False, True, True]


def test_padding_shows_the_first_nodes_and_the_edges_among_them(tmp_path):
    world = world_of(tmp_path, DIAMOND, jobs=3)
    seen, _ = SchedulingVectorEnv(world, 2, slots=4, node_slots=7, edge_slots=7).reset(seed=0)
    assert seen["node_part"].tolist() == [[0, 0, 0, 0, 1, 1, 1]] * 2
    assert seen["edges"].tolist() == [[[0, 0, 1, 2, 4, 4, -1], [1, 2, 3, 3, 5, 6, -1]]] * 2
    assert seen["candidate_node"].tolist() == [[0, 4, -1, -1]] * 2
    np.testing.assert_array_equal(seen["nodes"][1, :3], seen["nodes"][0, 4:])
    assert SchedulingEnv(world, edge_slots=1).reset(seed=0)[0]["edges"].tolist() == [[0], [1]]
    assert "nodes" not in SchedulingEnv(world, node_slots=0).reset(seed=0)[0]


@pytest.mark.filterwarnings("ignore:Your observation .* unconventional shape")
def test_the_id_makes_an_env_that_sb3_accepts():
    env = gymnasium.make("schedlab/Dag-v0", jobs=2, executors=10)
    assert env.reset(seed=0)[0]["nodes"].shape == (512, 5)
    assert check_env(env.unwrapped) is None
