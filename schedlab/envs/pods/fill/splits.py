"""The fill scenario's episodes. Each draws its pods from one split of the list, which its seed tells."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from schedlab.envs.pods.state import SPAN
from schedlab.envs.pods.workload import Workload
from schedlab.errors import SchedlabError
from schedlab.traces.splits import MAX_WINDOWS, MIN_JOBS, SPLITS, Pool, Split, drawn_episodes

EPISODES = {"train": 6, "validation": 6, "test": 20, "all": 20}
MAX_PODS_IN_EPISODE = 2_000_000
SHORT_LIST = (
    f"with under {MIN_JOBS} pods the list can't be split, so training and comparing draw from all of "
    "them alike."
)


@dataclass(frozen=True, kw_only=True)
class FillSplits(Pool):
    share_jobs = False
    is_stream: bool = False
    spans: Mapping[Split, range]
    demands: np.ndarray = field(repr=False)
    wanted: float
    """The demand at which an episode on the whole cluster stops."""

    def span(self, split: Split) -> range:
        return self.spans[split]

    def expected(self, split: Split) -> float:
        """How many of a split's pods it takes on average."""
        demand = self._demands(split).mean()
        return max(2, math.ceil(self.wanted / demand)) if demand else math.inf

    def window_length(self, split: Split) -> int:
        if (expected := self.expected(split)) <= MAX_PODS_IN_EPISODE:
            return int(expected)
        where = f"the {split} split of {self.source}" if split != "all" else self.source
        if expected == math.inf:
            raise SchedlabError(
                f"no pod in {where} asks for the main resource, so none can fill it. Use a list in which "
                "such pods are spread over time, or one without any GPU pod."
            )
        raise SchedlabError(
            f"filling these nodes takes over {MAX_PODS_IN_EPISODE:,} of the pods in {where}. "
            "Lower --node-count, or use --scenario timed."
        )

    def longest(self, split: Split) -> int:
        return self.window_length(split)

    def full_replay(self, split: Split) -> np.ndarray:
        """The split's pods come in their own order, in which it may take more of them."""
        in_order = int((self._demands(split).cumsum() <= self.wanted).sum())
        episodes = drawn_episodes(np.array([MAX_WINDOWS]), split, max(self.window_length(split), in_order))
        episodes["first"] = self.span(split).start
        return episodes

    def windows(self, split: Split) -> np.ndarray:
        return drawn_episodes(np.arange(EPISODES[split]), split, self.window_length(split))

    def _demands(self, split: Split) -> np.ndarray:
        return self.demands[self.span(split).start : self.span(split).stop]


def fill_splits(workload: Workload) -> tuple[FillSplits, np.ndarray]:
    """The splits, and the same as the table that the rules read."""
    demands, wanted = workload.demands.to_numpy(), workload.load * workload.supplies.sum()
    window, spans = max(2, math.ceil(wanted / demands.mean())), {each: workload.span(each) for each in SPLITS}
    splits = FillSplits(len(demands), window, workload.source, spans=spans, demands=demands, wanted=wanted)
    expected = {split: min(splits.expected(split), MAX_PODS_IN_EPISODE) for split in SPLITS}
    return splits, np.array([(span.start, len(span), expected[split]) for split, span in spans.items()], SPAN)
