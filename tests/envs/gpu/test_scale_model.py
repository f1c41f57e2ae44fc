import numpy as np
import pytest

from schedlab.envs.registry import make_world
from schedlab.errors import SchedlabError
from tests.gpus import world_of


def test_it_holds_only_training_jobs_that_fit_and_keeps_the_load():
    jobs = [
        {"submit": 10 * number, "work": 500, "workers": 64 if number == 5 else 1} for number in range(1000)
    ]
    world = world_of(jobs, 144)
    model = world.for_training()
    assert model.log.jobs.job_id.tolist() == [str(number) for number in range(600) if number != 5]
    assert (model.cluster.gpus, model.splits.window) == (24, round(world.splits.window / 6))
    assert model.offered_load == pytest.approx(50 / 144, rel=0.01)
    episodes = model.splits.sample(np.random.default_rng(0), 5000)
    assert (episodes["first"].min(), (episodes["first"] + episodes["length"]).max()) == (0, 599)


def test_it_grows_to_hold_the_usual_gangs():
    jobs = [{"submit": number, "work": 500, "workers": 64 if number % 10 else 1} for number in range(300)]
    assert world_of(jobs, 144).for_training().cluster.gpus == 64


def test_a_size_that_holds_no_job_is_refused_by_its_own_flag():
    world = world_of([{"work": 5, "workers": 12}], 16)
    world.options.train_gpus = 4
    with pytest.raises(SchedlabError, match="--train-gpus 4"):
        world.for_training()


def test_elastic_jobs_and_small_clusters_train_as_they_are():
    for options in ({}, {"scenario": "mixed", "gpus": 30}, {"scenario": "mixed", "train_gpus": 108}):
        world = make_world("gpu", options)
        assert world.for_training() is world
