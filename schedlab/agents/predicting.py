"""A policy that plays with a predictor of its own, as in `f1+okcm`."""

from dataclasses import dataclass, replace

from schedlab.agents.policy import Actor, Policy
from schedlab.envs.built_in import with_predictor
from schedlab.envs.engine.simulator import Simulator
from schedlab.envs.world import World
from schedlab.errors import SchedlabError


@dataclass(eq=False)
class Predicting(Policy):
    policy: Policy
    predictor: str
    about: str | None = None

    def __post_init__(self) -> None:
        if isinstance(self.policy, Predicting):
            self.policy = self.policy.policy
        self.oracle, self.__doc__ = self.policy.oracle, self.about

    @property
    def needs_python(self) -> bool:
        return self.policy.needs_python

    def world_for(self, world: World) -> World:
        return with_predictor(world, self.predictor)

    def actor(self, simulator: Simulator) -> Actor:
        self._require_its_predictor(simulator.world)
        return self.policy.actor(simulator)

    def play(self, simulator: Simulator) -> None:
        self._require_its_predictor(simulator.world)
        self.policy.play(simulator)

    def variants(self) -> list[Policy]:
        return [replace(self, policy=variant) for variant in self.policy.variants()]

    @property
    def knobs(self) -> dict[str, float]:
        return self.policy.knobs

    def _require_its_predictor(self, world: World) -> None:
        if self.world_for(world) is not world:
            raise SchedlabError(f"that policy needs the whole run to have --predictor {self.predictor}.")
