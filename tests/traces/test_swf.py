import bz2
import gzip
import lzma
import re

import pytest

from schedlab import SchedlabError, convert_trace, inspect_trace
from schedlab.traces.batch.entries import read_jobs
from schedlab.traces.io import source


def row(job, submit, runtime, allocated, requested, estimate, user=1):
    return f"{job} {submit} -1 {runtime} {allocated} -1 -1 {requested} {estimate} -1 1 {user}{' -1' * 6}\n"


LOG = "; MaxProcs: 8 (two racks)\n" + "".join(
    [
        row(1, 50, 100, 2, 4, 200),
        row(2, 10, 500, 2, -1, 300, user=-1),
        row(3, 60, 0, 1, 1, 60),
        row(4, 70, 10, 9, 9, 60),
        row(5, 80, 30.5, 1, 1, -1),
        row(6, -1, 10, 1, 1, 60),
        row(7, 90, 10, -1, -1, 60),
    ]
)
CLEAN = [[2, 10, 300, 2, 300, ""], [1, 50, 100, 4, 200, "1"], [5, 80, 31, 1, 0, "1"]]


@pytest.fixture
def saved(tmp_path):
    def save(content, name="log.swf"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return save


def test_jobs_are_cleaned_and_sorted(saved):
    assert read_jobs(saved(LOG)).jobs.to_numpy().tolist() == CLEAN


def test_dropped_rows_are_counted_by_reason(saved):
    found = inspect_trace(saved(LOG))
    assert found["dropped"] == {
        "never ran": 1,
        "wider than the machine": 1,
        "no submit time": 1,
        "no processors": 1,
    }
    assert (found["format"], found["jobs"], found["span_s"]) == ("swf", 3, 70)
    assert found["load"] == pytest.approx((600 + 400 + 31) / (8 * 70))


def test_a_comment_that_names_columns_is_no_csv_header(saved):
    assert read_jobs(saved("; Fields: id, submit, runtime, procs\n" + LOG)).jobs.to_numpy().tolist() == CLEAN


def test_conversion_keeps_an_estimate_missing(saved, tmp_path):
    before, after = read_jobs(saved(LOG)), read_jobs(convert_trace(saved(LOG), out=tmp_path / "log.csv"))
    assert (after.jobs.estimate.tolist(), after.digest) == ([300, 200, 0], before.digest)


def test_a_partition_is_picked_by_number_and_needs_its_own_size(saved):
    log = saved(LOG + "".join(f"{job} 0 5 10 3 -1 -1 3 60 -1 1 1 -1 -1 -1 2 -1 -1\n" for job in (8, 9)))
    assert read_jobs(log, 4, partition="2").dropped == {"in another partition": 7}
    with pytest.raises(SchedlabError, match=r"the partition's size.*--processors 6"):
        read_jobs(log, partition="2")


def test_processors_override_the_header(saved):
    assert inspect_trace(saved(LOG), processors=9)["jobs"] == 4


@pytest.mark.parametrize(
    ("pack", "name"),
    [(gzip.compress, "a.swf.gz"), (bz2.compress, "a.bz2"), (lzma.compress, "a"), (bytes, "unpacked.swf.gz")],
)
def test_compressed_logs(saved, pack, name):
    assert read_jobs(saved(pack(LOG.encode()), name)).jobs.to_numpy().tolist() == CLEAN


@pytest.mark.parametrize(
    "variant",
    [
        LOG.replace("\n", "\r\n"),
        "\ufeff" + LOG,
        LOG.replace(" ", "\t"),
        LOG.replace("\n", "\n\n"),
        "My log\n" + LOG,
        LOG.lower(),
        *(re.sub(r"(?<=\d) (?=[-\d])", separator, LOG) for separator in ";,"),
    ],
)
def test_logs_as_people_save_them(saved, variant):
    assert read_jobs(saved(variant)).jobs.to_numpy().tolist() == CLEAN


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "is empty"),
        (LOG[:-20], "line 8.*cut off"),
        (gzip.compress(LOG.encode(), mtime=0)[:-12], "cut off"),
        ("; MaxProcs: 8\n", "no jobs"),
        (LOG.replace("500", "five"), "line 3, field 4"),
        (LOG.partition("\n")[2], "Add --processors"),
        ("<html></html>", "not a job log"),
        (b"\x89PNG\0\0\0", "not UTF-8 text"),
    ],
)
def test_bad_logs_name_the_cause(saved, content, cause):
    with pytest.raises(SchedlabError, match=cause):
        read_jobs(saved(content))


