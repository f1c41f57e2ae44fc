"""Each run gets the network that it was trained with, and runs of different code aren't seeds."""

import re
import shutil
from pathlib import Path

import pandas as pd
import pytest

from schedlab import SchedlabError, export, load_policy, plugins, replay, settings
from schedlab.agents import checkpoint
from schedlab.agents.policy import OwnCode
from schedlab.eval.contenders import gather
from schedlab.eval.table import notes_on

NETS = """
import torch
from parts import SIGN

open("ran", "w").close()

class Plain(torch.nn.Module):
    def __init__(self, candidates, context):
        super().__init__()
        self.layer = torch.nn.Linear(candidates, 1)

    def forward(self, candidates, context, owner):
        return SIGN * self.layer(candidates)

class Upturned(Plain):
    def forward(self, candidates, context, owner):
        return -super().forward(candidates, context, owner)
"""


def code_in(folder, sign=1):
    Path(folder).mkdir(exist_ok=True)
    Path(folder, "nets.py").write_text(NETS)
    Path(folder, "parts.py").write_text(f"SIGN = {sign}\n")


@pytest.fixture
def stored(small_world, cli):
    """Writes a run of that network, in an empty folder that holds `nets.py`. All have the same weights."""
    code_in(".")
    weights = checkpoint.new_agent(small_world, 8, "nets.py:Plain").state_dict()

    def write(run, network, seed=0, *, format=2, **more):
        config = {"network": plugins.absolute(network), "seed": seed, "agent": "ppo", **more}
        metadata = checkpoint.new_metadata(small_world, settings.resolved(small_world.options) | config)
        if format == 1:
            metadata.format, metadata.code, metadata.seen = 1, {}, []
        checkpoint.save(Path(run, "best.safetensors"), metadata, weights)
        Path(run, "config.toml").write_bytes(settings.render_config("batch", metadata.config))

    return write


def score(run, network):
    policy = load_policy(run, network=network)
    return policy.scores([{"stop": 1}], dict.fromkeys(policy.features["job"]["context"], 0))[0]


def rows(world, runs, *networks):
    contenders = gather(world, [*runs, "easy"], OwnCode(networks))[:-1]
    return [len(each.members) for each in contenders], " ".join(notes_on(world, contenders, "test"))


@pytest.mark.parametrize("format", [1, 2])
def test_another_network_is_refused_everywhere(stored, cli, small_trace, format):
    stored("plain", "nets.py:Plain", format=format)
    stored("upturned", "nets.py:Upturned", format=format)
    cause, wrong = "trained with the network Upturned, not Plain. Add --network", {"network": "nets.py:Plain"}
    status, _, errors = cli(
        "compare", "batch", "plain", "upturned", "--trace", small_trace, "--network=nets.py:Plain"
    )
    assert (status, cause in errors) == (2, True)
    for use in (load_policy, export, lambda run, **own: replay("batch", run, trace=small_trace, **own)):
        with pytest.raises(SchedlabError, match=cause):
            use("upturned", **wrong)


def test_each_run_plays_with_its_own_network(stored, cli, small_trace):
    stored("plain", "nets.py:Plain")
    stored("upturned", "nets.py:Upturned")
    both = ("--network", "nets.py:Upturned", "--network", "nets.py:Plain")
    assert (
        cli(
            "compare",
            "batch",
            "plain",
            "upturned",
            "easy",
            "--trace",
            small_trace,
            *both,
            "--split=all",
            "--out=out",
        )[0]
        == 0
    )
    results = pd.read_csv("out/results.csv").set_index("policy").continuous
    alone = replay("batch", "upturned", trace=small_trace, network="nets.py:Upturned").measures
    assert results["upturned"] == pytest.approx(alone["bounded_slowdown"])
    assert results["plain"] != pytest.approx(results["upturned"])
    assert settings.read_toml("out/config.toml")["network"] == [plugins.absolute(each) for each in both[1::2]]


def test_code_may_move_and_gain_comments_but_not_change(stored):
    stored("plain", "nets.py:Plain")
    before = score("plain", "nets.py:Plain")
    code_in("moved")
    Path("moved/nets.py").write_text(NETS.replace("return -", "# Another idea.\n        return 2 * "))
    assert score("plain", "moved/nets.py:Plain") == before
    Path("nets.py").write_text(NETS.replace("SIGN *", "1 * SIGN *"))
    with pytest.raises(SchedlabError, match="trained with another Plain") as refusal:
        load_policy("plain", network="nets.py:Plain")
    assert score("plain", str(refusal.value).split()[-1]) == before


@pytest.mark.parametrize("format", [1, 2])
def test_namesakes_are_told_apart_with_the_files_beside_them(stored, small_world, format):
    networks = ["a/nets.py:Plain", "b/nets.py:Plain"]
    for folder, sign in {"a": 1, "b": -1}.items():
        code_in(folder, sign)
        stored(f"run-{folder}", f"{folder}/nets.py:Plain", seed=sign + 1, format=format)
    assert score("run-a", networks) == -score("run-b", networks) != 0
    assert rows(small_world, ["run-a", "run-b"], *networks)[0] == [1, 1]
    with pytest.raises(SchedlabError, match="trained with another Plain"):
        load_policy("run-b", network=networks[0])


def test_one_file_does_not_stand_for_two_that_are_gone(stored, small_world):
    for seed, folder in enumerate("ab"):
        stored(f"run-{folder}", f"{folder}/nets.py:Plain", seed, format=1)
    assert rows(small_world, ["run-a"], "nets.py:Plain")[0] == [1]
    with pytest.raises(
        SchedlabError, match=r"for each or, if they are the same code, write nets.py:Plain=Plain"
    ):
        rows(small_world, ["run-a", "run-b"], "nets.py:Plain")
    assert rows(small_world, ["run-a", "run-b"], "nets.py:Plain=Plain")[0] == [1, 1]


def test_runs_are_seeds_only_if_their_code_was_the_same(stored, small_world, monkeypatch):
    def with_reward(run, seed, file, gain):
        Path(file).write_text(f"def pay(before, after):\n    return {gain}\n")
        stored(run, "nets.py:Plain", seed, reward=plugins.absolute(f"{file}:pay"))
        plugins._digests_as_loaded.clear()

    with_reward("first", 0, "reward.py", "after.score")
    with_reward("moved", 1, "copy.py", "after.score")
    with_reward("edited", 2, "reward.py", "-after.score")
    monkeypatch.setattr("schedlab.agents.provenance.version", lambda package: "99")
    with_reward("newer", 3, "reward.py", "after.score")
    assert rows(small_world, ["first", "moved"], "nets.py:Plain")[0] == [2]
    for other, cause in {"edited": "the content of --reward", "newer": "schedlab's version"}.items():
        seeds, notes = rows(small_world, ["first", other], "nets.py:Plain")
        assert (seeds, re.findall(r"aren't pooled as seeds, as they differ in (.*)\.", notes)) == (
            [1, 1],
            [cause],
        )


@pytest.mark.parametrize("command", ["compare batch", "replay batch", "export"])
def test_the_config_in_someones_folder_runs_no_code(stored, cli, command):
    code_in("theirs")
    stored("theirs", "theirs/nets.py:Plain")
    Path("ran").unlink()
    shutil.copy("theirs/config.toml", "copied.toml")
    Path("theirs/bare.toml").write_text('network = "theirs/nets.py:Plain"\n')
    for config in ("theirs/config.toml", "copied.toml", "theirs/bare.toml"):
        status, _, errors = cli(*command.split(), "theirs", "--config", config)
        assert (status, "--network" in errors, Path("ran").exists()) == (2, True, False)
