"""Logs that are small enough to schedule by hand."""

import pandas as pd

from schedlab.agents.catalogue import baselines
from schedlab.envs.registry import make_world
from schedlab.eval.rollout import play

# With it, no number of overruns raises a doubt of the unit.
TITLE = "# schedlab trace v1\n"


def world_of(folder, jobs, processors, **options):
    """Each job is (submit, runtime, processors, estimate), and may end in its user."""
    path = folder / "jobs.csv"
    columns = ["submit", "runtime", "processors", "estimate", "user"][: len(jobs[0])]
    path.write_text(TITLE + pd.DataFrame(jobs, columns=columns).to_csv(index=False))
    return make_world("batch", {"trace": path, "processors": processors, **options})


def starts(world, policy):
    policy = baselines("batch")[policy] if isinstance(policy, str) else policy
    return play(world, policy, world.splits.full_replay("all")).schedule(0).start.tolist()
