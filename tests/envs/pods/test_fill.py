import numpy as np
import pytest

from schedlab import SchedlabError
from schedlab.agents.catalogue import baselines
from schedlab.envs.engine.simulator import Simulator
from schedlab.envs.engine.streams import shuffled, stream_key
from schedlab.envs.pods.fill.order import ORDER_STREAM
from schedlab.envs.pods.mix import mix_of
from schedlab.envs.pods.state import BLOCK
from schedlab.envs.registry import make_world
from schedlab.eval.rollout import play
from tests.pods import after, described, node, pod, replayed, world_of

FGD = baselines("pods")["fgd"]


@pytest.fixture(scope="module")
def generated():
    return make_world("pods", {"scenario": "fill", "node_count": 30})


def test_pods_come_until_the_load_and_one_that_fits_nowhere_is_dropped(tmp_path):
    pods = [pod(1, gpus=share) for share in (0.6, 0.6, 0.6, 0.4, 0.3, 0.2)]
    world = world_of(tmp_path, pods, [node(8, gpus=2)])
    jobs = replayed(world).schedule(0)
    assert jobs.arrived_pct.tolist() == [30, 60, 90, 110, 125]
    assert jobs.allocated_pct.tolist() == [30, 60, 60, 80, 95]
    assert jobs.card.fillna(-1).tolist() == [0, 1, -1, 0, 1]
    assert world.measure(jobs) == {
        "gpu_allocated_pct": 95,
        "allocated_at_100_pct": 60,
        "dropped_pct": 20,
        "nodes_in_use": 1,
        "upper_bound": 100,
    }


def test_no_more_can_be_allocated_than_was_asked_for(tmp_path):
    world = world_of(tmp_path, [pod(1, gpus=0.6)] * 4, [node(8, gpus=2)], load=0.95)
    measures = world.measure(replayed(world).schedule(0))
    assert (measures["gpu_allocated_pct"], measures["upper_bound"]) == (60, 90)


@pytest.mark.parametrize(
    ("second", "machine"),
    [
        (pod(5, gpus=1), node(8, gpus=4)),
        (pod(1, gib=8, gpus=1), node(8, gib=8, gpus=4)),
        (pod(1, gpus=4), node(8, gpus=4)),
        (pod(1, gpus=1), node(8, gpus=4, max_pods=1)),
    ],
)
def test_each_limit_of_a_node_keeps_a_pod_off(tmp_path, second, machine):
    jobs = replayed(world_of(tmp_path, [pod(4, gpus=0.1), second], [machine])).schedule(0)
    assert jobs.node.notna().tolist()[:2] == [True, False]


def test_a_pod_goes_only_to_the_models_that_it_names(tmp_path):
    nodes = [node(8, gpus=2, model=model) for model in ("T4", "A10", "V100")]
    pods = [pod(1, gpus=1, models="V100|a10"), pod(1, gpus=1, models="A1")]
    world = world_of(tmp_path, pods, nodes)
    assert sorted(described(after(world, [])).index) == ["b", "c"]
    assert world.caveats[0] == "some pods were left out: 1 (fits no empty node)."


def test_without_gpu_pods_the_measure_is_of_cpus(tmp_path):
    world = world_of(tmp_path, [pod(3), pod(3), pod(3), pod(1)], [node(8, gpus=1)])
    assert world.measure(replayed(world).schedule(0))["cpu_allocated_pct"] == 87.5


def test_gpu_pods_that_come_last_are_reached_in_a_replay_but_leave_nothing_to_train_on(tmp_path):
    world = world_of(
        tmp_path, [pod(0.001)] * 1500 + [pod(1, gpus=1)] * 500, [node(8, 4096, 2, max_pods=2000)]
    )
    assert replayed(world).scores[0] == 100
    with pytest.raises(SchedlabError, match=r"no pod in the train split of .* asks for the main resource"):
        world.splits.windows("train")


def test_a_list_that_is_too_short_to_split_serves_every_split_and_says_so(tmp_path):
    world = world_of(tmp_path, [pod(1, gpus=0.5), pod(1, gpus=1)], [node(8, gpus=4)])
    assert set(play(world, FGD, world.splits.windows("test")).schedule(0).gpu_milli) == {500, 1000}
    assert "can't be split" in world.caveats[0]


def test_a_short_list_goes_on_with_copies(tmp_path):
    jobs = replayed(world_of(tmp_path, [pod(1, gpus=1)], [node(8, gpus=3)])).schedule(0)
    assert jobs.job_id.tolist() == ["p0", "p0#2", "p0#3"]


def test_nodes_in_one_state_are_one_candidate_with_a_count(tmp_path):
    world = world_of(tmp_path, [pod(1, gpus=1)] * 4, [node(8, gpus=2)] * 4 + [node(16, gpus=2)])
    simulator, counts = after(world, []), []
    for _ in range(3):
        seen = described(simulator)
        counts.append(sorted(zip(seen.cpu / 1000, seen.pods, seen.nodes, strict=True)))
        simulator.step([np.flatnonzero((seen.cpu == 8000) & (seen.pods == 0))[0]])
    assert counts == [
        [(8, 0, 4), (16, 0, 1)],
        [(8, 0, 3), (8, 1, 1), (16, 0, 1)],
        [(8, 0, 2), (8, 1, 2), (16, 0, 1)],
    ]


