import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import pytest
import torch
from msgspec.structs import replace

from schedlab import export, load_policy
from schedlab.agents import checkpoint
from schedlab.agents.catalogue import playable
from schedlab.agents.federation.rlsk import PaperView
from schedlab.agents.lookup import find_one
from schedlab.agents.metadata import inputs_of
from schedlab.agents.start.baselines import as_start
from schedlab.envs.engine.simulator import Simulator
from schedlab.envs.registry import make_world
from tests.agents.test_start import corrected
from tests.deploy.hosted import (
    RUNS,
    STATES,
    agreement,
    best_of,
    decision_of,
    every_run,
    exported,
    played,
    runner,
    world_of,
)
from tests.deploy.programs import require
from tests.test_examples import EXAMPLES, NETWORK
from tests.test_samples import CLUSTERS, SAMPLES

pytestmark = pytest.mark.slow

ENCODER = f"{EXAMPLES}/own_encoder.py:Sage"


def as_lines(decisions):
    return "\n".join(json.dumps(dict(zip(each._fields[:4], each, strict=False))) for each in decisions)


@every_run
def test_onnx_picks_what_torch_picks(run):
    hosted, found = played(best_of(run), RUNS[run]), agreement(run)
    assert {each.kind for each in hosted.decisions} == {kind.name for kind in world_of(RUNS[run]).rules.kinds}
    assert len({scores.argmax() for scores in hosted.torch_scores}) > 2
    assert (found.states >= STATES, found.other_choices, found.largest_error < 1e-4) == (True, [], True)


def test_rlsk_picks_alike_in_a_replay_when_loaded_and_in_onnx():
    file = best_of("federation-rlsk")
    world = make_world("federation", {"window": 100, "load": 0.9} | CLUSTERS["federation"])
    policy, session = load_policy(file), runner(exported(file)).session
    simulator = Simulator(world, 10, 100, threads=1)
    simulator.reset(world.splits.sample(np.random.default_rng(0), 10))
    view, act, chosen = PaperView(simulator), find_one(world, file).actor(simulator), []
    while simulator.running.any():
        states, actions = (np.exp2(view.state(), dtype=float) - 1) * view.scales, act()
        clusters = np.array([session.run(["choice"], {"context": state})[0] for state in states])
        for env in np.flatnonzero(simulator.running):
            context = dict(zip(policy.features["state"]["context"], states[env], strict=True))
            loaded = policy.choose([{}] * simulator.turns["choices"][env], context)
            assert actions[env] == loaded == view.actions(clusters)[env]
            chosen.append(clusters[env])
        simulator.step(actions)
    assert (len(chosen), len(set(chosen)) > 1) == (STATES, True)


@pytest.mark.parametrize(
    ("network", "encoder"), [(None, "gatv2"), (None, "gin"), (None, "edgeless"), (NETWORK, ENCODER)]
)
def test_other_encoders_and_your_own_networks_export(tmp_path, network, encoder):
    torch.manual_seed(0)
    world, file = world_of("dag"), tmp_path / "a.safetensors"
    metadata = checkpoint.new_metadata(world, {"hidden": 8, "network": network}, encoder)
    checkpoint.save(file, metadata, checkpoint.new_agent(world, 8, network, encoder).state_dict())
    own = {"network": network, "encoder": encoder}
    policy, run = load_policy(file, **own), runner(export(file, out=tmp_path / "a.onnx", **own)).run
    for decision in played(best_of("dag-decima"), "dag").decisions[::40]:
        np.testing.assert_allclose(run(*decision[:4])[0], policy.scores(decision), atol=1e-4)


