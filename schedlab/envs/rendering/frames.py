"""What one frame says, in words and grids, whether it is then painted or printed."""

from typing import NamedTuple

import numpy as np

from schedlab.envs.arrays import CUT_OFF, FINISHED, Record
from schedlab.envs.engine.simulator import Observation, Simulator
from schedlab.envs.rendering.scenes import Bars, Scene, joined, scene_of
from schedlab.envs.world import World

# With more, jobs can't be told apart, so the picture shows how full each lane was since the beginning.
MOST_COLOURED_LANES = 100
CANDIDATES_SHOWN = 6
UNITS = (("days", 86400), ("h", 3600), ("min", 60), ("s", 1))


class Frame(NamedTuple):
    title: str
    workload: str
    figures: dict[str, str]
    scene: Scene
    since: float
    now: float
    is_timed: bool
    """If not, the time axis counts jobs."""
    question: str
    table: list[list[str]]
    """The candidates' features, under a header. Each row begins with its action."""

    @property
    def is_coloured(self) -> bool:
        return self.scene.lanes <= MOST_COLOURED_LANES

    def time(self, moment: float) -> str:
        """In the unit that suits the clock, with the digits that the axis needs."""
        if not self.is_timed:
            return f"{moment:,.0f}"
        name, size = next((unit for unit in UNITS if self.now >= 3 * unit[1]), UNITS[-1])
        digits = 1 if self.now - self.since >= size or not self.now else 3
        return f"{moment / size:,.{digits}f} {name}"

    def moments(self, columns: int) -> np.ndarray:
        """The last is now."""
        return np.linspace(self.since, self.now, columns)

    def counts(self, columns: int) -> tuple[np.ndarray, np.ndarray]:
        """The jobs that have yet to start, and those that have started and not ended."""
        scene, moments = self.scene, self.moments(columns)
        arrived, left, ended = (
            np.searchsorted(np.sort(times), moments, "right")
            for times in (scene.submit, np.fmin(scene.start, scene.end), scene.end)
        )
        return (arrived - left).clip(0), left - ended

    def spans(self, columns: int) -> Bars:
        """The bars that can be seen, which start and end at columns."""
        bars, moments = np.array(joined(self.scene.bars), float), self.moments(columns)
        bars[:2] = np.searchsorted(moments, bars[:2])
        start, end, lane, share, colour = bars[:, bars[0] < bars[1]]
        return Bars(start.astype(int), end.astype(int), lane.astype(int), share, colour.astype(int))

    def fullness(self, rows: int, columns: int) -> np.ndarray:
        """[at most `rows`, columns], from 0 to 1. Where lanes share a row, their mean."""
        (start, end, lane, share, _), lanes = map(np.asarray, self.spans(columns)), self.scene.lanes
        rows = min(rows, lanes)
        row_of, changes = np.arange(lanes) * rows // lanes, np.zeros((rows, columns + 1))
        np.add.at(changes, (row_of[lane], start), share)
        np.add.at(changes, (row_of[lane], end), -share)
        return np.asarray((changes.cumsum(1)[:, :-1] / np.bincount(row_of)[:, None]).clip(0, 1))


def frame_of(simulator: Simulator, env: int, described: Observation, actions: np.ndarray) -> Frame:
    """`actions` has the action that takes each candidate, or -1 where that is hidden."""
    world, turn = simulator.world, simulator.turns[env]
    scene, now = scene_of(world, world.rules.view(simulator.batch, env)), float(turn.elapsed)
    scrolls = len(scene.submit) > scene.arrivals_shown and scene.lanes <= MOST_COLOURED_LANES
    since = float(scene.submit[-scene.arrivals_shown]) if scrolls else 0.0
    rows = described.candidates[described.offsets[env] : described.offsets[env + 1]]
    question, table = _decision(world, turn, rows, actions)
    since = since if since < now else 0.0
    frame = Frame(world.name, world.description, {}, scene, since, now, bool(world.tail), question, table)
    (waiting,), (started,) = frame._replace(since=now).counts(1)
    figures = {
        f"{world.objective.label} so far": number(abs(turn.score)),
        **({"time": frame.time(now)} if frame.is_timed else {}),
        "step": f"{turn.steps:,}",
        "arrived": f"{len(scene.submit):,} of {scene.jobs or turn.length:,}",
        "waiting": f"{waiting:,}",
        "under way": f"{started:,}",
    }
    return frame._replace(figures=figures)


def _decision(
    world: World, turn: Record, rows: np.ndarray, actions: np.ndarray
) -> tuple[str, list[list[str]]]:
    if turn.status in (FINISHED, CUT_OFF):
        return f"The episode {'has finished' if turn.status == FINISHED else 'was cut off'}.", []
    kind, (shown,) = world.rules.kinds[turn.kind], np.nonzero(actions >= 0)
    hidden = f", {len(rows) - len(shown):,} of them hidden" if len(shown) < len(rows) else ""
    names = kind.candidate._fields
    table = [["action", *names]]
    for index in np.union1d(shown[: CANDIDATES_SHOWN - 1], shown[-1:]):
        values = ["Stop"] if rows[index, 0] else map(number, rows[index, 1 : 1 + len(names)])
        table.append([str(actions[index]), *values])
    return f"Next decision: {kind.name}, with {len(rows):,} candidates{hidden}", table


def number(value: float) -> str:
    return f"{value:,.0f}" if 1000 <= abs(value) < 1e9 else f"{value + 0.0:.3g}"
