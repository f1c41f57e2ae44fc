from pathlib import Path

import numpy as np
import pytest

from schedlab import SchedlabError, convert_trace
from schedlab.traces.dag.csv_writer import render
from schedlab.traces.dag.graph import TWICE, read_dags
from schedlab.traces.dag.model import Dag, DagLog, Stage
from schedlab.traces.io.slips import STRAY
from tests.traces.dag.plain import stages

SAMPLE = Path(__file__).parents[2] / "samples" / "v1" / "dag-trace.csv"
HEADER = "job_id,submit,stage,parents,tasks,duration\n"
TYPED = HEADER + "a,7,1,,4,90\na,7,2,,1,1.5\na,7,3,1 2,2,3 4\n"
ESTIMATED = HEADER.replace("\n", ",estimate\n") + "a,7,1,,4,90,00:01:00\na,7,2,,1,1.5,\na,7,3,1 2,2,3,0.5\n"
CLEAN = [("1", 4, (), [90_000]), ("2", 1, (), [1500]), ("3", 2, (0, 1), [3000, 4000])]


def test_the_stored_sample_keeps_its_meaning_and_digest(tmp_path):
    log = read_dags(SAMPLE)
    assert [(job.name, job.submit) for job in log.jobs] == [("etl", 0), ("report", 30_500)]
    assert stages(log.jobs[0])[1:3] == [("lookup", 1, (), [250]), ("join", 3, (0, 1), [5000, 6500, 4001])]
    assert stages(log.jobs[1]) == [
        ("scan", 6, (), {5: [[4000, 4200], [2300], [2000, 1900, 2100]], 10: [[4500], [], []]}),
        ("sum", 1, (0,), {5: [[], [200], []]}),
    ]
    assert log.digest == "133d64b507ddfe8a"
    assert convert_trace(SAMPLE, out=tmp_path / "again.csv").read_text() == SAMPLE.read_text()


@pytest.mark.parametrize(
    "variant",
    [
        TYPED,
        TYPED.replace(",", ";").replace("1.5", "1,5"),
        TYPED.replace(",", "\t").replace("1 2", "1, 2").replace("3 4", "3, 4"),
        "\ufeffOur nightly jobs\r\n" + TYPED.replace("\n", "\r\n,,,,,\r\n"),
        TYPED.replace(HEADER, "Job,Arrival,Stage ID,Depends On,Num Tasks,Duration (s)\n"),
        TYPED.replace("1 2", '"1,2"'),
        TYPED.replace("1 2", "2;1|2"),
        TYPED.replace("1 2", '"[1.0, 2.0]"'),
        TYPED.replace(",,", ",-,"),
        TYPED.replace(",90", ",00:01:30").replace(",4,", ",4.0,"),
        TYPED.replace("a,7,2", "a,,2"),
        TYPED.replace("a,7,2", "e\u0301,7,2").replace("a,", "\u00e9,"),
        HEADER + "a,7,3,1 2,2,3\na,7,1,,4,90\na,7,2,,1,1.5\na,7,3,,,4\n",
        "job_id,submit_ms,stage,parents,tasks,Runtime (ms)\n"
        "a,7000,1,,4,00:01:30\na,,2,,1,1500\na,,3,1 2,2,3e3 4e3\n",
        TYPED.replace("\n", ",1\n").replace("duration,1", "duration,duration_ms"),
    ],
)
def test_tables_as_people_save_them(read, variant):
    (job,) = read(variant).jobs
    assert (job.submit, stages(job)) == (7000, CLEAN)


@pytest.mark.parametrize("copy", [lambda table: table, lambda table: table.partition("duration\n")[2]])
def test_a_table_that_is_pasted_twice_counts_once(read, copy):
    table = "# schedlab dag trace v1\n" + TYPED.replace("3 4", "3\na,7,3,,,3")
    log = read(table + copy(table))
    assert (log.digest, log.adjusted) == (read(table).digest, {TWICE: 1})


def test_a_stray_job_is_set_aside(read):
    log = read(HEADER + "".join(f"{at},{at},s,,1,1\n" for at in (1_700_000_000, 0, 1_700_000_060)))
    assert (log.span_s, log.dropped, log.is_read_anew) == (60, {STRAY: 1}, True)
    assert "job '0'" in log.caveats[0]


def test_users_estimates_survive_writing(read):
    log = read(ESTIMATED)
    again, without = read(render(log)), read(ESTIMATED.replace("estimate", "remark"))
    assert [stage.declared for stage in again.jobs[0].stages] == [60_000, None, 500]
    assert (again.details, without.details, without.digest) == (log.details, "", log.digest)


