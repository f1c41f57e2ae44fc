import numpy as np
import pandas as pd
import pytest

from schedlab import SchedlabError
from schedlab.traces.gpu import pollux
from schedlab.traces.gpu.model import ANY_TYPE, PACKED, SPREAD
from schedlab.traces.gpu.speeds import FITTED, read_gpu_jobs, read_speeds

HEADER = "name,time,application,num_replicas,batch_size\n"
PLACEMENTS = (
    "placement,local_bsz,step_time,sync_time\n1,4,0.3,0.1\n1,8,0.5,0.1\n2,4,0.4,0.2\n2,8,0.6,0.2\n"
    "11,4,0.8,0.6\n11,8,1.0,0.6\n4,4,0.25,0.05\n"
)


@pytest.fixture
def traces(save):
    save(PLACEMENTS, "traces/toy/placements.csv")
    save("num_nodes,num_replicas,local_bsz,step_time,sync_time\n4,4,4,2,1.8\n", "traces/toy/Scalability.CSV")
    curve = "progress,iteration,metric\n50,60,0.5\n100,130,0.9\n"
    return save(curve, "traces/toy/validation-16.csv").parents[1]


def test_speeds_are_iterations_a_second_at_the_jobs_batch(traces):
    grid = read_speeds(traces).models["toy-16"].speeds[ANY_TYPE]
    # One GPU takes two steps of 8 samples, and synchronises once.
    assert 1 / grid[PACKED, 0, [1, 2, 4]] == pytest.approx([0.9, 0.6, 0.25])
    assert 1 / grid[SPREAD, 0, [1, 2, 4]] == pytest.approx([0.9, 1.0, 2.0])
    assert not grid[:, 0, 5:].any()


def test_a_workload_finds_its_work_in_the_traces_folder(read, traces):
    log = read(HEADER + "toy-0,40.0,Toy,6,16\n", "workloads/one.csv")
    assert (log.format, log.jobs.to_numpy().tolist()) == (
        "pollux",
        [["toy-0", 40, "", "toy-16", 4, True, 130, 1]],
    )


def test_without_measurements_a_fit_stands_in_and_is_noted(read):
    log = read(HEADER + "a,0,cifar10,4,2048\n")
    assert (log.jobs.work[0], log.adjusted) == (round(789 + 4.98e6 / 2048), {FITTED: 1})
    seconds = 1 / log.models["cifar10-2048"].speeds[ANY_TYPE][PACKED, 0, 1]
    assert seconds == pytest.approx(2 * (0.0224 + 1024 * 0.000629))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (HEADER + "a,0,cifar10,4,2000\n", "line 2: the model 'cifar10-2000' is not built in.\nDid you mean"),
        (HEADER + "a,0,cifar10,4,\n", "line 2, column batch_size: '' is not a whole number"),
        (HEADER + "a,0,,4,128\n", "line 2, column application: '' is empty"),
        ("name,application,batch_size\na,ncf,256\n", "no column 'time'"),
    ],
)
def test_a_fault_in_a_workload_is_named(read, content, message):
    with pytest.raises(SchedlabError, match=message):
        read(content, need_speeds=False)


def test_a_fault_in_the_measurements_is_named(save, traces):
    save(PLACEMENTS.replace("0.5", "0"), "traces/toy/placements.csv")
    with pytest.raises(SchedlabError, match=r"placements\.csv, line 3, column step_time: '0' is not"):
        read_speeds(traces)


def test_the_folder_is_not_a_trace(traces):
    with pytest.raises(SchedlabError, match="Give it as --speeds"):
        read_gpu_jobs(traces)


def test_the_fits_are_near_the_real_measurements(real_data):
    measured = read_speeds(real_data("gpu/pollux/traces/bert/placements.csv").parents[1])
    assert pytest.approx(measured.work, rel=0.02) == pollux.FITTED_WORK
    ratios = [
        pollux.fitted_model(name).speeds[ANY_TYPE][..., 1:] / model.speeds[ANY_TYPE][..., 1:]
        for name, model in measured.models.items()
    ]
    assert np.median(np.abs(np.concatenate(ratios, axis=None) - 1)) < 0.12


@pytest.mark.parametrize("name", ["pollux/workloads/workload-1.csv", "sia/saturn-workload-1.csv"])
def test_the_real_workloads(real_data, name):
    path = real_data(f"gpu/{name}")
    found = read_gpu_jobs(path).jobs[["job_id", "submit", "workers"]].to_numpy()
    assert found.tolist() == pd.read_csv(path)[["name", "time", "num_replicas"]].to_numpy().tolist()
