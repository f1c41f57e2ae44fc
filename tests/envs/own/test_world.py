import json
import shlex
import shutil
from pathlib import Path

import gymnasium
import numpy as np
import pandas as pd
import pytest

import schedlab
from schedlab.envs.engine.kernels import beginning
from schedlab.envs.registry import make_world
from schedlab.traces.splits import make_episodes
from tests.toy import TOY


def test_the_manuals_world_replays_as_plain_arithmetic_says(cli, edited):
    assert cli("replay", edited(), "--machines", 3, "soonest-end", "--out", "jobs.csv")[0] == 0
    jobs, speed, free_at, ends = pd.read_csv("jobs.csv"), np.array([0.5, 1.5, 2.5]), np.zeros(3), []
    for job in jobs.itertuples():
        possible = np.maximum(free_at, job.submit) + job.work / speed
        free_at[possible.argmin()] = possible.min()
        ends.append(possible.min())
    assert list(jobs) == ["job_id", "submit", "start", "end", "work"]
    assert jobs.end.tolist() == pytest.approx(ends)


def test_a_run_goes_by_its_worlds_name_and_holds_no_path_to_it(cli):
    status, output, _ = cli("train", TOY, "--window", 10, "--steps", 1, "--seeds", 2, "--out", "run")
    command = shlex.split(output.splitlines()[0].partition("schedlab")[2])
    assert (status, command) == (0, ["compare", TOY, "run", "--window", "10"])
    assert not any(b"toy.py" in file.read_bytes() for file in Path("run").rglob("*") if file.is_file())
    status, output, _ = cli(*command)
    assert (status, "run (2 seeds)" in output, "Note" in output) == (0, True, False)
    assert Path(output.partition("Report:")[2].split()[0]).parent.name.startswith("compare-toy-")

    shutil.copy(TOY.rpartition(":")[0], "moved.py")
    status, _, progress = cli("train", "moved.py:Toy", "--resume", "--out", "run")
    assert (status, progress.count("has spent its budget")) == (0, 2)
    assert "trained in the toy world" in cli("replay", "batch", "run/seed-0")[2]


def test_list_bench_and_help_take_a_file(cli, capsys):
    assert list(json.loads(cli("list", TOY, "--json")[1])["toy"]["baselines"]) == ["perfect", "random"]
    figures = json.loads(cli("bench", TOY, "--seconds", 0.01, "--threads", 1, "--json")[1])["toy"]
    assert (figures["baseline"], figures["mean_candidates"]) == ("perfect", 4)
    with pytest.raises(SystemExit):
        cli("train", TOY, "--help")
    shown = capsys.readouterr().out
    assert [flag for flag in ("--window", "--sigma", "--guard-hours", "--paper-reward") if flag in shown] == [
        "--window",
        "--sigma",
    ]


def test_gymnasium_and_sb3_take_a_file():
    env = gymnasium.make("schedlab/Own-v0", world=TOY, window=2, slots=4)
    env.reset(seed=0)
    assert [env.step(0)[2] for _ in range(2)] == [False, True]
    assert gymnasium.make_vec("schedlab/Own-v0", 3, world=TOY).reset()[0]["mask"].sum() == 12
    assert schedlab.Sb3VecEnv(TOY, 2).reset()["mask"].sum() == 8


def test_an_episode_has_its_own_jobs_in_order_and_a_fresh_state(edited):
    columns = '"job_id": list("cab"), "submit": [14, 10, 12], "work": 1.0, "size": 7, "user": "ann"'
    world = make_world(
        edited(('"submit": gaps.cumsum(), "work": rng.lognormal(1.8, 1, 20_000)', columns)), {}
    )
    batch = world.allocate(1, 3)
    batch.free_at[:], batch.sim["job"] = 9, 9
    beginning(world.rules)(world.rules.view(batch, 0), make_episodes([1], 2, load=2.0)[0])
    jobs = world.schedule(world.rules.view(batch, 0))
    assert jobs[["job_id", "submit", "size", "user"]].values.tolist() == [
        ["b", 0, 7, "ann"],
        ["c", 1, 7, "ann"],
    ]
    assert (batch.free_at.max(), batch.sim["job"][0], batch.speed.max()) == (0, 0, 2.5)


def test_a_dropped_job_counts_in_the_tail_until_it_is_dropped(toy_world):
    batch = toy_world.allocate(1, 2)
    batch.turn["length"] = 2
    batch.room["start"], batch.room["end"] = (1, np.nan), (3, 7)
    assert toy_world.rms_delays(batch).tolist() == [5]
