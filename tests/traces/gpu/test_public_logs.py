"""The full logs of Philly, Helios, Acme and PAI. The rows are made up, in the publishers' layouts."""

import csv
import gzip
import json

import pandas as pd
import pytest

from schedlab import SchedlabError, convert_trace, inspect_trace
from schedlab.traces.batch.entries import read_jobs
from schedlab.traces.gpu import philly_log
from schedlab.traces.gpu.speeds import read_gpu_jobs
from schedlab.traces.registry import world_of

NOON = pd.Timestamp("2020-05-04 12:00", tz="UTC").timestamp()
HELIOS = """job_id,user,vc,gpu_num,cpu_num,node_num,state,submit_time,start_time,end_time,duration,queue
11,uA,vcX,256,512,32,FAILED,2020-05-04 12:01:00,2020-05-04 12:02:00,2020-05-04 12:02:40,40,60
10,uB,vcY,2,8,1,COMPLETED,2020-05-04 12:00:00,2020-05-04 12:00:00,2020-05-04 13:00:00,3600,0
12,uB,vcY,0,8,1,COMPLETED,2020-05-04 12:02:00,2020-05-04 12:02:00,2020-05-04 12:02:00,0,0
13,uA,vcX,1,4,1,CANCELLED,2020-05-04 12:03:00,2020-05-04 12:09:00,2020-05-04 12:09:00,0,360
"""
SEREN = """job_id,user,node_num,gpu_num,cpu_num,type,state,submit_time,start_time,end_time,\
duration,queue,gpu_time
7,u1,1,8,64,SFT,FAILED,2020-05-04 20:00:00+08:00,2020-05-04 20:00:30+08:00,2020-05-04 20:02:00+08:00,\
90,30,720.0
"""
KALOS = """job_id,user,node_num,gpu_num,cpu_num,mem_per_pod_GB,shared_mem_per_pod,type,state,submit_time,\
start_time,end_time,fail_time,stop_time,duration,queue,gpu_time
a,u1,2,16,9,1,1.0,Eval,COMPLETED,2020-05-04 12:00:00Z,2020-05-04 12:00:10Z,2020-05-04 12:01:00Z,,,60,10.0,960
b,u1,2,16,9,1,1.0,Eval,CANCELLED,2020-05-04 12:00:00Z,,2020-05-04 12:01:00Z,,2020-05-04 12:01:00Z,60,,960
c,u2,2,16,9,1,1.0,Eval,RUNNING,2020-05-04 12:00:00Z,2020-05-04 12:00:10Z,,,,,10.0,
""".replace("Z", "+00:00")
TASKS = """half,tensorflow,1.0,Terminated,1010.0,1110.0,600.0,29.5,50.0,MISC
gang,ps,2.0,Terminated,900.0,9000.0,400.0,10.0,,
gang,worker,10.0,Terminated,950.0,1250.0,400.0,10.0,30.0,T4
gang,evaluator,1.0,Failed,960.0,1300.0,400.0,10.0,100.0,T4
cpu,worker,4.0,Terminated,1000.0,1100.0,400.0,10.0,,
busy,worker,1.0,Running,1000.0,,400.0,10.0,100.0,V100
queued,worker,1.0,Waiting,0.0,1500.0,400.0,10.0,100.0,
stray,worker,1.0,Terminated,1000.0,1100.0,400.0,10.0,100.0,V100
"""
JOBS = """half,i1,ana,Terminated,1000.0,1110.0
gang,i2,bo,Failed,890.0,9000.0
cpu,i3,ana,Terminated,990.0,1100.0
busy,i4,ana,Running,990.0,
queued,i5,bo,Waiting,990.0,
empty,i6,bo,Failed,990.0,
"""
TASK_HEADER = "job_name,task_name,inst_num,status,start_time,end_time,plan_cpu,plan_mem,plan_gpu,gpu_type\n"
JOB_HEADER = "job_name,inst_id,user,status,start_time,end_time\n"