def test_a_stage_may_have_spaces_in_its_name(read):
    log = read(
        "job_id,stage,parents,tasks,duration\na,read a,,1,1\na,read b,,1,0\na,end,read a; read b,1,1\n"
    )
    assert (log.is_timed, log.jobs[0].stages[2].parents) == (False, (0, 1))
    assert (log.jobs[0].stages[1].estimate, log.adjusted) == (1, {"a task under 1 ms lasts 1 ms": 1})


def test_jobs_are_sorted_by_arrival_and_ties_keep_their_order(read):
    log = read(HEADER + "late,9,s,,1,1\nb,2,s,,1,1\na,2,s,,1,1\n")
    assert ([job.name for job in log.jobs], log.span_s) == (["b", "a", "late"], 7)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("# schedlab dag trace v2\nanything\n", "format 2, newer than 1"),
        (TYPED.replace("duration", "duration_ticks"), "line 1: no column 'duration'"),
        (
            HEADER + "a,0,s,,1,0.00035\nb,9,s,,1,1e-4\nc,9,s,,1,0.02\n",
            "line 2.*can't be seconds.*--columns duration=duration:days",
        ),
        (ESTIMATED + "a,7,3,,,4,9\n", "line 5.*another estimate than on line 4"),
        (ESTIMATED.replace("0.5", "-1"), "line 4, column estimate"),
        (TYPED.replace("1,,4", "1,3,4"), "job 'a': its stages form a cycle, '1' -> '3' -> '1'"),
        (TYPED.replace("1,,4", "1,1,4"), "cycle, '1' -> '1'"),
        (TYPED.replace("1 2", "1 9"), "job 'a': stage '3' has the parent '9', which is missing"),
        (TYPED + "a,7,2,,1,5\n", "line 5, job 'a', stage '2': the stage is on line 3 too"),
        (TYPED + "a,8,4,,1,5\n", "line 5.*another submit time than on line 2"),
        (TYPED + "b,,1,,1,5\n", "line 5, job 'b'.*no submit time"),
        (TYPED + ",7,4,,1,5\n", "line 5, column job_id: '' is empty"),
        (TYPED.replace("3 4", "3 4 5"), "3 durations for 2 tasks"),
        (TYPED.replace("3 4", '"3,4"'), "one number or a list"),
        (TYPED.replace("3 4", "3 nan"), "line 4, column duration"),
        (TYPED.replace("3 4", "3 min"), "line 4, column duration"),
        (TYPED.replace("90", "-90"), "line 2, column duration"),
        (TYPED.replace("90", "3e6"), "from 0 to 2,147,483 seconds"),
        (TYPED.replace("90", ""), "line 2, column duration"),
        (TYPED.replace(",4,", ",4.5,"), "line 2, column tasks"),
        (TYPED.replace(",4,", ",10000001,"), "from 1 to 10,000,000"),
        (TYPED.replace(",4,", ",,"), "no number of tasks"),
        (TYPED.replace(",7,", ",-7,"), "line 2, column submit"),
        (TYPED.replace(",7,", ",1e11,"), "under 1e11 s"),
        ("job_id,stage,parents,tasks,executors,wave,duration\na,s,,1,5,warm,1\n", "fresh, first or rest"),
        pytest.param(HEADER + "".join(f"a,0,{n},,1,1\n" for n in range(10_001)), "10,001 stages", id="large"),
    ],
)
def test_mistakes_are_named(read, content, message):
    with pytest.raises(SchedlabError, match=message):
        read(content)


def test_a_long_cycle_is_shown_in_part(read):
    with pytest.raises(SchedlabError, match=r"'9' -> \.\.\. -> '0'\."):
        read(HEADER + "".join(f"a,0,{n},{(n - 1) % 3000},1,1\n" for n in range(3000)))


def test_awkward_names_and_long_lists_survive_writing(read):
    many = np.random.default_rng(0).integers(1, 2**31, 25_000)
    names = [("a b", "a,b", "end"), ("=1+1", "-", "none"), ("'x", "[1]", "1.0")]
    jobs = [
        Dag(
            f"=job, {at}",
            [Stage(a, len(many), (), many), Stage(b, 9, (0,), many[:1]), Stage(c, 1, (0, 1), many[:1])],
            10**14 - 3 + at,
        )
        for at, (a, b, c) in enumerate(names)
    ]
    written = render(DagLog(jobs, "test"))
    log = read(written)
    assert (log.digest, log.jobs[0].name) == (DagLog(jobs, "test").digest, "=job, 0")
    assert max(map(len, written.splitlines())) < 32_767


@pytest.mark.parametrize(
    ("old", "new", "is_same"),
    [
        ("a,", "renamed,", True),
        (",90", ",90 90 90 90", True),
        ("3 4", "4 3", False),
        ("1 2", "1", False),
        (",4,", ",5,", False),
        (",7,", ",8,", False),
    ],
)
def test_the_digest_follows_the_jobs(read, old, new, is_same):
    assert (read(TYPED).digest == read(TYPED.replace(old, new)).digest) == is_same
