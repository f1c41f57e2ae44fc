"""The loop that every learner runs in: budget, validation, logging and checkpoints."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace
from torch import Tensor

from schedlab.agents import checkpoint
from schedlab.agents.checkpoint import Metadata, Point
from schedlab.agents.fixed import FixedAgent
from schedlab.agents.metadata import inputs_of
from schedlab.agents.run_folder import BEST
from schedlab.errors import SchedlabError
from schedlab.eval.units import number
from schedlab.files import set_aside
from schedlab.stopping import Stop, deferred_stop, stopped_by, terminating_as_on_interrupt
from schedlab.train.beginning import first_agent
from schedlab.train.clock import Clock
from schedlab.train.display import Display, announce_baselines, announce_nothing_better, announce_run, say
from schedlab.train.folder import LAST, store_config
from schedlab.train.learner import torch_set_up
from schedlab.train.logger import Logger
from schedlab.train.pictures import Pictures
from schedlab.train.ranks import Order, improve_together, send, send_start
from schedlab.train.recipe import Recipe
from schedlab.train.resuming import first_metadata, read_past, resumed_learner
from schedlab.train.seeds import Company
from schedlab.train.timetable import Timetable
from schedlab.train.validation import Validator

SECONDS_BETWEEN_SAVES = 30


class Snapshot(NamedTuple):
    metadata: Metadata
    weights: dict[str, Tensor]


class Judged(NamedTuple):
    point: Point
    snapshot: Snapshot


class Run:
    """One seed's training. Making it writes nothing, and takes up the folder's checkpoints, if any."""

    def __init__(self, recipe: Recipe, folder: Path, company: Company | None = None) -> None:
        self.recipe, self.folder, self.task = recipe, folder, recipe.task()
        self.metadata, self._company = first_metadata(recipe), company or Company(folder)
        self.clock = clock = Clock()
        self.task.now = lambda: clock.seconds
        with torch_set_up(self.task):
            self._past = read_past(folder, recipe, self.metadata)
        with torch_set_up(self.task):
            if self._past.latest:
                self.learner = resumed_learner(self._past.latest, recipe, self.task, self.metadata)
                clock.set(self.metadata.seconds)
            else:
                agent, self.metadata.started_as = first_agent(recipe, self.task)
                self.learner = recipe.learner_of(self.task, agent)
        shares_gradients = recipe.processes.size > 1 and self.learner.averages_gradients
        if shares_gradients and not self.learner.named_optimisers():
            raise SchedlabError(
                f"{recipe.options.agent} has no optimiser among its attributes, so it has no gradients to "
                "share. Leave out torchrun, or set `averages_gradients = False` and use task.processes."
            )
        self.agent = self.learner.agent
        self.metadata.start = self.agent.start
        self.metadata.inputs = inputs_of(
            recipe.world, recipe.encoder, recipe.learner.architecture, self.metadata.start
        )
        if isinstance(self.agent, FixedAgent):
            self.metadata.facts |= self.agent.facts
        if self.learner.has_diverged():
            raise SchedlabError(
                f"{folder} can't be trained, as its weights or their gradients aren't finite. "
                "Check your network, and start a new run."
            )
        self._display = Display()
        self._best: Judged | None = None
        self._saved_at = clock.seconds
        self._timetable = Timetable(recipe.options, self._company.steps_to_follow(folder))
        self._undrawn_start: Snapshot | None = None

    @property
    def is_done(self) -> bool:
        metadata, is_whole = self.metadata, self._past.best is not None and not self._past.unusable
        is_validated = bool(metadata.curve) and 0 < metadata.steps == metadata.curve[-1].steps
        return is_whole and is_validated and metadata.has_spent_its_budget

    def train(self) -> int:
        """Spend what is left of the budget, and return the run's steps."""
        metadata = self.metadata
        if self.is_done:
            say(f"{self.folder} has spent its budget. To go on, give more --minutes or --steps.")
            return metadata.steps
        store_config(self.folder, metadata.world, metadata.config)
        send_start(self.recipe, metadata, self.learner)
        announce_run(self.folder, self.recipe, self.learner, metadata.started_as)
        self._logger, past = Logger(self.folder, metadata, self._company), self._past
        with torch_set_up(self.task), self._display:
            best = past.best and Snapshot(past.best.metadata, past.best.weights)
            best = best if past.latest else self._begin()
            with terminating_as_on_interrupt():  # All is saved, so a signal needn't wait for this.
                self._validator = Validator(self.recipe.all_worlds, self.task.threads)
            self._logger.add_baselines(self._validator)
            baseline, _ = self._validator.best_baseline
            self._pictures = Pictures(self._logger.board, self.recipe.world, baseline, self.task.threads)
            announce_baselines(self.recipe, self._validator)
            with self._saving_on_stop() as stop:
                self._take_up_past()
                self._spend_budget(best, stop)
        if self._best and not self._best.point.steps:
            announce_nothing_better(self.folder, metadata.started_as)
        return metadata.steps

    @contextmanager
    def _saving_on_stop(self) -> Iterator[Stop]:
        with deferred_stop() as stop:
            yield stop
            if stop.signal:  # A kill may follow within seconds, so any validation is left to the resume.
                self._save_last()
                raise stopped_by(stop.signal, f"{self.folder} is saved. Go on with --resume.")

    def _begin(self) -> Snapshot:
        """The first iteration waits for no baseline. The weights from before it are saved, to judge later."""
        untrained = self._snapshot()
        checkpoint.save(self.folder / BEST, *untrained)
        self._save_last()
        self._display.advanced(0, 0, 0)
        with self._saving_on_stop() as stop, self.clock.running():
            self._improve(stop)
            self._save_last()
        return untrained

    def _take_up_past(self) -> None:
        past = self._past
        for path, why in past.unusable.items():
            fault, kept = "is damaged" if why == "damaged" else "is another run's", set_aside(path, why)
            sequel = "The best is chosen anew" if path.name == BEST else f"The run goes on from {BEST}"
            say(f"{path} {fault}, and is kept as {kept.name}. {sequel}, at {self.metadata.steps:,} steps.")
            if path.name == LAST:
                self._save_last()
        if past.is_read_anew:
            say(
                f"{self.folder} was begun by a release that read this trace otherwise. It goes on with the "
                "jobs as they are read now, and its best checkpoint is judged anew."
            )

    def _take_up_best(self, best: Snapshot) -> None:
        """A stored score may be of other jobs, or by another release's rules, so it is judged again."""
        with self._agent_as(best):
            judged = self._judged(best)
        if self.metadata.curve:
            self._best = judged
            _note_change(judged.point, best.metadata.curve)
        else:
            self._undrawn_start = best
            self._record(judged, progress=0)

    @contextmanager
    def _agent_as(self, earlier: Snapshot) -> Iterator[None]:
        latest = self._snapshot()
        self.agent.load_state_dict(earlier.weights)
        yield
        self.agent.load_state_dict(latest.weights)

    def _spend_budget(self, best: Snapshot | None, stop: Stop) -> None:
        is_new = not self.metadata.curve
        if best:
            self._take_up_best(best)
        with self.clock.running():
            finished = self.metadata.steps > 0 and self._progress() >= 1
            is_due = finished or not best or (is_new and self._timetable.is_due((0, 0), self._now()))
            if is_due and not stop.signal:
                self._validate()
            while not (finished or stop.signal):
                before = self._now()
                self._improve(stop)
                finished = self._progress() >= 1
                is_due = self._timetable.is_due(before, self._now())
                if not stop.signal and (finished or is_due):
                    self._validate()
                elif self.clock.seconds - self._saved_at > SECONDS_BETWEEN_SAVES:
                    self._save_last()

    def _now(self) -> tuple[int, float]:
        return self.metadata.steps, self.clock.seconds

    def _progress(self) -> float:
        return self._timetable.progress(*self._now())

    def _improve(self, stop: Stop) -> None:
        metadata, order = self.metadata, Order(self.metadata.iterations, min(self._progress(), 1.0))
        self.task.seconds.clear()
        send(self.task.processes, order)
        try:
            steps, metrics = improve_together(self.learner, order, stop)
        except (RuntimeError, ValueError):  # As torch raises when it is to sample from NaN.
            self._require_sound()
            raise
        if self.learner.has_wild_weights():
            self._require_sound()
        metadata.iterations, metadata.steps = metadata.iterations + 1, metadata.steps + steps
        self._logger.iteration(metadata.steps, self.clock.seconds, metrics, self.task.seconds)
        self._display.advanced(self._progress(), metadata.steps, self.clock.seconds)

    def _require_sound(self) -> None:
        if self.learner.has_diverged():
            raise SchedlabError(
                f"training diverged after {self.metadata.steps:,} steps, and the checkpoints are from "
                "before. Check that rewards are finite, or start a new run with milder settings, such as a "
                "lower --learning-rate."
            ) from None

    def _snapshot(self) -> Snapshot:
        weights = {name: value.clone() for name, value in self.agent.state_dict().items()}
        return Snapshot(replace(self.metadata, seconds=self.clock.seconds), weights)

    def _judged(self, snapshot: Snapshot) -> Judged:
        """The agent must have its weights."""
        scores = self._validator.judge(self.learner, self.agent)
        return Judged(Point(snapshot.metadata.steps, snapshot.metadata.seconds, *scores), snapshot)

    def _validate(self) -> None:
        began = self.clock.seconds
        self._require_sound()
        step = self._record(self._judged(self._snapshot()), self._progress())
        self._timetable.validating_seconds += self.clock.seconds - began
        if self._pictures.is_due(self.clock.seconds, is_last=self._progress() >= 1):
            self._draw(step)

    def _draw(self, step: int) -> None:
        with self.clock.paused():
            if start := self._undrawn_start:
                self._undrawn_start = None
                with self._agent_as(start):
                    self._pictures.add(self.agent, 0, self.clock.seconds)
            self._pictures.add(self.agent, step, self.clock.seconds)

    def _record(self, latest: Judged, progress: float) -> int:
        """Returns the step that it is logged at."""
        metadata, point = self.metadata, latest.point
        step = self._timetable.due_at(point.steps, metadata.curve[-1].steps if metadata.curve else 0)
        metadata.curve = [*(each for each in metadata.curve if each.steps != point.steps), point]
        is_best = not self._best or is_better(point, self._best.point, start=metadata.curve[0])
        best = self._best = latest if is_best or not self._best else self._best
        # The best checkpoint carries the whole curve, for the report, so it is written again each time.
        then, weights = best.snapshot
        stored = replace(metadata, iterations=then.iterations, steps=then.steps, seconds=then.seconds)
        checkpoint.save(self.folder / BEST, stored, weights)
        self._save_last()
        self._logger.validation(step, point, best.point)
        self._display.validated(progress, point, is_best)
        return step

    def _save_last(self) -> None:
        self._require_sound()
        self.metadata.seconds = self._saved_at = self.clock.seconds
        checkpoint.save(self.folder / LAST, self.metadata, self.agent.state_dict(), self.learner.state())


def is_better(point: Point, best: Point, start: Point) -> bool:
    """Shorter tails may not be bought with an objective below that of the start."""
    if best.selection is None or point.selection is None or point.score is None:
        return best.selection is None
    return point.selection > best.selection and (start.score is None or point.score >= start.score)


def _note_change(best: Point, curve: list[Point]) -> None:
    then, now = next((each.validation for each in curve if each.steps == best.steps), None), best.validation
    if then is not None and now is not None and not math.isclose(then, now, rel_tol=1e-6):
        say(
            f"Note: the best checkpoint now validates at {number(now)}, and did at {number(then)}. "
            "Earlier validations aren't comparable with those to come."
        )
