"""The observer for a cluster of nodes. It shares the world's accounting, and the host does the placing."""

import math
import os
from collections.abc import Hashable, Iterable, Sequence

import msgspec
import numpy as np

from schedlab import settings
from schedlab.envs.batch import observer as pool
from schedlab.envs.batch.nodes import fair_share, placing
from schedlab.envs.batch.nodes.state import FILLING, HEADS, MEMBER, State, allocate
from schedlab.envs.batch.nodes.tables import Tables
from schedlab.envs.batch.nodes.world import NodesWorld
from schedlab.envs.batch.options import BatchOptions
from schedlab.envs.batch.state import NO_PASTS, TABLE
from schedlab.envs.batch.workload import config_of
from schedlab.envs.engine.jit import rule
from schedlab.envs.observing.decision import Decision, Trained
from schedlab.envs.observing.mirror import Mirror, with_rows
from schedlab.envs.observing.records import Amount, AtLeastOne, Count, known, read, read_all
from schedlab.envs.world import rules_of
from schedlab.errors import SchedlabError
from schedlab.traces.batch.cluster.files import read_cluster
from schedlab.traces.batch.cluster.fitting import Ask, Fit, Fitter
from schedlab.traces.batch.cluster.loads import held_by
from schedlab.traces.batch.cluster.model import MB_PER_GB, UNDIVIDED, Cluster, Partition, gpu_feature
from schedlab.traces.batch.cluster.model import Node as ClusterNode


class Node(msgspec.Struct):
    id: Hashable
    cores: AtLeastOne
    memory_gb: Amount = 0
    gpus: Count = 0
    gpu_type: str = ""
    partitions: list[str] = []


class Job(pool.Job):
    memory_gb: Amount = 0
    gpus: Count = 0
    nodes: Count = 0
    gpu_type: str = ""
    partition: str = ""
    exclusive: bool = False
    account: Hashable = ""


