import shlex

import pytest

from schedlab.agents import checkpoint, pretrained
from schedlab.agents.lookup import find, find_one
from schedlab.envs.registry import WORLDS, make_world, world_options
from schedlab.errors import SchedlabError
from schedlab.eval.rollout import mean_score


@pytest.mark.slow
@pytest.mark.parametrize("name", WORLDS)
def test_each_world_has_one_whose_command_and_score_are_true(name):
    policy = f"pretrained:{name}"
    config = world_options(name).with_old_defaults(checkpoint.load(pretrained.file(policy)).metadata.config)
    world = make_world(name, {"scenario": config["scenario"]} if "scenario" in config else {})
    (found,), metadata = find(world, policy), pretrained.metadata(policy)
    assert found.metadata.workload_id == world.workload_id
    _, verb, trained_in, *flags = shlex.split(metadata["command"])
    assert (verb, trained_in) == ("train", name)
    for flag, value in zip(flags[::2], flags[1::2], strict=True):
        assert str(found.metadata.config[flag[2:].replace("-", "_")]) == value
    score = world.objective.sign * mean_score(world, found.policy, world.splits.windows("test"))
    # Another processor may round a close choice the other way.
    assert score == pytest.approx(metadata["scores"][policy]["mean"], rel=0.03)


@pytest.mark.parametrize(
    ("name", "message"),
    [("pretrained:bach", "pretrained:batch"), ("Pretrained:DAG", "trained in the dag world, not in batch")],
)
def test_a_wrong_one_is_refused(small_world, name, message):
    with pytest.raises(SchedlabError, match=message):
        find_one(small_world, name)
