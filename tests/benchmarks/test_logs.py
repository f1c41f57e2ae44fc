import pytest

import schedlab
from benchmarks import logs
from schedlab.envs.registry import make_world
from schedlab.envs.suite import read_suite


def test_a_held_out_logs_agent_is_trained_on_all_the_others(tmp_path):
    traces = {name: {"trace": f"{name}.swf"} for name in "abc"}
    runs = list(logs.runs_of(traces, tmp_path, seeds=1, held_out=True))
    assert [
        (run["out"].parent.name, "".join(read_suite("batch", {"suite": run["suite"]}).trained))
        for run in runs
    ] == [
        ("a", "bc"),
        ("b", "ac"),
        ("c", "ab"),
    ]


def test_its_ratios_are_those_of_compare(small_trace, small_run, tmp_path):
    (tmp_path / "small").symlink_to(small_run)
    row = logs.table({"small": make_world("batch", {"trace": small_trace})}, tmp_path, "test").loc["small"]
    results = schedlab.compare("batch", small_run, trace=small_trace, out=tmp_path / "out").results
    (agent,), by_name = results[results.kind == "learned"].itertuples(), results.set_index("policy")
    earlier = by_name[by_name.kind == "baseline"].drop(list(logs.STRENGTHENED))["mean"].idxmin()
    assert row["earlier best"] == earlier
    assert float(row["to the best of all"]) == pytest.approx(1 - agent.gain / 100, abs=1e-3)
    assert float(row["p99 wait"]) == pytest.approx(agent.p99_wait_s / by_name.p99_wait_s[earlier], abs=1e-3)
    assert float(row["to its start"]) == pytest.approx(
        agent.mean / by_name["mean"][row.start.split()[0]], abs=1e-3
    )
