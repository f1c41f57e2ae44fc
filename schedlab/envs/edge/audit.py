"""Checks a finished episode against the log and the topology, sharing no code with the rules."""

from types import SimpleNamespace as Columns

import numpy as np
import pandas as pd

from schedlab.envs.arrays import Record
from schedlab.envs.edge.cluster import Cluster

# Times are whole microseconds, and each of a few steps may round.
SLACK_S = 5e-6
SLACK_MB = 1e-3
# Where each fault is found.
Faults = dict[str, np.ndarray]


class Audit:
    def __init__(self, cluster: Cluster, jobs: pd.DataFrame, services: pd.DataFrame) -> None:
        self._jobs, self._services, self._hosts = map(_columns, (jobs, services, cluster.hosts()))
        self._cloud, self._delays_s = len(self._hosts.place) - 1, cluster.delays_ms() / 1000
        self._bandwidths = np.array([cluster.lan_mb_per_s, cluster.backhaul_mb_per_s, cluster.wan_mb_per_s])

    def faults(self, timeline: pd.DataFrame, episode: Record) -> list[str]:
        rows = _columns(timeline)
        requests, changes = _where(rows, np.isnan(rows.replicas)), _where(rows, ~np.isnan(rows.replicas))
        logged = _where(self._jobs, slice(episode.first, episode.first + episode.length))
        if not np.array_equal(requests.job_id, logged.job_id):
            return ["the schedule doesn't hold each of the log's requests once"]
        faults = self._of_requests(requests, logged, episode.load) | self._of_links(requests, logged)
        faults |= self._of_capacity(_where(requests, ~np.isnan(requests.start)), changes)
        faults |= self._of_images(requests, changes)
        return [fault for fault, found in faults.items() if found.any()]

    def _of_requests(self, requests: Columns, logged: Columns, load: float) -> Faults:
        submit = logged.submit[0] + (logged.submit - logged.submit[0]) / load
        speed = self._hosts.speed[requests.node]
        run_error = abs(requests.end - requests.start - logged.work / speed)
        return {
            "a request's submit time differs from the log's": (
                abs(requests.submit - submit) > SLACK_S * max(1, 1 / load)
            ),
            "a request starts before it reaches its node": (
                ~np.isnan(requests.start) & ~(requests.start >= requests.arrive)
            ),
            "a request doesn't run for its work": run_error > SLACK_S * np.maximum(1, 1 / speed),
            "a late request counts as served": requests.end > requests.submit + logged.deadline + SLACK_S,
        }

    def _of_links(self, requests: Columns, logged: Columns) -> Faults:
        source, place = logged.access_point, self._hosts.place[requests.node]
        kind = np.select([source == place, requests.node == self._cloud], [0, 2], 1)
        left = requests.arrive - self._delays_s[source, place]
        began, link = left - logged.size_mb / self._bandwidths[kind], source * len(self._bandwidths) + kind
        arrived = ~np.isnan(requests.arrive)
        in_turn = np.flatnonzero(arrived)[_by_group(link[arrived])]
        this, following = in_turn[:-1], in_turn[1:]
        owed = np.where((kind > 0) & arrived, logged.size_mb, 0)
        return {
            "a request travels faster than its link allows": began < requests.submit - SLACK_S,
            "a link carries two requests at once": (
                (link[following] == link[this]) & (began[following] < left[this] - SLACK_S)
            ),
            "forwarded traffic is miscounted": ~np.isclose(requests.forwarded_mb, owed),
        }

    def _of_capacity(self, served: Columns, changes: Columns) -> Faults:
        # Each run's end and start, and each change of replicas, which takes away from what is unserved.
        node = np.concatenate([served.node, served.node, changes.node])
        pair = np.concatenate([self._pairs(served), self._pairs(served), self._pairs(changes)])
        time = np.concatenate([served.end, served.start, changes.start])
        step = np.concatenate([np.repeat([-1, 1], len(served.node)), -changes.replicas])
        # At equal times, what is released goes first. Times are whole microseconds.
        order = np.argsort(2 * np.round(1e6 * time) + (step > 0))
        is_run = np.arange(len(step)) < 2 * len(served.node)
        running, unserved = _levels(node, step * is_run, order), _levels(pair, step, order)
        memory = changes.replicas * self._services.memory_mb[changes.service]
        held = _levels(changes.node, memory, np.lexsort((memory, changes.start)))
        return {
            "a node runs more requests than it has cores": running > self._hosts.cores[node],
            "a request runs without a replica of its own": unserved[node != self._cloud] > 0,
            "a node's replicas exceed its memory": held > self._hosts.memory_mb[changes.node] + SLACK_MB,
        }

    def _of_images(self, requests: Columns, changes: Columns) -> Faults:
        live = _levels(self._pairs(changes), changes.replicas, np.arange(len(changes.node)))
        is_fresh = (live == changes.replicas) & (changes.start > requests.submit[0])
        owed = self._services.image_mb[changes.service[is_fresh]].sum()
        return {"a replica starts without its image": np.nansum(requests.pulled_mb) < owed * (1 - 1e-9)}

    def _pairs(self, rows: Columns) -> np.ndarray:
        """A number for each row's node and service."""
        return np.asarray(rows.node * len(self._services.memory_mb) + rows.service)


def _columns(table: pd.DataFrame) -> Columns:
    """Plain arrays, and categories by number: on a window's rows, pandas costs more than the sums."""
    return Columns(
        **{
            name: column.array.codes.astype(int) if column.dtype == "category" else column.to_numpy()
            for name, column in table.items()
        }
    )


def _where(rows: Columns, mask: np.ndarray | slice) -> Columns:
    return Columns(**{name: column[mask] for name, column in vars(rows).items()})


def _levels(group: np.ndarray, step: np.ndarray, order: np.ndarray) -> np.ndarray:
    """Its group's running total after each step, with the steps taken in that order."""
    order = order[_by_group(group[order])]
    steps, firsts = step[order], np.flatnonzero(np.diff(group[order], prepend=-1))
    levels, totals = np.empty(len(step)), steps.cumsum()
    levels[order] = totals - np.repeat((totals - steps)[firsts], np.diff(firsts, append=len(steps)))
    return levels


def _by_group(group: np.ndarray) -> np.ndarray:
    """A stable order. NumPy sorts narrow integers by counting."""
    return group.astype(np.min_scalar_type(group.max(initial=0))).argsort(stable=True)