def attempt(start, end, *gpus):
    start, end = (each and each.replace("@", "2020-05-04 12:") for each in (start, end))
    detail = [{"ip": "m1", "gpus": [f"gpu{n}" for n in range(count)]} for count in gpus]
    return {"start_time": start, "end_time": end, "detail": detail}


def job(name, *attempts, submitted="2020-05-04 12:00:00"):
    return {"status": "Pass", "vc": "v1", "jobid": name, "attempts": attempts, "submitted_time": submitted}


PHILLY = [
    job("retried", attempt("@01:00", "@01:30", 8, 4), attempt("@10:00", "@11:00", 4, 4, 4)),
    job("unscheduled"),
    job("running", attempt("@01:00", "@02:00", 1), attempt("@03:00", "None", 1)),
    job("patchy", attempt(None, "@01:00"), attempt("@02:00", "@02:05", 2), attempt("@03:00", "@03:05", 4)),
    job("timeless", attempt("None", None, 1)),
    job("unsubmitted", attempt("@01:00", "@02:00", 1), submitted=None),
]
SAMPLES = {"helios": HELIOS, "acme": KALOS, "alibaba-pai": TASKS, "philly-json": json.dumps(PHILLY)}


def jobs_of(log):
    return log.jobs[["job_id", "submit", "tenant", "workers", "work"]].to_numpy().tolist()


def test_helios_gives_gangs_of_any_size_by_virtual_cluster(read):
    log = read(HELIOS)
    assert jobs_of(log) == [["10", NOON, "vcY", 2, 3600], ["11", NOON + 60, "vcX", 256, 40]]
    assert (log.dropped, log.adjusted) == ({"no GPUs": 1, "never ran": 1}, {})


def test_helios_keeps_its_durations_when_a_spreadsheet_cuts_the_seconds(read):
    assert list(read(HELIOS.replace(":40,", ",").replace(":00,", ",")).jobs.work) == [3600, 40]


def test_serens_times_count_from_utc(read):
    log = read(SEREN)
    assert (jobs_of(log), log.adjusted) == ([["7", NOON, "u1", 8, 90]], {})


def test_a_job_of_kalos_lasts_from_its_start_whatever_its_duration_says(read):
    log = read(KALOS)
    assert jobs_of(log) == [["a", NOON, "u1", 16, 50]]
    assert (log.dropped, list(log.adjusted.values())) == ({"never ran": 1, "no end time": 1}, [1])


def test_a_job_of_philly_lasts_as_long_as_its_attempts(read):
    log = read(PHILLY)
    assert jobs_of(log) == [["retried", NOON, "v1", 12, 90], ["patchy", NOON, "v1", 2, 10]]
    assert log.dropped == {"no end time": 1, "no submit time": 1, "never ran": 2}
    assert log.adjusted == {
        "an attempt without times or GPUs was left out": 1,
        "attempts of several sizes, so the first one's counts": 1,
    }


def test_phillys_limit_is_on_its_objects(read, monkeypatch):
    monkeypatch.setattr(philly_log, "MAX_OBJECTS", 5)
    with pytest.raises(SchedlabError, match="more than the limit of 5 JSON objects"):
        read(PHILLY)


@pytest.mark.parametrize(
    "saved",
    [
        lambda header, rows: rows,
        lambda header, rows: header + rows,
        lambda header, rows: "PAI, July 2020\n\n" + rows.replace(",", ";").replace(".", ","),
        lambda header, rows: rows.replace(",", "\t").replace("\n", "\t\r\n"),
        lambda header, rows: gzip.compress(rows.encode()),
    ],
)
def test_a_job_of_pai_is_the_gang_of_its_tasks(save, saved):
    save(saved(JOB_HEADER, JOBS), "pai_job_table.csv")
    path = save(saved(TASK_HEADER, TASKS))
    log = read_gpu_jobs(path)
    assert world_of(path) == "gpu"
    assert jobs_of(log) == [["gang", 890, "bo", 4, 350], ["half", 1000, "ana", 1, 100]]
    reasons = ("not in pai_job_table.csv", "no tasks", "no GPUs", "never ran", "no end time")
    assert (log.dropped, log.adjusted) == (dict.fromkeys(reasons, 1), {"part of a GPU rounded up": 1})


