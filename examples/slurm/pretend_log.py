"""Prints what `sacct` would at a made-up site, whose Slurm is schedlab's model of it.

python examples/slurm/pretend_log.py [JOBS] > site.txt
"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

import schedlab

CLUSTER = Path(__file__).with_name("slurm.conf")
CORES_PER_GPU = 8


def pretend_jobs(count, folder):
    """Every other user has GPU jobs."""
    trace = schedlab.generate_trace(jobs=count, scenario="bursty", load=1.1, out=folder / "generated.csv")
    jobs = pd.read_csv(trace, comment="#")
    gpus = (jobs.user % 2 == 0) * -(-jobs.processors // CORES_PER_GPU)
    jobs = jobs.assign(gpus=gpus, partition=gpus.gt(0).map({True: "gpu", False: "cpu"}))
    jobs.to_csv(folder / "jobs.csv", index=False)
    played = schedlab.replay(
        "batch", "slurm", trace=folder / "jobs.csv", cluster=CLUSTER, out=folder / "out.csv"
    )
    return played.jobs.assign(user=played.jobs.job_id.astype(int).map(jobs.set_index("job_id").user))


def dates(seconds):
    return (pd.Timestamp("2026-01-05") + pd.to_timedelta(seconds, "s")).dt.strftime("%Y-%m-%dT%H:%M:%S")


with TemporaryDirectory() as folder:
    jobs = pretend_jobs(int(sys.argv[1]) if sys.argv[1:] else 20_000, Path(folder))
columns = {
    "JobID": jobs.job_id,
    "User": "user" + jobs.user.astype(str),
    "Partition": jobs.partition,
    **{name.title(): dates(jobs[name]) for name in ("submit", "start", "end")},
    "TimelimitRaw": -(-jobs.estimate // 60),
    "AllocTRES": [f"cpu={job.processors},gres/gpu={job.gpus},node={job.nodes}" for job in jobs.itertuples()],
    "NodeList": jobs.node_list,
    "State": "COMPLETED",
}
pd.DataFrame(columns).to_csv(sys.stdout, sep="|", index=False)
