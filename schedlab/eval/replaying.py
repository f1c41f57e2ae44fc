"""`schedlab replay`: one policy over a whole trace.

A row is a job: its `job_id`, `submit`, `start` and `end` in the log's own seconds, and the world's columns.

- `batch` has `processors` and `estimate`, and `predicted` where a guess or a predictor stood in. Nodes add
  `partition`, `nodes`, `memory_gb`, `gpus` and `node_list`.
- `dag` has `stages`, `tasks`, `executor_seconds`, `queued_s` (its time without a running task), `lost_s` (its
  delay), and the bound's `least_work_s` and `least_span_s`.
- `gpu` has `tenant`, `gpu_seconds`, `preemptions`, `resizes`, `queued_s`, `lost_s`, and its best size's
  `fastest_seconds` and `fastest_gpus`. Fine-tuning adds `quality`, and `done` and `peak` as shares of its
  work. Shared GPUs add `accuracy_pct`.
- `edge` has `arrive` (at its target), `deadline`, `access_point`, `service`, `node`, `work`, `forwarded_mb`
  and `pulled_mb` (the images ordered since the request before). A dropped request has no `start` or `end`.
- `federation` has `cluster`, `cpus`, `memory_mb`, `gpus` and `runtime`.
- `pods` has the request, the last `node`, `pending_s` and `evictions`. `timed` adds a shared `card`, and the
  `allocated_pct` and `nodes_in_use` at its arrival. Mechanisms add `app`, `is_service`, `startup_s`, `jct_s`
  and the pod's part of their measures. `fill` has the request, `node`, `card`, `arrived_pct` and
  `allocated_pct`. It counts time in pods, gives a dropped pod no `start`, and names a copy like `web#2`.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from schedlab import plugins, settings
from schedlab.agents.lookup import PolicyLike, find_sole
from schedlab.envs.arrays import FINISHED
from schedlab.envs.checks.outcomes import measures_of
from schedlab.envs.engine import devices
from schedlab.envs.registry import make_world, world_options
from schedlab.envs.world import World
from schedlab.errors import SchedlabError
from schedlab.eval.options import ReplayOptions
from schedlab.eval.rollout import play
from schedlab.eval.trial import audited_schedule
from schedlab.eval.tuning import tuned
from schedlab.files import PathLike, as_csv, default_out, new_file, write_new
from schedlab.progress import doing
from schedlab.traces.splits import MIN_JOBS


@dataclass(frozen=True)
class Replay:
    jobs: pd.DataFrame
    """A row a job, as written to `out`."""
    measures: dict[str, float]
    """Those of the whole replay, by name."""
    notes: Sequence[str]
    """What a reader of them should know."""
    out: Path
    """The CSV file."""


def replay(world: str, policy: PolicyLike, *, config: PathLike | None = None, **options: object) -> Replay:
    """Play a whole trace, and write its schedule as CSV. Options are the command's flags."""
    values = settings.merged(config, options, world, world_options(world), ReplayOptions)
    chosen = settings.build(ReplayOptions, values)
    out = Path(chosen.out or default_out(f"replay-{plugins.world_name(world)}", ".csv"))
    with new_file(out), plugins.blaming_any_file():
        made = make_world(world, values, ReplayOptions)
        jobs = _schedule(made, policy, chosen)
        write_new(out, as_csv(jobs))
    return Replay(jobs, measures_of(made, jobs), made.caveats, out)


def _schedule(world: World, policy: PolicyLike, chosen: ReplayOptions) -> pd.DataFrame:
    devices.require(chosen.device)
    found = find_sole(world, policy, chosen.own_code)
    if len(found.policy.variants()) > 1 and not world.splits.can_split:
        raise SchedlabError(f"{found.name} is tuned on the trace, which needs at least {MIN_JOBS} jobs.")
    best, whole = tuned(world, found.policy, chosen.threads, found.name), world.splits.full_replay("all")
    with doing(f"Playing {found.name}"):
        simulator = play(world, best, whole, chosen.threads, chosen.device)
    if simulator.turns["status"][0] != FINISHED:
        raise SchedlabError(f"{found.name} didn't finish the trace in {simulator.turns['steps'][0]:,} steps.")
    with doing("Auditing the schedule"):
        return audited_schedule(simulator, 0)