def test_pais_tasks_alone_arrive_at_their_launch(read):
    log = read(TASKS)
    assert log.jobs.set_index("job_id").submit.to_dict() == {"gang": 900, "stray": 1000, "half": 1010}
    assert "3 (no pai_job_table.csv beside the tasks" in log.caveats[1]


def test_rows_of_pai_that_come_twice_count_once(read, save):
    save(JOBS * 2, "pai_job_table.csv")
    log = read(TASKS * 2)
    assert (list(log.jobs.workers), log.dropped["a repeated row"]) == ([4, 1], 14)


def test_a_wrong_file_beside_pais_tasks_is_named(read, save):
    save(TASKS, "pai_job_table.csv")
    with pytest.raises(SchedlabError, match=r"pai_job_table\.csv is not PAI's table of jobs"):
        read(TASKS)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (JOBS, "PAI's table of jobs, which gives no GPUs. Give pai_task_table.csv"),
        (TASKS.replace("30.0", "some"), "line 3, column plan_gpu: 'some' is not a number"),
        ("Title\n" + TASKS[:-20], "line 9: 7 cells under a header of 10. The file may be cut off"),
        ("a,b,c,d,e,f,g,h,i,j\n" + TASKS, "is not a gpu trace"),
        (HELIOS.replace("end_time", "finish"), "line 1: no column 'end_time'"),
        (HELIOS.replace("12:03:00", "noonish"), "line 5, column submit_time"),
        (json.dumps(PHILLY)[:-30], "is cut off"),
        (PHILLY[0], "expected array, got object"),
        ([job("j", attempt("soon", "@01:00", 1))], "field start_time, job 'j': 'soon' is not a date"),
        ([job("j")], r"no usable job: 1 \(never ran\)"),
        ('[{"jobid": "j", "vc": "", "attempts": [], "x": ' + "[" * 100_000, "nested too deeply"),
    ],
    ids=lambda each: str(each)[:20],
)
def test_a_faulty_log_gets_its_cause(read, content, message):
    with pytest.raises(SchedlabError, match=message):
        read(content)


@pytest.mark.filterwarnings("ignore::schedlab.errors.TraceWarning")
@pytest.mark.parametrize("format", SAMPLES)
def test_a_log_is_inspected_converted_and_replayed(cli, save, format):
    log = read_gpu_jobs(path := save(SAMPLES[format]))
    assert inspect_trace(path)["format"] == format
    assert read_gpu_jobs(convert_trace(path, out="plain.csv")).jobs.equals(log.jobs)
    assert cli("replay", "gpu", "fifo", "--trace", path, "--threads", 1, "--out", "ends.csv")[0] == 0
    ends = pd.read_csv("ends.csv")
    assert (list(ends.end), list(ends.gpu_seconds)) == (
        list(log.jobs.submit + log.jobs.work),
        list(log.jobs.workers * log.jobs.work),
    )
    if "cpu_num" not in SAMPLES[format]:  # With CPUs, it is a log of rigid jobs too.
        with pytest.raises(SchedlabError, match="for the gpu world"):
            read_jobs(path)


def test_the_philly_extract_in_the_layout_of_the_full_log_gives_the_same_jobs(read, real_data):
    with gzip.open(real_data("gpu/philly/philly.csv.gz"), "rt") as file:
        rows = list(csv.DictReader(file))[:2000]
    logged = []
    for number, row in enumerate(rows, 1):
        end = pd.Timestamp(row["timestamp"]) + pd.Timedelta(seconds=float(row["duration"]))
        only = attempt(row["timestamp"], str(end), int(row["num_gpus"]))
        logged.append(job(str(number), only, submitted=row["timestamp"]) | {"vc": row["cluster"]})
    assert read(json.dumps(logged)).jobs.equals(read(pd.DataFrame(rows).to_csv(index=False)).jobs)
