"""Who answers for a policy's choices: the policy itself where it can be asked, or else its formula."""

from typing import NamedTuple

from schedlab.agents.policy import Policy
from schedlab.envs.world import World
from schedlab.eval.explain.asking import Ask, asker
from schedlab.eval.explain.choices import Choices
from schedlab.eval.explain.imitation import imitate

# A stand-in is read by nobody, so it may be longer than the formula that is written.
STAND_IN_TERMS = 12


class Witness(NamedTuple):
    seen: Choices
    """The policy's decisions of one kind."""
    ask: Ask
    is_the_policy: bool


def witness_of(world: World, policy: Policy, seen: Choices) -> Witness:
    ask = asker(world, policy, seen)
    return Witness(seen, ask or imitate(seen, STAND_IN_TERMS).choose, ask is not None)
