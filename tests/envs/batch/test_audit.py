import pytest

from tests.logs import schedule, world_of


@pytest.mark.parametrize(
    ("change", "fault"),
    [
        ({"start": 50, "end": 100}, "7 of 4 processors"),
        ({"end": 149}, "run time"),
        ({"start": -60, "end": -10}, "before it arrives"),
        ({"submit": 100}, "submit time"),
        ({"job_id": 1}, "each of the log's jobs once"),
    ],
)
def test_each_fault_is_found(tmp_path, change, fault):
    world = world_of(tmp_path, [(0, 100, 3, 100), (1, 50, 4, 50)], 4)
    episodes = world.splits.full_replay("all")
    jobs = schedule(world, "easy")
    assert world.audit(jobs, episodes[0]) == []
    jobs.loc[1, list(change)] = list(change.values())
    [found] = world.audit(jobs, episodes[0])
    assert fault in found
