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
    span, (windows, block) = parts.span(split), parts.windows(split)
    assert (windows["first"][0], windows["first"][-1] + windows["length"][-1]) == (span.start, span.stop)
    assert (windows["first"][block:] - windows["first"][:-block] >= windows["length"][0] - 1).all()
    sampled = parts.sample(np.random.default_rng(0), 500, split)
    assert span.start <= sampled["first"].min() <= (sampled["first"] + sampled["length"]).max() <= span.stop


def test_a_short_log_can_be_replayed_but_not_split():
    parts = Splits(50, 1024, "log")
    assert parts.full_replay("all")["length"] == 50
    with pytest.raises(SchedlabError, match="50 usable jobs, too few to split"):
        parts.windows("test")
