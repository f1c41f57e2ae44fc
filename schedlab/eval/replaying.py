"""`schedlab replay`: one policy over a whole trace."""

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
