"""`replay WORLD --columns` plays somebody else's table as it plays our CSV of the same jobs."""

from pathlib import Path

import pytest

from tests.traces.test_columns import TABLES

POLICIES = {
    "batch": "easy",
    "federation": "first-fit",
    "dag": "fifo",
    "gpu": "fifo",
    "edge": "random+static",
    "pods": "random",
}
FLAGS = {"pods": ("--scenario", "timed")}


@pytest.mark.parametrize("world", POLICIES)
def test_a_table_with_named_columns_gives_the_same_schedule(cli, world):
    ours, theirs, columns = TABLES.get(world, TABLES["batch"])
    for name, table, flags in (("ours", ours, ()), ("theirs", theirs, ("--columns", columns))):
        Path(f"{name}.csv").write_text(table)
        replay = ("replay", world, POLICIES[world], "--trace", f"{name}.csv", *FLAGS.get(world, ()), *flags)
        status, _, error = cli(*replay, "--threads", 1, "--out", f"{name}-schedule.csv")
        assert status == 0, error
    assert Path("theirs-schedule.csv").read_text() == Path("ours-schedule.csv").read_text()


def test_the_made_up_instances_are_three_pods(cli, real_data):
    trace = real_data("faults/pods/own-columns.csv")
    columns = "name=instance_sn,cpu_milli=cpu_request:cores,memory_mib=memory_request:GiB"
    replay = ("replay", "pods", "random", "--scenario", "timed", "--trace", trace, "--columns", columns)
    assert cli(*replay, "--threads", 1, "--out", "schedule.csv")[0] == 0
    assert len(Path("schedule.csv").read_text().splitlines()) == 1 + 3
