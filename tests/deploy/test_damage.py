"""A checkpoint that can't be used gets the same message from load_policy, export and compare."""

import json
import pickle
import re
from pathlib import Path

import pytest
import safetensors.torch
import torch

from schedlab import SchedlabError, load_policy
from schedlab.agents import checkpoint
from tests.deploy.hosted import best_of, exported, runner
from tests.test_samples import TRACE

GOOD = best_of("es").read_bytes()
BIAS, SPREAD = "networks.job.bias", "networks.job.spread"
STOP = {"name": "stop", "unit": "flag", "scale": 1}


def altered(run="es", tensors=None, **fields):
    """A tensor given as None is left out."""
    with safetensors.safe_open(best_of(run), "pt") as file:
        metadata = json.loads(file.metadata()["schedlab"]) | fields
    weights = safetensors.torch.load_file(best_of(run)) | (tensors or {})
    weights = {name: value for name, value in weights.items() if value is not None}
    return safetensors.torch.save(weights, {"schedlab": json.dumps(metadata)})


def inputs(*candidate):
    return {"job": {"candidate": list(candidate), "context": []}}


@pytest.fixture
def refusals(cli):
    """What each of the three says of a file."""

    def of(content, world="batch"):
        Path("a.safetensors").write_bytes(content)
        with pytest.raises(SchedlabError) as raised:
            load_policy("a.safetensors", world=world)
        messages = [str(raised.value)]
        options = ("--trace", TRACE) if world == "batch" else ()
        for command in (("export", "a.safetensors"), ("compare", world, "a.safetensors", *options)):
            status, _, errors = cli(*command, "--out", "out.onnx")
            assert (status, len(errors.splitlines()), Path("out.onnx").exists()) == (2, 1, False)
            messages.append(errors)
        assert all("a.safetensors" in message for message in messages)
        return messages

    return of


DAMAGE = {
    "empty": (b"", "damaged"),
    "cut in the header": (GOOD[:200], "damaged"),
    "cut in the weights": (GOOD[:-10], "damaged"),
    "text": (b"job_id,submit\n1,2\n", "not a schedlab checkpoint"),
    "another program's": (safetensors.torch.save({"weight": torch.ones(1)}), "it has no metadata"),
    "endless nesting": (safetensors.torch.save({}, {"schedlab": '{"a":' * 10**5}), "damaged"),
    "newer": (altered(format=4, inputs="changed"), "format 4, newer than 3. Upgrade schedlab"),
    "newer network": (
        altered(architecture="os:system"),
        "architecture 'os:system', which this release lacks",
    ),
    "newer encoder": (altered(encoder="os:system"), "encoder 'os:system', which this release lacks"),
    "wrong shape": (altered(tensors={BIAS: torch.ones(5)}), f"size mismatch for {BIAS}"),
    "tensor missing": (altered(tensors={BIAS: None}), f"Missing key.*{BIAS}"),
    "wrong type": (altered(tensors={BIAS: torch.ones(3, dtype=torch.int8)}), f"{BIAS} holds torch.int8"),
    "NaN": (altered(tensors={BIAS: torch.tensor([0, torch.nan, 0])}), f"{BIAS} holds NaN"),
    "infinity": (altered(tensors={SPREAD: torch.full((31,), torch.inf)}), f"{SPREAD} holds NaN or inf"),
    "no spread": (altered(tensors={SPREAD: torch.zeros(31)}), f"{SPREAD} must be above 0"),
    "absurd size": (altered(config={"hidden": 10**12}), "<= 4096.*config.hidden"),
    "negative size": (altered(config={"hidden": -3}), ">= 1.*config.hidden"),
    "odd setting": (altered(config={"hidden": 3, "steps": "many"}), "damaged.*config.steps"),
    "absurd inputs": (altered(inputs=inputs(*[STOP] * 10_001)), "over .* 10,000 inputs"),
    "input twice": (altered(inputs=inputs(STOP, STOP)), "lists an input twice"),
    "absurd scale": (altered(inputs=inputs(STOP | {"scale": 1e-300})), "'stop' the scale 1e-300"),
    "no inputs": (altered(inputs={}), "no kind of decision|other features"),
    "no stop": (altered(inputs=inputs()), "lacks inputs of the decision 'job'|other features"),
    "no nodes": (altered(encoder="decima"), "no inputs of nodes"),
    "wrong architecture": (altered(architecture="rlsk"), "rlsk is no network of the batch world"),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_damage_is_named(refusals, damage):
    content, cause = DAMAGE[damage]
    assert [message for message in refusals(content) if not re.search(cause, message)] == []


def test_another_worlds_checkpoint_is_refused(cli):
    message = "was trained in the dag world, not in"
    with pytest.raises(SchedlabError, match=message):
        load_policy(best_of("dag-es"), world="batch")
    status, _, errors = cli("compare", "batch", best_of("dag-es"), "--trace", TRACE)
    assert (status, message in errors) == (2, True)
    status, _, errors = cli("export", best_of("dag-es"), "--out", "scheduler.yaml")
    assert (status, "End it in .onnx" in errors) == (2, True)


@pytest.fixture
def marker(tmp_path):
    """A file that exists once `code.py` has run."""
    (tmp_path / "code.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w').close()\nNet = None\n")
    return tmp_path / "ran"


def test_code_that_the_metadata_names_is_not_run(refusals, marker):
    for message in refusals(altered(config={"network": "code.py:Net"})):
        assert "never runs code by itself. To run its file, add --network code.py:Net" in message
    for message in refusals(altered("dag-decima", encoder="code.py:Net"), "dag"):
        assert "add --encoder code.py:Net" in message
    Path("own.safetensors").write_bytes(altered(world="code.py:Net"))
    assert (load_policy("own.safetensors").world, marker.exists()) == ("code.py:Net", False)
    Path("own.safetensors").write_bytes(altered(config={"network": "other.py:Net"}))
    with pytest.raises(SchedlabError, match=r"code\.py"):
        load_policy("own.safetensors", network="code.py:Net")
    assert marker.exists()


@pytest.mark.slow
def test_names_in_the_metadata_stay_text_when_it_is_exported(tmp_path):
    name, loaded = 'class") (', checkpoint.load(best_of("es"))
    loaded.metadata.inputs = {name: loaded.metadata.inputs["job"]}
    weights = {key.replace("job", name): value for key, value in loaded.weights.items()}
    checkpoint.save(tmp_path / "a.safetensors", loaded.metadata, weights)
    assert runner(exported(tmp_path / "a.safetensors")).declared["kinds"][0]["name"] == name


def test_a_pickle_is_not_opened(refusals, marker):
    class Touch:
        def __reduce__(self):
            return marker.touch, ()

    assert all("not a schedlab checkpoint" in message for message in refusals(pickle.dumps(Touch())))
    assert not marker.exists()
