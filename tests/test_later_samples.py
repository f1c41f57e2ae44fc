"""Runs of checkpoint formats 2 and 3 must open in every later release. The samples are never rewritten."""

import hashlib
import json
import shutil
from pathlib import Path

import pandas as pd
import pytest
import safetensors

import schedlab
from schedlab.agents import checkpoint
from schedlab.envs.registry import make_world
from schedlab.envs.seen_jobs import seen_in

SAMPLES = Path(__file__).with_name("samples") / "v2"
TRACE = SAMPLES.with_name("v1") / "trace.csv"
NETWORK = {"network": f"{SAMPLES}/own.py:Linear"}


def test_a_stored_card_knows_its_jobs_again():
    metadata, world = (
        checkpoint.load(SAMPLES / "es" / "best.safetensors").metadata,
        make_world("batch", {"trace": TRACE}),
    )
    assert (metadata.format, metadata.is_of(world)) == (2, True)
    assert metadata.workload_details
    assert [each.sample for each in metadata.seen] == [each.sample for each in seen_in(world)]


def test_the_documented_recipe_gives_the_checksum():
    with safetensors.safe_open(SAMPLES / "es" / "best.safetensors", "numpy") as file:
        metadata = file.metadata()
        digest = hashlib.sha256(metadata["schedlab"].encode())
        for name in sorted(file.keys()):
            tensor = file.get_tensor(name)
            digest.update(f"\n{name} {tensor.dtype} {list(tensor.shape)}\n".encode() + tensor.tobytes())
    assert digest.hexdigest() == metadata["sha256"]
    assert json.loads(metadata["schedlab"]) == json.loads((SAMPLES / "es" / "best.json").read_text())


@pytest.mark.parametrize(
    ("version", "name", "own"),
    [("v2", "es", {}), ("v3", "es", {}), pytest.param("v2", "own-network", NETWORK, marks=pytest.mark.slow)],
)
def test_a_stored_run_schedules_as_it_did_and_goes_on(version, name, own, tmp_path):
    samples = SAMPLES.with_name(version)
    run, options = shutil.copytree(samples / name, tmp_path / "run"), {"trace": TRACE, **own}
    jobs = schedlab.replay("batch", run, out=tmp_path / "jobs.csv", **options).jobs
    assert jobs.start.tolist() == pd.read_csv(samples / "starts.csv")[name].tolist()

    before = checkpoint.load(run / "last.safetensors").metadata
    schedlab.train_agent("batch", resume=True, steps=before.steps + 1, out=run, **options)
    after = checkpoint.load(run / "last.safetensors").metadata
    assert (after.iterations, after.curve[:-1]) == (before.iterations + 1, before.curve)
    assert (after.code, after.start, after.started_as) == (before.code, before.start, before.started_as)
    assert after.config.get("tail_weight", 0) == before.config.get("tail_weight", 0)
    assert not list(run.glob("*.*.safetensors")) + list(run.glob("*.*.toml")), "something was set aside"
