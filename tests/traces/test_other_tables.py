"""Tables that weren't made for schedlab: their names, units and slips."""

import pytest

from schedlab import SchedlabError, convert_trace, inspect_trace
from schedlab.traces.batch.entries import read_jobs
from schedlab.traces.federation import read_demands

HEADER = "job_id,submit,runtime,processors,estimate,user"
ROWS = [("a", 0, 3960, 2, 7200, "ann"), ("b", 3600, 7200, 4, 10800, "bo"), ("c", 7200, 1800, 1, 3600, "ann")]
CLEAN = [list(row) for row in ROWS]


def table(header=HEADER, rows=ROWS, runtime=1, estimate=1):
    lines = [f"{a},{b},{c / runtime:.10g},{d},{e / estimate:.10g},{f}" for a, b, c, d, e, f in rows]
    return "\n".join([header, *lines, ""])


def jobs_of(path, columns=None):
    return read_jobs(path, 4, columns).jobs.to_numpy().tolist()


@pytest.mark.parametrize(
    "header",
    [
        "job_id,submit_time,run_time,processors,wall_time,user",
        "Job,Submission Time,Execution Time,Cores,Walltime,Owner",
        "id,arrival_time,duration,ncpus,requested_walltime,username",
        "JobId,SubmitTime,RunTime,NumCPUs,WallTime,UserName",
        "jobId,submissionTime,executionTime,numCores,requestedTime,userId",
    ],
)
def test_usual_names_need_no_flag(save, header):
    assert jobs_of(save(table(header))) == CLEAN
    assert inspect_trace(save(table(header)))["format"] == "csv"


def test_a_wall_time_that_is_the_run_time_is_no_estimate(save):
    log = read_jobs(save("submit,start,end,cores,wall_time\n0,5,105,1,100\n3,9,68,1,59\n"), 4)
    assert (log.jobs.estimate.tolist(), "--columns estimate=NAME" in log.caveats[0]) == ([0, 0], True)


def test_a_wall_time_that_counts_the_prologue_is_no_estimate_either(save):
    rows = "".join(f"{job},{100 * job},1,{100 * job + 2 + job % 5}\n" for job in range(1, 30))
    assert not read_jobs(save(f"submit,run_time,cores,wall_time\n{rows}"), 4).jobs.estimate.any()
    limits = save("submit,run_time,cores,wall_time\n0,20,1,60\n1,45,1,60\n")
    assert read_jobs(limits, 4).jobs.estimate.tolist() == [60, 60]


def test_no_limit_is_an_unknown_estimate(save):
    log = save("submit,runtime,cores,time_limit\n0,20,1,UNLIMITED\n1,45,1,00:01:00\n2,9,1,infinite\n")
    assert read_jobs(log, 4).jobs.estimate.tolist() == [0, 60, 0]


def test_a_table_of_gpu_jobs_may_run_its_names_together(save):
    assert inspect_trace(save("SubmitTime,NumGPUs,RunTime\n0,2,50\n"))["format"] == "gpu-csv"


def test_a_cpu_log_may_have_a_column_of_gpus(save):
    log = "job,user,gpu_num,cpu_num,node_num,submit_time,run_time,wall_time\n1,ann,0,32,2,1000,500,600\n"
    for world in (None, "batch"):
        assert inspect_trace(save(log), world=world)["processors"] == 32
    with_gpus = save(log.replace("ann,0", "ann,2"))
    assert inspect_trace(with_gpus, processors=32)["format"] == "csv"
    assert read_demands(with_gpus, 32).jobs.gpus.tolist() == [2]


def test_a_column_of_gpus_is_read_or_named(save):
    log = "submit,runtime,cores,estimate,ReqGPUs\n0,5,1,9,2\n"
    assert read_demands(save(log), 4).jobs.gpus.tolist() == [2]
    (note,) = read_jobs(save(log.replace("ReqGPUs", "gres")), 4, further=True).notes
    assert "'gres' isn't read" in note


def test_two_columns_for_one_field_are_not_chosen_between(save):
    with pytest.raises(SchedlabError, match="both 'arrival' and 'submitted' may be the column 'submit'"):
        jobs_of(save("arrival,submitted,runtime,cores\n0,1,5,1\n"))


def test_units_come_from_the_flag_or_the_name(save):
    assert (
        jobs_of(save(table(runtime=3600, estimate=60)), "runtime=runtime:h,estimate=Estimate: MIN") == CLEAN
    )
    named = "job_id,submit,Run time (h),processors,time_limit_minutes,user"
    assert jobs_of(save(table(named, runtime=3600, estimate=60))) == CLEAN
    in_ms = [(job, 1_700_000_000_000 + 1000 * submit, *rest) for job, submit, *rest in ROWS]
    with pytest.raises(SchedlabError, match="--columns submit=submit:ms"):
        jobs_of(save(table(rows=in_ms)))
    assert [job[1] - 1_700_000_000 for job in jobs_of(save(table(rows=in_ms)), "submit=submit:ms")] == [
        0,
        3600,
        7200,
    ]


