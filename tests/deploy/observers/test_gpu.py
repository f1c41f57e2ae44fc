from functools import partial

import msgspec
import numpy as np
import pytest

import schedlab
from schedlab import SchedlabError
from schedlab.agents.checkpoint import new_metadata
from schedlab.deploy.portable import new_observer
from schedlab.envs.gpu.shared.tables import GUESS_S
from schedlab.envs.gpu.state import NEVER
from schedlab.envs.registry import make_world
from tests.deploy.observers.hosts import Host, observer_for
from tests.gpus import world_of
from tests.test_samples import SAMPLES

LENGTH = 12
SHARER = {"id": 1, "workers": 1, "intensity": 0.5, "memory": 0.3}
NET = {"id": "net", "speeds": {"a100": [2, 3], "T4": [1, 1.5]}}


@pytest.fixture(scope="module")
def observer_of():
    world = world_of([{"work": 1}], 1)
    nodes = [{"type": "A100", "gpus": 2}, {"type": "t4", "gpus": 2}]
    return lambda **more: observer_for(world, **{"nodes": nodes, "models": [NET]} | more)


def record_of(name, model):
    def listed(placement):
        grids = {
            gpu_type: grid[placement, :, 1:]
            for gpu_type, grid in model.speeds.items()
            if placement < len(grid)
        }
        return {
            gpu_type: (grid[1:] if len(grid) > 1 else grid[0]).tolist() for gpu_type, grid in grids.items()
        }

    needs = {need: getattr(model, need) for need in ("worker_gpus", "worker_cpus", "server_cpus")}
    return {"id": f"my-{name}", "speeds": listed(0), "spread_speeds": listed(1)} | needs


class GpuHost(Host):
    unknown = ("loss",)

    def __init__(self, world, has_own_models):
        super().__init__(world, LENGTH)
        cluster, jobs = world.cluster, world.log.jobs.iloc[:LENGTH]
        self.observer = observer_for(
            world,
            nodes=map(msgspec.structs.asdict, cluster.nodes),
            models=[record_of(*each) for each in world.log.models.items() if has_own_models],
            restart_seconds=cluster.restart_seconds,
        )
        self.jobs = jobs.assign(id=range(LENGTH), model=("my-" if has_own_models else "") + jobs.model)
        self.jobs = self.jobs if jobs.model.any() else self.jobs.drop(columns="work")
        self.types, self.arrived, self.now = cluster.types, 0, 0

    def report(self):
        """Between two rounds with a choice, the world may have held some only to pack spread jobs."""
        state = self.state
        jobs, stints = state.jobs[: state.cluster.arrived], state.stints[: state.cluster.stints]
        ends = {index: job.end for index, job in enumerate(jobs) if job.end <= state.cluster.now}
        since = stints[(self.now < stints["end"]) & (stints["end"] < state.cluster.now)]
        packings = {(stint.end, LENGTH) for stint in since if stint.end != ends.get(stint.job)}
        for time, index in sorted({(end, index) for index, end in ends.items() if end > self.now} | packings):
            if index == LENGTH:
                self.observer.round(time / 1000, None)
            else:
                self.observer.finished(index, time / 1000)
        for job in self.jobs.iloc[self.arrived : len(jobs)].itertuples():
            self.observer.submitted(job)
        self.arrived, self.now = len(jobs), state.cluster.now

    def choose(self, decision):
        self.take_lone_choices(self.round)
        self.check(decision)
        self.act(index := self.any_index())
        return index

    def held(self, time):
        """By the stints that ran then."""
        for row in self.simulator.timeline(0).query(f"start <= {time} < end").sort_values("job").itertuples():
            job = self.jobs.iloc[row.job]
            yield row.job, self.types[row.type], row.workers if job.elastic else job.workers, row.servers


