"""A sweep's run folders: training one, or taking up what it holds."""

import math
from pathlib import Path
from statistics import fmean

from msgspec.structs import replace

from schedlab import plugins
from schedlab.agents import checkpoint
from schedlab.agents.metadata import Point
from schedlab.agents.run_folder import BEST
from schedlab.errors import SchedlabError
from schedlab.eval.board import folder_name
from schedlab.files import sole_writer, write_atomically
from schedlab.settings import flag
from schedlab.train.display import say
from schedlab.train.folder import LAST
from schedlab.train.recipe import Recipe, make_recipe, placed
from schedlab.train.resuming import first_metadata, read_past
from schedlab.train.seeds import log_mean
from schedlab.train.sweep.checking import Setting
from schedlab.train.sweep.choosing import Outcome
from schedlab.train.sweep.plan import Plan
from schedlab.train.sweep.yardstick import Yardsticks
from schedlab.train.training import ADJUSTABLE, by_folder, train_seeds

FAILURE = "failure.txt"


class Runs:
    def __init__(self, plan: Plan, out: Path) -> None:
        self._world, self._out, self.yardsticks = plan.world, out, Yardsticks(plan.world)
        self._shares_baseline = not any(map(self.yardsticks.is_worlds, plan.axes))
        self._finished: set[Path] = set()
        self._digests: dict[str, str] = {}

    def folder(self, number: int, setting: Setting) -> Path:
        return self._out / folder_name(f"{number:02}-{str(setting).replace(' ', ',')}")

    def take_up(self, number: int, setting: Setting) -> None:
        """Refuse runs of other jobs, code or defaults, which couldn't be ranked with those to come."""
        if setting.refusal or not (folder := self.folder(number, setting)).exists():
            return
        seeds = by_folder(make_recipe(self._world, setting.options), folder)
        are_done = [_is_done(seed, recipe) for seed, recipe in seeds.items()]
        if all(are_done):
            self._finished.add(folder)

    def outcome(self, number: int, count: int, setting: Setting) -> Outcome:
        """It trains whatever the folder lacks."""
        folder, heading = self.folder(number, setting), f"Setting {number} of {count}, {setting},"
        failure = setting.refusal
        if (folder / FAILURE).is_file():
            failure = (folder / FAILURE).read_text(encoding="utf-8", errors="replace").strip() or "unknown."
        if not failure:
            self._require_same_code(setting)
            recipe = make_recipe(self._world, setting.options)
            if folder in self._finished:
                say(f"{heading} is finished.")
                log_mean(folder, list(by_folder(recipe, folder)))
            else:
                say("", f"{heading} is next.")
                failure = self._failure_in_training(recipe, folder)
        if not failure:
            kept = [_kept(seed) for seed in by_folder(recipe, folder)]
            if len(scores := [each.validation for each in kept if each.validation is not None]) == len(kept):
                wider = fmean(math.nan if each.score is None else each.score for each in kept)
                sign = recipe.world.objective.sign
                return Outcome(setting, folder, self.yardsticks.of(setting), scores, sign * wider)
            failure = "its agent doesn't finish the validation split."
        again = f" To try it again, delete {folder / FAILURE}." * (folder / FAILURE).is_file()
        say(f"{heading} is left out: {failure}{again}")
        return Outcome(setting, folder, failure=failure)

    def _require_same_code(self, setting: Setting) -> None:
        """Each setting loads the user's files anew, and they may have been edited meanwhile."""
        for reference in filter(plugins.is_file_reference, map(str, setting.options.values())):
            if self._digests.setdefault(reference, digest := plugins.digest(reference)) != digest:
                raise SchedlabError(
                    f"{reference} has changed during the sweep. Put it back, and add --resume."
                )

    def _failure_in_training(self, recipe: Recipe, folder: Path) -> str | None:
        with sole_writer(folder):
            try:
                with plugins.blaming_any_file():
                    train_seeds(placed(recipe), folder, self._out if self._shares_baseline else None)
            except (SchedlabError, MemoryError) as error:
                if isinstance(
                    error.__context__, OSError
                ):  # A full disk or a lock is no fault of the setting.
                    raise
                failure = "it ran out of memory." if isinstance(error, MemoryError) else str(error)
                write_atomically(folder / FAILURE, f"{failure}\n".encode(errors="replace"))
                return failure
        return None


def _is_done(seed: Path, recipe: Recipe) -> bool:
    if not (seed / LAST).exists():
        return False
    past = read_past(seed, recipe, first_metadata(recipe))
    if not (past.latest and past.best) or past.unusable:
        return False
    then, now = past.latest.file.metadata, recipe.config
    for name in then.config.keys() & now.keys() - {*ADJUSTABLE}:
        if then.config[name] != now[name]:
            raise SchedlabError(
                f"{seed} was trained with {flag(name)} {then.config[name]}, and the sweep now gives "
                f"{now[name]}. Put that back, or start a new sweep."
            )
    return replace(then, config=now).has_spent_its_budget and then.steps == then.curve[-1].steps


def _kept(seed: Path) -> Point:
    best = checkpoint.load(seed / BEST).metadata
    unjudged = Point(best.steps, best.seconds, None, None)
    return next((point for point in best.curve if point.steps == best.steps), unjudged)
