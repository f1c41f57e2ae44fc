"""One contender's play of a comparison's replays, audited and measured."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
import pandas as pd

from schedlab.agents.policy import Policy
from schedlab.cache import Arrays
from schedlab.envs.arrays import FINISHED, Record
from schedlab.envs.checks.outcomes import faults_of, groups_of, measures_of
from schedlab.envs.engine.devices import CPU
from schedlab.envs.engine.simulator import Simulator
from schedlab.envs.world import World
from schedlab.eval.contenders import Contender
from schedlab.eval.keeping import is_ours, kept_play
from schedlab.eval.record import record_of
from schedlab.eval.rollout import play_in_batches, rows_of
from schedlab.eval.statistics import Sample
from schedlab.eval.tuning import tuned
from schedlab.eval.waits import Waits, waits_of
from schedlab.traces.splits import DRAWN, Replays, Split

UNSHAKEN = "continuous"
Row = dict[str, object]


@dataclass(frozen=True, eq=False)
class Trial:
    contender: Contender
    policy: Policy
    """The first member, tuned."""
    objective: str
    episodes: pd.DataFrame
    """A row for each seed and replay, the unshaken one included. An unfinished one has no measures."""
    stretches: pd.DataFrame
    """The measures for each seed and stretch. Those of shaken replays are means over them."""
    waits: Waits | None
    """None where no time passes, or a replay is unfinished."""
    waits_by_period: Sequence[float] = ()
    """Where the log has a record: the last seed's total for each of its periods, in the unshaken replay."""

    @property
    def name(self) -> str:
        return self.contender.name

    @property
    def headline(self) -> pd.DataFrame:
        return self.episodes[self.episodes.episode != UNSHAKEN]

    @property
    def unshaken(self) -> pd.DataFrame:
        return self.episodes[self.episodes.episode == UNSHAKEN]

    @property
    def unfinished(self) -> int:
        return int((~self.episodes.finished).sum())

    @cached_property
    def scores(self) -> Sample:
        return self.sample(self.objective)

    def in_full_replay(self, measure: str) -> float:
        """The mean over seeds, in the unshaken replay."""
        return float(self.unshaken.reindex(columns=[measure])[measure].mean(skipna=False))

    def sample(self, measure: str) -> Sample:
        values = (rows.reindex(columns=[measure]).to_numpy(float) for rows in (self.headline, self.stretches))
        return Sample(*(each.reshape(len(self.contender.members), -1) for each in values))


def run_trial(
    world: World, contender: Contender, split: Split, threads: int | None, device: str = CPU
) -> Trial:
    episodes, stretches, waits, replays = [], [], [], world.splits.replays(split)
    policies = [tuned(world, member.policy, threads, contender.name) for member in contender.members]
    for number, (member, policy) in enumerate(zip(contender.members, policies, strict=True)):
        work = partial(_played, world, policy, split, threads, device)
        # The audit and the measures of a user's world are plain Python, which no digest covers.
        is_kept, purpose = member.built_in and is_ours(world), f"trial of {split} on {device}"
        played = kept_play(purpose, world, policy, replays.episodes, work) if is_kept else work()
        rows, parts, by_period, *of_waits = json.loads(played["tables"].item())
        seed = number if member.seed is None and len(policies) > 1 else member.seed
        episodes += [{"policy": contender.name, "seed": seed} | row for row in rows]
        stretches.append(_by_stretch(pd.DataFrame(parts), replays))
        waits += [Waits(*map(pd.DataFrame, of_waits))] if of_waits else []
    pooled = Waits.pooled(waits) if len(waits) == len(policies) else None
    objective = world.objective.measure
    tables = pd.DataFrame(episodes), pd.concat(stretches)
    return Trial(contender, policies[0], objective, *tables, pooled, by_period)


def audited_schedule(simulator: Simulator, env: int) -> pd.DataFrame:
    if faults := faults_of(simulator.world, simulator.timeline(env), simulator.episodes[env]):
        raise RuntimeError(
            f"the {simulator.world.name} world made an impossible schedule: {'; '.join(faults)}"
        )
    return simulator.schedule(env)


def _played(world: World, policy: Policy, split: Split, threads: int | None, device: str) -> Arrays:
    replays, unshaken = world.splits.replays(split), world.splits.unshaken(split)
    episodes = np.append(replays.episodes, unshaken.episodes)
    rows: list[Row] = []
    parts: list[dict[str, float]] = []
    jobs, size_unit, record, by_period = [], "", record_of(world, split), []
    for index, schedule in enumerate(_schedules(world, policy, episodes, threads, device)):
        episode = episodes[index]
        if index == len(replays.episodes):
            rows.append({"episode": UNSHAKEN} | _row(world, episode, schedule, unshaken.lead_in))
            if record and schedule is not None:
                by_period = record.by_period(rows_of(schedule, slice(unshaken.lead_in, None))).total.tolist()
            continue
        rows.append({"episode": index} | _row(world, episode, schedule, replays.lead_in))
        parts += _stretches(world, schedule, replays)
        if schedule is not None and world.tail:
            groups, size_unit = groups_of(world, schedule, episode)
            named = groups.assign(replay=index, job_id=schedule.job_id.array, wait=world.delays(schedule))
            jobs.append(named[replays.lead_in :])
    is_whole = len(jobs) == len(replays.episodes)
    waits = waits_of(pd.concat(jobs, ignore_index=True), size_unit) if is_whole else ()
    tables = [rows, parts, by_period, *(table.to_dict("list") for table in waits)]
    return {"tables": np.array(json.dumps(tables))}


def _schedules(
    world: World, policy: Policy, episodes: np.ndarray, threads: int | None, device: str
) -> Iterator[pd.DataFrame | None]:
    """None for an unfinished episode. A long replay is one thread's work, so only short ones use `device`."""
    is_short = not world.splits.is_stream
    for some, where in ((episodes[:-1], device), (episodes[-1:], CPU)) if is_short else ((episodes, CPU),):
        for simulator in play_in_batches(world, policy, some, threads, where):
            for env, status in enumerate(simulator.turns["status"]):
                yield audited_schedule(simulator, env) if status == FINISHED else None


def _row(world: World, episode: Record, schedule: pd.DataFrame | None, lead_in: int) -> Row:
    return {
        "first_job": None if episode.first == DRAWN else int(episode.first) + lead_in,
        "jobs": int(episode.length) - lead_in,
        "lead_in": lead_in,
        "shake": float(episode.load),
        "finished": schedule is not None,
        **({} if schedule is None else measures_of(world, rows_of(schedule, slice(lead_in, None)))),
    }


def _stretches(world: World, schedule: pd.DataFrame | None, replays: Replays) -> list[dict[str, float]]:
    if schedule is None:
        return [{world.objective.measure: np.nan}] * replays.stretches
    return [measures_of(world, rows_of(schedule, part)) for part in replays.parts]


def _by_stretch(parts: pd.DataFrame, replays: Replays) -> pd.DataFrame:
    return parts.groupby(parts.index % replays.stretches).mean(skipna=False) if replays.are_shaken else parts
