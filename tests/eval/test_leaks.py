import zlib
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from schedlab import SchedlabError
from schedlab.agents.catalogue import baselines
from schedlab.agents.policy import Policy
from schedlab.envs.dag.state import EXECUTOR_BITS
from schedlab.envs.future import TableFork
from schedlab.envs.registry import make_world
from schedlab.eval.leaks import EXPLORER, check_leaks
from schedlab.traces.batch import entries
from tests import gpu_cases
from tests.eval.peeking import PEEKING
from tests.logs import ON_NODES


def sacct_of(jobs):
    def date(seconds):
        return pd.to_datetime(seconds + 1_700_000_000, unit="s").dt.strftime("%Y-%m-%dT%H:%M:%S")

    def clock(seconds):
        return seconds.map(lambda s: f"{s // 86400}-{s // 3600 % 24:02}:{s // 60 % 60:02}:{s % 60:02}")

    columns = {"JobID": jobs.job_id, "Submit": date(jobs.submit), "Start": date(jobs.submit)}
    columns |= {"End": date(jobs.submit + jobs.runtime), "Elapsed": clock(jobs.runtime)}
    columns |= {"Timelimit": clock(jobs.estimate).where(jobs.estimate > 0, "UNLIMITED")}
    return pd.DataFrame(columns | {"NCPUS": jobs.processors}).to_csv(sep="|", index=False)


def swf_of(jobs):
    fields = {0: jobs.job_id, 1: jobs.submit, 3: jobs.runtime, 7: jobs.processors}
    table = pd.DataFrame(fields | {8: jobs.estimate.replace(0, -1)}).reindex(columns=range(18), fill_value=-1)
    return table.to_csv(sep=" ", index=False, header=False)


def table_of(jobs):
    columns = {"Queued": jobs.submit, "Took": jobs.runtime, "Cores": jobs.processors}
    return pd.DataFrame(columns | {"estimate": jobs.estimate.replace(0, "")}).to_csv(sep=";", index=False)


WRITERS = {"sacct": sacct_of, "swf": swf_of, "csv": table_of}


@pytest.fixture
def logged(small_world, tmp_path):
    """A batch world on a log in some format, in which only job 10 has no estimate."""

    def world_in(format):
        jobs = small_world.log.jobs.assign(job_id=np.arange(900) + 1)
        (tmp_path / "log").write_text(
            WRITERS[format](jobs.assign(estimate=jobs.estimate * (jobs.job_id != 10)))
        )
        columns = {"columns": "submit=Queued,runtime=Took,processors=Cores"} if format == "csv" else {}
        return make_world("batch", {"trace": tmp_path / "log", "processors": 32, "window": 80, **columns})

    return world_in


def plant_in_reader(monkeypatch, fill, format):
    clean = entries.clean

    def leaking(*arguments, **keywords):
        log = clean(*arguments, **keywords)
        filled = log.jobs.assign(estimate=log.jobs.estimate.where(log.jobs.estimate > 0, fill(log.jobs)))
        return replace(log, jobs=filled) if log.format == format else log

    monkeypatch.setattr(entries, "clean", leaking)


def test_every_baseline_but_the_oracle_is_compared(small_world):
    findings = check_leaks(small_world)
    assert set(findings.decisions) == {EXPLORER, *baselines("batch")} - {"saf-oracle", *ON_NODES}
    assert (min(findings.decisions.values()) >= 20, findings.unproven) == (True, [])
    assert str(findings).startswith(f"No leak: {findings.decisions.total():,} decisions of ")


@pytest.mark.parametrize("format", WRITERS)
def test_a_log_is_changed_in_its_own_format_too(logged, format):
    findings = check_leaks(logged(format), {})
    assert (len(findings.changed), findings.unproven) == (2, [])


def test_a_missing_estimate_that_becomes_the_run_time_is_caught(small_world, monkeypatch):
    plant_in_reader(monkeypatch, lambda jobs: jobs.runtime, "csv")
    with pytest.raises(AssertionError, match="the future leaks: under random choices"):
        check_leaks(small_world, {})


@pytest.mark.parametrize("format", ["sacct", "swf"])
def test_one_missing_limit_that_comes_from_the_whole_log_is_caught(logged, monkeypatch, format):
    plant_in_reader(monkeypatch, lambda jobs: jobs.runtime.sum(), format)
    with pytest.raises(AssertionError, match="job 10's estimate is read as"):
        check_leaks(logged(format), {})


def test_an_oracle_that_passes_for_a_baseline_is_caught(small_world, monkeypatch):
    monkeypatch.setattr(baselines("batch")["saf-oracle"], "is_oracle_in", lambda world: False)
    with pytest.raises(AssertionError, match="under saf-oracle, the choice differs"):
        check_leaks(small_world)


@pytest.mark.parametrize("world", ["batch", "federation"])
def test_exact_estimates_are_caught_by_what_policies_see(small_trace, world):
    made = make_world(world, {"trace": small_trace, "window": 80, "estimates": "exact"})
    with pytest.raises(AssertionError, match="under random choices"):
        check_leaks(made, {})


def test_a_change_that_changes_nothing_counts_for_nothing(monkeypatch):
    monkeypatch.setattr(TableFork, "branch", lambda fork, *_: fork.world)
    findings = check_leaks(make_world("batch", {"window": 80}), {})
    assert (findings.decisions, findings.idle_changes, findings.changes) == ({}, 3, 3)
    assert "shows nothing" in str(findings)