@pytest.mark.parametrize(
    ("content", "advice"),
    [
        (table(runtime=86400, estimate=86400), "runtime=runtime:days,estimate=estimate:days"),
        (table(estimate=60), "estimate=estimate:min"),
        (table(estimate=3600), "estimate=estimate:h"),
        (
            table(rows=[(job, *ROWS[0][1:]) for job in range(11)], runtime=1e-3, estimate=1e-3),
            "runtime=runtime:ms,estimate=estimate:ms",
        ),
        ("submit,start,end,runtime,cores\n0,0,600,10,1\n5,10,1210,20,1\n", "runtime=runtime:min"),
    ],
)
def test_durations_that_cannot_be_seconds_are_refused_with_the_mend(save, content, advice):
    with pytest.raises(SchedlabError, match=f"(?s)can't be seconds.*--columns {advice}"):
        jobs_of(save(content))
    assert jobs_of(save(content), advice)[0][2] in (3960, 600)


def test_a_few_overruns_in_a_short_table_raise_no_doubt(save):
    rows = [("x", 7300, 900, 1, 60, "ann"), ("y", 7400, 900, 1, 60, "ann")]
    assert read_jobs(save(table(rows=ROWS + rows)), 4).adjusted == {"run time cut to the estimate": 2}


def test_memory_needs_a_unit_where_it_is_read(save):
    log = "submit,runtime,cores,mem\n0,5,1,2048\n"
    assert len(jobs_of(save(log))) == 1
    with pytest.raises(SchedlabError, match=r"'2048' has no unit.*memory_gb=mem:MB"):
        read_demands(save(log), 4)
    assert read_demands(save(log), 4, "memory_gb=mem:MB").jobs.memory_mb.tolist() == [2048]
    assert read_demands(save(log), 4, "memory_gb=none").jobs.memory_mb.tolist() == [0]
    assert read_demands(save(log.replace("2048", "1.5G")), 4).jobs.memory_mb.tolist() == [1536]
    assert read_demands(save(log.replace("mem", "Memory (KiB)")), 4).jobs.memory_mb.tolist() == [2]


@pytest.mark.parametrize("title", ["", "Jobs, by owner\n\n", "# schedlab trace v1 processors=4\n"])
@pytest.mark.parametrize("header", [HEADER, HEADER.replace("job_id", "remark")])
def test_rows_that_were_pasted_twice_count_once(save, title, header):
    log = read_jobs(save((title + table(header)) * 2), 4)
    assert (log.jobs.runtime.tolist(), log.dropped) == ([3960, 7200, 1800], {"listed twice": 3})


def test_tasks_of_an_array_are_no_repeats_before_or_after_conversion(save, tmp_path):
    log = save("job_id,task,submit,runtime,processors,estimate\n7,1,0,5,1,9\n7,2,0,5,1,9\n")
    assert len(jobs_of(log)) == len(jobs_of(convert_trace(log, processors=4, out=tmp_path / "new.csv"))) == 2


def test_a_stray_timestamp_is_set_aside(save):
    rows = [(job, 1_700_000_000 + submit, *rest) for job, submit, *rest in ROWS]
    for stray in (0, 4_000_000_000):
        log = read_jobs(save(table(rows=[("x", stray, 5, 1, 9, "ann"), *rows])), 4)
        assert (log.jobs.job_id.tolist(), log.span_s) == (["a", "b", "c"], 7200)
        assert "1 (a stray submit time" in log.caveats[0]


@pytest.mark.parametrize("header", ["job,submit,start,end,cores", "JobID|Submit|Start|End|NCPUS"])
def test_a_stray_start_or_end_makes_no_job_of_decades(save, header):
    day, hour = "2024-05-01T00:00:00", "2024-05-01T01:00:00"
    rows = [(day, hour), ("1970-01-01T00:00:00", hour), (day, "2106-02-07T06:28:14")]
    lines = "".join(f"{job},{day},{start},{end},1\n" for job, (start, end) in enumerate(rows))
    log = read_jobs(save(f"{header}\n{lines.replace(',', '|') if '|' in header else lines}"), 4)
    assert log.jobs.runtime.tolist() == [3600]
    assert log.dropped == {"a stray start or end, over a year from the rest": 2}


def test_unknown_times_may_be_most_of_a_log(save):
    dated = [(job, 1_700_000_000 + submit, *rest) for job, submit, *rest in ROWS]
    unknown = [(job, 0, 5, 1, 9, "ann") for job in "vwxyz"]
    assert read_jobs(save(table(rows=unknown + dated)), 4).jobs.job_id.tolist() == ["a", "b", "c"]


def test_a_pause_of_years_between_two_busy_periods_is_no_slip(save):
    later = [(f"{job}2", 10**8 + submit, *rest) for job, submit, *rest in ROWS]
    assert read_jobs(save(table(rows=ROWS + later)), 4).dropped == {}
