"""Checking a sweep's settings before any is trained."""

from dataclasses import dataclass
from itertools import product
from math import prod

from schedlab import plugins
from schedlab.agents.lookup import find_sole
from schedlab.errors import SchedlabError
from schedlab.progress import each_of
from schedlab.settings import Values
from schedlab.train.beginning import first_agent
from schedlab.train.learner import torch_set_up
from schedlab.train.recipe import BEST_BASELINE, NONE, Recipe, make_recipe
from schedlab.train.sweep.axes import DEFAULT, ends_of, label
from schedlab.train.sweep.options import MOST_SETTINGS
from schedlab.train.sweep.plan import Plan

# A search checks every combination of its values and its ranges' ends, if they are no more than this.
MOST_CORNERS = 64


@dataclass(frozen=True)
class Setting:
    varied: Values
    """Without the options that its learner lacks."""
    options: Values
    """All that `train` is given."""
    refusal: str | None = None

    def __str__(self) -> str:
        return label(self.varied)


def setting_at(plan: Plan, varied: Values) -> Setting:
    options = plan.options_at(varied)
    own = {name: value for name, value in varied.items() if name in options or value == DEFAULT}
    try:
        with plugins.blaming_any_file():
            _try_out(make_recipe(plan.world, options))
    except SchedlabError as error:
        return Setting(own, options, str(error))
    return Setting(own, options)


def checked_settings(plan: Plan) -> list[Setting]:
    """A grid's, or a search's corners. A value that is refused with whatever it is joined is a mistake."""
    values = {name: ends_of(axis) for name, axis in plan.axes.items()}
    count = prod(map(len, values.values()))
    if count > MOST_SETTINGS and not plan.trials:
        raise SchedlabError(
            f"the grid has {count:,} settings, and the limit is {MOST_SETTINGS:,}. Search it with --trials N."
        )
    if plan.trials and count > MOST_CORNERS:
        first = {name: each[0] for name, each in values.items()}
        points = [first | {name: value} for name in values for value in values[name]]
    else:
        points = [dict(zip(values, each, strict=True)) for each in product(*values.values())]
    distinct = {repr(plan.options_at(each)): each for each in points}
    checked = [setting_at(plan, each) for each in each_of(distinct.values(), "Checking the settings")]
    if all(each.refusal for each in checked):
        raise SchedlabError(checked[0].refusal)
    for name in values:
        for value in values[name]:
            alike = [each for each in checked if name in each.varied and each.varied[name] == value]
            if alike and all(each.refusal for each in alike):
                raise SchedlabError(f"with {label({name: value})}: {alike[0].refusal}")
    return checked


def _try_out(recipe: Recipe) -> None:
    """What a run would find only as it makes its first agent."""
    init, imitate = recipe.settings.init, recipe.settings.imitate
    if imitate not in (NONE, BEST_BASELINE):
        find_sole(recipe.world, imitate, recipe.own_code)
    with torch_set_up(task := recipe.task()):
        if init in (NONE, BEST_BASELINE):  # These may take long, and can't be refused.
            recipe.untrained_agent(task)
        else:
            first_agent(recipe, task)