class Peeker(Policy):
    """Its choice depends on what it reads of the state."""

    def __init__(self, read):
        self.read = read

    def actor(self, simulator):
        def act():
            seen = self.read(simulator.world.rules.view(simulator.batch, 0))
            return zlib.crc32(np.asarray(seen).tobytes()) % simulator.turns["choices"]

        return act


def sent(state):
    return state.table[state.turn.first :][: state.broker.sent + 1]


def following(rows, arrived):
    return rows[arrived : arrived + 1]


# By rule set, what nobody could know: durations, where they are hidden, and the next arrival.
SECRETS = {
    "batch": (
        lambda state: state.jobs["runtime"][: state.machine.arrived],
        lambda state: following(state.table["submit"], state.turn.first + state.machine.arrived),
    ),
    "federation": (
        lambda state: sent(state)["runtime"],
        lambda state: following(state.table["submit"], state.turn.first + state.broker.sent + 1),
    ),
    "dag": (lambda state: state.events >> EXECUTOR_BITS, lambda state: state.cluster.next_arrival),
    "gpu-philly": (
        lambda state: state.jobs["work"][: state.cluster.arrived],
        lambda state: state.cluster.next_arrival,
    ),
    "gpu-shared": (lambda state: following(state.jobs["submit"], state.cluster.arrived),),
    "edge": (lambda state: state.jobs["submit"][state.cluster.next :][:20],),
    "pods": (lambda state: state.table["cpu"][state.pods["row"][state.cluster.arrived :][:3]],),
    "pods-timed": (
        lambda state: state.table["runtime"][state.pods["row"][: state.cluster.arrived]],
        lambda state: following(state.pods["submit"], state.cluster.arrived),
    ),
    "pods-mechanisms": (
        lambda state: state.pods["runtime"][: state.cluster.arrived],
        lambda state: following(state.pods["submit"], state.cluster.arrived),
    ),
}
SECRETS["batch.nodes"] = SECRETS["batch"]
QUICK = {
    "batch": ("batch", {"window": 80}),
    "batch.nodes": ("batch", {"machine": "nodes", "window": 80}),
    "federation": ("federation", {"window": 150}),
    "dag": ("dag", {"jobs": 3, "load": 0.8}),
    "gpu-philly": ("gpu", {"scenario": "philly", "jobs": 5, "gpus": 16}),
    "pods": ("pods", {"scenario": "fill", "node_count": 8}),
}


@pytest.mark.slow
@pytest.mark.parametrize("name", SECRETS)
def test_a_policy_that_peeks_is_caught_under_every_set_of_rules(name):
    world = make_world(*QUICK[name]) if name in QUICK else gpu_cases.small(name)
    for read in SECRETS[name]:
        with pytest.raises(AssertionError, match="under peeker, the choice differs"):
            check_leaks(world, {"peeker": Peeker(read)})


@pytest.mark.slow
@pytest.mark.parametrize(
    ("world", "trace", "options"),
    [
        ("batch", "batch/NASA-iPSC-1993-3.1-cln.swf.gz", {}),
        ("federation", "batch/sacct-xdmod-pozidriv.txt.gz", {"processors": 1159, "load": 0.8, "window": 200}),
        ("dag", "dag/alibaba2018/batch_task_sample.csv", {}),
        ("gpu", "gpu/itp/cluster04.csv.gz", {"jobs": 100, "gpus": 64}),
        ("edge", "edge/Task_1.csv", {"window": 200}),
        ("pods", "pods/openb_pod_list_default.csv", {"scenario": "timed", "node_count": 4, "load": 1}),
    ],
)
def test_real_logs_leak_nothing(real_data, world, trace, options):
    findings = check_leaks(make_world(world, {"trace": real_data(trace), **options}), {})
    assert (findings.decisions[EXPLORER] >= 50, findings.unproven) == (True, [])


def own(**options):
    return check_leaks(make_world(PEEKING, options), {})


@pytest.mark.parametrize("leak", ["next-arrival", "next-size", "mean-size", "own-work", "backlog"])
def test_a_feature_of_a_users_world_that_leaks_is_named(leak):
    with pytest.raises(AssertionError, match=r"under random choices, Job\.hint is .+ in decision"):
        own(leak=leak)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"clock": "lagging"},
        {"leak": "backlog", "hidden": ""},
        {"leak": "next-size", "notice": 1.5},
    ],
    ids=str,
)
def test_what_a_users_world_could_know_is_no_leak(options):
    assert own(**options).decisions[EXPLORER] == 90


def test_a_world_that_keeps_no_clock_passes_and_is_told_that_nothing_was_shown():
    assert "shows nothing" in str(own(clock="stopped", hidden=""))


def test_an_unknown_hidden_column_is_named():
    with pytest.raises(SchedlabError, match="hidden_columns has an unknown column 'wrok'"):
        own(hidden="wrok")


def test_the_command_counts_decisions_or_names_the_leak(cli):
    status, output, _ = cli("check", PEEKING)
    assert (status, "No leak: 180 decisions of 1 baseline and random choices" in output) == (0, True)
    status, output, errors = cli("check", PEEKING, "--leak", "own-work")
    assert (status, output, "fails the check: the future leaks" in errors) == (2, "", True)
