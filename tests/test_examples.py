import runpy
import sys
from pathlib import Path

import pytest

from schedlab import compare, generate_trace, train_agent
from schedlab.agents import checkpoint
from tests.edges import SMALL

pytestmark = pytest.mark.slow

EXAMPLES = Path(__file__).parent.parent / "examples"
NETWORK = f"{EXAMPLES}/own_network.py:DeepSet"


def test_own_heuristics(small_trace, tmp_path):
    policies = [f"{EXAMPLES}/own_heuristic.py:{name}" for name in ("narrowest", "patient")]
    results = compare("batch", *policies, "fcfs", trace=small_trace, out=tmp_path).results
    assert (set(results.policy[:2]), results.policy[2]) == ({"narrowest", "patient"}, "fcfs")


@pytest.mark.parametrize(
    "options",
    [
        {"agent": "ppo", "network": NETWORK, "envs": 8, "imitation_updates": 5},
        {"agent": "sb3-ppo", "envs": 8, "imitation_updates": 5},
        {"agent": f"{EXAMPLES}/own_learner.py:Reinforce", "horizon": 4},
        {"reward": f"{EXAMPLES}/own_reward.py:against_starvation", "pairs": 2},
    ],
)
def test_own_training_code_gives_a_run_to_compare(small_trace, tmp_path, options):
    run = train_agent("batch", trace=small_trace, steps=500, out=tmp_path / "run", **options)
    assert checkpoint.load(run.out / "last.safetensors").metadata.steps >= 500
    results = compare("batch", run, "easy", trace=small_trace, network=NETWORK, out=tmp_path / "out").results
    assert results.set_index("policy").loc["run", ["kind", "unfinished"]].tolist() == ["learned", 0]


def test_maskable_ppo(monkeypatch):
    monkeypatch.setattr(sys, "argv", ["maskable_ppo.py", "4096"])
    names = runpy.run_path(str(EXAMPLES / "maskable_ppo.py"))
    observation = names["envs"].reset()
    actions, _ = names["model"].predict(observation)
    assert names["model"].num_timesteps == 4096
    assert observation["mask"][range(64), actions].all()


def test_gymnasium_loop():
    names = runpy.run_path(str(EXAMPLES / "gymnasium_loop.py"))
    assert names["total"] == pytest.approx(names["info"]["score"])


def test_pettingzoo_loop():
    names = runpy.run_path(str(EXAMPLES / "pettingzoo_loop.py"))
    assert names["info"]["score"] == names["env"].schedule().end.notna().mean()


def test_own_placement_of_pods(tmp_path):
    policy = f"{EXAMPLES}/own_pods_heuristic.py:fed_and_whole"
    verdict = compare("pods", policy, "best-fit", scenario="fill", node_count=40, out=tmp_path).verdict
    assert verdict.startswith("fed_and_whole beats")


def test_own_dispatcher(tmp_path):
    policy = f"{EXAMPLES}/own_edge_heuristic.py:near_if_on_time+static"
    results = compare("edge", policy, "earliest-finish+static", out=tmp_path, **SMALL).results
    assert results.set_index("policy").cost_mb.idxmin() == "near_if_on_time+static"


def test_the_small_paper_ends_in_a_table_and_a_figure(tmp_path, monkeypatch):
    monkeypatch.setattr("torch.set_num_threads", lambda threads: None)
    logs = [generate_trace(jobs=3000, seed=seed, out=tmp_path / f"{seed}.csv") for seed in range(4)]
    out = runpy.run_path(str(EXAMPLES / "small_paper.py"))["main"](logs, 1, tmp_path / "paper").out
    assert "PPO with rank (2 seeds) &" in (out / "results.tex").read_text()
    assert (out / "figures/gains.pdf").read_bytes().startswith(b"%PDF")
