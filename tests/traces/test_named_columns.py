import json
from pathlib import Path

import pandas as pd
import pytest

from schedlab import SchedlabError, inspect_trace
from schedlab.traces.batch.entries import read_jobs

TABLE = (
    "Name,Queued,Run (s),Cores,GPUs,Owner\na,2024-01-31 10:00,90,2,0,ann\nb,2024-02-01 10:00,1500,4,1,bo\n"
)
COLUMNS = "job_id=Name,submit=Queued,runtime=Run (s),processors=Cores,user=Owner"
CLEAN = [["a", 0, 90, 2, 0, "ann"], ["b", 86400, 1500, 4, 0, "bo"]]


def jobs_of(path, columns=COLUMNS):
    jobs = read_jobs(path, 4, columns).jobs
    return jobs.assign(submit=jobs.submit - jobs.submit[0]).to_numpy().tolist()


@pytest.mark.parametrize(
    "variant",
    [
        TABLE,
        "\ufeffJobs, by owner\r\n\r\n" + TABLE.replace("\n", ",\r\n,,,,,\r\n"),
        TABLE.replace(",", " ; "),
        TABLE.replace(",", "\t").replace("Queued", "QUEUED"),
        TABLE.replace("Run (s)", '"Run, s"'),
        TABLE.replace("2024-01-31", "31/01/2024").replace("2024-02-01", "01/02/2024"),
        TABLE.replace("GPUs", "runtime"),
        TABLE + "Total,,1590,6,1,\n",
    ],
)
def test_tables_as_people_save_them(save, variant):
    assert jobs_of(save(variant)) == CLEAN


def test_only_the_columns_with_other_names_need_naming(save):
    table = TABLE.replace("Name", "id").replace("Cores", "procs").replace("Owner", "user")
    assert jobs_of(save(table), " Submit_Time = queued, runtime=run_s,") == CLEAN


def test_processors_may_be_called_cpus(save):
    assert jobs_of(save(TABLE), COLUMNS.replace("processors=", "cpus=")) == CLEAN


def test_one_column_may_give_two_fields(save):
    assert read_jobs(save(TABLE), 4, COLUMNS + ",estimate=Run (s)").adjusted == {}


def test_a_start_and_an_end_give_the_run_time_and_the_peak(save):
    table = save("In,Began,Out,Cores\n0,5,20,3\n1,10,15,2\n2,,,1\n")
    found = inspect_trace(table, columns="submit=In,start=Began,end=Out,processors=Cores")
    assert (found["processors"], found["dropped"], found["load"]) == (5, {"never ran": 1}, (45 + 10) / 5)


def test_named_columns_make_a_batch_log_of_what_another_world_would_take(save):
    table = save("submit,gpus,duration\n0,2,60\n")
    assert inspect_trace(table)["format"] == "gpu-csv"
    assert inspect_trace(table, columns="runtime=duration,processors=gpus", processors=2)["format"] == "csv"


@pytest.mark.parametrize(
    ("columns", "cause"),
    [
        (None, "other names, add --columns"),
        ("Queued", "'Queued', which is not FIELD=COLUMN"),
        ("Queued=submit", "unknown field 'queued'.*goes after the '='"),
        (COLUMNS + ",submit=Name", "gives 'submit' twice"),
        (COLUMNS.replace("Queued", "Qeued"), "line 1: unknown column 'qeued'. Did you mean 'queued'"),
        ("submit=At,runtime=Secs", "unknown column 'at'. Choose from: name, queued"),
        ("submit=Queued", "no column 'runtime'.*--columns runtime=NAME"),
        (COLUMNS.replace("(s)", "(s):weeks"), "After a colon, the unit is one of days, h"),
        (COLUMNS.replace("=Cores", "=Owner"), "line 2, column owner: 'ann' is not a number"),
    ],
)
def test_a_mistake_is_named(save, columns, cause):
    with pytest.raises(SchedlabError, match=cause):
        jobs_of(save(TABLE), columns)


def test_columns_without_a_log_are_refused(cli):
    assert "Give it with --trace" in cli("replay", "batch", "easy", "--columns", COLUMNS)[2]


def test_names_stay_text_from_the_table_to_every_file_written(cli, small_trace):
    jobs = read_jobs(small_trace).jobs[:300]
    names = ["=1+1", "<script>alert(1)</script>", "@sum", "-2", "+3", 'a,"b"'] * 50
    table = {"Name": names, "Who": names, "At": jobs.submit, "Secs": jobs.runtime, "Cores": jobs.processors}
    pd.DataFrame(table | {"Part": "<script>"}).to_csv("<script>.csv", index=False)
    columns = "job_id=Name,user=Who,submit=At,runtime=Secs,processors=Cores,partition=Part"
    options = ["--columns", columns, "--processors", 32, "--partition", "<script>"]
    playing = ["--trace", "<script>.csv", *options, "--threads", 1]
    assert cli("trace", "convert", "<script>.csv", *options, "--out", "plain.csv")[0] == 0
    assert cli("replay", "batch", "easy", *playing, "--out", "starts.csv")[0] == 0
    assert cli("compare", "batch", "easy", "fcfs", *playing, "--window", 20, "--out", "compared")[0] == 0

    defused = ["'=1+1", names[1], "'@sum", "'-2", "'+3", names[5]] * 50
    plain = pd.read_csv("plain.csv", skiprows=1)
    assert (
        plain.job_id.tolist() == plain.user.tolist() == pd.read_csv("starts.csv").job_id.tolist() == defused
    )
    assert read_jobs("plain.csv").jobs.user.tolist() == names
    report = Path("compared/report.html").read_text()
    assert ("<script" in report, "&lt;script&gt;.csv" in report) == (False, True)
    assert json.loads(cli("trace", "inspect", "<script>.csv", *options, "--json")[1])["users"] == 6
