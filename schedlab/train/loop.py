"""The loop that every learner runs in: budget, validation, logging and checkpoints."""

from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

import torch
from msgspec.structs import replace
from torch import Tensor

from schedlab.agents import checkpoint
from schedlab.agents.checkpoint import Metadata, Point
from schedlab.agents.fixed import FixedAgent
from schedlab.agents.lookup import BEST
from schedlab.agents.network import Agent
from schedlab.errors import SchedlabError
from schedlab.files import set_aside
from schedlab.stopping import Stop, deferred_stop, stopped_by
from schedlab.train.clock import Clock
from schedlab.train.display import Display
from schedlab.train.divergence import has_diverged, has_wild_weights
from schedlab.train.folder import LAST, write_config
from schedlab.train.following import Order, improve_together, send, send_start
from schedlab.train.journal import Journal
from schedlab.train.recipe import Recipe
from schedlab.train.resuming import read_past, resumed_learner
from schedlab.train.surroundings import torch_set_up
from schedlab.train.validation import Validator

SECONDS_BETWEEN_SAVES = 30
# In a run of given minutes, a validation is skipped while those so far took more of the time than this.
VALIDATION_SHARE = 0.15


class Best(NamedTuple):
    point: Point
    iterations: int
    weights: dict[str, Tensor]


