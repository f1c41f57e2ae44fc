import shutil
from pathlib import Path

import numpy as np
import pytest

from schedlab import SchedlabError
from schedlab.agents import checkpoint
from schedlab.agents.catalogue import baselines
from schedlab.agents.lookup import find, find_one
from schedlab.agents.policy import NO_OWN_CODE
from schedlab.envs.engine.simulator import Simulator
from schedlab.envs.registry import make_world
from schedlab.eval.contenders import gather
from schedlab.eval.rollout import play
from tests.edges import SMALL

OWN = f"{Path(__file__).parents[2]}/examples/own_edge_heuristic.py:near_if_on_time"


@pytest.fixture(scope="module")
def world():
    return make_world("edge", SMALL)


def greedy(target, request):
    return target.utilisation + 1e-6 * target.transfer


def test_a_team_plays_alike_compiled_stepped_and_in_plain_python(world):
    team, episodes = baselines("edge")["greedy+gsp-ss"], world.splits.sample(np.random.default_rng(0), 3)
    stepped = Simulator(world, 3, 300)
    stepped.reset(episodes)
    act = team.actor(stepped)
    while stepped.running.any():
        stepped.step(act())
    assert stepped.batch.cluster["events"].min() > 0
    for other in (play(world, team, episodes), play(world, find_one(world, (greedy, "gsp-ss")), episodes)):
        assert all(other.timeline(env).equals(stepped.timeline(env)) for env in range(3))


def test_a_pair_of_built_in_names_is_the_baseline_however_it_is_typed(world):
    (found,) = find(world, "Greedy + HPA")
    assert (found.name, found.policy, found.built_in) == ("greedy+hpa", baselines("edge")["greedy+hpa"], True)


def test_a_users_heuristic_takes_one_role_and_its_partner_is_still_tuned(world):
    (found,) = find(world, f"{OWN}+hpa")
    assert (found.name, found.built_in) == ("near_if_on_time+hpa", False)
    assert sorted(each.knobs["target"] for each in found.policy.variants()) == [0.35, 0.5, 0.65]


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("greedy", "for dispatch and then one for orchestration, as in greedy\\+hpa"),
        (OWN, "for dispatch and then one for orchestration"),
        ("greedy+", "for dispatch and then one for orchestration"),
        ("greedy+hpa+static", "for dispatch and then one for orchestration"),
        ("hpa+greedy", "for dispatch and then one for orchestration"),
        ("greedy+gps-ss", "Did you mean 'gsp-ss'"),
    ],
)
def test_a_name_that_is_no_team_says_what_one_is(world, name, cause):
    with pytest.raises(SchedlabError, match=cause):
        find(world, name)


def test_a_world_with_one_role_takes_no_pair(small_world):
    with pytest.raises(SchedlabError, match="needs one policy"):
        find(make_world("dag", {}), ("fair", "fifo"))
    with pytest.raises(SchedlabError, match="unknown predictor 'sjf'"):
        find(small_world, ("easy", "sjf"))


def test_teams_are_told_apart_and_pooled_by_their_players(world, tmp_path):
    for name in "ab":
        (tmp_path / f"{name}.py").write_text("def score(target, request):\n    return target.finish\n")
    runs = [
        shutil.copytree(Path(__file__).parents[1] / "samples/v1/edge-es", tmp_path / f"es-{n}") for n in "01"
    ]
    second = checkpoint.load(runs[1] / "best.safetensors")
    second.metadata.config["seed"] += 1
    checkpoint.save(second.path, second.metadata, second.weights)
    named = [f"{tmp_path}/{name}.py:score+static" for name in "ab"] + [f"{run}+hpa" for run in runs]
    rows = {each.name: len(each.members) for each in gather(world, [*named, "greedy+random"], NO_OWN_CODE)}
    assert rows == {"score+static": 1, "score+static (2)": 1, "es+hpa": 2, "greedy+random": 1}
