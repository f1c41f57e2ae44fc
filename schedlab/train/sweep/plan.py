"""A sweep's options, as `sweep.toml` stores them, and the run that each setting comes to."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from schedlab import plugins, settings
from schedlab.agents.metadata import BEGINNINGS
from schedlab.envs.registry import world_options
from schedlab.errors import SchedlabError
from schedlab.files import PathLike
from schedlab.settings import SUITE, UNSTORED, Settings, Value, Values, flag
from schedlab.train.options import TrainOptions
from schedlab.train.registry import as_stored, default_learner, spec_of
from schedlab.train.sweep.axes import DEFAULT, Axes, Range, as_table, as_text, axes_of, code_in, ends_of
from schedlab.train.sweep.options import DEFAULT_SEEDS, SweepOptions
from schedlab.train.training import ADJUSTABLE, BUDGETS, asked, overridden

PLAN = "sweep.toml"


@dataclass(frozen=True)
class Plan:
    world: str
    fixed: Values
    """The options of `train` that all settings share."""
    axes: Axes
    trials: int | None
    """None for a grid."""

    @property
    def stored(self) -> Values:
        return self.fixed | ({"trials": self.trials} if self.trials else {}) | {"vary": as_table(self.axes)}

    def options_at(self, varied: Values) -> Values:
        """Where the agent is varied, each gets only those of the learners' settings that it has."""
        given = {name: value for name, value in varied.items() if value != DEFAULT}
        fixed = {name: value for name, value in self.fixed.items() if name not in varied}
        options = overridden(self.world, fixed, given)
        own = self._settings_of(options.get("agent", DEFAULT)).__struct_fields__
        others = {name for kind in self._learners for name in kind.__struct_fields__ if name not in own}
        others.difference_update(world_options(self.world).__struct_fields__)
        return {name: value for name, value in options.items() if name not in others}

    def converted(self, name: str, value: Value) -> Value:
        """As its option holds it, and valid from any working directory. An unknown option is found later."""
        if isinstance(value, os.PathLike | np.generic):
            value = value.item() if isinstance(value, np.generic) else os.fspath(value)
        if not isinstance(value, str | int | float):
            return (
                [self.converted(name, each) for each in value] if isinstance(value, list | tuple) else value
            )
        if value == DEFAULT:
            return value
        if name == SUITE or (name in BEGINNINGS and _is_run(str(value))):
            return str(Path(str(value)).resolve()) if Path(str(value)).exists() else value
        kinds: list[type[Settings]] = [world_options(self.world), TrainOptions, *self._learners]
        for kind in kinds:
            if name in kind.__struct_fields__:
                return settings.as_stored(kind, {name: value})[name]
        return value

    @cached_property
    def _learners(self) -> list[type[Settings]]:
        agents = ends_of(self.axes["agent"]) if "agent" in self.axes else [self.fixed.get("agent", DEFAULT)]
        return [self._settings_of(each) for each in agents]

    def _settings_of(self, agent: object) -> type[Settings]:
        return spec_of(as_stored(default_learner(self.world) if agent == DEFAULT else str(agent))).Settings


def values_asked(world: str, config: PathLike | None, options: Values) -> Values:
    """Those given directly, over a file's. It is one that `train` takes, or has a `vary` of its own."""
    varied = axes_of(options["vary"]) if "vary" in options else {}
    for name in options.keys() & varied:
        raise SchedlabError(f"{flag(name)} is both given and varied. Keep one.")
    if {*options, *varied} >= {*BUDGETS}:
        raise SchedlabError("give --minutes or --steps, not both.")
    if config is None or "vary" not in settings.read_toml(config):
        return asked(world, config, options)
    values = settings.from_file(config, world)
    if settings.is_stored(config):
        unnamed = settings.code_in({name: values[name] for name in values.keys() - {"vary", *options}})
        axes = axes_of(values["vary"])
        if "vary" not in options and code_in(axes):
            unnamed["vary"] = [as_text(name, axis) for name, axis in axes.items()]
        settings.refuse_code(config, unnamed)
    return overridden(world, values, options)


def plan_of(world: str, values: Mapping[str, Value]) -> Plan:
    fixed = {"seeds": DEFAULT_SEEDS} | {name: values[name] for name in values if name not in UNSTORED}
    axes = axes_of(fixed.pop("vary", None))
    trials = settings.build(SweepOptions, {"trials": fixed.pop("trials", None)}).trials
    rough = Plan(world, {name: fixed[name] for name in fixed if name not in axes}, axes, trials)
    exact: Axes = {}
    for name, axis in axes.items():
        ends = [rough.converted(name, each) for each in ends_of(axis)]
        if isinstance(axis, Range) and not trials:
            raise SchedlabError(f"{name}={axis} is a range to search. Add --trials N, or list its values.")
        exact[name] = Range(ends[0], ends[1], axis.is_log) if isinstance(axis, Range) else ends
    return Plan(world, {name: rough.converted(name, fixed[name]) for name in rough.fixed}, exact, trials)


def resumed_plan(world: str, values: Values, out: Path) -> Plan:
    """`values` are those that were asked for now."""
    if not (out / PLAN).is_file():
        raise SchedlabError(f"--resume needs --out to name a sweep's folder, and {out} has no {PLAN}.")
    plan, before = (
        plan_of(world, values_asked(world, out / PLAN, values)),
        settings.from_file(out / PLAN, world),
    )
    free = (*ADJUSTABLE, *(["trials"] if "trials" in before else []))
    for name in before | plan.stored:
        if name not in free and repr(before.get(name)) != repr(plan.stored.get(name)):
            raise SchedlabError(
                f"{out} was begun with another {flag(name)}, which --resume can't change. "
                f"Keep to its {PLAN}, or start a new sweep."
            )
    return plan


def _is_run(policy: str) -> bool:
    path = Path(policy)
    return not plugins.is_reference(policy) and (os.path.isfile(path) or settings.has_checkpoints(path))  # noqa: PTH113
