"""A policy's ranking of a live cluster's nodes. It comes from the pods world's own rules and features."""

from collections.abc import Sequence
from functools import lru_cache
from typing import cast

import msgspec

from schedlab.agents.lookup import PolicyLike, find_sole
from schedlab.agents.policy import NO_OWN_CODE, OwnCode, Policy
from schedlab.envs.extension.world import with_own_features
from schedlab.envs.pods.fill.world import FillWorld
from schedlab.envs.pods.mix import Mix, mix_of
from schedlab.envs.pods.options import PodsOptions
from schedlab.envs.pods.snapshot import Snapshot
from schedlab.eval.tuning import tuned
from schedlab.files import PathLike
from schedlab.progress import doing
from schedlab.traces.pods.model import MILLI, Machine, Request
from schedlab.traces.pods.rows import read_pods


class Ranker(Snapshot):
    def __init__(self, world: FillWorld, policy: Policy, mix: Mix) -> None:
        super().__init__(world, mix)
        # The simulator is replaced when the cluster outgrows it.
        self._policy, self._actor = policy, lru_cache(1)(policy.actor)

    def best(self, pod: Request, names: Sequence[str], count: int) -> list[str]:
        """The node that the policy picks, the one that it would pick without that, and so on."""
        ranked: list[str] = []
        if self.offer(pod, names):
            act = self._actor(self.simulator)
            with self._policy.at_work():
                while len(ranked) < count and self.simulator.turns["choices"][0]:
                    ranked.append(self.withdraw(act()[0]))
        return ranked


def load_ranker(policy: PolicyLike, own: OwnCode = NO_OWN_CODE, trace: PathLike | None = None) -> Ranker:
    """Fragmentation goes by the pods of `trace`, or else by those that the policy was trained on."""
    world = with_own_features(FillWorld, own.extend)(PodsOptions(scenario="fill"))
    found, mix = find_sole(world, policy, own), world.mix
    if trace:
        mix = mix_of(read_pods(trace).jobs)
    elif found.metadata:
        mix = msgspec.convert(found.metadata.facts["mix"], Mix)
    ranker = Ranker(cast(FillWorld, found.policy.world_for(world)), tuned(world, found.policy), mix)
    with doing("Compiling the policy"):  # That mustn't happen while the scheduler waits.
        ranker.set_node("first", Machine(MILLI, 1), ())
        ranker.best(Request(1, 1), ["first"], 2)
    ranker.clear()
    return ranker
