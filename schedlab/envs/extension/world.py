"""A built-in world with a user's `Extension`."""

import math
from collections.abc import Mapping
from copy import copy
from functools import cache, cached_property
from inspect import getdoc
from pkgutil import resolve_name
from typing import ClassVar, TypeVar, cast

import numpy as np
import pandas as pd

from schedlab import plugins
from schedlab.envs.arrays import Table, records
from schedlab.envs.built_in import BuiltInWorld
from schedlab.envs.extension.declaration import Extension, features_in, load_extension
from schedlab.envs.extension.features import Shown
from schedlab.envs.extension.jobs import ROW, attribute_table, jobs_of
from schedlab.envs.extension.measuring import MEASURED, measured_type, measuring
from schedlab.envs.rules import Rules
from schedlab.envs.world import BOUNDS, OwnState, World, rules_of
from schedlab.errors import SchedlabError

W = TypeVar("W", bound=World)


class WithFeatures(BuiltInWorld):
    extension: ClassVar[Extension]

    @cached_property
    def rules(self) -> Rules:
        rules = self.own_rules()
        return rules._replace(kinds=self.extension.shown.in_kinds(rules.kinds))

    def own_rules(self) -> Rules:
        return rules_of(self)


class WithMeasures(WithFeatures):
    needs_cpu = "a measure of your own may allocate arrays"

    def __init__(self, *arguments: object) -> None:
        super().__init__(*arguments)
        self.objective = self.extension.objective or self.objective

    def own_rules(self) -> Rules:
        measures, has_objective = tuple(self.extension.measures.values()), bool(self.extension.objective)
        state_type, job_times = measured_type(self.state_type), resolve_name(self.job_times)
        return measuring(rules_of(self), state_type, self.totals, job_times, measures, has_objective)

    def allocate(self, envs: int, length: int) -> OwnState:
        measured = records(envs, MEASURED)
        measured["users"] = self._attribute_table["user"].max() + 1
        return measured_type(self.state_type)(
            self._attribute_table, *super().allocate(envs, length), measured
        )

    def schedule(self, state: OwnState) -> pd.DataFrame:
        return self._with_attributes(
            super().schedule(state), resolve_name(self.job_times)(state).times[:, ROW]
        )

    def recorded(self, jobs: range) -> pd.DataFrame | None:
        schedule = super().recorded(jobs)
        return None if schedule is None else self._with_attributes(schedule, jobs.start + schedule.index)

    def measure(self, schedule: pd.DataFrame) -> Mapping[str, float]:
        """The world's bounds say nothing of another objective."""
        found, own = dict(super().measure(schedule)), {}  # type: ignore[safe-super]
        for name, measure in self.extension.measures.items():
            if name in found:
                raise SchedlabError(f"this world already has a measure called {name}. Rename yours.")
            with plugins.blaming_any_file(), np.errstate(all="ignore"):
                own[name] = float(measure(jobs_of(schedule)))
        if objective := self.extension.objective:
            if not 0 <= own[objective.measure] < math.inf:
                raise SchedlabError(
                    f"your objective {objective.measure} gave {own[objective.measure]:g}. "
                    "It must be finite and not negative, as gains are ratios."
                )
            found = {name: value for name, value in found.items() if name not in BOUNDS}
        return found | own

    def meanings(self) -> list[str]:
        own = self.extension.measures.items()
        return [
            *super().meanings(),
            *(f"`{name}` is your own: {getdoc(each) or name}." for name, each in own),
        ]

    def _with_attributes(self, schedule: pd.DataFrame, rows: Table) -> pd.DataFrame:
        return schedule.assign(**self._attributes.iloc[rows].set_axis(schedule.index))

    @cached_property
    def _attributes(self) -> pd.DataFrame:
        return pd.DataFrame({"user": 0} | {name: each.array for name, each in self.job_attributes().items()})

    @cached_property
    def _attribute_table(self) -> Table:
        return attribute_table(self._attributes)


def extended(built: type[World], reference: str) -> type[World]:
    return _subclass(built, load_extension(reference))


def with_own_features(built: type[W], reference: str | None) -> type[W]:
    """Without its measures, for a cluster in which no episode is played."""
    return (
        cast(type[W], _subclass(built, Extension(features=features_in(reference).added)))
        if reference
        else built
    )


@cache
def _subclass(built: type[World], extension: Extension) -> type[World]:
    # Measures are plain Python, which the cache of results can't vouch for in a class of schedlab's.
    mixin, module = (WithMeasures, "extension") if extension.measures else (WithFeatures, __name__)
    return type(built.__name__, (mixin, built), {"extension": extension, "__module__": module})


def shown_in(world: World) -> Shown:
    """All that its extension has, whatever part of that it shows."""
    return world.extension.shown if isinstance(world, WithFeatures) else Shown()


def showing(world: World, shown: Shown) -> World:
    """The same jobs, rules and measures with those features: this very world, if it has them."""
    if (kinds := shown.in_kinds(world.rules.kinds)) == world.rules.kinds:
        return world
    other = copy(world)
    other.rules = world.rules._replace(kinds=kinds)
    return other
