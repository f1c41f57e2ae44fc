"""The policy that checks play."""

from schedlab.agents.policy import CompiledPolicy
from schedlab.envs.arrays import AnyState
from schedlab.envs.engine.jit import rule
from schedlab.envs.engine.simulator import Chooser, Simulator
from schedlab.envs.engine.streams import uniform
from schedlab.envs.kinds import Kind


@rule
def _any_candidate(state: AnyState, env: int, unused: object) -> int:
    return int(uniform(state.turn.seed, 0, state.turn.steps) * state.turn.choices)


class Explorer(CompiledPolicy):
    """Takes Stop too, so it reaches states that no sensible policy does."""

    def chooser(self, simulator: Simulator, kind: Kind) -> Chooser:
        return Chooser(_any_candidate, 0)
