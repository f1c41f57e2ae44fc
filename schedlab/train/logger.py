"""What a run logs to TensorBoard. Learners and the baseline use the same tags, so that curves overlay."""

from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path
from statistics import fmean

from schedlab.agents.checkpoint import Metadata, Point
from schedlab.eval.board import Board, folder_name, scalars_in
from schedlab.train.seeds import Company
from schedlab.train.validation import Validator

ACTIVITIES = ("simulation", "inference", "learning")
# Iterations are averaged over this long, which keeps a long run's events small.
SECONDS_PER_POINT = 1.0


class Logger:
    def __init__(self, folder: Path, metadata: Metadata, company: Company) -> None:
        self._metric, self._company = metadata.metric, company
        self.board = Board(folder, metadata.steps if metadata.steps or metadata.curve else None)
        own = {"world": metadata.world, **metadata.config}
        if company.seeds:
            del own["seed"]
        self.board.describe(own | {"seeds": len(company.seeds) or 1}, company.group)
        self._logged = self._latest = (metadata.steps, metadata.seconds)
        self._metrics: dict[str, list[float]] = defaultdict(list)
        self._spent: dict[str, float] = defaultdict(float)

    def add_baselines(self, validator: Validator) -> None:
        """The best is a line, which other seeds may have begun. All are listed under Text."""
        self._validator, (name, _) = validator, validator.best_baseline
        folder = self._company.baseline_in / "baselines" / folder_name(name)
        self._line_end = max(scalars_in(folder)[f"validation/{self._metric}"], default=-1)
        self._line = Board(folder, self._line_end)
        if self._line_end < 0:
            scores = sorted(validator.baselines().items(), key=lambda each: -validator.gain(each[1]))
            width = max(len(each) for each, _ in scores)
            rows = [f"{each:<{width}}  {score:12,.3f}" for each, score in scores]
            self._line.tell("baselines", "\n".join([f"{self._metric} on the validation split", *rows]))

    def iteration(
        self, steps: int, seconds: float, metrics: Mapping[str, float], spent: Mapping[str, float]
    ) -> None:
        self._latest = (steps, seconds)
        for tag, value in metrics.items():
            self._metrics[tag].append(float(value))
        for activity, duration in spent.items():
            self._spent[activity] += duration
        if seconds - self._logged[1] >= SECONDS_PER_POINT:
            self._flush()

    def validation(self, step: int, latest: Point, best: Point) -> None:
        """The best checkpoint has tags of its own, as HParams shows each tag's last value."""
        self._flush()
        scores = self._scores("validation", latest.validation) | self._scores("best", best.validation)
        if latest.selection is not None:
            scores["selection/score"] = latest.selection
        self.board.log(scores, step)
        if step > self._line_end:
            self._line_end, (_, flat) = step, self._validator.best_baseline
            self._line.log(self._scores("validation", flat) | self._scores("best", flat), step)

    def _scores(self, group: str, value: float | None) -> dict[str, float]:
        if value is None:
            return {}
        return {f"{group}/{self._metric}": value, f"{group}/gain": self._validator.gain(value)}

    def _flush(self) -> None:
        steps, seconds = (now - then for now, then in zip(self._latest, self._logged, strict=True))
        if steps:
            speed = {f"speed/{activity}_share": self._spent[activity] / seconds for activity in ACTIVITIES}
            metrics = {tag: fmean(values) for tag, values in self._metrics.items()}
            self.board.log(metrics | speed | {"speed/steps_per_s": steps / seconds}, self._latest[0])
        self._logged = self._latest
        self._metrics.clear()
        self._spent.clear()
