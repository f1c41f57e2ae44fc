"""What a large log costs: python -m tests.traces.scale [--jobs N ...] [--formats F ...]

Each log is written to a scratch folder. Then the real `schedlab replay batch easy` reads it, plays it and
writes its schedule, in a process of its own. A small replay comes first, so that nothing is compiled later.
"""

import argparse
import multiprocessing
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

from schedlab.files import as_csv
from schedlab.traces.batch import lublin, plain_csv

PROCESSORS, LOAD = 4096, 0.8
BEGIN = np.datetime64("2000-01-01T00:00:00")


def swf(log):
    jobs = log.jobs
    fields = dict.fromkeys(range(18), -1) | {0: jobs.job_id, 1: jobs.submit, 3: jobs.runtime}
    fields |= {4: jobs.processors, 7: jobs.processors, 8: jobs.estimate, 10: 1, 11: jobs.user.astype(int)}
    return b"; " + as_csv(pd.DataFrame(fields)).replace(b",", b" ")


def sacct(log):
    """With the columns that the manual suggests, and End."""
    jobs = log.jobs
    start = jobs.submit + 5
    table = {
        "JobID": jobs.job_id + 10**7,
        "User": "user" + jobs.user,
        "Partition": "compute",
        "Submit": dates(jobs.submit),
        "Start": dates(start),
        "End": dates(start + jobs.runtime),
        "Elapsed": clocks(jobs.runtime),
        "Timelimit": clocks(jobs.estimate),
        "NCPUS": jobs.processors,
        "State": "COMPLETED",
    }
    return as_csv(pd.DataFrame(table)).replace(b",", b"|")


def dates(seconds):
    return (
        pd.Series(BEGIN + seconds.to_numpy()).astype("timestamp[s][pyarrow]").dt.strftime("%FT%T").astype(str)
    )


def clocks(seconds):
    def clock(whole):
        return f"{whole // 86400}-{time.strftime('%H:%M:%S', time.gmtime(whole))}".removeprefix("0-")

    return seconds.astype("category").map(clock)


FORMATS = {"swf": swf, "csv": plain_csv.render, "sacct": sacct}


def write_logs(jobs, formats, folder):
    log = lublin.generate(jobs, PROCESSORS, LOAD, seed=0)
    for name in formats:
        (folder / f"{name}-{jobs}").write_bytes(FORMATS[name](log))


def replay(trace):
    """Gives seconds on the clock, seconds of CPU and the peak of resident bytes."""
    out = trace.with_suffix(".out.csv")
    command = [sys.executable, "-m", "schedlab", "replay", "batch", "easy", "--trace", trace, "--out", out]
    began = time.perf_counter()
    process = subprocess.Popen([*command, "--processors", str(PROCESSORS)], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    seconds = time.perf_counter() - began
    assert status == 0, f"replaying {trace} failed"
    out.unlink()
    return (
        seconds,
        usage.ru_utime + usage.ru_stime,
        usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024),
    )


def measure(jobs, formats, folder):
    # A child's peak starts at its parent's, so this process must stay small.
    writer = multiprocessing.Process(target=write_logs, args=(jobs, formats, folder))
    writer.start()
    writer.join()
    for name in formats:
        trace = folder / f"{name}-{jobs}"
        yield name, trace.stat().st_size, *replay(trace)
        trace.unlink()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", type=int, nargs="+", default=[1000, 500_000, 5_000_000])
    parser.add_argument("--formats", nargs="+", choices=FORMATS, default=list(FORMATS))
    chosen = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        list(measure(1000, ["csv"], Path(folder)))
        print(f"{'format':8}{'jobs':>11}{'file MB':>9}{'seconds':>9}{'of CPU':>8}{'peak MB':>9}")
        for jobs in chosen.jobs:
            for name, size, seconds, cpu, peak in measure(jobs, chosen.formats, Path(folder)):
                print(
                    f"{name:8}{jobs:11,}{size / 1e6:9,.0f}{seconds:9.1f}{cpu:8.1f}{peak / 1e6:9,.0f}",
                    flush=True,
                )


if __name__ == "__main__":
    main()