def test_the_limit_is_on_the_unpacked_size(saved, monkeypatch):
    monkeypatch.setattr(source, "MAX_LOG_BYTES", 10_000)
    with pytest.raises(SchedlabError, match="limit of 10,000 bytes"):
        read_jobs(saved(gzip.compress((LOG * 100).encode())))


def test_fields_after_the_eighteenth_are_passed_over(saved):
    longer = re.sub(r"(?m)(?<=-1)$", " {11,11} short 1:ppn=2", LOG)
    assert read_jobs(saved(longer)).jobs.to_numpy().tolist() == CLEAN
    for log in (LOG, longer):
        header, first, others = log.split("\n", 2)
        with pytest.raises(SchedlabError, match="line 2: two jobs share this line"):
            read_jobs(saved(f"{header}\n{first} {others}"))


def test_a_job_counts_once_though_it_is_pasted_twice_or_listed_in_parts(saved):
    twice = read_jobs(saved(LOG + LOG))
    assert (twice.jobs.to_numpy().tolist(), twice.dropped["listed twice"]) == (CLEAN, 7)
    parts = "".join(f"1 50 -1 50 2 -1 -1 4 200 -1 {status} 1{' -1' * 6}\n" for status in (2, 3))
    assert read_jobs(saved(LOG + parts)).jobs.to_numpy().tolist() == CLEAN


def test_the_size_may_come_from_a_list_of_machines_beside_the_log(saved):
    log = saved(gzip.compress(LOG.partition("\n")[2].encode()), "site.swf.gz")
    saved("0\tbig\t1\t4\t1\t512\n1\tsmall\t2\t2\t1\t256\n", "site.swf.machines")
    assert read_jobs(log).processors == 8
    saved("big four\n", "site.swf.machines")
    with pytest.raises(SchedlabError, match=r"site\.swf\.machines, line 1"):
        read_jobs(log)


def test_conversion_says_what_it_cut_and_doubts_no_units(saved, cli):
    log = saved(
        "; MaxProcs: 8\n" + row(1, 0, 3640, 4, 4, 3600) + row(2, 9, 7255, 4, 4, 7200) + row(3, 9, 0, 1, 1, 9)
    )
    assert cli("trace", "convert", log, "--out", "log.csv")[1].splitlines() == [
        "Note: some rows of the log were dropped: 1 (never ran).",
        "Note: some jobs of the log were adjusted: 2 (run time cut to the estimate).",
        "Wrote log.csv",
    ]
    with pytest.warns(UserWarning, match="some (rows|jobs) of the log") as caught:
        convert_trace(log, out="again.csv")
    assert len(caught) == 2


def test_limits_in_minutes_cut_no_jobs(saved):
    log = saved("; MaxProcs: 8\n" + row(1, 0, 3000, 4, 4, 60) + row(2, 9, 7000, 4, 4, 120))
    with pytest.raises(SchedlabError, match=r"(?s)can't be seconds.*--columns estimate=estimate:min"):
        read_jobs(log)
    for given, estimates in {"estimate:min": [3600, 7200], "none": [0, 0]}.items():
        jobs = read_jobs(log, columns=f"estimate={given}").jobs
        assert (jobs.runtime.tolist(), jobs.estimate.tolist()) == ([3000, 7000], estimates)
    assert read_jobs(log, columns="estimate=estimate:s").jobs.runtime.tolist() == [60, 120]
    with pytest.raises(SchedlabError, match="SWF only estimate="):
        read_jobs(log, columns="runtime=Took")


def test_a_real_log_with_further_fields(real_data):
    found = inspect_trace(real_data("batch/wagap-2013.swf.gz"))
    assert (found["jobs"], found["dropped"], found["processors"]) == (
        17_898,
        {"never ran": 2},
        20 * 80 + 48 * 12,
    )


def test_a_real_log(real_data):
    found = inspect_trace(real_data("batch/KTH-SP2-1996-2.1-cln.swf.gz"))
    assert (found["jobs"], found["processors"]) == (28_467, 100)
