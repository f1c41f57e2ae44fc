import pandas as pd
import pytest

from schedlab import SchedlabError
from schedlab.traces.dag.alibaba import CUT_NAME, LAYOUT, OUTLIVED, WAITED
from schedlab.traces.dag.graph import INSTANT, TWICE, read_dags
from schedlab.traces.io.slips import STRAY
from tests.traces.dag.plain import stages

HEADER = "task_name,instance_num,job_name,task_type,status,start_time,end_time,plan_cpu,plan_mem\n"


def row(name, job="j_2", instances=1, status="Terminated", start=90_000, end=90_001):
    return f"{name},{instances},{job},1,{status},{start},{end},100,0.2\n"


GOOD = (
    row("J3_1_2", "j_1", "5.0", start=90_010, end=90_030)
    + row("M2", "j_1", 2, start=90_001, end=90_001)
    + row("M1", "j_1", 3, end=90_008)
    + row("task_Nzg3_1", "j_1")
)


@pytest.mark.parametrize("table", [GOOD, HEADER + GOOD, GOOD.replace(",", ";"), GOOD.replace("100,0.2", ",")])
def test_a_row_is_a_stage(read, table):
    log = read(table)
    (job,) = log.jobs
    assert (log.format, job.name, job.submit) == ("alibaba", "j_1", 90_000_000)
    assert stages(job) == [
        ("M2", 2, (), [1]),
        ("M1", 3, (), [8000]),
        ("J3", 5, (0, 1), [20_000]),
        ("task_Nzg3_1", 1, (), [1000]),
    ]
    assert (log.dropped, log.adjusted) == ({}, {"a task under 1 ms lasts 1 ms": 1})
    assert not log.is_read_anew


@pytest.mark.parametrize(
    ("ends", "durations", "adjusted"),
    [
        ((100, 110, 120), [100_000, 10_000, 10_000], {WAITED: 1}),
        ((100, 90, 120), [100_000, 1, 20_000], {WAITED: 1, OUTLIVED: 1}),
    ],
)
def test_a_stage_works_only_after_its_parents_end(read, ends, durations, adjusted):
    rows = [row(name, end=90_000 + end) for name, end in zip(("M1", "R2_1", "R3_2"), ends, strict=True)]
    log = read("".join(reversed(rows)))
    assert [stage.estimate for stage in log.jobs[0].stages] == durations
    assert (log.adjusted, log.is_read_anew) == (adjusted, True)


def test_a_table_without_a_header_may_begin_with_grouped_thousands(read):
    assert read(row("M1", instances='"1,200"')).jobs[0].stages[0].tasks == 1200


def test_rows_that_are_listed_twice_count_once(read):
    log = read(GOOD + GOOD)
    assert (log.digest, log.dropped, log.adjusted[TWICE]) == (read(GOOD).digest, {}, 1)


def test_a_stray_job_is_set_aside(read):
    log = read(GOOD + row("M1") + row("M1", "j_3", start=1_700_000_000, end=1_700_000_000))
    assert (log.span_s, log.dropped, log.adjusted, log.is_read_anew) == (0, {STRAY: 1}, {INSTANT: 1}, True)


def test_a_table_may_count_from_its_first_job(read):
    log = read(row("M1", start=0, end=0) + row("R2_1", start=0, end=7))
    assert (log.jobs[0].submit, log.jobs[0].work) == (0, 7001)


@pytest.mark.parametrize(
    ("rows", "reason", "example"),
    [
        (row("M1") + row("R2_1", status="Running"), "unfinished or failed", "job 'j_2', stage 'R2_1'"),
        (row("M1", instances=""), "no instances", "job 'j_2', stage 'M1'"),
        (row("M1", start=0), "no start time", "job 'j_2', stage 'M1'"),
        (row("M1", start=0, end=0) + row("R2_1"), "no start time", "job 'j_2', stage 'M1'"),
        (row("M1", end=0), "no end after its start", "job 'j_2', stage 'M1'"),
        (row("M1", end=10**9), "past a limit", "job 'j_2': a task of stage 'M1' lasts"),
        (row("M1") + row("R1"), "a repeated stage", "job 'j_2': stage 'R1' is given twice"),
        (row("R2_1"), "a missing parent", "job 'j_2': stage 'R2' has the parent '1'"),
        (row("R2_1") + row("R1_2"), "a cycle", "job 'j_2': its stages form a cycle, 'R2' -> 'R1' -> 'R2'"),
    ],
)
def test_a_damaged_job_is_dropped_and_named(read, rows, reason, example):
    log = read(GOOD + rows)
    assert (len(log.jobs), log.dropped) == (1, {reason: 1})
    assert example in log.caveats[0]
    with pytest.raises(SchedlabError, match=f"no usable job: 1 .{reason}, as in {example}"):
        read(rows)


@pytest.mark.parametrize(("number", "last"), [("R40", 19), ("R400", 19), ("MRG40", 18)])
def test_a_cut_name_keeps_only_its_whole_parents(read, number, last):
    name = "_".join([number, *map(str, range(2, 30))])[:50]
    log = read("".join(row(f"M{stage}") for stage in range(1, 30)) + row(name, start=90_001, end=90_002))
    assert [parent + 1 for parent in log.jobs[0].stages[-1].parents] == list(range(2, last + 1))
    assert log.adjusted == {"a name cut at 50 characters may have lost parents": 1}


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (GOOD + row("M1", end="soon"), "line 5, column end_time: 'soon'"),
        (HEADER + GOOD + row("M1", status="Done"), "line 6, column status: 'Done'"),
        (HEADER.replace("instance_num", "count") + GOOD, "no column 'instance_num'"),
    ],
)
def test_mistakes_are_named(read, table, message):
    with pytest.raises(SchedlabError, match=message):
        read(table)


def test_too_many_rows_are_refused_before_they_are_read(read, monkeypatch):
    monkeypatch.setattr(LAYOUT, "most_lines", 4)
    with pytest.raises(SchedlabError, match="limit of 4 lines"):
        read(GOOD + "not a row\n")


def test_the_real_sample(real_data):
    path = real_data("dag/alibaba2018/batch_task_sample.csv")
    log = read_dags(path)
    assert (len(log.jobs), log.dropped) == (2078, {"unfinished or failed": 42})
    assert log.adjusted == {INSTANT: 926, WAITED: 1642, OUTLIVED: 102, CUT_NAME: 197}
    # With executors to spare, no job takes longer than it did.
    rows = pd.read_csv(path).groupby("job_name")
    recorded = (rows.end_time.max() - rows.start_time.min()).to_dict()
    for job in log.jobs:
        ends = []
        for stage in job.stages:
            ends.append(max((ends[parent] for parent in stage.parents), default=0) + stage.estimate // 1000)
        assert max(ends) <= recorded[job.name]
