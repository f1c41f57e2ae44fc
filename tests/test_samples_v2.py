"""Runs of checkpoint format 2 must open in every later release. The samples are never rewritten."""

import hashlib
import json
import shutil
from pathlib import Path

import pandas as pd
import pytest
import safetensors

import schedlab
from schedlab.agents import checkpoint
from schedlab.agents.seen_jobs import seen_in
from schedlab.envs.registry import make_world

SAMPLES = Path(__file__).with_name("samples") / "v2"
TRACE = SAMPLES.with_name("v1") / "trace.csv"
RUNS = {"es": {}, "own-network": {"network": f"{SAMPLES}/own.py:Linear"}}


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


@pytest.mark.parametrize("name", ["es", pytest.param("own-network", marks=pytest.mark.slow)])
def test_a_stored_run_schedules_as_it_did_and_goes_on(name, tmp_path):
    run, options = shutil.copytree(SAMPLES / name, tmp_path / "run"), {"trace": TRACE, **RUNS[name]}
    jobs = schedlab.replay("batch", run, out=tmp_path / "jobs.csv", **options).jobs
    assert jobs.start.tolist() == pd.read_csv(SAMPLES / "starts.csv")[name].tolist()

    before = checkpoint.load(run / "last.safetensors").metadata
    schedlab.train_agent("batch", resume=True, steps=before.steps + 1, out=run, **options)
    after = checkpoint.load(run / "last.safetensors").metadata
    assert (after.iterations, after.curve[:-1]) == (before.iterations + 1, before.curve)
    assert after.code == before.code
    assert not list(run.glob("*.*.safetensors")) + list(run.glob("*.*.toml")), "something was set aside"
