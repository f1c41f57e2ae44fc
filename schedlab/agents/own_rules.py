"""Policies that play under a setting of their own, whatever the world's: as `f1+okcm` has its predictor."""

from abc import abstractmethod
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace
from typing import ClassVar

from schedlab.agents.policy import Actor, Policy
from schedlab.envs.built_in import with_backfill, with_predictor
from schedlab.envs.engine.simulator import Simulator
from schedlab.envs.extension.features import Shown, StoredFeatures
from schedlab.envs.extension.world import showing, shown_in
from schedlab.envs.world import World
from schedlab.errors import SchedlabError


@dataclass(eq=False)
class UnderOwnRules(Policy):
    policy: Policy
    setting: str
    about: str | None = None

    flag: ClassVar[str]

    def __post_init__(self) -> None:
        if isinstance(self.policy, type(self)):
            self.policy = self.policy.policy
        self.oracle, self.__doc__ = self.policy.oracle, self.about

    @abstractmethod
    def with_setting(self, world: World) -> World: ...

    @property
    def needs_python(self) -> bool:
        return self.policy.needs_python

    def at_work(self) -> AbstractContextManager[None]:
        return self.policy.at_work()

    def world_for(self, world: World) -> World:
        return self.policy.world_for(self.with_setting(world))

    def actor(self, simulator: Simulator) -> Actor:
        self._require_its_setting(simulator.world)
        return self.policy.actor(simulator)

    def play(self, simulator: Simulator) -> None:
        self._require_its_setting(simulator.world)
        self.policy.play(simulator)

    def variants(self) -> list[Policy]:
        return [replace(self, policy=variant) for variant in self.policy.variants()]

    @property
    def knobs(self) -> dict[str, float]:
        return self.policy.knobs

    def _require_its_setting(self, world: World) -> None:
        if self.with_setting(world) is not world:
            raise SchedlabError(f"that policy needs the whole run to have {self.flag} {self.setting}.")


class Predicting(UnderOwnRules):
    flag = "--predictor"

    def with_setting(self, world: World) -> World:
        return with_predictor(world, self.setting)


class Backfilling(UnderOwnRules):
    flag = "--backfill"

    def with_setting(self, world: World) -> World:
        return with_backfill(world, self.setting)


@dataclass(eq=False)
class Seeing(UnderOwnRules):
    """With the features that it was trained on, where an extension shows more or fewer."""

    shown: Shown = field(default_factory=Shown)
    flag = "--extend"

    def with_setting(self, world: World) -> World:
        return showing(world, self.shown)


def seeing(
    world: World, stored: StoredFeatures, name: object, policy_in: Callable[[World], Policy]
) -> Policy:
    """The policy that is made in the world as it was trained to see it."""
    shown = shown_in(world).as_trained(stored, name)
    policy = policy_in(seen := showing(world, shown))
    return policy if seen is world else Seeing(policy, "as it had", shown=shown)


def bare(policy: Policy) -> Policy:
    """What makes its choices."""
    return bare(policy.policy) if isinstance(policy, UnderOwnRules) else policy


def predictor_of(policy: Policy) -> str | None:
    return policy.setting if isinstance(policy, Predicting) else None
