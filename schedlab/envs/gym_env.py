"""For Gymnasium's users: one environment."""

from typing import NamedTuple

import gymnasium
import numpy as np
import pandas as pd
from gymnasium.error import ResetNeeded

from schedlab.envs import lookahead
from schedlab.envs.arrays import CUT_OFF, FINISHED
from schedlab.envs.checks.outcomes import measures_of
from schedlab.envs.engine.simulator import Simulator
from schedlab.envs.engine.snapshots import Snapshot
from schedlab.envs.groups import Group, make_groups
from schedlab.envs.padding import Info, Padded, one_of
from schedlab.envs.picks import pick_of
from schedlab.envs.rendering.modes import METADATA, Rendered, checked_mode, rendered
from schedlab.envs.vector_env import SchedulingVectorEnv as SchedulingVectorEnv  # The ids lead here.
from schedlab.envs.world import World
from schedlab.errors import SchedlabError, unknown_name


class Saved(NamedTuple):
    """What `snapshot()` gives."""

    state: Snapshot
    made_with: World
    lead_in: int

    def __deepcopy__(self, memo: dict[int, object]) -> "Saved":
        """It never changes, and a copy would take the trace along."""
        return self


class SchedulingEnv(gymnasium.Env[Padded, np.int64]):
    """Takes the world's options, `reward` and those of `EnvOptions`. docs/how-to/gymnasium.md explains it.

    Of several traces, each episode draws one, which `info["trace"]` names.
    """

    metadata = METADATA

    def __init__(self, world: str | World, render_mode: str | None = None, **options: object) -> None:
        self.render_mode, self._groups = checked_mode(render_mode), make_groups(world, None, options)
        self._turn_to(self._groups[0])
        self._lead_in = 0
        self.observation_space = self._group.padding.observation_space
        self.action_space = self._group.padding.action_space

    @property
    def groups(self) -> list[Group]:
        """The one that is playing."""
        return [self._group]

    @property
    def simulator(self) -> Simulator:
        return self._group.simulator

    @property
    def replays(self) -> int:
        """How many episodes of the split `compare` plays. With several traces, of the latest."""
        return len(self._group.world.splits.replays(self._group.options.split).episodes)

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Padded, Info]:
        pick = pick_of(options)
        super().reset(seed=seed)
        group = self._group_of(pick.trace)
        episode = group.picked(pick, group.endless.draw(self.np_random, 1))
        group.use(group.world, int(episode["length"][0]))
        group.simulator.reset(episode)
        self._turn_to(group)
        self._lead_in = 0 if pick.replay is None else group.world.splits.replays(group.options.split).lead_in
        return self.observe(), {"hidden_candidates": int(group.padding.hidden()[0]), **self._trace}

    def step(self, action: np.int64) -> tuple[Padded, float, bool, bool, Info]:
        simulator, padding = self._group.simulator, self._group.padding
        if not simulator.turns["choices"][0]:
            raise ResetNeeded("No episode is running. Call reset().")
        actions, masked = padding.unpad(action)
        outcomes = simulator.step(actions)
        reward, score, elapsed, status, choices = outcomes[0].item()
        seen = simulator.observe_unanswered(outcomes) if status == CUT_OFF else simulator.observe()
        info = {
            "score": score,
            "elapsed": elapsed,
            "masked_action": bool(masked[0]),
            "hidden_candidates": max(choices - padding.slots, 0),
            **self._trace,
        }
        return one_of(padding.pad(seen), 0), reward, status == FINISHED, status == CUT_OFF, info

    def render(self) -> Rendered | None:
        return rendered(self._group.padding, self.render_mode)[0] if self.render_mode else None

    def observe(self) -> Padded:
        """The decision that is next."""
        return one_of(self._group.padding.pad(self.simulator.observe()), 0)

    def action_masks(self) -> np.ndarray:
        """Which slots hold a candidate."""
        return np.asarray(self._group.padding.masks()[0])

    def snapshot(self) -> Saved:
        """The episode as it stands."""
        group = self._group
        state = group.simulator.snapshot(0)
        if not state.episode[1]:
            raise ResetNeeded("There is no episode to save yet. Call reset().")
        return Saved(state, group.world, self._lead_in)

    def restore(self, snapshot: Saved, *, future: int | None = None) -> None:
        """Go back to a snapshot, of this environment or of one that was made alike.

        With a `future`, what nobody could know yet is replaced by a draw from that seed.
        """
        if not isinstance(snapshot, Saved):
            raise SchedlabError(f"restore() takes what snapshot() gave, not a {type(snapshot).__name__}.")
        state, made_with, lead_in = snapshot
        if made_with is not self._group.world:
            self._turn_to(self._group_like(made_with))
        self._group.use(state.world if future is None else lookahead.expected(state.world), state.length)
        if self.simulator.length != state.length:
            raise SchedlabError("that snapshot has shorter episodes. Give both environments one split.")
        self.simulator.restore(state, 0)
        self._lead_in = lead_in
        if future is not None:
            lookahead.redraw(self.simulator, np.random.default_rng(future).integers(2**62, size=1))

    def schedule(self) -> pd.DataFrame:
        """What the finished episode did: a row a job."""
        if self.simulator.turns["status"][0] != FINISHED:
            raise SchedlabError("only an episode that has finished has a schedule. Play it to its end.")
        return self.simulator.schedule(0)

    def measures(self) -> dict[str, float]:
        """Those of the finished episode. As in `compare`, they leave a replay's lead-in out."""
        return measures_of(self._group.world, self.schedule().iloc[self._lead_in :].reset_index(drop=True))

    def _group_of(self, trace: str | None) -> Group:
        if trace is None:
            return self._groups[self.np_random.integers(len(self._groups)) if self._groups[1:] else 0]
        named = {group.trace: group for group in self._groups if group.trace}
        if trace not in named:
            raise unknown_name("trace", trace, named)
        return named[trace]

    def _group_like(self, world: World) -> Group:
        for group in self._groups:
            ours = group.world
            if (ours.key, ours.options, ours.workload_id) == (world.key, world.options, world.workload_id):
                return group
        raise SchedlabError("that snapshot is of another world or trace, or of one with other options.")

    def _turn_to(self, group: Group) -> None:
        self._group, self._trace = group, {} if group.trace is None else {"trace": group.trace}