class Run:
    """One seed's training. Making it writes nothing, and takes up the folder's checkpoints, if any."""

    def __init__(self, recipe: Recipe, folder: Path) -> None:
        self.recipe, self.folder, self.task = recipe, folder, recipe.task()
        self.metadata = checkpoint.new_metadata(
            recipe.world, recipe.config, recipe.encoder, recipe.learner.papers_network
        )
        self.clock = clock = Clock()
        self.task.now = lambda: clock.seconds
        with torch_set_up(self.task):
            self._past = read_past(folder, recipe, self.metadata)
        # Tuning a teacher isn't training, nor are the seconds that the first optimiser spends on imports.
        if not self._past.latest:
            _ = recipe.teacher
        torch.optim.SGD([torch.zeros(1)])
        with torch_set_up(self.task), clock.running():
            if self._past.latest:
                self.learner = resumed_learner(self._past.latest, recipe, self.task, self.metadata)
                clock.set(self.metadata.seconds)
            else:
                self.learner = recipe.new_learner(self.task)
        self.agent = self.learner.agent
        if isinstance(self.agent, FixedAgent):
            self.metadata.facts |= self.agent.facts
        if has_diverged(self.learner):
            raise SchedlabError(
                f"{folder} can't be trained, as its weights or their gradients aren't finite. "
                "Check your network, and start a new run."
            )
        self._best: Best | None = None
        self._saved_at = clock.seconds
        self._validating_seconds = 0.0

    @property
    def is_done(self) -> bool:
        metadata, is_whole = self.metadata, self._past.best is not None and not self._past.unusable
        return is_whole and metadata.has_spent_its_budget and 0 < metadata.steps == metadata.curve[-1].steps

    def train(self) -> int:
        """Spend what is left of the budget, and return the run's steps."""
        metadata = self.metadata
        with ExitStack() as stack:
            stack.enter_context(torch_set_up(self.task))
            self._display = stack.enter_context(Display(self.folder, self.recipe))
            if self.is_done:
                self._display.say("has spent its budget. To go on, give more --minutes or --steps.")
                return metadata.steps
            self._display.kept_config(write_config(self.folder, metadata.world, metadata.config))
            send_start(self.recipe, metadata, self.learner)
            self._validator = Validator(self.recipe.world, self.task.threads)
            self._journal = Journal(self.folder, metadata, self._validator.baselines())
            self._display.begin(self._validator)
            stop = stack.enter_context(deferred_stop())
            self._take_up_past()
            stack.enter_context(self.clock.running())
            self._spend_budget(stop)
            if stop.signal:  # A kill may follow within seconds, so any validation is left to the resume.
                self._save_last()
                raise stopped_by(stop.signal, f"{self.folder} is saved. Go on with --resume.")
        return metadata.steps

    def _take_up_past(self) -> None:
        """The best is judged again: its stored score may be of other jobs, or by another release's rules."""
        past = self._past
        for path, why in past.unusable.items():
            self._display.set_aside(path, set_aside(path, why), why, self.metadata.steps)
            if path.name == LAST:
                self._save_last()
        if past.is_read_anew:
            self._display.read_anew()
        if past.best:
            self._best = self._judged(past.best.agent, past.best.file.metadata)
            self._display.judged_anew(self._best.point, past.best.file.metadata.curve)

    def _spend_budget(self, stop: Stop) -> None:
        validations, finished = (
            self.recipe.options.validations,
            self.metadata.steps > 0 and self._progress() >= 1,
        )
        if finished or not self._best:
            self._validate()
        while not finished:
            due = int(self._progress() * validations)
            self._improve(stop)
            finished = self._progress() >= 1
            is_due = int(self._progress() * validations) > due and self._can_afford_validation()
            if not stop.signal and (finished or is_due):
                self._validate()
            elif self.clock.seconds - self._saved_at > SECONDS_BETWEEN_SAVES:
                self._save_last()
            if stop.signal:
                return

    def _progress(self) -> float:
        options = self.recipe.options
        return (
            self.metadata.steps / options.steps
            if options.steps
            else self.clock.seconds / (60 * (options.minutes or 1))
        )

    def _improve(self, stop: Stop) -> None:
        metadata, order = self.metadata, Order(self.metadata.iterations, min(self._progress(), 1.0))
        self.task.seconds.clear()
        send(self.task.peers, order)
        try:
            steps, figures = improve_together(self.learner, order, stop)
        except (RuntimeError, ValueError):  # As torch raises when it is to sample from NaN.
            self._require_sound()
            raise
        if has_wild_weights(self.learner):
            self._require_sound()
        metadata.iterations, metadata.steps = metadata.iterations + 1, metadata.steps + steps
        self._journal.iteration(metadata.steps, self.clock.seconds, figures, self.task.seconds)
        self._display.advance(self._progress(), metadata.steps, self.clock.seconds)

    def _require_sound(self) -> None:
        if has_diverged(self.learner):
            raise SchedlabError(
                f"training diverged after {self.metadata.steps:,} steps, and the checkpoints are from "
                "before. Check that rewards are finite, or start a new run with milder settings, such as a "
                "lower --learning-rate."
            ) from None

    def _can_afford_validation(self) -> bool:
        return (
            bool(self.recipe.options.steps)
            or self._validating_seconds < VALIDATION_SHARE * self.clock.seconds
        )

    def _judged(self, agent: Agent, metadata: Metadata) -> Best:
        scores = self._validator.judge(self.learner, agent)
        weights = {name: value.clone() for name, value in agent.state_dict().items()}
        return Best(Point(metadata.steps, metadata.seconds, *scores), metadata.iterations, weights)

    def _validate(self) -> None:
        metadata, began = self.metadata, self.clock.seconds
        self._require_sound()
        latest = self._judged(self.agent, metadata)
        point, to_beat = latest.point, self._best.point.selection if self._best else None
        metadata.seconds = point.seconds = self.clock.seconds
        metadata.curve = [*(each for each in metadata.curve if each.steps != metadata.steps), point]
        is_best = to_beat is None or (point.selection is not None and point.selection > to_beat)
        best = self._best = latest if is_best or not self._best else self._best
        # The best checkpoint carries the whole curve, for the report, so it is written again each time.
        then = replace(
            metadata, iterations=best.iterations, steps=best.point.steps, seconds=best.point.seconds
        )
        checkpoint.save(self.folder / BEST, then, best.weights)
        self._save_last()
        self._journal.validation(metadata.steps, point.validation, best.point.validation)
        self._display.validated(self._progress(), metadata, is_best)
        self._validating_seconds += self.clock.seconds - began

    def _save_last(self) -> None:
        self._require_sound()
        self.metadata.seconds = self._saved_at = self.clock.seconds
        checkpoint.save(self.folder / LAST, self.metadata, self.agent.state_dict(), self.learner.state())