@pytest.mark.parametrize(
    "edges",
    [
        [],
        [(node, node + 1) for node in range(299)],
        [(0, 1), (1, 0), (2, 0)],
        [(0, node) for node in range(1, 300)],
    ],
    ids=["none", "past the last level", "a cycle", "a fan"],
)
def test_graphs_unlike_those_played_score_alike(edges):
    file, rng = best_of("dag-decima"), np.random.default_rng(0)
    policy, decision = load_policy(file), played(file, "dag").decisions[0]
    nodes = [{name: 50 * rng.random() for name in policy.features["graph"]["node"]} for _ in range(300)]
    anchors = list(range(len(decision.candidates)))
    graph = {"nodes": nodes, "edges": edges, "node_part": [3] * 300, "candidate_node": anchors}
    decision = decision._replace(graph=graph)
    np.testing.assert_allclose(
        runner(exported(file)).run(*decision[:4])[0], policy.scores(decision), atol=1e-3
    )


@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_a_feature_that_is_not_finite_gets_no_choice(value):
    file = best_of("dag-decima")
    candidates, context, kind, graph = played(file, "dag").decisions[0][:4]
    spoiled = {"nodes": [dict.fromkeys(graph["nodes"][0], value), *graph["nodes"][1:]]}
    for decision in (
        ([dict.fromkeys(candidates[0], value) | {"stop": 0}, *candidates[1:]], context, kind, graph),
        (candidates, dict.fromkeys(context, value), kind, graph),
        (candidates, context, kind, graph | spoiled),
    ):
        scores, choice = runner(exported(file)).run(*decision)
        assert (np.isnan(scores).all(), choice) == (True, -1)


def test_it_is_one_file_that_declares_its_features():
    path = exported(best_of("edge-kais"))
    model = onnx.load(path, load_external_data=False)
    onnx.checker.check_model(model, full_check=True)
    assert list(path.parent.iterdir()) == [path]
    assert str(EXAMPLES.parent).encode() not in path.read_bytes()
    sizes = {
        each.name: [size.dim_param or size.dim_value for size in each.type.tensor_type.shape.dim]
        for each in (*model.graph.input, *model.graph.output)
    }
    assert sizes == {
        **{"candidates": ["N", 19], "context": [10], "kind": [], "nodes": ["M", 7], "edges": ["E", 2]},
        **{"node_part": ["M"], "candidate_node": ["N"], "scores": ["N"], "choice": []},
    }
    declared = runner(path).declared
    assert (declared["format"], declared["world"]) == (1, "edge")
    kinds = [(kind["name"], kind["graph"]) for kind in declared["kinds"]]
    assert kinds == [("dispatch", False), ("node", True), ("change", True)]
    features = world_of("edge").rules.graph.node_inputs
    assert [(each["name"], each["unit"]) for each in declared["node"]] == [
        (name, feature.unit) for name, feature in features.items()
    ]


def test_the_example_needs_only_onnxruntime_and_numpy(tmp_path):
    for folder in Path(np.__file__).parents[1].iterdir():
        if folder.name in ("numpy", "numpy.libs", "onnxruntime"):
            (tmp_path / folder.name).symlink_to(folder)

    def python(*arguments, given=""):
        """Without site-packages and the working folder."""
        bare = {"PYTHONPATH": str(tmp_path), "ORT_DISABLE_TELEMETRY": "1"}
        command = [sys.executable, "-S", "-P", *arguments]
        return subprocess.run(command, input=given, env=bare, capture_output=True, text=True, check=False)

    for module in ("torch", "schedlab", "onnx"):
        assert f"No module named '{module}'" in python("-c", f"import {module}").stderr
    hosted = played(best_of("dag-decima"), "dag")
    done = python(
        EXAMPLES / "onnx_policy.py", exported(best_of("dag-decima")), given=as_lines(hosted.decisions[:50])
    )
    assert done.stdout.split() == [str(scores.argmax()) for scores in hosted.torch_scores[:50]], done.stderr


