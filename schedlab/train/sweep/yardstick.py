"""What a setting's score is measured against. Scores with different yardsticks can't be compared."""

from typing import NamedTuple

from schedlab.envs.registry import world_options
from schedlab.envs.world import Objective
from schedlab.eval.statistics import quotient
from schedlab.settings import SUITE
from schedlab.train.recipe import make_recipe
from schedlab.train.sweep.checking import Setting
from schedlab.train.validation import Validator


class Yardstick(NamedTuple):
    """An option that changes only what agents see, or how they learn, leaves it as it is."""

    objective: Objective
    workloads: tuple[str, ...]
    baselines: tuple[tuple[str, float], ...]
    """Each one's score on the validation split."""
    best_baseline: str

    @property
    def to_beat(self) -> float:
        return dict(self.baselines)[self.best_baseline]

    def gain(self, score: float) -> float:
        return float(100 * self.objective.sign * (quotient(score, self.to_beat) - 1)) + 0.0


class Yardsticks:
    def __init__(self, world: str) -> None:
        self._world, self._known = world, dict[str, Yardstick]()

    def is_worlds(self, option: str) -> bool:
        return option in (SUITE, *world_options(self._world).__struct_fields__)

    def of(self, setting: Setting) -> Yardstick:
        key = repr({name: value for name, value in setting.varied.items() if self.is_worlds(name)})
        if key not in self._known:
            recipe = make_recipe(self._world, setting.options)
            validator = Validator(recipe.all_worlds, recipe.threads)
            self._known[key] = Yardstick(
                recipe.world.objective,
                tuple(world.workload_id for world in recipe.all_worlds),
                tuple(validator.baselines().items()),
                validator.best_baseline[0],
            )
        return self._known[key]
