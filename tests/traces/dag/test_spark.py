import gzip

import pytest

from schedlab import SchedlabError
from schedlab.traces.dag.graph import read_dags
from schedlab.traces.dag.spark import ABSENT, NO_START, PARTIAL, RETRIED, SKIPPED
from schedlab.traces.io.slips import REPEATED, STRAY
from tests.traces.dag.plain import stages
from tests.traces.dag.spark_logs import EPOCH, application, end, event, start, task

BEGUN = start(0, (1, 1, [0]), (0, 2, [])) + task(0, 1, 20)
ENDED = task(0, 0, 10) + task(1, 0, 30) + end(0)
LOG = application() + BEGUN + ENDED
CLEAN = [("0", 2, (), [10, 20]), ("1", 1, (0,), [30])]


@pytest.mark.parametrize(
    "content", [LOG, gzip.compress(LOG.encode(), mtime=0), LOG.replace("\n", "\r\n\r\n")]
)
def test_a_job_has_its_tasks_recorded_durations(read, content):
    log = read(content)
    (job,) = log.jobs
    assert (log.format, job.name, job.submit, stages(job), log.caveats) == (
        "spark",
        "app-1/0",
        EPOCH,
        CLEAN,
        [],
    )


def test_a_skipped_stage_is_no_missing_parent(read):
    log = read(LOG + start(1, (2, 2, []), (3, 1, [2, 0])) + task(3, 0, 5) + end(1))
    assert (stages(log.jobs[1]), log.adjusted) == ([("3", 1, (), [5])], {SKIPPED: 1})


def test_a_shared_stage_counts_once(read):
    log = read(BEGUN + start(1, (0, 2, []), (2, 1, [0])) + ENDED + task(2, 0, 5) + end(1))
    assert [stages(job) for job in log.jobs] == [CLEAN, [("2", 1, (), [5])]]


def test_a_stage_that_runs_again_counts_for_the_later_job(read):
    log = read(LOG + start(1, (0, 2, []), (2, 1, [0])) + task(0, 0, 7, attempt=1) + task(2, 0, 5) + end(1))
    assert [stages(job) for job in log.jobs] == [CLEAN, [("0", 1, (), [7]), ("2", 1, (0,), [5])]]
    assert log.adjusted == {PARTIAL: 1}


@pytest.mark.parametrize(
    "attempts",
    [
        task(0, 0, 99, "ExceptionFailure") + task(0, 0, 10),
        task(0, 0, 10) + task(0, 0, 99) + task(0, 1, 99, "TaskKilled"),
        task(0, 0, 10) + task(0, 0, 99, attempt=1),
        task(0, 0, 99, attempt=1, partition=1) + task(0, 1, 10, attempt=1, partition=0),
    ],
    ids=["retried", "speculative", "stage rerun", "stage rerun with partitions"],
)
def test_a_task_counts_by_its_first_success(read, attempts):
    log = read(BEGUN + attempts + task(1, 0, 30) + end(0))
    assert (stages(log.jobs[0]), log.adjusted) == (CLEAN, {RETRIED: 1})


def test_jobs_that_did_not_succeed_are_dropped(read):
    failed = start(1, (2, 1, [])) + task(2, 0, 5) + end(1, "JobFailed")
    backwards = start(3, (3, 1, [])) + task(3, 0, -5) + end(3)
    log = read(LOG + failed + start(2) + end(2) + backwards + start(4, (4, 1, [])))
    assert log.dropped == {"failed": 1, "ran no task": 1, "a task ends before it starts": 1, "unfinished": 1}


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_a_running_applications_log_is_read_up_to_the_cut(read, pack):
    # A cut archive loses its last block, so the log is longer than one.
    running = LOG + start(1, (2, 1, [])) + event("TaskStart", {"Details": "x" * 9999}) * 200
    log = read(pack(running.encode())[:-12], "app-1.inprogress")
    assert stages(log.jobs[0]) == CLEAN
    assert "cut off" in log.caveats[-1]