@every_run
def test_javascript_picks_what_torch_picks(run):
    require("onnxruntime-web", (EXAMPLES / "javascript" / "node_modules").is_dir())
    hosted = played(best_of(run), RUNS[run])
    command = ["node", EXAMPLES / "javascript" / "onnx_policy.js", exported(best_of(run))]
    done = subprocess.run(
        command, input=as_lines(hosted.decisions), capture_output=True, text=True, check=False
    )
    assert done.stdout.split() == [str(scores.argmax()) for scores in hosted.torch_scores], done.stderr


def test_the_command_writes_onnx_by_default(cli):
    status, output, _ = cli("export", SAMPLES / "federation-rlsk")
    (path,) = Path("runs").iterdir()
    assert (status, output, path.suffix) == (0, f"Wrote {path}\n", ".onnx")
    assert "End it in .onnx" in cli("export", SAMPLES / "es", "--out", "policy.pt")[2]
    assert "End it in .onnx" in cli("export", SAMPLES / "es", "--out", "policy.yaml")[2]


def test_without_the_extra_it_says_how_to_get_it(cli, monkeypatch):
    monkeypatch.setitem(sys.modules, "onnxscript", None)
    status, _, errors = cli("export", SAMPLES / "es")
    assert (status, "pip install 'schedlab[onnx]'" in errors) == (2, True)


def test_a_network_that_fixes_a_size_is_refused(cli, small_world):
    Path("net.py").write_text(
        "import torch\n"
        "class Net(torch.nn.Linear):\n"
        "    def forward(self, candidates, context, owner):\n"
        "        return torch.stack([row.sum() for row in candidates])\n"
    )
    metadata = checkpoint.new_metadata(small_world, {"network": "net.py:Net"})
    checkpoint.save(
        Path("a.safetensors"), metadata, checkpoint.new_agent(small_world, 1, "net.py:Net").state_dict()
    )
    status, output, errors = cli("export", "a.safetensors", "--network", "net.py:Net")
    assert (status, output, len(errors.splitlines())) == (2, "", 2)  # The first says that it is tracing.
    assert "torch can't write this network as ONNX" in errors


OTHER_STARTS = [("gpu", "steepest"), ("edge", "earliest-finish+gsp-ss"), ("pods", "borg")]


@pytest.mark.parametrize(
    ("name", "rule"),
    [
        ("batch", "f1"),
        ("dag", "srpt-cap"),
        *(pytest.param(*each, marks=pytest.mark.exhaustive) for each in OTHER_STARTS),
    ],
)
def test_an_agent_that_corrects_a_rule_picks_alike_in_a_replay_when_loaded_and_in_onnx(name, rule, tmp_path):
    """f1 reads a feature that networks don't, and srpt-cap has branches and a second kind of decision."""
    world, file = world_of(name), tmp_path / "agent.safetensors"
    policy = playable(world)[rule]
    rules = {kind: replace(each, margin=0.1) for kind, each in as_start(world, policy).items()}
    agent = corrected(world, rules)
    metadata = checkpoint.new_metadata(world, {"hidden": 2})
    metadata.start, metadata.inputs = rules, inputs_of(world, None, None, rules)
    checkpoint.save(file, metadata, agent.state_dict())

    loaded, session, corrections = load_policy(file), runner(exported(file)), 0
    for episode in world.splits.sample(np.random.default_rng(0), 2):
        simulator = Simulator(world, 1, int(episode["length"]), threads=1)
        simulator.reset(np.array([episode]))
        act, uncorrected = find_one(world, file).actor(simulator), policy.actor(simulator)
        while simulator.running[0] and simulator.turns["steps"][0] < STATES:  # A random agent may dawdle.
            decision, (action,) = decision_of(simulator), act()
            scores, choice = session.run(*decision[:4])
            assert loaded.choose(decision) == action
            assert scores == pytest.approx(loaded.scores(decision), abs=1e-4)
            assert scores[choice] == pytest.approx(scores[action], abs=1e-5)
            corrections += action != uncorrected()[0]
            simulator.step([action])
    assert corrections > 0
