"""Every policy and measure of a report explains itself."""

import re

import numpy as np
import pytest

import schedlab
from schedlab.agents.catalogue import playable, standard_in
from schedlab.envs.checks.outcomes import measures_of
from schedlab.envs.registry import make_world
from schedlab.eval.meanings import _about
from schedlab.eval.rollout import play
from tests.gpu_cases import WORLDS


@pytest.mark.slow
@pytest.mark.parametrize("name", [name for name in WORLDS if name != "own"])
def test_every_baseline_and_measure_has_a_meaning(name):
    world = make_world(*WORLDS[name])
    assert [baseline for baseline, policy in playable(world).items() if len(_about(policy)) < 10] == []
    episode = world.splits.sample(np.random.default_rng(0), 1, length=min(world.splits.window, 160))
    measures = measures_of(world, play(world, playable(world)[standard_in(world)], episode).schedule(0))
    assert measures.keys() - set(re.findall(r"`(\w+)`", " ".join(world.meanings()))) == set()


def test_the_report_gives_them(small_trace, tmp_path):
    def widest(job, cluster):
        """The <widest> job first."""
        return -job.width

    schedlab.compare("batch", widest, "sjf+last2", trace=small_trace, out=tmp_path)
    page = (tmp_path / "report.html").read_text()
    assert "<dt>widest</dt><dd>The &lt;widest&gt; job first.</dd>" in page
    assert "Run times come from the predictor last2." in page
    assert "“mean wait”, “p99 wait” and “max wait” are of the time from a job" in page
