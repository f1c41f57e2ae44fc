"""`schedlab replay`: one policy over a whole trace."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from schedlab import settings
from schedlab.agents.lookup import PolicyLike, find_one
from schedlab.envs.registry import make_world, world_options
from schedlab.envs.world import FINISHED
from schedlab.errors import SchedlabError
from schedlab.eval.options import ReplayOptions
from schedlab.eval.rollout import play, tuned
from schedlab.eval.trial import audited_schedule
from schedlab.files import PathLike, as_spreadsheet_text, default_out, require_unused, write_atomically


@dataclass(frozen=True)
class Replay:
    jobs: pd.DataFrame
    """A row a job, as written to `out`."""
    measures: dict[str, float]
    out: Path


def replay(world: str, policy: PolicyLike, *, config: PathLike | None = None, **options: Any) -> Replay:
    """Play a whole trace in one piece, and write its schedule as CSV. Options are the command's flags."""
    values = settings.merged(config, options, world, world_options(world), ReplayOptions)
    chosen = settings.build(ReplayOptions, values)
    out = Path(chosen.out or default_out(f"replay-{world}", ".csv"))
    require_unused(out)
    made = make_world(world, values, ReplayOptions)
    player = tuned(made, find_one(made, policy, chosen.network), chosen.threads)
    simulator = play(made, player, made.parts.whole("all"), chosen.threads)
    if simulator.turns["status"][0] != FINISHED:
        raise SchedlabError(f"{policy} didn't finish the trace in {simulator.turns['steps'][0]:,} steps.")
    jobs = audited_schedule(simulator, 0)
    text = {
        name: cells.map(as_spreadsheet_text) for name, cells in jobs.select_dtypes(exclude="number").items()
    }
    write_atomically(out, jobs.assign(**text).to_csv(index=False).encode())
    return Replay(jobs, made.measure(jobs), out)
