"""What tells a checkpoint whether these are the jobs that it was trained on."""

import pandas as pd
import pytest

from schedlab.envs.registry import make_world

JOBS = pd.DataFrame({"job_id": range(200), "submit": range(0, 2000, 10), "gpus": 1, "work": 50}).assign(
    model="a3c", tenant=["ana", "bo"] * 100, elastic="no", weight=1
)


def world_of(folder, jobs, **options):
    jobs.to_csv(folder / "jobs.csv", index=False)
    return make_world("gpu", {"trace": folder / "jobs.csv", "scenario": "mixed"} | options)


@pytest.mark.parametrize("change", [{"tenant": ""}, {"weight": 2}, {"model": "cyclegan"}, {"elastic": "yes"}])
def test_the_details_cover_what_the_id_does_not(tmp_path, change):
    world, other = world_of(tmp_path, JOBS), world_of(tmp_path, JOBS.assign(**change))
    assert world.workload_id == other.workload_id
    assert world.workload_details != other.workload_details


def test_another_export_of_the_same_jobs_is_told_again(tmp_path):
    world, renamed = world_of(tmp_path, JOBS), world_of(tmp_path, JOBS.replace({"ana": "cy"}))
    twice = world_of(tmp_path, pd.concat([JOBS, JOBS]))
    assert world.workload_details == renamed.workload_details == twice.workload_details
    assert (world.is_read_anew, twice.is_read_anew) == (False, True)
    assert twice.caveats == ["some rows of the log were dropped: 200 (listed twice)."]
    assert twice.job_traits[[0, -1]].tolist() == [[0, 1, 50], [1990, 1, 50]]
    assert world_of(tmp_path, JOBS[:50]).job_traits.tolist() == twice.job_traits[:50].tolist()


def test_columns_may_have_other_names(tmp_path):
    named = world_of(tmp_path, JOBS.rename(columns={"work": "effort"}), columns="work=effort")
    assert named.workload_id == world_of(tmp_path, JOBS).workload_id
