"""One contender's play of a comparison's episodes, audited and measured."""

import json
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from schedlab.agents.policy import Policy
from schedlab.cache import Arrays
from schedlab.envs.arrays import FINISHED
from schedlab.envs.checks.outcomes import faults_of, measures_of
from schedlab.envs.engine.devices import CPU
from schedlab.envs.engine.simulator import Simulator
from schedlab.envs.world import World
from schedlab.eval.contenders import Contender
from schedlab.eval.keeping import is_ours, kept_play
from schedlab.eval.rollout import play
from schedlab.eval.tuning import tuned
from schedlab.traces.splits import DRAWN, Split


@dataclass(frozen=True, eq=False)
class Trial:
    contender: Contender
    policy: Policy
    """The first member, tuned."""
    episodes: pd.DataFrame
    """A row for each seed and episode. An unfinished episode has no measures."""
    windows: np.ndarray
    """The objective, as [seeds, windows]."""
    delays: np.ndarray
    """Every job's time in the world's `tail`, in the full replays. A dropped one's is infinite."""

    @property
    def name(self) -> str:
        return self.contender.name

    @property
    def continuous(self) -> pd.DataFrame:
        return self.episodes[self.episodes.episode == "continuous"]


def run_trial(
    world: World, contender: Contender, split: Split, threads: int | None, device: str = CPU
) -> Trial:
    """Only the windows are played on `device`: the full replay is a single thread's work."""
    rows, delays, windows = [], [], world.splits.windows(split).episodes
    policies = [tuned(world, member.policy, threads, contender.name) for member in contender.members]
    for member, policy in zip(contender.members, policies, strict=True):
        work = partial(_played, world, policy, split, threads, device)
        # The audit and the measures of a user's world are plain Python, which no digest covers.
        is_kept, purpose = member.built_in and is_ours(world), f"trial of {split} on {device}"
        played = kept_play(purpose, world, policy, windows, work) if is_kept else work()
        seed = member.metadata.config.get("seed") if member.metadata else None
        rows += [{"policy": contender.name, "seed": seed} | row for row in json.loads(played["rows"].item())]
        delays.append(played["delays"])
    episodes = pd.DataFrame(rows)
    objective = episodes.reindex(columns=[world.objective.measure]).to_numpy(float)
    by_seed = objective.reshape(len(contender.members), -1)[:, :-1]
    return Trial(contender, policies[0], episodes, by_seed, np.concatenate(delays))


def _played(world: World, policy: Policy, split: Split, threads: int | None, device: str) -> Arrays:
    windows = play(world, policy, world.splits.windows(split).episodes, threads, device)
    rows = [{"episode": env} | _measured(windows, env)[0] for env in range(windows.envs)]
    row, schedule = _measured(play(world, policy, world.splits.full_replay(split), threads), 0)
    delays = np.zeros(0)
    if schedule is not None and world.tail:
        delays = (schedule[world.tail.column] - schedule.submit).to_numpy(float, na_value=np.inf)
    return {"rows": np.array(json.dumps([*rows, {"episode": "continuous"} | row])), "delays": delays}


def audited_schedule(simulator: Simulator, env: int) -> pd.DataFrame:
    if faults := faults_of(simulator.world, simulator.timeline(env), simulator.episodes[env]):
        raise RuntimeError(
            f"the {simulator.world.name} world made an impossible schedule: {'; '.join(faults)}"
        )
    return simulator.schedule(env)


def _measured(simulator: Simulator, env: int) -> tuple[dict[str, object], pd.DataFrame | None]:
    """Its row of the episodes, and its schedule if it has finished."""
    episode, finished = simulator.episodes[env], bool(simulator.turns["status"][env] == FINISHED)
    schedule = audited_schedule(simulator, env) if finished else None
    measures = measures_of(simulator.world, schedule) if finished else {}
    first = None if episode.first == DRAWN else int(episode.first)
    return {"first_job": first, "jobs": int(episode.length), "finished": finished, **measures}, schedule
