"""When a run validates. The seeds of a run do so at the same steps, so that their curves can be averaged."""

from bisect import bisect_right
from collections.abc import Sequence

from schedlab.train.options import TrainOptions

# In a run of given minutes, a validation is skipped while those so far took more of the time than this.
VALIDATION_SHARE = 0.15


class Timetable:
    def __init__(self, options: TrainOptions, of_first_seed: Sequence[int] = ()) -> None:
        """A timed run follows the steps `of_first_seed` as far as they go, and from there on the clock."""
        self._options, count = options, options.validations
        if steps := options.steps:
            self._marks = [-(-steps * number // count) for number in range(count + 1)]
        else:
            self._marks = sorted({0, *of_first_seed})
        self.validating_seconds = 0.0

    def progress(self, steps: int, seconds: float) -> float:
        options = self._options
        return steps / options.steps if options.steps else seconds / (60 * (options.minutes or 1))

    def is_due(self, before: tuple[int, float], after: tuple[int, float]) -> bool:
        """Between two moments, each in steps and seconds."""
        if before[0] < self._marks[-1]:
            return self._latest_mark(after[0]) > before[0]
        then, now = (int(self.progress(*each) * self._options.validations) for each in (before, after))
        return now > then and self.validating_seconds < VALIDATION_SHARE * after[1]

    def due_at(self, steps: int, previous: int) -> int:
        """The step of the mark that a validation is for, as an iteration doesn't end just there."""
        mark = self._latest_mark(steps)
        return mark if mark > previous else steps

    def _latest_mark(self, steps: int) -> int:
        return self._marks[bisect_right(self._marks, steps) - 1]
