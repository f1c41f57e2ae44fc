import shutil

from schedlab import convert_trace, generate_trace
from schedlab.agents import checkpoint
from schedlab.agents.policy import NO_OWN_CODE
from schedlab.envs.registry import make_world
from schedlab.eval.contenders import gather
from schedlab.eval.table import notes_on
from tests.logs import world_of


def notes(trace, *runs):
    world = make_world("batch", {"trace": trace})
    return notes_on(world, gather(world, runs, NO_OWN_CODE), "test")


def test_a_workload_goes_by_its_jobs_and_not_its_name(small_run, small_trace, tmp_path):
    moved = convert_trace(small_trace, out=tmp_path / "renamed.csv")
    other = generate_trace(jobs=900, processors=32, load=0.9, seed=1, out=tmp_path / small_trace.name)
    assert notes(moved, small_run) == []
    assert notes(other, small_run) == ["agent was trained on other jobs or another cluster."]
    assert notes(other.rename(tmp_path / "other.csv"), small_run) == [
        "agent was trained on another workload: small.csv, 900 jobs on 32 processors."
    ]


def test_a_seed_that_was_stopped_early(small_run, small_trace, tmp_path):
    run = shutil.copytree(small_run, tmp_path / "run")
    best = checkpoint.load(run / "seed-1" / "best.safetensors")
    del best.metadata.curve[1:]
    checkpoint.save(best.path, best.metadata, best.weights)
    assert notes(small_trace, run) == ["seed 1 of run hasn't finished training."]


def test_a_copy_is_no_further_seed(small_run, small_trace, tmp_path):
    copy = shutil.copytree(small_run / "seed-0", tmp_path / "copy")
    world = make_world("batch", {"trace": small_trace})
    rows = gather(world, [small_run, copy, small_run / "seed-1", "easy"], NO_OWN_CODE)
    assert {each.name: len(each.members) for each in rows} == {"agent": 2, "copy": 1, "easy": 1}


def test_an_option_that_is_newer_than_the_run_has_its_default(small_run, small_trace, tmp_path):
    best = checkpoint.load(small_run / "seed-0" / "best.safetensors")
    del best.metadata.config["guard_hours"]
    checkpoint.save(tmp_path / "old.safetensors", best.metadata, best.weights)
    assert notes(small_trace, tmp_path / "old.safetensors") == []


def test_dropped_rows_and_missing_estimates(tmp_path):
    world = world_of(tmp_path, [(0, 5, 1, -1), (1, 5, 1, 9), (2, 5, 3, 9)], 2)
    assert notes_on(world, [], "test") == [
        "some rows of the log were dropped: 1 (wider than the machine).",
        "1 of 2 jobs have no estimate, so plans guess their run times from jobs that have ended.",
    ]
