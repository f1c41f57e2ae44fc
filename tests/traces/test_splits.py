import numpy as np
import pytest

from schedlab import SchedlabError
from schedlab.traces.splits import Splits


def test_splits_are_sixty_ten_thirty():
    parts = Splits(1000, 64, "log")
    assert [parts.span(split) for split in ("train", "validation", "test")] == [
        range(600),
        range(600, 700),
        range(700, 1000),
    ]


@pytest.mark.parametrize("jobs", [200, 1001, 28_467, 500_000])
@pytest.mark.parametrize("split", ["train", "validation", "test"])
def test_episodes_stay_inside_their_split(jobs, split):
    parts = Splits(jobs, 1024, "log")
    span, windows = parts.span(split), parts.windows(split)
    assert (windows["first"][0], windows["first"][-1] + windows["length"][-1]) == (span.start, span.stop)
    assert (np.diff(windows["first"]) >= windows["length"][0]).all()
    sampled = parts.sample(np.random.default_rng(0), 500, split)
    assert span.start <= sampled["first"].min() <= (sampled["first"] + sampled["length"]).max() <= span.stop


@pytest.mark.parametrize("jobs", [200, 28_467, 5_000_000])
@pytest.mark.parametrize("split", ["train", "validation", "test", "all"])
def test_shaken_replays_measure_the_whole_split_after_a_lead_in(jobs, split):
    parts = Splits(jobs, 1024, "log")
    span, replays = parts.span(split), parts.replays(split)
    for episode in (*replays.episodes, *parts.unshaken(split).episodes):
        played = range(episode.first, episode.first + episode.length)
        assert sum(len(played[part]) for part in replays.parts) == len(span)
        assert (played[replays.lead_in :], played[replays.parts[0]].start) == (span, span.start)
    assert min(span.start, 2048) <= replays.lead_in <= span.start
    loads = replays.episodes["load"]
    assert (loads.min(), loads.mean(), loads.max()) == pytest.approx((0.985, 1, 1.015))
    assert len(set(replays.episodes["seed"])) == len(loads)


@pytest.mark.parametrize("jobs", [200, 28_467, 202_871, 5_000_000])
def test_choosing_covers_the_latest_jobs_before_the_test_split_at_a_bounded_cost(jobs):
    parts = Splits(jobs, 1024, "log")
    stop, episodes = parts.span("test").start, parts.for_choosing()
    covered = np.unique([np.arange(each.first, each.first + each.length) for each in episodes])
    assert np.array_equal(covered, range(max(0, stop - 200_000), stop))
    for some in (episodes, parts.for_validating().episodes):
        assert ((some["first"] + some["length"]).max(), some["length"].sum() <= 200_000) == (stop, True)


def test_jobs_that_all_come_at_once_are_judged_in_batches_of_the_usual_size():
    replays = Splits(1000, 20, "log", is_stream=False).replays("test")
    assert replays.episodes[["first", "length"]].tolist() == [(first, 20) for first in range(700, 1000, 20)]


def test_a_short_log_can_be_replayed_but_not_split():
    parts = Splits(50, 1024, "log")
    assert parts.full_replay("all")["length"] == 50
    with pytest.raises(SchedlabError, match="50 usable jobs, too few to split"):
        parts.replays("test")
