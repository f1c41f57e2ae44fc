"""Progress on standard error: a bar in a terminal, and a line for each validation."""

import math
from datetime import timedelta
from pathlib import Path

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn

from schedlab.agents.checkpoint import Metadata, Point
from schedlab.agents.lookup import BEST
from schedlab.envs.engine.devices import CUDA
from schedlab.eval.table import number
from schedlab.settings import CONFIG, flag
from schedlab.train.recipe import Recipe
from schedlab.train.validation import Validator


class Display:
    def __init__(self, folder: Path, recipe: Recipe) -> None:
        self._folder, self._recipe = folder, recipe
        self._console = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)
        columns = (BarColumn(), TaskProgressColumn(), TextColumn("{task.description}", markup=False))
        self._bar = Progress(
            *columns, console=self._console, transient=True, disable=not self._console.is_terminal
        )
        self._task = self._bar.add_task("scoring the baselines, which compile on first use", total=1)
        self._first: tuple[float, float] | None = None

    def __enter__(self) -> "Display":
        self._bar.__enter__()
        return self

    def __exit__(self, *error: object) -> None:
        if not self._bar.disable:
            self._bar.stop()

    def say(self, sentence: str) -> None:
        self._console.print(f"{self._folder} {sentence}")

    def kept_config(self, kept: Path | None) -> None:
        if kept:
            self.say(f"has a new {CONFIG}. The one that was there is kept as {kept.name}.")

    def set_aside(self, path: Path, kept: Path, why: str, steps: int) -> None:
        fault = "is damaged" if why == "damaged" else "is another run's"
        sequel = "The best is chosen anew" if path.name == BEST else f"The run goes on from {BEST}"
        self._console.print(f"{path} {fault}, and is kept as {kept.name}. {sequel}, at {steps:,} steps.")

    def read_anew(self) -> None:
        self.say(
            "was begun by a release that read this trace otherwise. It goes on with the jobs as they are "
            "read now, and its best checkpoint is judged anew."
        )

    def judged_anew(self, best: Point, curve: list[Point]) -> None:
        then, now = (
            next((each.validation for each in curve if each.steps == best.steps), None),
            best.validation,
        )
        if then is not None and now is not None and not math.isclose(then, now, rel_tol=1e-6):
            self._console.print(
                f"Note: the best checkpoint now validates at {number(now)}, and did at {number(then)}. "
                "Earlier validations aren't comparable with those to come."
            )

    def begin(self, validator: Validator) -> None:
        world, (name, value) = self._recipe.world, validator.best_baseline
        self.say(f"trains {self._recipe.options.agent} on {world.description}.")
        self._say_where()
        for caveat in world.caveats:
            self._console.print(f"Note: {caveat}")
        self._console.print(
            f"To beat on validation: {name}, with a {world.objective.label} of {number(value)}."
        )
        if validator.baselines_tie:
            self._console.print(
                "Note: the baselines tie there, so there may be nothing to learn at this load."
            )

    def _say_where(self) -> None:
        recipe = self._recipe
        if recipe.peers.size > 1:
            self._console.print(f"It runs in {recipe.peers.size} processes.")
        if recipe.device == CUDA:
            fitted = "".join(f", with {flag(name)} {value}" for name, value in recipe.fitted.items())
            self._console.print(f"It runs on the card{fitted}.")
        elif recipe.options.device == CUDA:
            self._console.print(
                "Note: it runs on the CPU. A card trains es and ppo, with the built-in network."
            )

    def advance(self, progress: float, steps: int, seconds: float) -> None:
        self._bar.update(
            self._task, completed=progress, description=f"{steps:,} steps, {self._left(progress, seconds)}"
        )

    def validated(self, progress: float, metadata: Metadata, is_best: bool) -> None:
        value, left = metadata.curve[-1].validation, self._left(progress, metadata.seconds)
        score = f"validation {'unfinished' if value is None else number(value):>7}"
        kept = "  kept as best, with the training windows" if is_best else ""
        self._console.print(f"{min(progress, 1):5.0%} {metadata.steps:14,} steps  {left:>13}  {score}{kept}")
        if progress >= 1 and not metadata.steps:
            self._console.print(
                "Note: setting up spent the budget, so one iteration follows. Give more --minutes."
            )

    def _left(self, progress: float, seconds: float) -> str:
        """At the pace since the first report, as setting up happens only once."""
        first_progress, first_seconds = self._first = self._first or (progress, seconds)
        if progress <= first_progress:
            return ""
        pace = (seconds - first_seconds) / (progress - first_progress)
        return f"{timedelta(seconds=round(pace * max(1 - progress, 0)))} left"
