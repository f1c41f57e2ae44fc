"""A fingerprint of the jobs that a policy was trained and chosen on, by which any export shows them again."""

from typing import Annotated

import msgspec
import numpy as np

from schedlab.envs.world import World
from schedlab.traces.splits import Split

# One job in `SPACING` is sampled, within these bounds.
FEWEST_SAMPLES, MOST_SAMPLES, SPACING = 1024, 8192, 32
HASH_BITS = 20
Milliseconds = Annotated[int, msgspec.Meta(ge=-(2**62), le=2**62)]


class Cut(msgspec.Struct, frozen=True):
    """Where a split ends: at an arrival after the first, and after so many of the jobs that arrive then."""

    ms: Milliseconds
    ties: Annotated[int, msgspec.Meta(ge=0, le=2**40)]


class SeenJobs(msgspec.Struct, frozen=True):
    workload: str
    first_ms: Milliseconds
    trained: Cut
    chosen: Cut
    sample: Annotated[bytes, msgspec.Meta(max_length=8 * MOST_SAMPLES)]
    """Little-endian 64-bit words: a job's arrival after the first in ms, above a hash of its sizes."""

    def __post_init__(self) -> None:
        if len(self.sample) % 8:
            raise ValueError("its sample of jobs is cut off")


def seen_in(world: World, split: Split = "train") -> list[SeenJobs]:
    """The splits up to the one that is trained on, and validation. A plain pool draws from all its jobs."""
    if (traits := world.job_traits) is None or not world.splits.can_split:
        return []
    arrivals, sizes = arrivals_and_sizes(traits)
    if world.splits.share_jobs or split in ("test", "all"):
        trained = chosen = len(traits)
    else:
        trained, chosen = world.splits.span(split).stop, world.splits.span("validation").stop
    first = int(arrivals[:chosen].min())
    arrivals = arrivals - first
    count = min(chosen, int(np.clip(chosen // SPACING, FEWEST_SAMPLES, MOST_SAMPLES)))
    # One from each stretch, at an uneven place in it: even steps could miss a partition that takes turns.
    edges = np.arange(count + 1) * chosen // count
    picked = edges[:-1] + (_mixed(np.arange(count, dtype=np.uint64)) >> 1).astype(np.int64) % np.diff(edges)
    sample = (arrivals[picked] << HASH_BITS | sizes[picked]).astype("<i8").tobytes()
    return [SeenJobs(world.description, first, _cut(arrivals[:trained]), _cut(arrivals[:chosen]), sample)]


def arrivals_and_sizes(traits: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each job's arrival in ms, and a hash of its sizes."""
    thousandths = np.rint(np.nan_to_num(traits.astype(float) * 1000, nan=-1).clip(-(2**61), 2**61))
    arrivals, *columns = thousandths.astype(np.int64).T
    hashes = np.zeros(len(traits), np.uint64)
    for column in columns:
        hashes = _mixed(hashes ^ column.astype(np.uint64))
    return arrivals, (hashes >> (64 - HASH_BITS)).astype(np.int64)


def _cut(arrivals: np.ndarray) -> Cut:
    return Cut(int(arrivals.max()), int((arrivals == arrivals.max()).sum()))


def _mixed(words: np.ndarray) -> np.ndarray:
    """SplitMix64. Checkpoints store its results, so it can't be a library's hash, which may change."""
    words = words + np.uint64(0x9E3779B97F4A7C15)
    words = (words ^ words >> 30) * np.uint64(0xBF58476D1CE4E5B9)
    words = (words ^ words >> 27) * np.uint64(0x94D049BB133111EB)
    mixed: np.ndarray = words ^ words >> 31
    return mixed
