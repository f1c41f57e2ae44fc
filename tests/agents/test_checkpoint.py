import json
import os
from importlib.metadata import version

import numpy as np
import pytest
import torch

from schedlab import SchedlabError
from schedlab.agents import checkpoint, pretrained
from schedlab.agents.policy import NO_OWN_CODE
from schedlab.envs.registry import WORLDS
from tests.test_samples import SAMPLES


@pytest.fixture
def saved(small_world, tmp_path):
    agent, metadata = (
        checkpoint.new_agent(small_world, 8, None),
        checkpoint.new_metadata(small_world, {"hidden": 8}),
    )
    checkpoint.save(tmp_path / "a.safetensors", metadata, agent.state_dict(), {"moment": torch.ones(2)})
    return checkpoint.load(tmp_path / "a.safetensors"), agent


def test_a_round_trip(saved, small_world):
    loaded, agent = saved
    torch.testing.assert_close(
        checkpoint.restore_agent(loaded, small_world, NO_OWN_CODE).state_dict(), agent.state_dict()
    )
    assert loaded.learner_state["moment"].tolist() == [1, 1]
    assert json.loads(loaded.path.with_suffix(".json").read_text())["format"] == checkpoint.VERSION


def test_a_crash_while_writing_leaves_the_old_checkpoint(saved, monkeypatch):
    loaded, _ = saved
    before = loaded.path.read_bytes()
    monkeypatch.setattr(os, "fsync", lambda descriptor: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        checkpoint.save(loaded.path, loaded.metadata, {})
    assert loaded.path.read_bytes() == before


def test_a_cut_off_file_is_called_damaged(saved):
    path = saved[0].path
    path.write_bytes(path.read_bytes()[:-10])
    with pytest.raises(SchedlabError, match="damaged"):
        checkpoint.load(path)


@pytest.mark.parametrize("name", ["new", *WORLDS])
def test_one_flipped_bit_is_refused_wherever_it_lies(saved, tmp_path, name):
    good = (saved[0].path if name == "new" else pretrained.file(f"pretrained:{name}")).read_bytes()
    key, rng = good.index(b'"sha256"') + 1, np.random.default_rng(0)
    for place in [0, key, len(good) - 1, *rng.integers(len(good), size=60)]:
        bad = bytearray(good)
        bad[place] ^= 1 << int(rng.integers(8))
        (tmp_path / "bad.safetensors").write_bytes(bad)
        with pytest.raises(checkpoint.DamagedError):
            checkpoint.load(tmp_path / "bad.safetensors")


def test_format_1_opens_and_is_saved_again_whole(tmp_path):
    old = checkpoint.load(SAMPLES / "es" / "last.safetensors")
    checkpoint.save(tmp_path / "a.safetensors", old.metadata, old.weights, old.learner_state)
    again = checkpoint.load(tmp_path / "a.safetensors")
    assert (again.metadata, again.metadata.format) == (old.metadata, 1)
    torch.testing.assert_close(again[2:], old[2:])


def test_the_metadata_knows_its_release_and_all_of_its_workload(saved, small_world, monkeypatch):
    metadata = saved[0].metadata
    assert (metadata.version, metadata.is_of(small_world)) == (version("schedlab"), True)
    monkeypatch.setattr(small_world, "workload_details", "without its users")
    assert not metadata.is_of(small_world)
    metadata.format = 1
    assert metadata.is_of(small_world)


@pytest.mark.parametrize(
    ("field", "value", "cause"),
    [
        ("format", 4, "Upgrade schedlab"),
        ("world", "dag", "trained in the dag world"),
        ("inputs", {}, "other features"),
        ("config", {"hidden": 4}, "doesn't fit the network"),
        ("config", {"network": "net.py:Net"}, "never runs code by itself"),
    ],
)
def test_a_checkpoint_that_cannot_be_used_says_why(saved, small_world, field, value, cause):
    loaded, _ = saved
    setattr(loaded.metadata, field, value)
    checkpoint.save(loaded.path, loaded.metadata, loaded.weights)
    with pytest.raises(SchedlabError, match=cause):
        checkpoint.restore_agent(checkpoint.load(loaded.path), small_world, NO_OWN_CODE)


@pytest.mark.parametrize(
    ("change", "named"),
    [
        (lambda inputs: inputs.pop(1), "wait"),
        (lambda inputs: setattr(inputs[2], "scale", 7), "estimate"),
        (lambda inputs: inputs.insert(1, inputs.pop(2)), "estimate, wait"),
    ],
)
def test_features_that_changed_are_named(saved, small_world, change, named):
    loaded, _ = saved
    change(loaded.metadata.inputs["job"]["candidate"])
    with pytest.raises(SchedlabError, match=rf"These differ: {named}\.$"):
        checkpoint.restore_agent(loaded, small_world, NO_OWN_CODE)