def test_a_folder_of_applications_with_rolled_logs(save, tmp_path):
    rolled = "eventlog_v2_app-1"
    save("", f"{rolled}/appstatus_app-1")
    save(application() + BEGUN, f"{rolled}/events_8_app-1")
    save(application() + BEGUN, f"{rolled}/events_9_app-1.compact")
    save(gzip.compress(ENDED.encode()), f"{rolled}/events_10_app-1.gz")
    save(b"crc\0", f"{rolled}/.events_10_app-1.crc")
    save(gzip.compress((application("app-2") + BEGUN).encode()), "bricks/eventlog-2024-01-31--10-00.gz")
    save(ENDED, "bricks/eventlog")
    save(application("app-3") + BEGUN + ENDED, "plain")
    assert stages(read_dags(tmp_path / rolled).jobs[0]) == CLEAN
    assert {job.name: stages(job) for job in read_dags(tmp_path).jobs} == {
        f"app-{n}/0": CLEAN for n in (1, 2, 3)
    }
    save(gzip.compress(application("app-4").encode())[:-12], "app-4.gz.inprogress")
    assert read_dags(tmp_path).caveats[0].endswith("app-4.gz.inprogress.")
    save(LOG, "copy")
    with pytest.raises(SchedlabError, match=r"copy and .* log the same application"):
        read_dags(tmp_path)


def job(number, **options):
    return start(number, (number, 1, []), **options) + task(number, 0, 5) + end(number)


@pytest.mark.parametrize(
    ("content", "kept", "dropped"),
    [
        (job(0) + task(1, 0, 5) + end(1), 1, {NO_START: 1}),
        (job(0) + job(4), 2, {ABSENT: 3}),
        (2 * (application() + job(0) + job(1)), 2, {REPEATED: 2}),
        (job(0) + job(1, at=0) + job(2), 2, {STRAY: 1}),
        (job(0) + job(1).replace(f'Launch Time": {EPOCH}', 'Launch Time": 0'), 1, {"past a limit": 1}),
    ],
    ids=["lost start", "lost wholly", "pasted twice", "stray submission", "unknown launch"],
)
def test_every_job_is_kept_or_counted(read, content, kept, dropped):
    log = read(content)
    assert ([each.work for each in log.jobs], log.dropped) == ([5] * kept, dropped)


def test_a_rolled_log_needs_every_part_since_its_compaction(save, tmp_path):
    save(application() + job(0), "events_1_app-1")
    save(job(2), "events_3_app-1")
    with pytest.raises(SchedlabError, match="lacks part 2 of its log, between events_1_app-1 and events_3"):
        read_dags(tmp_path)
    save(application(), "events_2_app-1.compact")
    log = read_dags(tmp_path)
    assert ([each.name for each in log.jobs], log.dropped) == (["app-1/2"], {ABSENT: 2})
    assert log.caveats[1].endswith("events_2_app-1.compact.")
    save(gzip.compress(job(2).encode()), "events_3_app-1.gz")
    with pytest.raises(SchedlabError, match="are the same part of a log"):
        read_dags(tmp_path)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"LZ4Block", "lz4 framing"),
        (application("app-2") + job(0) + "{oops\n" + job(1), "line 6 is not valid JSON"),
        (gzip.compress(LOG.encode())[:12], "is cut off"),
        (b"PK\3\4", "hold no event log"),
    ],
    ids=["codec", "damaged", "cut", "zip"],
)
def test_a_bad_log_in_a_folder_is_named_and_the_others_are_read(save, tmp_path, content, cause):
    save(LOG, "app-1")
    bad = save(content, "app-2")
    log = read_dags(tmp_path)
    (caveat,) = log.caveats
    assert ([each.name for each in log.jobs], cause in caveat, str(bad) in caveat) == (
        ["app-1/0"],
        True,
        True,
    )


def test_an_event_of_no_use_is_never_fatal(read):
    unused = event("EnvironmentUpdate", {"Deep": None}).replace("null", "[" * 5000 + "]" * 5000)
    log = read(unused + event("StageCompleted", {"Stage Info": 3}) + LOG)
    assert (stages(log.jobs[0]), log.caveats) == (CLEAN, [])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (LOG.replace("[0]", "[7]"), "job 'app-1/0': stage '1' has the parent '7', which is missing"),
        (LOG.replace('"Parent IDs": []', '"Parent IDs": [1]'), "cycle, '0' -> '1' -> '0'"),
        (LOG.replace(', "Parent IDs": []', ""), "line 3.*Parent IDs.*Spark 1.4 or later"),
        (LOG.replace('"Index": 1', '"Index": "1"'), "line 4, field Task Info.Index: expected int"),
        (application() + "{oops\n" + BEGUN + ENDED, "line 3 is not valid JSON"),
        (LOG + start(0, (5, 1, [])), "job 0 starts twice"),
        (application() + BEGUN, r"no usable job: 1 \(unfinished, as in job 'app-1/0'\)"),
        (b"LZ4Block%\0\1", "lz4 framing.*codec=zstd"),
        (b"\x82SNAPPY\0\0", "snappy framing"),
        (b"ZV\1\0\xff", "lzf framing"),
    ],
)
def test_mistakes_are_named(read, content, message):
    with pytest.raises(SchedlabError, match=message):
        read(content)
