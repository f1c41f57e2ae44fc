import json

import pytest

from schedlab import SchedlabError, inspect_trace
from schedlab.traces.batch.entries import read_jobs

JOBS = [
    {"id": "a", "subtime": 0, "walltime": 60, "res": 2, "profile": "short"},
    {"id": 7, "subtime": 5, "walltime": -1, "res": 4, "profile": "twice"},
    {"id": "c", "subtime": 6.5, "res": 1, "profile": "short"},
]


def workload(delay="delay", sequence="composed", **profiles):
    known = {
        "short": {"type": delay, "delay": 30},
        "twice": {"type": sequence, "repeat": 2, "seq": ["short", "short"]},
    }
    return json.dumps({"jobs": JOBS, "profiles": known | profiles, "nb_res": 4})


@pytest.mark.parametrize("types", [(), ("DelayProfile", "SequentialCompositionProfile")])
def test_jobs_take_their_profiles_time(save, types):
    log = read_jobs(save(workload(*types)))
    assert log.jobs.iloc[:, :5].to_numpy().tolist() == [
        ["a", 0, 30, 2, 60],
        ["7", 5, 120, 4, 0],
        ["c", 6, 30, 1, 0],
    ]
    assert (log.processors, log.adjusted) == (4, {"no estimate": 2, "times rounded to whole seconds": 1})
    assert read_jobs(save(workload(*types).replace("repeat", "nb"))).digest == log.digest
    assert inspect_trace(save(workload(*types)))["format"] == "batsim"


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (workload(short={"type": "parallel_homogeneous", "cpu": 1e9}), "only Batsim can tell how long"),
        (workload(twice={"type": "composed", "seq": ["twice"]}), "'twice' holds itself"),
        (workload().replace('"profile": "twice"', '"profile": "gone"'), "'gone' is used but not defined"),
        (workload().replace('"res": 4', '"res": "four"'), r"field jobs\[1\]\.res"),
        (workload()[:-20], "cut off"),
    ],
    ids=lambda value: value[-20:],
)
def test_bad_workloads_name_the_cause(save, content, cause):
    with pytest.raises(SchedlabError, match=cause):
        read_jobs(save(content))


def test_its_table_of_results_is_a_log_too(save):
    header = (
        "job_id,workload_name,profile,submission_time,requested_number_of_resources,requested_time,success"
    )
    header += ",final_state,starting_time,execution_time,finish_time,waiting_time,allocated_resources"
    log = save(
        f"{header}\n1,w0,p,10.000000,4,100.000000,1,COMPLETED,12.000000,30.000000,42.000000,2.000000,0-3\n"
    )
    assert read_jobs(log, 4).jobs.iloc[:, :5].to_numpy().tolist() == [["1", 10, 30, 4, 100]]
