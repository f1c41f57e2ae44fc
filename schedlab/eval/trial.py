"""One contender's play of a comparison's episodes, audited and measured."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from schedlab.agents.policy import Policy
from schedlab.envs.arrays import FINISHED
from schedlab.envs.checks.outcomes import faults_of, measures_of
from schedlab.envs.engine.devices import CPU
from schedlab.envs.engine.simulator import Simulator
from schedlab.envs.world import World
from schedlab.eval.contenders import Contender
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
    """Every job's time in the world's `tail`, in the one-piece replays. A dropped one's is infinite."""

    @property
    def name(self) -> str:
        return self.contender.name

    @property
    def continuous(self) -> pd.DataFrame:
        return self.episodes[self.episodes.episode == "continuous"]


def run_trial(
    world: World, contender: Contender, split: Split, threads: int | None, device: str = CPU
) -> Trial:
    """Only the windows are played on `device`: the one-piece replay is a single thread's work."""
    rows, delays = [], []
    policies = [tuned(world, member.policy, threads) for member in contender.members]
    for member, policy in zip(contender.members, policies, strict=True):
        who = {
            "policy": contender.name,
            "seed": member.metadata.config.get("seed") if member.metadata else None,
        }
        windows = play(world, policy, world.splits.windows(split).episodes, threads, device)
        rows += [who | {"episode": env} | _measured(windows, env) for env in range(windows.envs)]
        whole = play(world, policy, world.splits.full_replay(split), threads)
        rows.append(who | {"episode": "continuous"} | _measured(whole, 0))
        if rows[-1]["finished"] and world.tail:
            schedule = whole.schedule(0)
            delays.append((schedule[world.tail.column] - schedule.submit).fillna(np.inf).to_numpy())
    episodes = pd.DataFrame(rows)
    objective = episodes.reindex(columns=[world.objective.measure]).to_numpy(float)
    by_seed = objective.reshape(len(contender.members), -1)[:, :-1]
    return Trial(contender, policies[0], episodes, by_seed, np.concatenate(delays or [[]]))


def audited_schedule(simulator: Simulator, env: int) -> pd.DataFrame:
    if faults := faults_of(simulator.world, simulator.timeline(env), simulator.episodes[env]):
        raise RuntimeError(
            f"the {simulator.world.name} world made an impossible schedule: {'; '.join(faults)}"
        )
    return simulator.schedule(env)


def _measured(simulator: Simulator, env: int) -> dict[str, object]:
    episode, finished = simulator.episodes[env], bool(simulator.turns["status"][env] == FINISHED)
    measures = measures_of(simulator.world, audited_schedule(simulator, env)) if finished else {}
    first = None if episode.first == DRAWN else episode.first
    return {"first_job": first, "jobs": episode.length, "finished": finished, **measures}
