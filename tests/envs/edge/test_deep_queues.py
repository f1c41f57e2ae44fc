import numpy as np
import pytest

from schedlab.agents.catalogue import baselines
from schedlab.envs.edge import state
from schedlab.envs.edge.features import Target
from tests.edges import node, world_of
from tests.plain import PlainSimulator, play_plainly


def deep_from(monkeypatch, depth):
    monkeypatch.setattr(state, "DEEP", depth)
    monkeypatch.setattr(state, "DEEP_PER_CORE", 0)


@pytest.mark.parametrize("policy", ["greedy+hpa", "random+gsp-ss"])
def test_heaps_give_the_schedule_that_a_sorted_queue_does(tmp_path, monkeypatch, policy):
    """Bursts with many equal deadlines, slow links, late requests and replicas that come and go."""
    rng = np.random.default_rng(0)
    requests = [
        (
            40 * (at // 50),
            rng.choice(["a", "b"]),
            rng.choice(list("stu")),
            *rng.integers([1, 4, 0], [5, 30, 9]),
        )
        for at in range(200)
    ]
    nodes, played = [node("a", cores=2, memory_mb=3000), node("b", memory_mb=2000)], []
    for depth in (1000, 4):
        deep_from(monkeypatch, depth)
        world = world_of(tmp_path, requests, nodes, cloud_cores=2, frame_seconds=15, wan_mb_per_s=8)
        played.append(play_plainly(world, baselines("edge")[policy]))
    listed, heaped = played
    assert not listed.batch.heaps["key"].any()
    # A snapshot copies only so many rows.
    assert listed.batch.cluster["heaped"][0] == 0
    assert heaped.batch.cluster["heaped"][0] == 1 + np.flatnonzero(heaped.batch.heaps["key"][0].any(1))[-1]
    assert heaped.batch.heaps["key"][0].all(1).sum() > 100
    assert 0.2 < listed.scores[0] < 0.9
    assert heaped.timeline(0).equals(listed.timeline(0))
    assert heaped.batch.cluster["promised"][0] == 0  # So shaped rewards add up to the score.


def test_at_a_deep_queue_a_request_is_taken_to_follow_the_backlog(tmp_path, monkeypatch):
    """One request runs and four wait, for 2 s each. The last is more urgent than all."""

    def seen(depth):
        deep_from(monkeypatch, depth)
        world = world_of(tmp_path, [(0, "a", "s", 2, 99)] * 5 + [(1, "a", "s", 1, 5)], [node()])
        simulator = PlainSimulator(world, 1, 6)
        simulator.reset(world.splits.full_replay("all"))
        for _ in range(5):
            simulator.step([1])
        target = Target(*simulator.describe().candidates[1, 1:16])
        return target.wait, target.on_time, target.displaced

    assert seen(5) == pytest.approx((1, 1, 0), abs=1e-4)
    assert seen(4) == pytest.approx((9, 0, 0), abs=1e-4)
