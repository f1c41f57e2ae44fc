"""Ships a run as its world's pretrained policy, and writes its description.

python -m tests.agents.pretrain RUN "THE COMMAND THAT TRAINED IT"
"""

import sys
import tempfile
from pathlib import Path

import msgspec

import schedlab
from schedlab.agents import checkpoint, pretrained
from schedlab.agents.run_folder import BEST
from schedlab.envs.registry import make_world

SCORES = ["mean", "ci_low", "ci_high", "gain", "gain_low", "gain_high", "continuous"]


def ship(run, command):
    _, metadata, weights, _ = checkpoint.load(Path(run, BEST))
    world, name = make_world(metadata.world, {}), pretrained.PREFIX + metadata.world
    assert metadata.workload_id == world.workload_id, "it must be trained on the generated workload"
    file = pretrained.FOLDER / f"{metadata.world}.safetensors"
    checkpoint.save(file, metadata, weights)
    file.with_suffix(".json").unlink()
    with tempfile.TemporaryDirectory() as folder:
        comparison = schedlab.compare(metadata.world, name, out=Path(folder, "comparison"))
    results = comparison.results.set_index("policy")
    best = results[results.kind == "baseline"].gain.idxmax()
    facts = {
        "command": command,
        "workload": world.description,
        "scored_by": f"schedlab compare {metadata.world} {name}",
        "metric": metadata.metric,
        "verdict": comparison.verdict,
        "scores": {
            row: {key: float(f"{results.loc[row, key]:.5g}") for key in SCORES} for row in (name, best)
        },
    }
    file.with_suffix(".toml").write_bytes(msgspec.toml.encode(facts))


if __name__ == "__main__":
    ship(*sys.argv[1:])
