import pytest
import torch

from schedlab.agents.scorer import as_policy
from schedlab.eval.rollout import play
from schedlab.eval.trial import audited_schedule
from schedlab.train.beginning import new_learner
from schedlab.train.recipe import make_recipe
from tests.edges import SMALL

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(
    "options",
    [
        {"agent": "es", "pairs": 4},
        {"agent": "ppo", "envs": 8, "horizon": 128, "encoder": "kais"},
        {"agent": "sb3-ppo", "envs": 8, "horizon": 128},
        {"agent": "decima", "sequences": 2, "rollouts": 2, "curriculum": 0},
    ],
    ids=lambda options: options["agent"],
)
def test_general_learners_move_both_roles(options):
    recipe = make_recipe("edge", SMALL | options | {"imitate": "none", "threads": 1})
    torch.manual_seed(0)
    learner = new_learner(recipe, recipe.task())
    before = {name: network.output.clone() for name, network in learner.agent.networks.items()}
    learner.improve(0, 0)
    assert [name for name, old in before.items() if old.equal(learner.agent.networks[name].output)] == []
    played = play(recipe.world, as_policy(learner.agent), recipe.world.splits.windows("test")[:1])
    assert audited_schedule(played, 0).end.count() > 0