def test_the_features_of_a_share(tmp_path):
    pods = [pod(2, 4, gpus=0.3), pod(2, 4, gpus=0.5), pod(4, 8, gpus=1), pod(4, 8, gpus=1)]
    seen = described(after(world_of(tmp_path, pods, [node(7, gpus=2), node(9, gpus=2)]), ["a"])).loc["a"]
    assert seen[["cpu_left", "gpu_left", "card_left", "idle_left", "opens"]].to_numpy().tolist() == [
        [3000, 1200, 200, 1, 0],
        [3000, 1200, 500, 0, 1],
    ]
    # Before, half of the mix couldn't use the 700. After, that half lacks CPU for any of the 1,200.
    assert seen.fragmentation.tolist() == [700, 600]
    assert seen.fragmentation_change.tolist() == [350, 250]


def test_the_gaps_on_gpus_and_the_pods_that_would_fill_them_are_counted(tmp_path):
    pods = [pod(1, gpus=share) for share in (0.55, 0.55, 0.6, 0.55, 0.4, 0.4)]
    world = world_of(tmp_path, pods, [node(8, gpus=5), node(9, gpus=5)])
    seen = described(after(world, ["a"] * 4)).loc["a"]
    assert seen[["card_left", "gaps_alike", "gaps_before", "fillers"]].to_numpy() == pytest.approx(
        np.array([[0, 0, 0.1, 0], [50, 0, 0.3, 0], [600, 0, 0, 4 / 24]])
    )
    assert described(after(world, ["a"] * 3)).gaps_alike.tolist() == pytest.approx([0.2, 0.2])


def fragmentation(cpu, gpus, model, mix):
    """As FGD's paper defines it."""

    def wasted(group):
        takes = not group.models or model in group.models.split("|")
        enough = sum(free >= group.gpu_milli for free in gpus) >= group.gpus > 0
        runs = takes and enough and cpu >= group.cpu_milli
        return sum(free for free in gpus if not runs or free < group.gpu_milli)

    return np.average([wasted(group) for group in mix.groups], weights=[group.pods for group in mix.groups])


def test_fragmentation_is_the_papers_in_random_states(tmp_path):
    rng = np.random.default_rng(0)
    shapes = [(1, 0), (2, 0.2), (3, 0.45), (2, 0.7), (5, 1), (6, 2), (9, 4)]
    pods = [
        pod(cores, gpus=gpus, models=rng.choice(["", "T4", "A10|T4"]) if gpus else "")
        for cores, gpus in rng.choice(shapes, 60)
    ]
    nodes = [node(20, gpus=4, model=model) for model in ("T4", "A10", "V100", "T4")] + [node(30, gpus=8)] * 3
    world = world_of(tmp_path, pods, nodes)
    simulator, mix, checked = after(world, []), world.mix, 0
    while simulator.running[0]:
        state, seen = world.rules.view(simulator.batch, 0), described(simulator)
        asked = world.workload.pods.iloc[state.pods[state.cluster.pod].row]
        for candidate, row in zip(state.legal, seen.itertuples(), strict=False):
            index, place = divmod(candidate, 256)
            gpus = state.gpus[index, : int(row.gpus)]["free"].astype(int)
            model = world.workload.nodes.set_index("name").model[row.Index]
            before = fragmentation(row.cpu_left + asked.cpu_milli, gpus, model, mix)
            gpus[place : place + asked.gpus] -= asked.gpu_milli
            now = fragmentation(row.cpu_left, gpus, model, mix)
            assert (row.fragmentation, row.fragmentation_change) == pytest.approx((now, now - before))
            checked += 1
        simulator.step([rng.integers(len(seen))])
    assert checked > 100


def test_the_mix_is_the_commonest_groups_that_cover_95_percent(tmp_path):
    pods = [pod(1, gpus=1)] * 60 + [pod(2, gpus=1)] * 35 + [pod(3, gpus=1)] * 3 + [pod(4, gpus=1)] * 2
    mix = mix_of(world_of(tmp_path, pods, [node(8, gpus=1)]).workload.pods)
    assert [(group.cpu_milli, group.pods) for group in mix.groups] == [(1000, 60), (2000, 35)]


def test_the_mix_keeps_gpu_pods_where_they_are_few(tmp_path):
    pods = [pod(1)] * 390 + [pod(2, gpus=1)] * 9 + [pod(3, gpus=1)]
    mix = mix_of(world_of(tmp_path, pods, [node(8, gpus=1)]).workload.pods)
    assert [(group.cpu_milli, group.pods) for group in mix.groups] == [(1000, 390), (2000, 9)]


