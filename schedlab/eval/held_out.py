"""Whether the jobs that a learned policy is judged on were held out from it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from schedlab.agents.metadata import Metadata
from schedlab.agents.overlap import jobs_seen_by, met_by
from schedlab.agents.seen_jobs import SeenJobs
from schedlab.envs.world import World
from schedlab.traces.splits import Split


class Overlap(NamedTuple):
    jobs: int = 0
    """How many of the split's it was trained on or, in the test split, trained or chosen on."""
    is_known: bool = True


def overlap_of(world: World, runs: Sequence[Metadata], split: Split) -> Overlap:
    splits = world.splits
    if not splits.can_split or not runs:
        return Overlap()
    seen: list[SeenJobs] = []
    is_known = True
    for metadata in {(metadata.workload_id, *metadata.seen): metadata for metadata in runs}.values():
        if metadata.format > 1 or (not metadata.is_of(world) and world.job_traits is not None):
            found = jobs_seen_by(metadata)
            seen, is_known = [*seen, *(found or ())], is_known and found is not None
    seen = list(dict.fromkeys(seen))
    if splits.share_jobs:
        # A pool's own runs are held out by episode. Those of a longer log are held out by job.
        met = met_by(world, [each for each in seen if each.trained != each.chosen])
        return Overlap(int(np.count_nonzero(met.chosen)), is_known)
    met = met_by(world, seen)
    if any(metadata.is_of(world) for metadata in runs):
        met.trained[: splits.span("train").stop] = met.chosen[: splits.span("train").stop] = True
    span, counted = splits.span(split), met.chosen if split == "test" else met.trained
    return Overlap(int(np.count_nonzero(counted[span.start : span.stop])), is_known)
