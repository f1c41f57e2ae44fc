"""Progress on standard error: a bar in a terminal, and a line for each validation."""

import sys
from datetime import timedelta
from pathlib import Path

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn

from schedlab.agents.checkpoint import Point
from schedlab.envs.engine.devices import CUDA
from schedlab.eval.units import number
from schedlab.settings import flag
from schedlab.train.learner import Learner
from schedlab.train.recipe import Recipe
from schedlab.train.validation import Validator


def say(*lines: str) -> None:
    print(*lines, sep="\n", file=sys.stderr, flush=True)


def announce_run(folder: Path, recipe: Recipe, learner: Learner, started_as: str | None) -> None:
    agent, notes, worlds = recipe.options.agent, [*learner.notices], recipe.worlds
    if len(worlds) == 1:
        say(f"{folder} trains {agent} on {recipe.world.description}.")
        notes += recipe.world.caveats
    else:
        say(f"{folder} trains {agent} on {len(worlds)} traces in turn:")
        say(*(f"  {name}: {world.description}" for name, world in worlds.items()))
        notes += [f"in {name}, {caveat}" for name, world in worlds.items() for caveat in world.caveats]
    if recipe.suite.held_out:
        say(f"Held out, and not read: {', '.join(recipe.suite.held_out)}.")
    if started_as:
        say(f"It starts as {started_as}.")
    if recipe.processes.size > 1:
        say(f"It runs in {recipe.processes.size} processes.")
    if recipe.device == CUDA:
        fitted = "".join(f", with {flag(name)} {value}" for name, value in recipe.fitted.items())
        say(f"It runs on the GPU{fitted}.")
    elif recipe.options.device == CUDA:
        notes.append(f"it runs on the CPU, since {agent} can't use a GPU with these settings.")
    for note in notes:
        say(f"Note: {note}")


def announce_baselines(recipe: Recipe, validator: Validator) -> None:
    name, value = validator.best_baseline
    over = " in the geometric mean over the traces" if len(recipe.worlds) > 1 else ""
    say(f"To beat on validation: {name}, with a {recipe.world.objective.label} of {number(value)}{over}.")
    say("The best weights are chosen on the training and validation splits together.")
    if validator.baselines_tie:
        say("Note: the baselines tie there, so there may be nothing to learn at this load.")


def announce_nothing_better(folder: Path, started_as: str | None) -> None:
    kept = f"plays just as {started_as} does" if started_as else "has the weights from before training"
    say(f"Training found nothing better than its start, so {folder} {kept}.")


class Display(Progress):
    """While the bar is shown, whatever is printed goes above it."""

    def __init__(self) -> None:
        console = Console(stderr=True, soft_wrap=True)
        columns = (BarColumn(), TaskProgressColumn(), TextColumn("{task.description}", markup=False))
        super().__init__(*columns, console=console, transient=True, disable=not console.is_terminal)
        self._task = self.add_task("", total=1)
        self._first: tuple[float, float] | None = None

    def __exit__(self, *error: object) -> None:
        if not self.disable:  # It would print an empty line.
            self.stop()

    def advanced(self, progress: float, steps: int, seconds: float) -> None:
        left = self._left(progress, seconds)
        self.update(self._task, completed=progress, description=f"{steps:,} steps, {left}")

    def validated(self, progress: float, point: Point, is_best: bool) -> None:
        value, left = point.validation, self._left(progress, point.seconds)
        score = f"validation {'unfinished' if value is None else number(value):>7}"
        kept = "  kept as best" if is_best else ""
        say(f"{min(progress, 1):5.0%} {point.steps:14,} steps  {left:>13}  {score}{kept}")

    def _left(self, progress: float, seconds: float) -> str:
        """At the pace since the first report, as setting up happens only once."""
        first_progress, first_seconds = self._first = self._first or (progress, seconds)
        if progress <= first_progress:
            return ""
        pace = (seconds - first_seconds) / (progress - first_progress)
        return f"{timedelta(seconds=round(pace * max(1 - progress, 0)))} left"
