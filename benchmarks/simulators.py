"""A checkpoint in simulators that others wrote, beside their own schedulers and beside itself in schedlab.

`python -m benchmarks.simulators SIMULATOR TRACE` plays held-out jobs through an adapter of
examples/simulators. It needs what `make simulators` installs.
"""

import argparse
from collections.abc import Callable, Mapping
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory
from types import ModuleType

import numpy as np
import pandas as pd

import schedlab
from benchmarks.templating import markdown_table
from schedlab.agents.catalogue import playable
from schedlab.envs.batch.world import BatchWorld
from schedlab.envs.dag.world import DagWorld
from schedlab.envs.observing.decision import Decision
from schedlab.envs.registry import make_world
from schedlab.envs.world import World
from schedlab.eval.rollout import play
from schedlab.eval.statistics import Sample, ratio_of
from schedlab.traces.batch.entries import read_jobs
from schedlab.traces.splits import Replays, Split

THERE, HERE, LEAST_WORK = "the checkpoint", "the checkpoint in schedlab", "least work first"
CIW_LOAD, DAG_EPISODES = 0.7, 10
# Each scheduler's schedule of one episode.
Schedules = dict[str, pd.DataFrame]
Measure = Callable[[pd.DataFrame], pd.Series]


def adapter(name: str) -> ModuleType:
    return import_module(f"examples.simulators.{name}")


def slowdown(jobs: pd.DataFrame) -> pd.Series:
    """As AccaSim reports it."""
    return (jobs.start - jobs.submit + jobs.runtime) / jobs.runtime


def bounded_slowdown(jobs: pd.DataFrame) -> pd.Series:
    return ((jobs.start - jobs.submit + jobs.runtime) / jobs.runtime.clip(lower=10)).clip(lower=1)


def jct_s(jobs: pd.DataFrame) -> pd.Series:
    return jobs.end - jobs.submit


def replayed(world: str, policy: str, trace: Path, **options: object) -> pd.DataFrame:
    with TemporaryDirectory() as folder:
        out = Path(folder, "jobs.csv")
        return schedlab.replay(world, policy, config=None, trace=trace, threads=1, out=out, **options).jobs


def filled(jobs: pd.DataFrame, column: str, by_id: Mapping[str, float]) -> pd.DataFrame:
    return jobs.assign(**{column: [by_id[str(each)] for each in jobs.job_id]})


def write_swf(jobs: pd.DataFrame, folder: Path) -> Path:
    log = folder / "jobs.swf"
    fields = {0: jobs.job_id, 1: jobs.submit, 3: jobs.runtime, 4: jobs.processors, 7: jobs.processors}
    fields |= {8: jobs.estimate.replace(0, -1), 10: 1, 11: 1 + jobs.user.factorize()[0]}
    pd.DataFrame(fields).reindex(columns=range(18), fill_value=-1).to_csv(
        log, sep=" ", header=False, index=False
    )
    return log


def in_accasim(jobs: pd.DataFrame, processors: int, policy: str, folder: Path) -> Schedules:
    log, accasim = write_swf(jobs, folder), adapter("accasim_dispatcher")
    policies = {THERE: policy} | {name: name for name in accasim.OWN}
    found = {
        name: filled(jobs, "start", accasim.simulate(log, processors, each))
        for name, each in policies.items()
    }
    return found | {HERE: jobs.assign(start=replayed("batch", policy, log, processors=processors).start)}


def ciw_clusters(folder: Path) -> Path:
    clusters = adapter("ciw_router").CLUSTERS.values()
    tables = [
        f'[[clusters]]\ncpus = {each["cpus"]}\nspeed = {each["speed"]}\nscheduler = "fcfs"'
        for each in clusters
    ]
    (path := folder / "clusters.toml").write_text("\n".join(["format = 1", *tables]))
    return path


def in_ciw(jobs: pd.DataFrame, policy: str, folder: Path) -> Schedules:
    log, ciw = folder / "jobs.csv", adapter("ciw_router")
    jobs[["job_id", "submit", "runtime", "estimate"]].assign(processors=1).to_csv(log, index=False)
    policies = {THERE: policy} | {name: name for name in ciw.OWN}
    found = {name: filled(jobs, "end", ciw.simulate(log, each)) for name, each in policies.items()}
    return found | {HERE: replayed("federation", policy, log, cluster=ciw_clusters(folder), guard_hours=0)}


def least_work_first(decision: Decision) -> int:
    """A plain rule, to tell how much of a gain needs learning. The job takes all that it can use."""
    if decision.kind == "limit":
        return 0
    keys = [
        (each["stop"], not each["runnable"], each["job_work"], -each["path"]) for each in decision.candidates
    ]
    return keys.index(min(keys))


