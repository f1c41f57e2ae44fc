"""Outages and limits, told from what ran when. The thresholds were fixed on public logs' earlier splits.

- All nodes are out where nothing runs for an hour or more, and a job waits through the last hour of that.
- An array has a limit where its tasks waited at their peak although there was room, and started within five
  minutes of another's end.
- A user or an account has one where ten jobs or more did so, in the training and validation splits.

Outages of only some nodes, and limits that change, aren't found. `--infer none` turns all this off.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from schedlab.traces.batch.cluster.limits import names_in
from schedlab.traces.batch.cluster.model import Cluster, Limit, Outage
from schedlab.traces.splits import split_sizes

HOUR_S = 3600
# An outage lasts at least so long, and jobs wait for that much of it.
LEAST_OUTAGE_S = HOUR_S
# A job is kept back if it has waited so long, and starts so soon after one of its holder's ends.
KEPT_S, PROMPTLY_S = 60, 300
# So many such starts show a limit.
EVIDENCE = {"array": 1, "user": 10, "account": 10}
LEAST_SHARE = 0.5


class Level:
    """How much is in use over time. A job that ends at a moment has left."""

    def __init__(self, start: np.ndarray, end: np.ndarray, amounts: np.ndarray) -> None:
        changes = pd.Series(np.concatenate([amounts, -amounts])).groupby(np.concatenate([start, end])).sum()
        self.times, self.levels = changes.index.to_numpy(), changes.cumsum().to_numpy()

    def at(self, times: np.ndarray) -> np.ndarray:
        return np.asarray(np.append(0, self.levels)[np.searchsorted(self.times, times, side="right")])


def with_history(cluster: Cluster, jobs: pd.DataFrame, partitions: pd.Series, held: np.ndarray) -> Cluster:
    """What the cluster states itself stays. `held` is each job's amount of each resource."""
    start = jobs.submit + jobs.wait
    runs = jobs.assign(start=start, end=start + jobs.runtime, cores=held[:, 0], gpus=held[:, 2], jobs=1.0)
    runs["is_earlier"] = np.arange(len(runs)) < sum(split_sizes(len(runs))[:2])
    runs["had_room"] = _had_room(runs, cluster, partitions, held)
    runs = runs[start.notna()]
    outages = [] if cluster.outages else list(_outages(runs))
    stated = {each.holder for each in cluster.limits}
    limits: list[Limit] = []
    for holder in (each for each in EVIDENCE if each not in stated):
        limits += (found := list(_limits(runs, holder)))
        # A wait that one limit explains shows no other.
        runs = runs.assign(
            had_room=runs.had_room & ~names_in(runs, holder).isin([each.name for each in found])
        )
    return replace(
        cluster,
        outages=[*cluster.outages, *outages],
        limits=[*cluster.limits, *limits],
        notes=[*cluster.notes, *_told(outages, limits)],
    )


def _had_room(runs: pd.DataFrame, cluster: Cluster, partitions: pd.Series, held: np.ndarray) -> np.ndarray:
    """Whether its island had enough of everything free halfway through its wait."""
    had_room, start, end = np.zeros(len(runs), bool), runs.start.to_numpy(), runs.end.to_numpy()
    for names in cluster.islands:
        own = partitions.isin(names).to_numpy() & ~np.isnan(start)
        halfway, has = (
            start[own] - runs.wait.to_numpy()[own] / 2,
            cluster.sizes[cluster.nodes_of(names)].sum(0),
        )
        used = np.column_stack([Level(start[own], end[own], each).at(halfway) for each in held[own].T])
        had_room[own] = (used + held[own] <= has).all(1)
    return had_room


def _outages(runs: pd.DataFrame) -> Iterator[Outage]:
    """Nothing runs though jobs wait. It was announced after the last start whose limit reaches into it."""
    start, submit = runs.start.to_numpy(), runs.submit.to_numpy()
    running = Level(start, runs.end.to_numpy(), runs.jobs.to_numpy())
    is_empty = running.levels[:-1] == 0
    begins, ends = running.times[:-1][is_empty], running.times[1:][is_empty]
    last_wait = Level(submit, start, runs.jobs.to_numpy()).at(ends - LEAST_OUTAGE_S)
    is_outage = (ends - begins >= LEAST_OUTAGE_S) & (last_wait > 0)
    order = np.argsort(start, kind="stable")
    starts, due = start[order], (runs.start + runs.estimate).to_numpy()[order]
    for begin, end in zip(begins[is_outage], ends[is_outage], strict=True):
        before = np.searchsorted(starts, begin)
        reaching = np.flatnonzero(due[:before] > end)
        announced = starts[reaching[-1]] + 1 if len(reaching) else starts[0]
        yield Outage(int(announced), int(begin), int(end))


def _limits(runs: pd.DataFrame, holder: str) -> Iterator[Limit]:
    """A holder's peak is a limit if jobs that had room waited there until one of its others ended.

    An array's is its own. Those of users and accounts come from the training and validation splits alone.
    """
    runs = runs if holder == "array" else runs[runs.is_earlier]
    names = names_in(runs, holder)
    suspects = names[runs.had_room & (runs.wait >= KEPT_S) & (names != "")].value_counts()
    is_suspect = names.isin(suspects.index[suspects >= EVIDENCE[holder]])
    for name, own in runs[is_suspect].groupby(names[is_suspect]):
        start, end = own.start.to_numpy(), own.end.to_numpy()
        ends = np.append(-np.inf, np.sort(end))
        follows = start - ends[np.searchsorted(ends, start, side="right") - 1] <= PROMPTLY_S
        was_kept = (own.had_room & (own.wait >= KEPT_S)).to_numpy() & follows
        for resource in ("jobs",) if holder == "array" else ("jobs", "gpus", "cores"):
            amounts = own[resource].to_numpy()
            level = Level(start, end, amounts)
            was_full = level.at(start - own.wait.to_numpy() / 2) + amounts > level.levels.max()
            if (was_kept & was_full & (amounts > 0)).sum() >= max(
                EVIDENCE[holder], LEAST_SHARE * was_kept.sum()
            ):
                yield Limit(holder, str(name), resource, int(level.levels.max()))
                break


def _told(outages: list[Outage], limits: list[Limit]) -> Iterator[str]:
    hours = sum(each.end - each.start for each in outages) / HOUR_S
    counts = pd.Series([each.holder for each in limits], dtype=str).value_counts(sort=False)
    found = [f"{len(outages):,} outage{'s' * (len(outages) > 1)} ({hours:,.0f} h in all)"] * bool(outages)
    found += [f"limits on {count:,} {holder}{'s' * (count > 1)}" for holder, count in counts.items()]
    if found:
        yield f"what ran when shows {' and '.join(found)}. --infer none leaves those out."
