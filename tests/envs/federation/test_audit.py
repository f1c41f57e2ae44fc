import pytest

from tests.federations import world_of
from tests.logs import schedule

CLUSTERS = [
    {"name": "a", "cpus": 4, "memory_gb": 8, "gpus": 1, "scheduler": "fcfs"},
    {"name": "b", "cpus": 4, "memory_gb": 8, "speed": 2},
]
JOBS = [(0, 10, 10, 3, 5, 1), (1, 10, 10, 2, 1, 1), (2, 10, 10, 1, 4, 1), (3, 10, 10, 1, 1, 0)]


@pytest.mark.parametrize(
    ("job", "changes", "complaint"),
    [
        (1, {"start": 5, "end": 15}, "a has 5 of 4 cpus"),
        (1, {"start": 5, "end": 15}, "a has 2 of 1 gpus"),
        (2, {"start": 2, "end": 12}, "a has 9216 of 8192 memory_mb"),
        (2, {"cluster": "b", "end": 25}, "b has 1 of 0 gpus"),
        (3, {"cluster": "a", "end": 13}, "overtakes another in a"),
        (3, {"start": 2, "end": 7}, "starts before it arrives"),
        (3, {"end": 13}, "at its cluster's speed"),
        (3, {"submit": 2}, "submit time differs"),
        (3, {"job_id": 1}, "each of the log's jobs once"),
    ],
)
def test_the_audit_catches_a_tampered_schedule(tmp_path, job, changes, complaint):
    world = world_of(tmp_path, JOBS, CLUSTERS)
    jobs, (episode,) = schedule(world, "first-fit"), world.splits.full_replay("all")
    assert (jobs.start.tolist(), world.audit(jobs, episode)) == ([0, 10, 20, 3], [])
    for column, value in changes.items():
        jobs.loc[job, column] = value
    assert complaint in "; ".join(world.audit(jobs, episode))