def in_simgrid(stages: pd.DataFrame, executors: int, policy: str, folder: Path) -> Schedules:
    log, simulate = folder / "stages.csv", adapter("simgrid_cluster").simulate
    stages.to_csv(log, index=False)
    ours = replayed("dag", policy, log, executors=executors)
    arguments: dict[str, list[object]]
    arguments = {THERE: [policy], "min-min": ["min-min"], LEAST_WORK: [policy, least_work_first]}
    found = {name: filled(ours, "end", simulate(log, executors, *each)) for name, each in arguments.items()}
    return found | {HERE: ours}


def shaken_jobs(world: World, replays: Replays) -> list[pd.DataFrame]:
    """Those of each replay, with its lead-in."""
    cuts = [(world.jobs().iloc[each.first :][: each.length], each.load) for each in replays.episodes]
    return [
        jobs.assign(submit=((jobs.submit - jobs.submit.min()) / load).astype(int)).reset_index(drop=True)
        for jobs, load in cuts
    ]


def drawn_stages(world: DagWorld, episodes: np.ndarray) -> list[pd.DataFrame]:
    """Those of each episode's jobs, as plain CSV has them."""
    by_name, played = (
        {job.name: job for job in world.log.jobs},
        play(world, playable(world)["fifo"], episodes, 1),
    )
    columns = ["job_id", "stage", "parents", "tasks", "duration"]
    return [
        pd.DataFrame(
            [
                (job_id, place, " ".join(map(str, each.parents)), each.tasks, round(each.estimate) / 1000)
                for job_id in played.schedule(env).job_id
                for place, each in enumerate(by_name[job_id.partition(":")[2]].stages)
            ],
            columns=columns,
        )
        for env in range(len(episodes))
    ]


def table(episodes: list[Schedules], replays: Replays, measure: Measure) -> str:
    def sample(name: str) -> Sample:
        values = [measure(each[name]) for each in episodes]
        means = [each[replays.lead_in :].mean() for each in values]
        parts = np.mean([[each[part].mean() for part in replays.parts] for each in values], 0)
        return Sample(np.array([means]), np.array([parts if replays.are_shaken else means]))

    rows = [["scheduler", measure.__name__, "the checkpoint's gain over it"]]
    for name in episodes[0]:
        gain = "{:+.1f}% ({:+.1f}% to {:+.1f}%)".format(*ratio_of(sample(THERE), sample(name)).gain(-1))
        rows.append([name, f"{sample(name).mean:,.2f}", "" if name == THERE else gain])
    return markdown_table(rows)


def accasim_tables(trace: Path, policy: str | None, split: Split, folder: Path) -> list[str]:
    world = make_world("batch", {"trace": trace})
    assert isinstance(world, BatchWorld)
    replays, processors = world.splits.replays(split), world.log.processors
    episodes = [
        in_accasim(jobs, processors, policy or "pretrained:batch", folder)
        for jobs in shaken_jobs(world, replays)
    ]
    return [table(episodes, replays, each) for each in (slowdown, bounded_slowdown)]


def ciw_tables(trace: Path, policy: str | None, split: Split, folder: Path) -> list[str]:
    """A job takes one server there, so only the log's serial jobs play."""
    jobs, serial = read_jobs(trace).jobs, folder / "serial.csv"
    jobs[jobs.processors == 1][["job_id", "submit", "runtime", "processors", "estimate"]].to_csv(
        serial, index=False
    )
    world = make_world("federation", {"trace": serial, "cluster": ciw_clusters(folder), "load": CIW_LOAD})
    replays = world.splits.replays(split)
    episodes = [
        in_ciw(jobs, policy or "pretrained:federation", folder) for jobs in shaken_jobs(world, replays)
    ]
    return [table(episodes, replays, jct_s)]


def simgrid_tables(trace: Path, policy: str | None, split: Split, folder: Path) -> list[str]:
    world = make_world("dag", {"trace": trace, "arrivals": "batch"})
    assert isinstance(world, DagWorld)
    replays, executors = Replays(world.splits.windows(split)[:DAG_EPISODES]), world.options.executors
    episodes = [
        in_simgrid(stages, executors, policy or "pretrained:dag", folder)
        for stages in drawn_stages(world, replays.episodes)
    ]
    return [table(episodes, replays, jct_s)]


def main() -> None:
    simulators = {"accasim": accasim_tables, "ciw": ciw_tables, "simgrid": simgrid_tables}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("simulator", choices=simulators)
    parser.add_argument("trace", type=Path)
    parser.add_argument("--policy", help="by default, the world's pretrained one")
    parser.add_argument("--split", choices=["validation", "test"], default="test")
    chosen = parser.parse_args()
    with TemporaryDirectory() as folder:
        print(
            *simulators[chosen.simulator](chosen.trace, chosen.policy, chosen.split, Path(folder)), sep="\n\n"
        )


if __name__ == "__main__":
    main()
