import numpy as np
import pandas as pd
import pytest

from schedlab import inspect_trace
from schedlab.traces.batch.entries import read_jobs

PROCESSORS = 64


def busy_october():
    """Four at a time, back to back, so that the machine is always just full."""
    runtime = np.random.default_rng(0).integers(60, 2000, (4, 3000))
    end = 1_727_900_000 + runtime.cumsum(1)
    jobs = pd.DataFrame({"Submit": (end - runtime - 30).ravel(), "Elapsed": runtime.ravel()})
    jobs = jobs.assign(Start=jobs.Submit + 30, End=end.ravel())
    return jobs.sort_values("Submit", kind="stable", ignore_index=True)


TRUE = busy_october()


def printed(zone, *columns):
    def local(seconds):
        moments = pd.to_datetime(seconds, unit="s", utc=True).dt.tz_convert(zone).dt.tz_localize(None)
        return np.datetime_as_string(moments.to_numpy(), "s")

    table = {name: local(TRUE[name]) for name in ("Submit", "Start", "End")}
    table |= {"JobID": TRUE.index, "ElapsedRaw": TRUE.Elapsed, "NCPUS": 16, "State": "COMPLETED"}
    return pd.DataFrame(table)[["JobID", "Submit", "NCPUS", "State", *columns]].to_csv(sep="|", index=False)


def errors(path):
    jobs = read_jobs(path, PROCESSORS).jobs
    jobs = jobs.set_index(jobs.job_id.astype(int)).sort_index()
    return jobs.submit - jobs.submit[0] - (TRUE.Submit - TRUE.Submit[0]), jobs.runtime - TRUE.Elapsed


@pytest.mark.parametrize(
    "zone", ["UTC", "Europe/Paris", "Europe/Dublin", "America/Denver", "Australia/Melbourne"]
)
def test_local_times_become_true_seconds(save, zone):
    path = save(printed(zone, "Start", "End", "ElapsedRaw"))
    assert [int(np.count_nonzero(each)) for each in errors(path)] == [0, 0]
    assert inspect_trace(path)["processors"] == PROCESSORS


@pytest.mark.parametrize("zone", ["Europe/Paris", "America/Denver"])
@pytest.mark.parametrize("columns", [("Start", "End"), ("Start", "ElapsedRaw")])
def test_the_order_of_times_shows_the_change_too(save, zone, columns):
    path = save(printed(zone, *columns))
    submit, runtime = errors(path)
    # A job that starts in the repeated hour's first pass may end in either.
    assert (int(np.count_nonzero(submit)), np.count_nonzero(runtime) <= 4) == (0, True)
    assert inspect_trace(path)["processors"] == PROCESSORS


def test_jobs_that_may_have_followed_each_other_make_no_peak(save):
    log = "JobID|Submit|Start|Elapsed|NCPUS|State\n"
    log += "1|2024-11-03T00:30:00|2024-11-03T00:30:00|02:00:00|64|COMPLETED\n"
    log += "2|2024-11-03T00:40:00|2024-11-03T01:30:00|01:00:00|64|COMPLETED\n"
    assert inspect_trace(save(log))["processors"] == 64
    assert inspect_trace(save(log.replace("11-03", "11-10")))["processors"] == 128


@pytest.mark.parametrize("header", ["JobID|Submit|Start|End|NCPUS", "job_id|submit|start|end|processors"])
def test_a_job_may_end_before_it_starts_by_the_clock(save, header):
    log = f"{header}\n1|2024-10-27T02:40:00|2024-10-27T02:50:00|2024-10-27T02:10:00|4\n"
    log += "2|2024-10-27T01:00:00|2024-10-27T01:00:00|2024-10-27T04:00:00|4\n"
    assert read_jobs(save(log), 4).jobs.runtime.tolist() == [4 * 3600, 20 * 60]
    for unchanged in (
        log.replace("10-27", "10-20"),
        *(log.replace(":00|", f":00{zone}|") for zone in ("Z", "+00:00")),
    ):
        assert read_jobs(save(unchanged), 4).dropped == {"never ran": 1}