def test_held_out_pods_reach_neither_training_nor_the_mix(tmp_path):
    pods = [pod(1, gpus=0.2)] * 180 + [pod(1, gpus=0.3)] * 30 + [pod(1, gpus=0.7)] * 90
    world = world_of(tmp_path, pods, [node(64, gpus=8)] * 2)
    for split, shares in [("train", {200}), ("validation", {300}), ("test", {700}), ("all", {200, 300, 700})]:
        played = play(world, FGD, world.splits.windows(split)[:1])
        assert set(played.schedule(0).gpu_milli) == shares
        assert played.batch.mix.facts["pods"].tolist() == [180]
    told = world_of(tmp_path, pods, [node(64, gpus=8)] * 2, statistics="all")
    assert (len(told.mix.groups), told.reveals_future, world.reveals_future) == (3, True, False)


def test_policies_meet_the_same_pods_and_nodes_and_episodes_differ(generated):
    episodes = generated.splits.windows("test")[:2]
    one, other = (play(generated, baselines("pods")[name], episodes) for name in ("fgd", "random"))
    pods = [played.schedule(env).job_id.tolist() for played in (one, other) for env in range(2)]
    nodes = [list(played.schedule(env).node.cat.categories) for played in (one, other) for env in range(2)]
    assert (pods[0] == pods[2] != pods[1], nodes[0] == nodes[2] != nodes[1]) == (True, True)


def test_a_shorter_episode_fills_a_smaller_cluster(generated):
    length = generated.splits.window_length("train") // 3
    played = play(generated, FGD, generated.splits.sample(np.random.default_rng(0), 20, length=length))
    assert played.batch.cluster["nodes"].mean() == pytest.approx(10, abs=1.5)
    assert np.mean([played.schedule(env).arrived_pct.max() for env in range(20)]) == pytest.approx(129, abs=1)


def test_a_shorter_episode_keeps_to_a_stretch_of_the_training_split(generated):
    played = play(generated, FGD, generated.splits.sample(np.random.default_rng(0), 20, length=100))
    rows = [played.timeline(env).row for env in range(20)]
    assert max(np.ptp(each) for each in rows) < 100
    assert 12_000 < max(each.max() for each in rows) < len(generated.splits.span("train"))


def test_the_shaped_reward_adds_up_to_the_score_less_a_constant(generated):
    episodes, gaps = generated.splits.windows("train")[:1], []
    for name in ("fgd", "random"):
        simulator = Simulator(generated, 1, episodes[0].length, reward=generated.rules.shaped_reward)
        simulator.reset(episodes)
        baselines("pods")[name].play(simulator)
        gaps.append(simulator.scores[0] - simulator.turns[0].total_reward)
    assert gaps[0] == pytest.approx(gaps[1]) != 0


@pytest.mark.parametrize("count", [1, 2, 5, 16, 17, 300])
def test_a_shuffle_holds_each_item_once(count):
    assert sorted(shuffled(7, index, count) for index in range(count)) == list(range(count))


def test_an_episodes_pods_come_in_the_order_of_its_shuffle():
    world = make_world("pods", {"scenario": "fill", "node_count": 80})
    episodes, count = world.splits.windows("train")[:1], len(world.splits.span("train"))
    rows, key = play(world, FGD, episodes).timeline(0).row, stream_key(int(episodes[0].seed), ORDER_STREAM)
    assert len(rows) > 2 * BLOCK
    assert rows.tolist() == [shuffled(key, pod, count) for pod in range(len(rows))]


def test_amounts_past_what_a_search_for_room_compares_are_told_apart(tmp_path):
    pods = [pod(3000, gib=1), pod(1, gib=6000), pod(1, gpus=12)]
    nodes = [node(2000, 5000, gpus=10), node(3000, 5000, gpus=10), node(2000, 6000, 10), node(2000, 5000, 12)]
    jobs = replayed(world_of(tmp_path, pods, nodes)).schedule(0)
    assert jobs.node.tolist()[:3] == ["b", "c", "d"]


def test_a_shuffle_favours_no_item():
    counts = np.bincount([shuffled(key, 0, 6) for key in range(3000)])
    assert np.abs(counts - 500).max() < 75


def test_fewer_nodes_keep_their_proportions(tmp_path):
    nodes = [
        node(8),
        node(8, gpus=1),
        node(8),
        node(8, gpus=4),
        node(8, gpus=4),
        node(8),
        node(8, gpus=1),
        node(8),
    ]
    world = world_of(tmp_path, [pod(1, gpus=1)], nodes, node_count=4)
    assert sorted(world.workload.nodes.gpus) == [0, 0, 1, 4]


@pytest.mark.parametrize(
    ("pods", "options", "message"),
    [
        ([pod(1)], {"node_count": 2}, "1 usable nodes, fewer than --node-count 2"),
        ([pod(1)], {"window": 50}, "fill takes no --window"),
        ([pod(0)], {}, "nothing to pack"),
        ([pod(99)], {}, "no usable job: 1 .fits no empty node"),
        (
            [pod(1, at=0), pod(1, at=5)],
            {"scenario": "timed", "load": 0.9},
            "not 0.9. Change --load or the number of nodes",
        ),
    ],
)
def test_a_mistake_is_named(tmp_path, pods, options, message):
    with pytest.raises(SchedlabError, match=message):
        world_of(tmp_path, pods, [node(8, gpus=1)], **options)
