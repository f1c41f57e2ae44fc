from collections import Counter

import numpy as np
import pytest
from pettingzoo.test import api_test, render_test, seed_test

import schedlab
from schedlab.agents.lookup import find_one
from schedlab.eval.rollout import play
from schedlab.eval.tuning import tuned
from tests.edges import SMALL


@pytest.mark.filterwarnings("ignore:.*all zeros")
def test_pettingzoos_own_tests_pass():
    api_test(schedlab.MultiAgentEdge(**SMALL), num_cycles=400)
    assert seed_test(lambda: schedlab.MultiAgentEdge("static", **SMALL), num_cycles=100) is None
    render_test(lambda render_mode=None: schedlab.MultiAgentEdge("static", render_mode, **SMALL))


def test_each_access_point_dispatches_its_own_requests_and_all_earn_the_score():
    env, earned, asked = schedlab.MultiAgentEdge("gsp-ss", **SMALL), Counter(), []
    env.reset(seed=1)
    world = env.simulator.world
    team = tuned(world, find_one(world, "greedy+gsp-ss"))
    act = team.actor(env.simulator)
    for agent in env.agent_iter():
        seen, reward, terminated, _, _ = env.last()
        earned[agent] += reward
        if not terminated:
            asked.append((env.simulator.batch.cluster["next"][0], int(agent.removeprefix("ap_"))))
            (other,) = set(env.agents) - {agent}
            assert seen["action_mask"].sum() > env.observe(other)["action_mask"].sum() == 0
        env.step(None if terminated else act()[0])
    jobs, (requests, places) = env.schedule(), np.array(asked).T
    assert jobs.equals(play(world, team, env.simulator.episodes).schedule(0))
    assert jobs.access_point.cat.codes[requests].tolist() == places.tolist()
    assert list(earned.values()) == pytest.approx([jobs.end.notna().mean()] * 2)


def test_truncated_agents_see_the_request_that_was_next(monkeypatch):
    whole = schedlab.MultiAgentEdge("static", **SMALL)
    monkeypatch.setattr(type(whole.simulator.world), "step_limit", lambda self, length: 7)
    monkeypatch.setattr("schedlab.eval.edge.multiagent.tuned", lambda world, team: whole._team)
    cut = schedlab.MultiAgentEdge("static", **SMALL)
    cut.reset(seed=1), whole.reset(seed=1)
    while not any(cut.truncations.values()):
        cut.step(0), whole.step(0)
    assert whole.observe(whole.agent_selection)["action_mask"].any()
    for agent in cut.agent_iter():
        np.testing.assert_equal(cut.last()[0], whole.observe(agent))
        cut.step(None)
    assert not cut.agents
    with pytest.raises(schedlab.SchedlabError, match="no option 'split'"):
        cut.reset(options={"split": "test"})