class Observer(pool.Ledger):
    """Given `cluster` in place of `processors`, any batch checkpoint observes nodes.

    It has no `round`: backfilling, placing jobs and enforcing limits are yours.
    """

    def __init__(self, metadata: Trained, cluster: object) -> None:
        """`cluster` is a file as `--cluster` takes it, or a record for each node."""
        self._cluster = cluster = _cluster_of(cluster).by_island()
        self._fitter, self._tables = Fitter(cluster), Tables(cluster)
        self._nodes = {node.name: at for at, node in enumerate(cluster.nodes)}
        options = settings.build(
            BatchOptions, {name: metadata.config.get(name) for name in ("predictor", "backfill")}
        )
        shared = self._tables.without_jobs(options.backfill or "easy")
        batch = allocate(np.zeros(1, TABLE), NO_PASTS, config_of(options, cluster.cores), shared, 1, 1)
        super().__init__(Mirror(rules_of(NodesWorld), batch), _note)
        self._mirror.run(placing.clear)
        self._requests: dict[tuple[Ask, int], np.ndarray] = {}
        self._members: dict[tuple[Hashable, Hashable], int] = {}
        self._accounts: dict[Hashable, int] = {}
        self._users: dict[Hashable, int] = {}
        self._placed = 0

    def submitted(self, job: object, now: float) -> None:
        """It is eligible to run from now on."""
        job = read(Job, job)
        amounts = job.processors, math.ceil(job.memory_gb * MB_PER_GB), job.gpus, job.nodes
        ask, index = Ask(*amounts, job.partition, job.gpu_type, exclusive=job.exclusive), len(self._ids)
        if (request := self._request(ask, round(job.estimate or 0))) is None:
            raise SchedlabError(f"job {job.id!r} asks for more than the cluster has.")
        self._mirror.replace(requests=with_rows(self._mirror.state.requests, index, request))
        self._mirror.state.requests["member"][index] = self._member(job.account, job.user)
        self._arrive(job, now)

    def started(self, job_id: Hashable, nodes: Iterable[Hashable], now: float) -> None:
        """On another number of nodes than it asked for, it is spread evenly over those."""
        index = known(self._waiting, job_id, "waiting job")
        if not (chosen := [known(self._nodes, str(node), "node") for node in dict.fromkeys(nodes)]):
            raise SchedlabError(f"job {job_id!r} needs at least one node.")
        request = self._mirror.state.requests[index]
        island = self._mirror.state.islands[request.island]
        if not all(0 <= node - island.first < island.nodes for node in chosen):
            raise SchedlabError(f"job {job_id!r} can't run on a node that is apart from its partition.")
        self._clock.advance(now)
        for name in ("cores", "memory", "gpus"):
            request[name] = math.ceil(int(request[name]) * int(request.nodes) / len(chosen))
        request.nodes, request.offset = len(chosen), self._placed
        self._placed += len(chosen)
        self._mirror.make_room(self._placed, "placements")
        self._mirror.state.placements[request.offset : self._placed] = chosen
        self._start(job_id, now)

    def down(self, nodes: Iterable[Hashable]) -> None:
        """These take no new job, and all others do."""
        chosen = [known(self._nodes, str(node), "node") for node in nodes]
        self._mirror.state.diaries["down_until"] = 0
        self._mirror.state.diaries["down_until"][chosen] = pool.ENDLESS

    def queues(self) -> list[list[Hashable]]:
        """The waiting jobs, in a list for each set of partitions that share nodes."""
        islands = self._mirror.state.requests["island"][list(self._waiting.values())]
        ids = np.fromiter(self._waiting, object, len(islands))
        return [list(ids[islands == each]) for each in np.unique(islands)]

    def decision(
        self,
        now: float,
        *,
        jobs: Iterable[Hashable] | None = None,
        reserved_until: float | None = None,
        may_stop: bool = True,
    ) -> Decision:
        """Among waiting `jobs` of one of the `queues`. `reserved_until` is when a reservation is due."""
        legal, state = self._legal(jobs), self._mirror.state
        island, *others = np.unique(state.requests["island"][legal])
        if others:
            raise SchedlabError(
                "these jobs share no node. Ask about each of the observer's queues() in turn."
            )
        state.sweep.island, state.sweep.phase = island, HEADS if reserved_until is None else FILLING
        state.sweep.shadow = 0 if reserved_until is None else self._clock.ticks(reserved_until)
        self._move_clock(now)
        self._mirror.run(fair_share.refresh)
        return self._decision(legal, may_stop)

    def _request(self, ask: Ask, limit: int) -> np.ndarray | None:
        if (ask, limit) not in self._requests:
            if (fit := self._fitter.fit(ask)) is None:
                return None
            if len(self._fitter.places) > len(self._mirror.state.allowed):
                self._mirror.replace(allowed=np.array(self._fitter.places))
            given = {name: np.array([value]) for name, value in zip(Fit._fields, fit, strict=True)}
            held = held_by(given, self._cluster, self._fitter.places)
            of_job = {"processors": ask.processors, "estimate": limit, "billing": -1, "qos": 0}
            given |= {name: np.array([value]) for name, value in of_job.items()}
            given["partition"] = np.array([self._tables.index_of[fit.partition]])
            self._requests[ask, limit] = self._tables.requests(given, held)
        return self._requests[ask, limit]

    def _member(self, account: Hashable, user: Hashable) -> int:
        """A new one has used nothing."""
        if (account, user) not in self._members:
            member = self._members[account, user] = len(self._members)
            pair = (
                self._accounts.setdefault(account, len(self._accounts)),
                self._users.setdefault(user, len(self._users)),
            )
            shares = np.array([self._cluster.shares.get(str(account).lower(), 1)], float)
            self._mirror.replace(
                members=with_rows(self._mirror.state.members, member, np.array([pair], MEMBER)),
                shares=with_rows(self._mirror.state.shares, pair[0], shares),
            )
            self._mirror.make_room(member + 1, "usage", "ranking", "account_usage")
            state = self._mirror.state
            state.site.members, state.site.accounts = len(self._members), len(self._accounts)
            state.usage["factor"][member], state.ranking[member] = 1, member
        return self._members[account, user]


def _cluster_of(given: object) -> Cluster:
    if isinstance(given, Cluster):
        return given
    if isinstance(given, str | os.PathLike):
        return read_cluster(given)
    nodes: Sequence[ClusterNode] = [
        ClusterNode(
            str(node.id),
            node.cores,
            round(node.memory_gb * MB_PER_GB),
            node.gpus,
            frozenset([gpu_feature(node.gpu_type)] if node.gpu_type else []),
            frozenset([name.lower() for name in node.partitions] or [UNDIVIDED]),
        )
        for node in read_all(Node, given)
    ]
    partitions = {name: Partition(name) for node in nodes for name in sorted(node.partitions)}
    if UNDIVIDED in partitions and len(partitions) > 1:
        raise SchedlabError("only some nodes have partitions. Give them to all, or to none.")
    return Cluster(nodes, partitions).checked("the list of nodes")


@rule
def _note(state: State, what: int, now: int, index: int) -> None:
    pool.note(state, what, now, index)
    if what != pool.WAIT:
        request = placing.request_of(state, index)
        if what == pool.START or what == pool.END:
            sign = 1 if what == pool.START else -1
            placing.occupy(state, index, sign)
            fair_share.bill(state, request, sign)
        if what != pool.END:
            state.tallies[request.island].waiting += 1 if what == pool.ARRIVE else -1
