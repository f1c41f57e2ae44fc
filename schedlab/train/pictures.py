"""One validation episode's schedule as training goes on, above the best baseline's, for TensorBoard."""

import time
from collections.abc import Mapping
from functools import cached_property

import numpy as np

from schedlab.agents.catalogue import baselines_for
from schedlab.agents.network import Agent
from schedlab.envs.checks.outcomes import picture_of
from schedlab.envs.engine.simulator import Simulator
from schedlab.envs.world import World
from schedlab.errors import SchedlabError
from schedlab.eval.board import Board
from schedlab.eval.rollout import play
from schedlab.eval.tuning import tuned
from schedlab.eval.units import number
from schedlab.train.display import say
from schedlab.train.validation import playing

# A shorter run isn't worth importing matplotlib for. Later pictures keep to this share of the training time.
FIRST_AFTER_S, SHARE = 10.0, 0.03
MOST_EPISODES = 9


class Pictures:
    def __init__(self, board: Board, world: World, baseline: str, threads: int) -> None:
        self._board, self._world, self._baseline, self._threads = board, world, baseline, threads
        self._next_at, self._has_failed = FIRST_AFTER_S, False

    def is_due(self, seconds: float, is_last: bool) -> bool:
        return seconds >= (FIRST_AFTER_S if is_last else self._next_at)

    def add(self, agent: Agent, step: int, seconds: float) -> None:
        """There is none if the agent doesn't finish the episode."""
        if self._has_failed:
            return
        (episode, reference), began = self._reference, time.perf_counter()
        with playing(agent) as policy:
            own = play(self._world, policy, episode, threads=1)
        plays = {f"after {step:,} steps" if step else "before training": own, self._baseline: reference}
        if all(np.isfinite(each.scores[0]) for each in plays.values()):
            self._draw(plays, step)
        self._next_at = seconds + (time.perf_counter() - began) / SHARE

    def _draw(self, plays: Mapping[str, Simulator], step: int) -> None:
        try:
            figure = picture_of(self._world, {name: each.timeline(0) for name, each in plays.items()})
        except SchedlabError as error:  # A user's `draw` shouldn't end a long run.
            self._has_failed = True
            say(f"Note: TensorBoard gets no picture of the schedule: {error}")
            return
        objective = self._world.objective
        own, reference = (number(objective.sign * each.scores[0]) for each in plays.values())
        title = f"{objective.label}: {own} against {reference}"
        figure.suptitle(title, fontsize=18, parse_math=False)  # Large, as TensorBoard shrinks the picture.
        self._board.show("schedule/validation", figure, step)

    @cached_property
    def _reference(self) -> tuple[np.ndarray, Simulator]:
        """An episode of middling difficulty for the baseline, so the picture isn't picked to flatter."""
        world, name = self._world, self._baseline
        policy = tuned(world, baselines_for(world)[name], self._threads, name)
        episodes = world.splits.windows("validation")[-MOST_EPISODES:]
        ranks = np.argsort(play(world, policy, episodes, self._threads).scores, kind="stable")
        episode = episodes[[ranks[(len(ranks) - 1) // 2]]]
        return episode, play(world, policy, episode, threads=1)
