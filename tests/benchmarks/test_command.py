import dataclasses
import re
import subprocess
import sys
import time

import pytest

from benchmarks.__main__ import main
from benchmarks.agenda import Agenda
from benchmarks.fingerprints import of_source
from benchmarks.page import render
from benchmarks.plan import read_peers, read_sources
from benchmarks.roster import baseline_rows, of_scenario, papers
from benchmarks.running import Stage, run
from benchmarks.scenarios import standings
from benchmarks.store import Measurement, Record, Store
from schedlab.agents.catalogue import baselines, players
from schedlab.envs.registry import WORLDS, world_options
from schedlab.train.registry import LEARNERS
from tests.benchmarks.made_up import MACHINE, fill, measurements
from tests.toy import TOY

# Anything that returns a mapping will do, and this one is quick.
QUICK = Measurement("some/quick", "plan:read_recorded", {}, 1)


@pytest.fixture
def command(store, tmp_path):
    return lambda *words: main([*words, "--out", str(tmp_path / "out"), "--root", str(tmp_path)])


def test_the_plan_names_only_what_exists(plan):
    assert list(plan.worlds) == list(WORLDS)
    for name, world in plan.worlds.items():
        assert world.growth.size in world.growth.options
        assert world.growth.options.keys() <= set(world_options(name).__struct_fields__)
    assert all(peer.baseline in (None, *baselines(peer.world)) for peer in read_peers())


def test_every_baseline_and_agent_has_a_source():
    expected = {world: {name for name in baselines(world) if not players(world)} for world in WORLDS}
    expected["edge"] = {name for role in players("edge").values() for name in role}
    assert {key: set(table) for key, table in read_sources().items()} == expected | {"agents": set(LEARNERS)}


@pytest.mark.parametrize("world", WORLDS)
def test_every_baseline_has_a_row(plan, world):
    assert {row.name for row in baseline_rows(world, plan, {})} == read_sources()[world].keys()


def measured(measurement, gains, **means):
    played = {
        name: {"gain": gain, "unfinished": 0, "is_tail_worse": name == "bidding", "means": means}
        for name, gain in ({"kube-default": [0, 0, 0]} | gains).items()
    }
    figures = {"measure": next(iter(means)), "default": "kube-default", "baselines": played}
    return {measurement.name: Record("", "", measurement.arguments, figures)}


def test_the_page_of_schedulers_says_who_doesnt_beat_the_default(plan):
    plan.worlds = {"pods": plan.worlds["pods"]}
    plan.scenarios = {name: plan.scenarios[name] for name in ("fog", "tenants")}
    gains = {"netmarks": [-9, -12, -6], "network-aware": [1, -1, 3], "bidding": [5, 4, 6]}
    records = measured(of_scenario("fog", plan.scenarios["fog"]), gains, latency_ms=3)
    last = [*papers(plan, {})][-1].rows[-1].measurement
    records |= measured(last, {"shared-state": [80, 70, 90]}, mean_pending_s=2, conflicts_pct=7)
    page = " ".join(render(plan, records).split())
    for words in ("6.0%) | **no** |", "+3.0%) | can't tell |", "+6.0%) | with a worse tail |"):
        assert words in page
    assert (
        "--minimise mean_pending_s` | `mean_pending_s` | 2.000 | 2.000 | +80.0% (+70.0% to +90.0%) | yes |"
        in page
    )
    assert "meet 7 against 7 conflicts" in page
    plan.scenarios["fog"].options = {"scenario": "fog", "load": 0.1}
    assert "**no**" not in render(plan, records)


def test_a_papers_conditions_name_a_scenario_and_its_options(plan):
    own = [each for table in read_sources().values() for each in table.values() if each.ways or each.options]
    assert [each.source for each in papers(plan, {})] == own
    for each in (row.measurement.arguments for paper in papers(plan, {}) for row in paper.rows):
        assert each["options"].keys() <= set(world_options(each["world"]).__struct_fields__)


def test_a_papers_row_sets_one_baseline_against_the_default(small_trace):
    options = {"trace": str(small_trace), "window": 80}
    figures = standings("batch", options, {"minimise": "mean_wait_s"}, "fcfs", "validation")
    default, own = (each["means"]["mean_wait_s"] for each in figures["baselines"].values())
    assert list(figures["baselines"]) == ["easy", "fcfs"]
    assert figures["baselines"]["fcfs"]["gain"][0] == pytest.approx(100 * (1 - own / default), abs=0.1)


