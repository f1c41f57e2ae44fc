"""Our CSV of requests."""

import gzip
from pathlib import Path

import pytest

from schedlab import SchedlabError
from schedlab.traces.edge.plain_csv import LAYOUT, render
from schedlab.traces.edge.rows import read_requests

SAMPLE = Path(__file__).parents[2] / "samples/v1/edge-trace.csv"
CLEAN = "job_id,submit,access_point,service,work,deadline\na,0,north,ocr,2,5\nb,90.5,south,map,0.25,90\n"
BARE = "submit,service,work,deadline\n"
SIZED = "submit,service,work,deadline,size_mb,memory_mb,image_mb\n"


def test_the_sample_of_version_1_opens_and_is_written_back_the_same():
    log = read_requests(SAMPLE)
    assert log.jobs.to_numpy().tolist() == [
        ["r1", 0, "harbour", "detect", 2.5, 6, 4],
        ["r2", 0.25, "station", "translate", 0.4, 1.5, 0.02],
        ["=r3", 1.125, "harbour", "translate", 0.35, 1.5, 0.01],
        ["r4", 1300, "Café Süd", "detect", 3, 8, 5.5],
        ["r5", 1301.5, "station", "@ping", 0.001, 0.2, 0],
    ]
    assert log.services.T.to_dict("list") == {"detect": [1500, 180], "translate": [600, 45], "@ping": [64, 0]}
    assert (log.format, log.caveats) == ("edge-csv", [])
    assert render(log) == SAMPLE.read_bytes()


@pytest.mark.parametrize(
    "saved",
    [
        "Requests\n\nID;Arrival Time;Access Point;SERVICE;Work (s);Deadline (s)\n"
        "a;0;north;ocr;2;5\n;;;;;\nb;90,5;south;map;0,25;90\n",
        "\ufeffdeadline\twork\tservice\tap\tsubmit\tid\tnote\r\n"
        "00:01:30\t0.25\tmap\tsouth\t90.5\tb\t\r\n00:00:05\t2\tocr\tnorth\t0\ta\tfirst\r\n",
        CLEAN.replace(",0,", ",1970-01-01 00:00:00,").replace("90.5", "1970-01-01T01:01:30.5+01:00"),
        CLEAN + "Total,90.5,,,2.25,95\n,,,,,\n",
        gzip.compress(CLEAN.encode(), mtime=0),
    ],
)
def test_a_file_as_people_save_it_gives_the_clean_files_requests(read, saved):
    log, clean = read(saved), read(CLEAN)
    assert log.jobs.equals(clean.jobs)
    assert log.digest == clean.digest


@pytest.mark.parametrize(("names", "cells"), [("", ""), ("id,access_point,size_mb,", ",,,")])
def test_a_missing_or_empty_column_gets_its_default_and_is_counted(read, names, cells):
    log = read(f"{names}{BARE}{cells}0,ocr,2,5\n{cells}1,ocr,2,5\n")
    assert log.jobs[["job_id", "access_point", "size_mb"]].to_numpy().tolist() == [
        ["1", "ap-1", 1],
        ["2", "ap-1", 1],
    ]
    assert log.services.to_dict("index") == {"ocr": {"memory_mb": 1000, "image_mb": 100}}
    assert log.adjusted == {
        "no size_mb, so 1 MB": 2,
        "no memory_mb, so 1000 MB": 2,
        "no image_mb, so 100 MB": 2,
        "no access_point, so ap-1": 2,
    }


def test_a_services_figures_may_stand_on_any_of_its_rows_even_a_dropped_one(read):
    log = read(SIZED + "0,ocr,2,5,3,,\n1,ocr,2,0,3,700,\n2,OCR,2,5,3,,60\n3,map,1,5,3,,20\n")
    assert log.services.T.to_dict("list") == {"ocr": [700, 60], "map": [1000, 20]}
    assert log.adjusted == {
        "no memory_mb, so 1000 MB": 1,
        "no access_point, so ap-1": 3,
        "name spelled as on an earlier row": 1,
    }


def test_names_are_in_order_of_their_first_usable_request(read):
    log = read("submit,ap,service,work,deadline\n9,a,x,1,5\n0,gone,lost,0,5\n3,c,z,1,5\n3,b,NA,1,5\n")
    assert list(log.jobs.access_point.cat.categories) == ["c", "b", "a"]
    assert list(log.jobs.service.cat.categories) == list(log.services.index) == ["z", "NA", "x"]


def test_faulty_rows_are_counted_under_their_first_fault(read):
    log = read(BARE + ",a,0,0\n1,a,0,0\n2,a,1,-4\n3,a,1,\n4,a,n/a,5\n5,a,1,5\nSum,,3,6\n")
    assert list(log.jobs.submit) == [5]
    assert log.dropped == {
        "a row of totals": 1,
        "no submit time": 1,
        "no time until the deadline": 3,
        "no work": 1,
    }


def test_times_become_whole_milliseconds_that_survive_writing(read):
    log = read(BARE + "1700000000.12345,a,0.00001,0.0002\n1700000001.0015,a,2.0005,7\n")
    assert log.jobs.loc[0, ["submit", "work", "deadline"]].tolist() == [1700000000.123, 0.001, 0.001]
    assert read(render(log)).digest == log.digest


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("submit,service,work\n0,a,1\n", "line 1: no column 'deadline'"),
        ("submit,service,effort,deadline\n0,a,1,5\n", "line 1: no column 'work'"),
        ("# schedlab edge trace v2\n" + CLEAN, "format 2, newer than 1. Upgrade"),
        ("# schedlab edge trace v1\n0,a,1,5\n", "no header. It needs the columns submit"),
        (BARE, "a header but no rows"),
        (BARE + "0,a,1,5\n1,a,1", "line 3: 3 cells under a header of 4"),
        (BARE + "0,a,much,5\n", "line 2, column work: 'much' is not a number"),
        (BARE + "0,,1,5\n", "line 2, column service: '' is empty"),
        (CLEAN + "c,95,,ocr,1,5\n", "line 4, column access_point: '' is empty"),
        (BARE + "01/02/2024 10:00,a,1,5\n", "day first or month first"),
        (BARE + "1700000000,a,1,1700000005\n", "column deadline: .* 10,000,000 s after submit"),
        (BARE + "0,a,0,5\n", r"no usable job: 1 \(no work\)"),
        (SIZED + "0,a,1,5,-1,,\n", "column size_mb: '-1' is below 0"),
        (SIZED + "0,a,1,5,1,0,\n", "column memory_mb: '0' is not above 0"),
        (SIZED + "0,a,1,5,1,,2147483648\n", "column image_mb: .* limit of 10,000,000 MB"),
        (SIZED + "0,a,1,5,1,500,\n1,A,1,5,1,600,\n", "line 3, column memory_mb: '600' differs from the 500"),
    ],
)
def test_a_fault_is_named(read, content, message):
    with pytest.raises(SchedlabError, match=message):
        read(content)


@pytest.mark.parametrize(("row", "what"), [("0,a,s{},1,5\n", "services"), ("0,a{},s,1,5\n", "access points")])
def test_names_past_the_limit_are_refused(read, row, what):
    table = "submit,ap,service,work,deadline\n" + "".join(map(row.format, range(1000)))
    assert len(read(table).jobs) == 1000
    with pytest.raises(SchedlabError, match=f"limit of 1,000 {what}"):
        read(table + row.format(1000))


def test_too_many_lines_are_refused(read, monkeypatch):
    monkeypatch.setattr(LAYOUT, "most_lines", 2)
    with pytest.raises(SchedlabError, match="limit of 2 lines"):
        read(CLEAN)
