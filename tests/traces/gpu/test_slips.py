"""Other people's column names and units, and the slips that their logs hold."""

import json

import pytest

from schedlab import SchedlabError
from schedlab.traces.gpu.plain_csv import render
from schedlab.traces.gpu.rows import NO_INSTANCES
from schedlab.traces.gpu.speeds import read_gpu_jobs
from schedlab.traces.io.slips import REPEATED, STRAY, STRAY_RUN
from schedlab.traces.registry import world_of
from tests.traces.gpu.test_public_logs import HELIOS, PHILLY, TASKS, attempt, job

CLEAN = "job_id,submit,duration,gpus\na,100,600,2\nb,160,1200,8\nc,400,90,1\n"
ROWS = CLEAN.partition("\n")[2]
NO_IDS = "submit,duration,gpus\n0,5,1\n0,5,1\n7,5,1\n"
ENDS = "job_id,submitted_at,started,finished,n_gpus\n"
POLLUX = "name,time,application,num_replicas,batch_size\na,0,bert,4,96\nb,9,bert,4,96\n"
GAVEL = "".join(f"a3c\tpython x.py\t--steps\t0\t100\t{arrival}\t1\n" for arrival in (0, 50))


@pytest.mark.parametrize(
    "content",
    [
        "job_id,submission_time,duration,num_gpu\n" + ROWS,
        "Job,Submitted,Elapsed,GPU\n" + ROWS,
        "job_id,submit_time_ms,Duration (min),ngpus\na,100000,10,2\nb,160000,20,8\nc,400000,1.5,1\n",
        "job_id,submit,duration_s,elapsed,gpus,gpu\na,100,600,1,2,T4\nb,160,1200,1,8,T4\nc,400,90,1,1,T4\n",
        ENDS + "a,100,110,710,2\nb,160,800,2000,8\nc,400,400,490,1\n",
    ],
)
def test_usual_names_and_their_units_are_known(read, save, content):
    assert world_of(save(content, "other")) == "gpu"
    log = read(content)
    assert (log.jobs.equals(read(CLEAN).jobs), log.caveats) == (True, [])


def test_a_duration_across_a_change_of_the_clocks_is_the_true_one(read):
    log = read(ENDS + "a,2023-10-29 02:40:00,2023-10-29 02:50:00,2023-10-29 02:10:00,1\n")
    assert list(log.jobs.work) == [1200]


def test_a_log_of_cpu_jobs_with_a_column_of_no_gpus_is_not_ours(save):
    header = "job,user,gpu_num,cpu_num,node_num,submit_time,run_time,wall_time\n"
    assert world_of(save(header + "1,ana,0,32,2,1000,500,600\n2,bo,,64,4,1100,250,1800\n")) == "batch"
    assert world_of(save(header + "1,ana,0,32,2,1000,500,600\n2,bo,4,64,4,1100,250,1800\n")) == "gpu"
    assert world_of(save("\n".join(HELIOS.split("\n")[::3]))) == "gpu"


@pytest.mark.parametrize(
    ("once", "twice", "copies"),
    [
        (CLEAN, CLEAN * 2, 3),
        (CLEAN, CLEAN + "b,160,1200,8\n", 1),
        (NO_IDS, NO_IDS * 2, 3),
        (HELIOS, HELIOS * 2, 4),
        (POLLUX, POLLUX * 2, 2),
        (GAVEL, GAVEL * 2, 2),
        (json.dumps(PHILLY), json.dumps(PHILLY * 2), 6),
    ],
    ids=["ids", "one row", "no ids", "helios", "pollux", "gavel", "philly"],
)
def test_what_was_pasted_twice_counts_once(read, once, twice, copies):
    clean, log = read(once), read(twice)
    assert log.jobs.equals(clean.jobs)
    assert log.dropped == clean.dropped | {REPEATED: copies}


def test_the_tasks_of_an_array_all_stay_also_after_converting(read):
    log = read("job_id,task,submit,duration,gpus\na,1,0,5,1\na,2,0,5,1\n")
    assert len(log.jobs) == len(read(render(log)).jobs) == 2


def test_a_stray_time_is_set_aside(read):
    rows = "".join(f"j{n},{1_700_000_000 + n},60,1\n" for n in range(3))
    log = read("job_id,submit,duration,gpus\nlost,0,60,1\n" + rows)
    assert (list(log.jobs.job_id), log.dropped) == (["j0", "j1", "j2"], {STRAY: 1})
    ends = "a,2024-05-01,2024-05-01,2024-05-02,1\nb,2024-05-01,1970-01-01,2024-05-02,1\n"
    assert read(ENDS + ends + "c,2024-05-01,2024-05-01,9999-12-31,1\n").dropped == {STRAY_RUN: 2}
    jobs = [PHILLY[0], job("early", attempt("1970-01-01 00:00:00", "@01:00", 1))]
    assert read(json.dumps(jobs)).dropped == {STRAY_RUN: 1}


def test_a_task_of_unknown_size_does_not_count_as_none(read):
    assert read(TASKS.replace("gang,worker,10.0", "gang,worker,")).dropped[NO_INSTANCES] == 1


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN.replace(",8", ",1.024"), "line 3, column gpus: '1.024' is no whole number"),
        (CLEAN.replace("1200", "1.200"), "'1.200' may hold thousands or decimals"),
        (HELIOS.replace(",256,", ",1.024,"), "'1.024' is no whole number"),
        (GAVEL.replace("\t100\t", "\t1.250\t").replace("\t", ","), "'1.250' is no whole number"),
        (
            "submit,gpus,duration\n2024-01-13 08:00,4,0.0486\n2024-01-13 09:00,4,0.75\n",
            "can't be seconds.*\n.*--columns duration=duration:days",
        ),
        (
            "submit,gpus,duration,start,end\n0,1,2,0,120\n5,1,30,10,1810\n",
            "60 times as long from start to end",
        ),
        ("submitted,submission,gpus,duration\n0,0,1,5\n", "both 'submitted' and 'submission' may be"),
    ],
)
def test_what_would_be_misread_is_refused(read, content, message):
    with pytest.raises(SchedlabError, match=message):
        read(content)


@pytest.mark.parametrize(
    ("name", "jobs"), [("02", 5778), ("03", 3011), ("04", 15802), ("06", 2396), ("08", 13047)]
)
def test_the_real_logs_of_itp(real_data, name, jobs):
    log = read_gpu_jobs(real_data(f"gpu/itp/cluster{name}.csv.gz"))
    assert (len(log.jobs), log.caveats) == (jobs, [])
