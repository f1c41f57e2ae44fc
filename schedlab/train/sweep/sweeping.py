"""`schedlab sweep`: new sweeps and resumed ones, over a grid or by a search."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from schedlab import plugins, settings
from schedlab.envs.engine import devices
from schedlab.envs.registry import world_options
from schedlab.errors import SchedlabError
from schedlab.files import PathLike, as_csv, default_out, require_empty, sole_writer, write_atomically
from schedlab.settings import Value, Values, flag
from schedlab.train.display import say
from schedlab.train.options import DEFAULT_MINUTES, TrainOptions
from schedlab.train.processes import is_under_torchrun
from schedlab.train.recipe import make_recipe
from schedlab.train.sweep.checking import Setting, checked_settings, setting_at
from schedlab.train.sweep.choosing import Outcome, rankings, table_of, verdict_on
from schedlab.train.sweep.plan import PLAN, Plan, plan_of, resumed_plan, values_asked
from schedlab.train.sweep.runs import Runs
from schedlab.train.sweep.search import Search, require_optuna

RESULTS = "sweep.csv"


class Winner(NamedTuple):
    out: Path
    """Its run folder, which `compare` takes as a policy."""
    options: Values
    """What `train` was given for it."""
    config: Values
    """Every setting that it ran with."""
    verdict: str
    """How it did on validation, in words."""

    def __fspath__(self) -> str:
        return str(self.out)


@dataclass(frozen=True)
class Sweep:
    results: pd.DataFrame
    """What `sweep.csv` holds: a row a setting, with its `run` and its values under `vary_*`. `validation` is
    the objective of its best checkpoints as a mean over seeds, which gives the `rank`, and `seed_sd` is their
    standard deviation. `gain` is percent over the best `baseline` there. `with_train` is the objective on the
    training and validation splits together.
    """
    winners: Sequence[Winner]
    """One for each workload. There are several only if a varied option changes the baselines' scores."""
    out: Path
    """The sweep's folder."""

    @property
    def best(self) -> Winner:
        """The only winner."""
        if self.winners[1:]:
            raise SchedlabError("the settings play different workloads, so each has its best. See `winners`.")
        return self.winners[0]


def sweep(world: str, *, config: PathLike | None = None, **options: Value) -> Sweep:
    """Train at each setting of `vary`, and rank them on validation. Options are the command's flags."""
    world_options(world)
    if is_under_torchrun():
        raise SchedlabError("a sweep runs in one process. Leave out torchrun.")
    values = values_asked(world, config, settings.merged(None, options))
    given = settings.build(TrainOptions, {name: values.get(name) for name in ("out", "resume", "device")})
    if given.resume and not given.out:
        raise SchedlabError("--resume needs --out to name a sweep's folder.")
    devices.require(given.device)
    out = Path(given.out or default_out(f"sweep-{plugins.world_name(world)}"))
    with sole_writer(out), plugins.blaming_any_file():
        plan = resumed_plan(world, values, out) if given.resume else _begun(world, values, out)
        try:
            outcomes = (_search if plan.trials else _grid)(plan, out)
        except KeyboardInterrupt as interrupt:
            if (out / PLAN).exists():
                raise type(interrupt)(f"{out} is saved. Go on with --resume --out {out}.") from None
            raise
        return _concluded(plan, outcomes, out)


def _begun(world: str, values: Values, out: Path) -> Plan:
    if (out / PLAN).exists():
        raise SchedlabError(f"{out} already holds a sweep. Choose another --out, or add --resume to go on.")
    require_empty(out)
    return plan_of(world, values)


def _grid(plan: Plan, out: Path) -> list[Outcome]:
    runs, grid = Runs(plan, out), checked_settings(plan)
    for refused in (each for each in grid if each.refusal):
        say(f"Note: {refused} will be left out: {refused.refusal}")
    _start(plan, out, runs, grid, len(grid))
    return [runs.outcome(number, len(grid), each) for number, each in enumerate(grid, 1)]


def _search(plan: Plan, out: Path) -> list[Outcome]:
    require_optuna()
    runs, search, corners = Runs(plan, out), Search(plan, out), checked_settings(plan)
    if of_world := [name for name in plan.axes if runs.yardsticks.is_worlds(name)]:
        first, *others = (each for each in corners if not each.refusal)
        if any(runs.yardsticks.of(each) != runs.yardsticks.of(first) for each in others):
            raise SchedlabError(
                f"{' or '.join(map(flag, of_world))} changes the baselines' scores too, so a search would "
                "only find the easiest workload. Hold it fixed, or sweep a grid without --trials."
            )
    begun = [setting_at(plan, each) for each in search.so_far]
    count = max(plan.trials or 0, len(begun))
    _start(plan, out, runs, begun, count)
    outcomes = [runs.outcome(number, count, each) for number, each in enumerate(begun, 1)]
    while len(outcomes) < count and (varied := search.extend([each.merit for each in outcomes])):
        outcomes.append(runs.outcome(len(outcomes) + 1, count, setting_at(plan, varied)))
    if len(outcomes) < count:
        say(f"Note: the search found no further setting after {len(outcomes)}.")
    return outcomes


def _start(plan: Plan, out: Path, runs: Runs, known: Sequence[Setting], count: int) -> None:
    for number, setting in enumerate(known, 1):
        runs.take_up(number, setting)
    write_atomically(out / PLAN, settings.render_config(plugins.world_name(plan.world), plan.stored))
    seeds, length = plan.fixed["seeds"], ""
    if not {"steps", "minutes"} & plan.axes.keys() and "steps" not in plan.fixed:
        seconds = 60 * plan.fixed.get("minutes", DEFAULT_MINUTES) * seeds * count
        length = f", for {timedelta(seconds=round(seconds))} in all"
    say(f"{out} trains {count} settings with {seeds} seed{'s' * (seeds > 1)} each{length}.")


def _concluded(plan: Plan, outcomes: Sequence[Outcome], out: Path) -> Sweep:
    if not (ranked := rankings(outcomes)):
        raise SchedlabError(f"no setting of {out} could be trained. The first: {outcomes[0].failure}")
    results, winners = table_of(outcomes, list(plan.axes)), []
    write_atomically(out / RESULTS, as_csv(results))
    for yardstick, ranking in ranked.items():
        options = ranking[0].setting.options
        config = make_recipe(plan.world, options).config
        winners.append(Winner(ranking[0].folder, options, config, verdict_on(yardstick, ranking)))
    return Sweep(results, winners, out)
