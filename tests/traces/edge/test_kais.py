"""KaiS's request files."""

import gzip
import shutil

import numpy as np
import pytest

from schedlab import SchedlabError
from schedlab.traces.edge import kais
from schedlab.traces.edge.rows import read_requests

NORTH = (
    "M1,4,j_a,2,Terminated,90000,90006,50,0.25\n"
    "R2_1,1,j_a,7,Failed,90010,90040,400,0.5\n"
    "M1,1,j_b,2,Running,90020,90021,100,0.25\n"
)
SOUTH = "M1,1,j_c,7,Terminated,500000,500002,10,0.1,\nM2,1,j_c,3,Terminated,500015,500019,100,0.1,120\n"
HEADER = "task_name,instance_num,job_name,task_type,status,start_time,end_time,plan_cpu,plan_mem\n"


def test_a_row_is_a_request_whatever_its_status_and_instances(read):
    log = read(NORTH, "north.csv")
    assert log.jobs.to_numpy().tolist() == [
        ["north/1", 0, "north", "type-2", 0.5, 6, 1],
        ["north/2", 10, "north", "type-7", 4, 30, 1],
        ["north/3", 20, "north", "type-2", 1, 1, 1],
    ]
    assert (log.format, log.dropped) == ("kais", {})
    assert log.services.T.to_dict("list") == {"type-2": [1000, 100], "type-7": [1000, 100]}


@pytest.mark.parametrize(
    "saved",
    [
        "\ufeff" + NORTH.replace("\n", "\r\n\r\n"),
        "Site 4, 2021\n\n" + NORTH.replace(",", ";").replace(".", ",").upper(),
        "task,count,job,type,state,from,to,cpu,memory\n" + NORTH,
        HEADER.title().replace("_", " ") + NORTH.replace("\n", ",7\n"),
        NORTH.replace(",90000,", ',"90,000",').replace(",2,", ",2.0,"),
        NORTH.replace("Terminated", "Terminatd"),
        NORTH + "Total,6,,11,,270030,270067,550,1\n",
        "".join(reversed(NORTH.splitlines(keepends=True))),
        gzip.compress(NORTH.encode(), mtime=0),
    ],
)
def test_a_file_as_people_save_it_gives_the_clean_files_requests(read, saved):
    assert read(saved).digest == read(NORTH).digest


def test_rows_without_a_window_a_start_or_work_are_counted(read):
    faulty = ["89990,89990,50", "90030,0,50", "0,90050,50", "90060,90070,0", "90060,90070,"]
    log = read("".join(f"M1,1,j_d,2,Terminated,{cells},0.1\n" for cells in faulty) + NORTH)
    assert log.dropped == {"no submit time": 1, "no time until the deadline": 2, "no work": 2}
    assert list(log.jobs.submit) == [10, 20, 30]


def test_the_files_of_a_folder_play_side_by_side(save, tmp_path):
    save(gzip.compress(SOUTH.encode()), "ap.10.csv.gz")
    save(NORTH, "ap.2.csv")
    save("Where these came from", "README.md")
    save("id,latitude,longitude\n1,50,8\n", "sites.csv")
    assert read_requests(tmp_path).jobs[["job_id", "submit", "service"]].to_numpy().tolist() == [
        ["ap.2/1", 0, "type-2"],
        ["ap.10/1", 0, "type-7"],
        ["ap.2/2", 10, "type-7"],
        ["ap.10/2", 15, "type-3"],
        ["ap.2/3", 20, "type-2"],
    ]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (NORTH.replace("90006", "soon"), "line 1, column end_time: 'soon' is not a number"),
        ("Title\n" + NORTH.replace(",7,", ",1.5,"), "line 3, column task_type: '1.5' is not a whole number"),
        (NORTH.replace("M1,4,", "4,"), "line 1: 8 cells"),
        (NORTH[:-20], "line 3: 6 cells .* may be cut off"),
        (NORTH.replace("90040", "99990040"), "line 2, column end_time: .* 10,000,000 s after the start"),
        (HEADER.replace("plan_cpu", "cpu") + NORTH, "line 1: no column 'plan_cpu'"),
        pytest.param(
            "".join(map("M,1,j,{},Running,1,2,5,1\n".format, range(1001))), "1,000 services", id="types"
        ),
    ],
)
def test_a_fault_is_named(read, content, message):
    with pytest.raises(SchedlabError, match=message):
        read(content)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("south.csv", SOUTH.replace("500019", "late"), "south.csv, line 2, column end_time"),
        ("south.csv", SOUTH.encode("utf-16"), "south.csv is not UTF-8"),
        ("south.csv", "", "south.csv is empty"),
        ("south.csv", "a,b\n1,2\n", "south.csv is not one of KaiS's request files"),
        ("north.csv.gz", gzip.compress(NORTH.encode(), mtime=0), "files of the same access point"),
    ],
)
def test_a_folder_loses_no_access_point_in_silence(save, tmp_path, name, content, message):
    save(NORTH, "north.csv")
    save(content, name)
    with pytest.raises(SchedlabError, match=message):
        read_requests(tmp_path)


@pytest.mark.parametrize(
    ("module", "limit", "most", "message"),
    [(kais.LAYOUT, "most_lines", 4, "4 lines"), (kais, "MAX_ACCESS_POINTS", 1, "1 access points")],
)
def test_the_limits_hold_for_a_folder_as_a_whole(save, tmp_path, monkeypatch, module, limit, most, message):
    save(NORTH, "north.csv")
    save(SOUTH, "south.csv")
    monkeypatch.setattr(module, limit, most)
    with pytest.raises(SchedlabError, match=f"limit of {message}"):
        read_requests(tmp_path)


@pytest.mark.parametrize(
    ("name", "count", "span_s", "closed", "main_type", "one_core", "dispersion"),
    [
        ("Task_1.csv", 20_000, 303_531, 0.045, 0.892, 0.52, 8.0),
        ("Task_2.csv", 19_931, 301_433, 0.072, 0.823, 0.53, 7.3),
    ],
)
def test_the_real_files(real_data, name, count, span_s, closed, main_type, one_core, dispersion):
    """The figures are of all rows, so they hold only roughly for those that stay."""
    log = read_requests(real_data(f"edge/{name}"))
    assert (len(log.jobs) + sum(log.dropped.values()), log.span_s) == (count, span_s)
    assert log.dropped["no time until the deadline"] / count == pytest.approx(closed, abs=0.0005)
    assert (log.jobs.service == "type-1").mean() == pytest.approx(main_type, abs=0.02)
    assert (log.jobs.work == 1).mean() == pytest.approx(one_core, abs=0.02)
    per_second = np.bincount(log.jobs.submit.astype(int))
    assert per_second.var() / per_second.mean() == pytest.approx(dispersion, rel=0.1)


def test_the_real_folder(real_data, tmp_path):
    for name in ("Task_1.csv", "Task_2.csv", "site-optus-melbCBD.csv", "LICENSE-KaiS.txt"):
        shutil.copy(real_data(f"edge/{name}"), tmp_path)
    jobs = read_requests(tmp_path).jobs
    assert jobs.groupby("access_point").submit.min().to_dict() == {"Task_1": 0, "Task_2": 0}
    assert np.log(jobs.deadline).agg(["mean", "std"]).tolist() == pytest.approx([2.56, 1.83], abs=0.03)
