"""Playing without compiling, which is quicker for a handful of jobs, and gives a fault's line."""

from schedlab.envs.arrays import FINISHED
from schedlab.envs.checks.outcomes import faults_of
from schedlab.envs.engine.kernels import beginning, open_turn
from schedlab.envs.engine.simulator import Simulator


class PlainSimulator(Simulator):
    def linked(self, chooser):
        return chooser

    def _launch(self, body, arguments, slices=None):
        for env in range(self.envs):
            body(env, self.batch, arguments)


def play_plainly(world, policy, episode=None, audited=True):
    """All of the world's jobs, unless an `episode` is given."""
    episode = world.splits.full_replay("all") if episode is None else episode
    simulator = PlainSimulator(policy.world_for(world), 1, int(episode["length"][0]))
    simulator.reset(episode)
    policy.play(simulator)
    assert simulator.turns["status"][0] == FINISHED
    faults = faults_of(world, simulator.timeline(0), simulator.episodes[0]) if audited else []
    assert not faults, faults
    return simulator


def begin(world, state, episode):
    state.turn.sign = world.objective.sign
    beginning(world.rules)(state, episode)


def take(world, state, candidate):
    """One decision, be it the only choice or not."""
    open_turn(state.turn)
    world.rules.act(state, candidate)
    if state.turn.choices == 0:
        state.turn.status = FINISHED