@pytest.mark.parametrize(
    ("options", "has_own_models", "constant"),
    [
        ({"scenario": "dl2", "gpus": 12}, True, set()),
        ({"scenario": "mixed", "gpus": 24}, True, {"free_cpus", "more_servers"}),
        ({"scenario": "mixed", "gpus": 6}, False, {"free_cpus", "more_servers"}),
        (
            {"scenario": "philly", "gpus": 2},
            False,
            {"free_cpus", "more_servers", "remaining", "forgone", "share"},
        ),
    ],
)
def test_it_shows_what_the_world_does(options, has_own_models, constant):
    host, rounds = GpuHost(make_world("gpu", options), has_own_models), {}
    cluster = host.state.cluster
    while host.is_running:
        host.report()
        host.round, now = cluster.rounds, cluster.now
        rounds[now] = host.observer.round(now / 1000, host.choose, expects_jobs=cluster.next_arrival < NEVER)
        host.take_lone_choices(host.round)
        assert cluster.rounds > host.round or not host.is_running
    for now in list(rounds)[:: len(rounds) // 10]:
        assert rounds[now] == list(host.held(now))
    assert host.never_varied() == constant


def first(decision):
    return 0


def test_options_say_what_a_job_would_be_left_with(observer_of):
    observer, asked = observer_of(nodes=[{"type": "A100", "gpus": 2}]), []
    observer.submitted({"id": "old", "workers": 2})
    assert observer.round(0, first) == [("old", "A100", 2, 0)]
    observer.submitted({"id": "new", "model": "net", "elastic": True, "work": 600})

    def preempt_once(decision):
        asked.append((decision.kind, decision.options))
        return [0, 1, -1][len(asked) - 1] % len(decision.options)

    assert observer.round(10, preempt_once) == [("new", "A100", 1, 0)]
    assert asked == [
        ("grant", [("new", "A100", 1, 0), None]),
        ("yield", [("new", "A100", 0, 0), ("old", "A100", 0, 0)]),
        ("grant", [("new", "A100", 2, 0), None]),
    ]


def test_a_job_runs_until_the_host_ends_it_and_the_host_may_correct_its_progress(observer_of):
    observer, remaining = observer_of(), []

    def note_and_stop(decision):
        remaining.append(decision.candidates[0]["remaining"])
        return len(decision.candidates) - 1

    observer.submitted({"id": 1, "model": "net", "elastic": True, "work": 600})
    assert observer.round(0, lambda decision: decision.options.index(None) if None in decision.options else 0)
    for now in (150, 300, 900):
        assert observer.round(now, note_and_stop) == [(1, "A100", 1, 0)]
    observer.progressed(1, work_left=90, now=900)
    observer.round(915, note_and_stop)
    assert remaining == pytest.approx([100, 0, 0, 20])


def test_a_run_of_no_length_leaves_its_tenant_finite(observer_of):
    observer, seen = observer_of(), []
    for number in range(3):
        observer.submitted({"id": number, "workers": 1})
        observer.round(0, lambda decision: seen.append(decision.candidates[0]["tenant_typical"]) or 0)
        observer.finished(number, 0)
    assert seen[-1] == pytest.approx(0.001)


@pytest.mark.parametrize(("trained", "given", "start"), [(1, None, 4000), (1, 2, 7600), (0, None, None)])
def test_it_starts_an_overdue_job_by_the_runs_guard_or_the_hosts(trained, given, start):
    metadata = new_metadata(world_of([{"work": 1}], 1), {"guard_hours": trained})
    observer = new_observer(metadata, nodes=[{"gpus": 1}], guard_hours=given)
    observer.submitted({"id": 1, "workers": 1})
    assert first_start(observer) == start


def first_start(observer):
    """Under a policy that always stops, in rounds from 400 s on."""
    rounds = range(400, 12_000, 400)
    return next((now for now in rounds if observer.round(now, stop, expects_jobs=True)), None)


def stop(decision):
    return decision.options.index(None)


def test_impossible_records_and_events_are_refused(observer_of):
    observer = observer_of()
    observer.submitted({"id": 1, "workers": 1})
    for mistake, message in [
        (lambda: observer.finished(1, 0), "the last round gave it nothing"),
        (lambda: observer.submitted({"id": 2, "gpus": 2}), "job 2: a rigid job needs 'workers'"),
        (lambda: observer.submitted({"id": 2, "elastic": True}), "an elastic job needs a 'model'"),
        (lambda: observer.submitted({"id": 2, "workers": 3}), "job 2 is too large for the cluster"),
        (lambda: observer.submitted({"id": 2, "workers": 1, "model": "nett"}), "Did you mean 'net'"),
        (lambda: observer_of(nodes=[{"type": str(n), "gpus": 1} for n in range(9)]), "up to 8 types"),
        (lambda: observer_of(guard_hours=-1), "guard_hours can't be -1"),
        (lambda: observer_of(restart_seconds=-1), "restart_seconds can't be -1"),
        (lambda: observer_of(models=[NET | {"spread_speeds": {"T4": [1]}}]), "of 'T4' differ in length"),
        (lambda: observer_of(models=[NET | {"spread_speeds": {"k80": [1]}}]), "for 'k80', but no speeds"),
    ]:
        with pytest.raises(SchedlabError, match=message):
            mistake()


def sharing_observer_for(world, **cluster):
    return new_observer(new_metadata(world, {"scenario": "shared"}), **cluster)


class SharingHost(Host):
    def __init__(self, world):
        super().__init__(world, LENGTH)
        cluster, self.arrived, self.ended = world.cluster, 0, set()
        self.observer = sharing_observer_for(
            world,
            nodes=map(msgspec.structs.asdict, cluster.nodes),
            restart_seconds=cluster.restart_seconds,
            spread_speed=cluster.spread_speed,
        )

    def report(self):
        cluster, jobs = self.state.cluster, self.state.jobs
        ended = set(range(cluster.arrived)) - set(self.state.active[: cluster.active])
        events = [(jobs[number].end, number, False) for number in ended - self.ended]
        events += [(jobs[number].submit, number, True) for number in range(self.arrived, cluster.arrived)]
        for time, number, is_arrival in sorted(events):
            if is_arrival:
                self.observer.submitted(self.record(number), time / 1000)
            else:
                self.observer.finished(number, time / 1000)
        self.arrived, self.ended = cluster.arrived, ended

    def record(self, number):
        job = self.state.jobs[number]
        known = {} if job.guess else {"work": job.work / 1000, "estimate": job.error * job.work / 1000}
        traits = {"intensity": job.intensity, "memory": job.memory / 100, "half_life": job.half_life}
        return (
            {"id": number, "workers": job.asked, "deadline": (job.deadline - job.submit) / 1000}
            | known
            | traits
        )

    def choose(self, decision):
        self.take_lone_choices(self.round)
        self.check(decision)
        self.act(index := self.any_index())
        return index


def test_with_shared_gpus_it_shows_what_the_world_does():
    world = make_world("gpu", {"scenario": "shared", "gpus": 8})
    jobs = world.tables.entries
    jobs["work"], jobs["gap"] = np.ceil(jobs["work"] / 20), jobs["gap"] // 20  # So that rounds are few.
    jobs["asked"][:4], jobs["guess"][::3] = 3, 1000 * GUESS_S
    host, rounds = SharingHost(world), {}
    cluster = host.state.cluster
    while host.is_running:
        host.report()
        host.round, now = cluster.rounds, cluster.now
        rounds[now] = host.observer.round(now / 1000, host.choose, expects_jobs=cluster.arrived < LENGTH)
        host.take_lone_choices(host.round)
        assert cluster.rounds > host.round or not host.is_running
    stints = host.simulator.timeline(0)
    for now, allocations in rounds.items():
        held = stints[(stints.start <= now) & (now < stints.end)]
        assert {(job, gpu) for job, gpus in allocations for gpu in gpus} == set(
            zip(held.job, held.gpu, strict=True)
        )
    assert host.never_varied() == set()


@pytest.fixture(scope="module")
def sharing_observer_of():
    return partial(sharing_observer_for, make_world("gpu", {"scenario": "shared"}))


def test_shared_gpus_are_numbered_in_the_order_of_the_hosts_nodes(sharing_observer_of):
    observer, asked = sharing_observer_of(nodes=[{"type": name, "gpus": 1} for name in "aba"]), []
    observer.submitted(SHARER | {"workers": 2}, 0)
    observer.round(0, lambda decision: asked.append(decision.options) or 0)
    assert asked == [[0, 2, 1], [(1, "grow"), None], [2, 1]]
    assert observer.round(1, lambda decision: decision.options.index(None)) == [(1, [0, 2])]


def test_a_sharing_job_runs_until_the_host_ends_it_and_the_host_may_correct_it(sharing_observer_of):
    observer, remaining = sharing_observer_of(nodes=[{"gpus": 1}]), []

    def note_and_stop(decision):
        remaining.append(decision.candidates[0]["remaining"])
        return decision.options.index(None)

    observer.submitted(SHARER | {"estimate": 100}, 0)
    observer.round(0, first)
    for now in (40, 500):
        assert observer.round(now, note_and_stop) == [(1, [0])]
    observer.progressed(1, work_done=70, now=500)
    observer.round(510, note_and_stop)
    assert remaining == pytest.approx([60, 0, 20])


def test_with_shared_gpus_it_starts_an_overdue_job_too(sharing_observer_of):
    observer = sharing_observer_of(nodes=[{"gpus": 1}], guard_hours=1)
    observer.submitted(SHARER, 0)
    assert first_start(observer) == 3600


def test_impossible_sharing_is_refused(sharing_observer_of):
    observer = sharing_observer_of(nodes=[{"gpus": 2}])
    observer.submitted(SHARER, 5)
    for mistake, message in [
        (lambda: observer.finished(1, 5), "the last round gave it nothing"),
        (lambda: observer.submitted(SHARER, 5), "another job with the id 1"),
        (lambda: observer.submitted(SHARER | {"id": 2}, 4), "a later time"),
        (lambda: observer.submitted(SHARER | {"id": 2, "workers": 3}, 5), "more workers than the cluster"),
        (lambda: observer.submitted(SHARER | {"id": 2, "memory": 30}, 5), "memory can't be 30"),
        (lambda: sharing_observer_of(nodes=[{"gpus": 2}], jobs_per_gpu=9), "jobs_per_gpu can't be 9"),
    ]:
        with pytest.raises(SchedlabError, match=message):
            mistake()


@pytest.mark.slow
def test_a_stored_checkpoint_places_workers_on_shared_gpus():
    policy = schedlab.load_policy(SAMPLES / "gpu-shared")
    observer = policy.observer(nodes=[{"gpus": 4, "count": 2}])
    observer.submitted({"id": 1, "workers": 2, "intensity": 0.6, "memory": 0.3, "estimate": 3600}, now=0)
    observer.submitted({"id": 2, "workers": 1, "intensity": 0.9, "memory": 0.5, "deadline": 7200}, now=0)
    placed = {allocation.job: allocation.gpus for allocation in observer.round(0, policy.choose)}
    assert placed
    assert all(job in (1, 2) and set(gpus) <= set(range(8)) for job, gpus in placed.items())