def test_a_start_on_a_real_trace_waits_for_the_data(plan, monkeypatch):
    monkeypatch.setenv("SCHEDLAB_DATA", "data")
    every = {each.name for each in Agenda(plan, 3.0, 3).start()}
    monkeypatch.delenv("SCHEDLAB_DATA")
    assert "start/train-philly" in every - {each.name for each in Agenda(plan, 3.0, 3).start()}


@pytest.mark.slow
def test_training_is_timed_until_it_learns_and_then_ended(tmp_path):
    began, words = time.time(), ["train", TOY, "--minutes", "60", "--device", "cpu", "--out", tmp_path]
    output = subprocess.check_output([sys.executable, "-m", "benchmarks.first_iteration", *words])
    assert began < float(output.split()[-1]) < time.time()


def left(plan, store, *parts):
    agenda = Agenda(plan, 3.0, 3)
    return [each.name for part in parts for each in getattr(agenda, part)() if not store.has(each)]


def test_only_what_is_missing_or_has_other_settings_is_left(plan, store):
    fill(store, [each for each in measurements(plan) if each.name != "growth/dag"])
    assert left(plan, store, "speed", "growth") == ["growth/dag"]
    plan.worlds["edge"].growth.jobs += 1
    assert left(plan, store, "speed", "growth") == ["growth/dag", "growth/edge"]


def test_the_stored_comparisons_hold_until_their_worlds_version_is_raised(plan, monkeypatch):
    monkeypatch.setenv("SCHEDLAB_DATA", "data")
    assert left(plan, Store(), "scenarios", "papers", "agents") == []
    plan.worlds["federation"].version += 1
    assert left(plan, Store(), "scenarios", "papers", "agents") == [
        "scenarios/federation",
        "agents/federation-generated",
        "agents/federation-kth",
    ]


def test_a_timing_is_outdated_by_its_own_worlds_source_and_by_shared_source(tmp_path):
    files = ("envs/engine/kernels.py", "envs/batch/rules.py", "envs/dag/rules.py", "envs/federation/rules.py")

    def write(name, text):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
        return {world: of_source.__wrapped__(world, tmp_path) for world in ("batch", "dag", "federation")}

    def outdated_by(name):
        before, after = write(name, ""), write(name, "faster = True")
        return [world for world in before if before[world] != after[world]]

    write(files[3], "from schedlab.envs.batch.rules import act")
    assert [outdated_by(name) for name in files[:3]] == [
        ["batch", "dag", "federation"],
        ["batch", "federation"],
        ["dag"],
    ]


def test_the_estimate_shares_the_work_among_the_processes():
    work = [dataclasses.replace(QUICK, seconds=seconds) for seconds in (5, 3, 3, 1)]
    assert [Stage("", work, processes).seconds for processes in (1, 2, 8)] == [12, 6, 5]


def test_a_failure_stops_no_other_measurement(store, tmp_path):
    broken = dataclasses.replace(QUICK, name="broken", arguments={"unknown": 1})
    assert run(Stage("", [broken, QUICK]), store, tmp_path) == ["broken"]
    assert [store.has(each) for each in (broken, QUICK)] == [False, True]
    assert "TypeError" in (tmp_path / "logs/broken.txt").read_text()


def test_a_finished_part_only_writes_the_page(command, plan, store, tmp_path, capsys):
    fill(store, measurements(plan))
    (tmp_path / "README.md").write_text("Before.\n<!-- results -->\nStale.\n<!-- /results -->\nAfter.\n")
    assert command("growth", "start", "--repeats", "3") == 0
    assert "about 0 min" in capsys.readouterr().out
    assert MACHINE in " ".join((tmp_path / "docs/results.md").read_text().split())
    before, figures, after = re.split("<!-- /?results -->", (tmp_path / "README.md").read_text())
    assert (before, after) == ("Before.\n", "\nAfter.\n")
    assert "770,000" in figures
    assert "Stale" not in figures


@pytest.mark.parametrize(("words", "hint"), [(["sped"], "speed"), (["--worlds", "bach"], "batch")])
def test_a_wrong_name_gets_the_right_one(command, words, hint, capsys):
    assert command(*words) == 2
    assert hint in capsys.readouterr().err
